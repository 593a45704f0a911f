"""What came of one post."""

from dataclasses import dataclass

from hivekit.core.transcript import LogMessage
from hivekit.host.routers import Response
from hivekit.host.store import TurnRecord
from hivekit.host.tools.approvals import Approval


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """A posted message and all that followed from it, on any desk."""

    messages: tuple[LogMessage, ...] = ()
    """The posted row, then replies, referrals, notices and the results of calls."""
    route: Response | None = None
    """Who was chosen to answer, and why."""
    turns: tuple[TurnRecord, ...] = ()
    pending: tuple[Approval, ...] = ()
    """The approvals that its calls wait for."""
    output: str | None = None
    """What a slash command answered. Such a command posts nothing."""

    @property
    def responder_id(self) -> str | None:
        """Who was asked first. None if nobody could take it, or for a slash command."""
        return self.route.responder_id if self.route else None

    @property
    def reply(self) -> str | None:
        """That agent's reply. None if it failed, said nothing or was refused an aside."""
        first = self.turns[0] if self.turns else None
        return first.text if first and first.sequence else None

    def __repr__(self) -> str:
        if self.output is not None:
            return self.output
        turns = ", ".join(f"{turn.seat} {turn.status}" for turn in self.turns) or "no turns"
        waiting = f"; {len(self.pending)} to approve" if self.pending else ""
        return f"<Exchange: {turns}{waiting}>"
