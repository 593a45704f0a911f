"""A completion's checkpoint, and its stored form.

A snapshot holds its whole past: each folded row, ended conversation and earlier assignment. These
never change, so each is written once, to ``completion_past``, and the run's state holds only the
rest. A checkpoint then costs the same at the thousandth turn as at the first.
"""

from collections.abc import Sequence
from typing import Literal

from hivekit.core.completion import ConductorSnapshot, Report
from hivekit.core.completion.snapshot import check_version
from hivekit.core.values import Value
from hivekit.host.runs import PlayedBy
from hivekit.host.store import RunEntry, Store
from hivekit.host.store.completion import CompletionTables

Ending = Literal["completed", "stalled", "turn_wall", "parked", "limit", "error", "cancelled"]
FINAL: tuple[Ending, ...] = ("completed", "stalled", "turn_wall")


class Outcome(Value):
    """How a completion ended, or why it stopped."""

    step: Ending
    """``completed``, ``stalled`` and ``turn_wall`` are final. After the others, run it again."""
    reason: str
    answer: str | None
    """The last report that closed desk work, or None if there was none."""
    report: Report


class Position(Value):
    """A completion's checkpoint."""

    snapshot: ConductorSnapshot
    outcome: Outcome | None = None
    played_by: PlayedBy | None = None
    """The fingerprints of the seats, tools and routers that brought it to its end."""

    @property
    def has_ended(self) -> bool:
        return self.outcome is not None and self.outcome.step in FINAL


def load_position(store: Store, run: RunEntry) -> tuple[Position | None, int]:
    """The latest checkpoint, if there is one, and its revision."""
    with store.snapshot():
        state, _, _, revision = run.load()
        past = CompletionTables(store, run.id).past()
    if state is None:
        return None, revision
    snapshot = state["snapshot"]
    check_version(snapshot["version"])
    snapshot["concluded"] = past["concluded"]
    snapshot["desk"]["receipts"] = {row["sequence"]: row for row in past["receipts"]}
    for seat in snapshot["desk"]["episode"]["participants"]:
        seat["assignments"][:0] = past[f"assignments/{seat['agent_id']}"]
    return Position.model_validate(state), revision


def save_position(
    store: Store, run: RunEntry, position: Position, *, last: Position | None, after: int
) -> int:
    """Store the checkpoint that follows ``last``, whose revision was ``after``. Give its own."""
    outcome, snapshot = position.outcome, position.snapshot
    written = _past(last.snapshot) if last else {}
    fresh = [
        (part, number, items[number])
        for part, items in _past(snapshot).items()
        for number in range(len(written.get(part, ())), len(items))
    ]
    with store.transaction():
        revision = run.save(
            position.model_copy(update={"snapshot": _present(snapshot)}).model_dump(mode="json"),
            outcome=outcome.step if outcome else None,
            decision=outcome.answer if outcome else None,
            after=after,
        )
        CompletionTables(store, run.id).add_past(fresh)
    return revision


def _past(snapshot: ConductorSnapshot) -> dict[str, Sequence[Value]]:
    seats = snapshot.desk.episode.participants
    return {
        "concluded": snapshot.concluded,
        "receipts": list(snapshot.desk.receipts.values()),
        **{f"assignments/{seat.agent_id}": seat.assignments[:-1] for seat in seats},
    }


def _present(snapshot: ConductorSnapshot) -> ConductorSnapshot:
    episode = snapshot.desk.episode
    seats = tuple(
        seat.evolve(assignments=(seat.latest,)) if len(seat.assignments) > 1 else seat
        for seat in episode.participants
    )
    desk = snapshot.desk.evolve(episode=episode.evolve(participants=seats), receipts={})
    return snapshot.evolve(desk=desk, concluded=())
