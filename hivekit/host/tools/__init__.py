"""Users' tools, the approvals that they need, and the one gate through which each call goes."""

from hivekit.host.tools.approvals import Approval, Approvals
from hivekit.host.tools.tool import Tool

__all__ = ["Approval", "Approvals", "Tool"]
