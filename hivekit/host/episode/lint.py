"""Why a stored episode ended as it did, and what in it is likely to mislead."""

from collections.abc import Iterator

from hivekit.core.deliberation import lint_episode
from hivekit.core.findings import Finding
from hivekit.core.transcript.text import clip
from hivekit.host.episode.record import Outcome, Record, Stopped, reading_of
from hivekit.host.store import TurnRecord


def lint_record(record: Record) -> list[Finding]:
    """The pitfalls of its policy and rows, and the replies that were lost, cut off or unclear."""
    at, setup = record.position(), record.setup
    of_the_rows = lint_episode(
        record.transcript(None, None),
        setup.seats,
        setup.policy,
        state=at.state,
        outcome=None if isinstance(at.outcome, Stopped) else at.outcome,
        options=setup.options,
        last_commit_counts=setup.last_commit_counts,
    )
    turns = record.landed_turns()
    return [*of_the_rows, *not_understood(turns), *_lost_replies(turns)]


def reason_for(record: Record) -> str:
    """How the episode ended or stands, and then any replies that were not understood."""
    at = record.position()
    ending = _ending(at.outcome) if at.outcome else f"It is still open after {at.turns} turns."
    unclear = (f"{f.message} {f.remedy}" for f in not_understood(record.landed_turns()))
    return " ".join([ending, *unclear])


def not_understood(turns: list[TurnRecord]) -> Iterator[Finding]:
    """A seat that follows a rule means its prose as a pass."""
    said = (turn for turn in turns if turn.text and "rule" not in turn.detail)
    if not (unclear := [turn for turn in said if not reading_of(turn).understood]):
        return
    first = unclear[0]
    if first.error:
        remedy = first.error
    elif "form" in first.detail:
        remedy = "Try ask_again=True, ChatSeat(structured=True), or an extract= of your own."
    else:
        remedy = (
            "Have the seat begin a line with a marker such as !propose and an option's #id, or use "
            "an hk.ChatSeat, whose plain answers count."
        )
    yield Finding(
        code="replies_not_understood",
        message=f"{len(unclear)} of {len(turns)} replies were not understood. On turn "
        f"{first.number}, {first.seat} said {clip(first.raw or first.text, 120)!r}. "
        f"{reading_of(first).how}",
        remedy=remedy,
    )


def _ending(outcome: Outcome) -> str:
    match outcome.step:
        case "converged":
            backers = ", ".join(outcome.standing.supporters)
            return f"#{outcome.topic} was backed by {backers}, and then committed."
        case "deadlocked":
            return f"#{' and #'.join(outcome.topics)} each carried, and every member backs one."
        case "exhausted":
            return f"The budget of {outcome.spent} turns was spent with no decision."
        case "idle":
            return "Nobody had more to say, and no option was decided."
        case _:
            return outcome.reason


def _lost_replies(turns: list[TurnRecord]) -> Iterator[Finding]:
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
