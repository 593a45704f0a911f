"""Policies and episodes that are legal, and likely to mislead."""

import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hivekit.core.deliberation.episode import Deliberation
from hivekit.core.deliberation.policy import EpisodePolicy
from hivekit.core.deliberation.steps import EpisodeState, HiveStep
from hivekit.core.findings import Finding
from hivekit.core.transcript import SessionMessage

_PUNCTUATION = string.punctuation + "“”‘’«»…。，"


def lint_policy(
    policy: EpisodePolicy, members: int | None = None, *, last_commit_counts: bool = False
) -> list[Finding]:
    """The pitfalls of a policy in a room of that size.

    Without ``members``, only those that hold in a room of any size. ``last_commit_counts`` is for
    a host that asks :meth:`Deliberation.decision` when the budget is spent.

    >>> lint_policy(EpisodePolicy(quorum={"threshold": 2}), members=5)[0].code
    'quorum_below_majority'
    """
    quorum = _threshold_of_one(policy) if members is None else _threshold(policy, members)
    size = policy.quorum.threshold if members is None else members
    return [*quorum, *_short_budget(policy, size, last_commit_counts)]


def lint_episode(
    rows: Iterable[SessionMessage],
    members: Sequence[str],
    policy: EpisodePolicy,
    *,
    state: EpisodeState,
    outcome: HiveStep | None = None,
    options: Iterable[str] = (),
    last_commit_counts: bool = False,
) -> list[Finding]:
    """The pitfalls of an episode and of its policy.

    ``rows`` are in order and ``state`` is the latest. Silence is reported only once there is an
    ``outcome``. ``options`` are the task's own spellings.

    >>> lint_episode(rows, lab.members, policy, state=state, options=["Oak"])[0].code
    'option_split_by_spelling'
    """
    room = Deliberation(members, policy, state.watermark, rows)
    ended = outcome is not None and outcome.step != "speak"
    return [
        *lint_policy(policy, len(room.members), last_commit_counts=last_commit_counts),
        *(() if outcome and outcome.topic else _lost_commit(room, state)),
        *_missing_rows(room),
        *_split_spellings(room, options),
        *(_silent_members(room) if ended else ()),
    ]


def _threshold_of_one(policy: EpisodePolicy) -> Iterator[Finding]:
    if policy.quorum.threshold == 1:
        yield Finding(
            code="quorum_below_majority",
            message="With a quorum of 1, every proposal carries as soon as it is made.",
            remedy="Set quorum.threshold to a majority of the room.",
        )


def _threshold(policy: EpisodePolicy, members: int) -> Iterator[Finding]:
    threshold, majority = policy.quorum.threshold, members // 2 + 1
    remedy = f"Set quorum.threshold to {majority}."
    if threshold > members:
        yield Finding(
            code="quorum_above_room",
            message=f"A quorum of {threshold} can never be met in a room of {members}.",
            remedy=remedy,
        )
    elif threshold == members > 1:
        yield Finding(
            code="quorum_is_whole_room",
            message=f"A quorum of {threshold} needs every member, so one objection blocks it.",
            remedy=remedy if majority < members else "Add a member, so that two can outvote one.",
        )
    elif threshold < majority:
        yield Finding(
            code="quorum_below_majority",
            message=f"A quorum of {threshold} is less than a majority of {members}, "
            "so rival options can both carry and deadlock the room.",
            remedy=remedy,
        )


def _short_budget(
    policy: EpisodePolicy, members: int, last_commit_counts: bool
) -> Iterator[Finding]:
    needed = members + (1 if last_commit_counts else 2)
    if policy.blind_round and policy.turn_budget < needed:
        yield Finding(
            code="budget_below_blind_round",
            message=f"A budget of {policy.turn_budget} turns leaves no room for a commit after "
            f"a blind round of {members}.",
            remedy=f"Set turn_budget to at least {needed}; {max(6, 3 * members)} allows a debate.",
        )


def _lost_commit(room: Deliberation, state: EpisodeState) -> Iterator[Finding]:
    if state.spent >= room.policy.turn_budget and (lost := room.decision(state)):
        yield Finding(
            code="commit_lost_on_last_turn",
            message=f"The room committed to #{lost.topic} on the budget's last turn, which is too "
            "late to count.",
            remedy=f"Set turn_budget to {state.spent + 1} or more.",
        )


def _missing_rows(room: Deliberation) -> Iterator[Finding]:
    known = {row.sequence for row in room.rows}
    missing: dict[int, dict[int, None]] = defaultdict(dict)
    for trace in room.traces:
        for row in trace.cites if trace.target is None else (*trace.cites, trace.target):
            # Rows from before the episode need not have been passed in.
            if row >= trace.sequence or not (row in known or 0 < row <= room.watermark):
                missing[trace.sequence][row] = None
    for sequence, rows in missing.items():
        yield Finding(
            code="cite_of_missing_row",
            message=f"Row {sequence} points to row {', '.join(map(str, rows))}, which did not "
            "exist when it was written. Such a cite still counts as grounds.",
            remedy="Show row numbers in the prompt, or set quorum.require_evidential.",
        )


def _split_spellings(room: Deliberation, options: Iterable[str]) -> Iterator[Finding]:
    options = list(options)
    spellings: dict[str, dict[str, None]] = defaultdict(dict)
    for topic in (*options, *(trace.topic for trace in room.traces if trace.topic)):
        spellings[topic.strip(_PUNCTUATION).casefold() or topic][topic] = None
    for variants in spellings.values():
        if len(variants) > 1 and not set(options).issuperset(variants):
            yield Finding(
                code="option_split_by_spelling",
                message=f"{', '.join(repr(f'#{topic}') for topic in variants)} are counted as "
                "different options.",
                remedy="List the option ids in the prompt, and ask for no punctuation after one.",
            )


def _silent_members(room: Deliberation) -> Iterator[Finding]:
    if room.unheard:
        yield Finding(
            code="member_never_spoke",
            message=f"The episode ended without a word from {', '.join(room.unheard)}.",
            remedy=f"To hear everyone first, use a blind round with round_width "
            f"{len(room.members)}, as EpisodePolicy.for_room({len(room.members)}) does.",
        )
