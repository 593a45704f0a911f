"""What in a stored episode is likely to mislead."""

from collections.abc import Iterator

from hivekit.core.deliberation import lint_episode
from hivekit.core.findings import Finding
from hivekit.host.episode.record import Record, Stopped


def lint_record(record: Record) -> list[Finding]:
    """The pitfalls of its policy and rows, and the replies that never became a row."""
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
    if lost := [turn for turn in turns if turn.status == "empty" and turn.error]:
        yield Finding(
            code="replies_lost",
            message=f"{len(lost)} of {len(turns)} turns gave no usable reply. "
            f"The first, of {lost[0].seat}: {lost[0].error}",
            remedy="See the raw and error columns of turns().",
        )
