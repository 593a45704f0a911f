"""Views of workspaces, their projections and their approvals."""

from hivekit.views.common.catalogue import Shown

_HOST = "hivekit.host.workspace"
_HERE = "hivekit.views.workspace"

VIEWS = (
    Shown(
        f"{_HOST}.workspace:Workspace",
        static=f"{_HERE}.static:workspace_html",
        widget=f"{_HERE}.chat:WorkspaceView",
    ),
    Shown(
        f"{_HOST}.projection:Projection",
        static=f"{_HERE}.projections:projection_html",
        widget=f"{_HERE}.projection_viewer:ProjectionViewer",
    ),
    Shown(f"{_HOST}.exchange:Exchange", static=f"{_HERE}.static:exchange_html"),
    Shown(f"{_HOST}.reading:DeskTranscript", static=f"{_HERE}.static:transcript_html"),
    Shown("hivekit.host.tools.approvals:Approvals", static=f"{_HERE}.approvals:approvals_html"),
)
