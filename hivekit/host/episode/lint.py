"""What in a stored episode is likely to mislead."""

from collections.abc import Iterator

from hivekit.core.deliberation import lint_episode
from hivekit.core.findings import Finding
from hivekit.host.episode.record import Record, Stopped


def lint_record(record: Record) -> list[Finding]:
    """The pitfalls of its policy and rows, and the replies that were lost or cut off."""
    at, setup = record.position(), record.setup
    of_the_rows = lint_episode(
        record.transcript(None, None),
        setup.seats,
        setup.policy,
        state=at.state,
        outcome=None if isinstance(at.outcome, Stopped) else at.outcome,
        options=setup.options,
    )
    return [*of_the_rows, *_lost_replies(record)]


def _lost_replies(record: Record) -> Iterator[Finding]:
    turns = record.landed_turns()
    for status, code, gave in [
        ("empty", "replies_lost", "no usable reply"),
        ("replied", "replies_cut_short", "part of a reply"),
    ]:
        if found := [turn for turn in turns if turn.status == status and turn.error]:
            yield Finding(
                code=code,
                message=f"{len(found)} of {len(turns)} turns gave {gave}. "
                f"The first, of {found[0].seat}: {found[0].error}",
                remedy="See the raw and error columns of turns().",
            )
