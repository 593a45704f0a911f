"""The seats' own tools in a completion, where a call that needs approval parks its seat."""

from collections.abc import Iterable, Mapping, Sequence

from hivekit.core.errors import InputError
from hivekit.core.routing import ApprovalPolicy, Desk, DeskSet, Person, Roster, RosterMember
from hivekit.core.transcript import Conversation, quote
from hivekit.host.completion.turn import emitter
from hivekit.host.events import Lifecycle
from hivekit.host.store import Store
from hivekit.host.store.approval_calls import ToolUse, ToolUses
from hivekit.host.tools import Approvals, Tool
from hivekit.host.tools.approvals import ASK_BEFORE_CHANGES
from hivekit.host.tools.gate import CallSite, Gate
from hivekit.host.tools.rules import approvers, check_rules


class ToolGate:
    """Stands between seats and their own tools.

    ``tools`` maps each seat to its tools. By default a read-only tool is allowed, and any other
    asks the person ``operator``. A :class:`Journal` gives :meth:`released` as its own.
    """

    def __init__(
        self,
        store: Store,
        log: str,
        desk: Desk,
        tools: Mapping[str, Sequence[Tool]],
        *,
        policy: ApprovalPolicy | None = None,
        timeout: float | None = None,
        lifecycle: Lifecycle | None = None,
    ) -> None:
        policy = policy or ASK_BEFORE_CHANGES
        check_rules(policy, [tool for own in tools.values() for tool in own])
        self.approvals = Approvals(store, log, policy)
        self._uses = ToolUses(store, log)
        self._gate = Gate(self.approvals, self._uses, timeout)
        self._tools = {seat: {tool.name: tool for tool in own} for seat, own in tools.items()}
        self._site = CallSite(
            conversation=Conversation(desk_id=desk.id, desk_name=desk.name),
            roster=Roster(
                members=tuple(RosterMember(id=seat) for seat in desk.members),
                people=tuple(Person(id=id, label=id) for id in approvers(policy)),
            ),
            desks=DeskSet(declared=(desk,)),
            emit=emitter(lifecycle),
            word_denial=_denial,
        )

    def tools_of(self, seat: str) -> Mapping[str, Tool]:
        return self._tools.get(seat, {})

    def tools_of_others(self, seat: str) -> str:
        """A paragraph on the tools that a seat lacks, so that it knows whom to ask."""
        lines = [
            f"You cannot call {', '.join(names)}, but @{other} can."
            for other, own in self._tools.items()
            if (names := [name for name in own if name not in self.tools_of(seat)])
        ]
        return "\n".join(lines)

    def begin_turn(self, seat: str, attempt: str, turn: int) -> str:
        """Note that a seat runs, and word what became of the calls that it made before parking."""
        if not self.tools_of(seat):
            return ""
        self._uses.unpark(seat)
        # Calls under this turn's own number are a crashed run's, and must not change the prompt.
        lines = [
            f"- {made.tool} with {made.arguments}: {made.status}, {quote(made.result)}"
            for made in self._uses.before(attempt, turn)
        ]
        heading = "\n\nYour last turn stopped for an approval. What became of its calls:\n"
        return heading + "\n".join(lines) if lines else ""

    def changes_before(self, seat: str, attempt: str, turn: int) -> int:
        """How many mutating calls were made in a turn's runs that ended in a parking."""
        tools = self.tools_of(seat)
        made = (use for use in self._uses.before(attempt, turn) if use.status in ("ran", "failed"))
        return sum(use.tool in tools and tools[use.tool].effect != "read_only" for use in made)

    def call(self, use: ToolUse) -> ToolUse:
        """Decide and run a call, unless it has run before. Bad arguments raise ``InputError``."""
        if (tool := self.tools_of(use.seat).get(use.tool)) is None:
            raise InputError(
                f"{use.seat} waits on a call to {use.tool}, but has no such tool now. "
                "Give the same tools to go on."
            )
        return self._gate.call(use, tool, self._site)

    def released(self, parked: Iterable[str]) -> list[str]:
        """Retry each answered call, and give the seats that may go on.

        The retry is made here because a seat that has handed its work on gets no further turn.
        """
        released = []
        for seat in parked:
            if self.approvals.pending(seat):
                continue
            retried = [self.call(made) for made in self._uses.parking(seat)]
            if retried and all(made.status != "asked" for made in retried):
                released.append(seat)
        return released


def _denial(reason: str) -> str:
    if reason == "remembered_refusal":
        return "A person refused this call. Do not make it again."
    return "This call is not allowed here. Do the work another way."
