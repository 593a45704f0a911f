"""A workspace's settings."""

from pydantic import Field

from hivekit.core.asides import AsidePolicy
from hivekit.core.briefing import BrevityPolicy
from hivekit.core.routing import ApprovalPolicy, ReferralPolicy, RoutingPolicy
from hivekit.core.transcript import DigestPolicy
from hivekit.core.values import Policy
from hivekit.host.tools.approvals import ASK_BEFORE_CHANGES


class WorkspacePolicy(Policy, tag="WorkspacePolicy"):
    """What agents may do in a workspace. By default they only answer what is posted."""

    referrals: ReferralPolicy = Field(default_factory=ReferralPolicy)
    """Whether an agent's mention starts a child turn, and whether that may cross desks."""
    asides: AsidePolicy = Field(default_factory=AsidePolicy)
    """Whether agents may speak apart."""
    approval: ApprovalPolicy = ASK_BEFORE_CHANGES
    """Which tool calls run, and who is asked about the rest: by default, the operator."""
    digests: DigestPolicy = Field(default_factory=DigestPolicy)
    """When older rows are folded, if the workspace has a digester."""
    brevity: BrevityPolicy = Field(default_factory=BrevityPolicy)
    """The history that an agent starts with, and the length that it is asked to keep to."""
    routing: RoutingPolicy = Field(default_factory=RoutingPolicy)
    """The thresholds for a router's choice at an auto desk."""
