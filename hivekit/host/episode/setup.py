"""What defines an episode, checked once and kept in the store."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from pydantic import Field

from hivekit.core.answers import Extract, check_extract
from hivekit.core.asides import agents_at
from hivekit.core.deliberation import Deliberation, EpisodePolicy, EpisodeState, HiveStep, Idle
from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import DeskSet, Roster
from hivekit.core.sizes import MAX_MESSAGE_CHARS, MAX_OPTIONS, check_size, check_text
from hivekit.core.transcript import GENERAL, OPERATOR, Conversation, SessionAuthor
from hivekit.core.values import Value, explained
from hivekit.host.bridge import check_timeout
from hivekit.host.limits import Limits
from hivekit.host.plugins.hub import Hooks
from hivekit.host.runs import seat_parts
from hivekit.host.seats import ChatSeat, Seat
from hivekit.host.spending import Meter

Options = Iterable[str] | Mapping[str, str]
PolicyLike = EpisodePolicy | Mapping[str, Any]
Variation = PolicyLike | Callable[[EpisodePolicy], PolicyLike]


@dataclass(frozen=True, kw_only=True)
class OnDesk:
    """A place for an episode on a log that others write to as well."""

    log: str
    conversation: Conversation
    roster: Roster
    desks: DeskSet
    author: SessionAuthor = OPERATOR
    """Who sets the task."""


class EpisodeSetup(Value):
    """All that must be the same for an episode to be resumed."""

    format: int = 1
    """From 2 on, a policy's unset fields were sized to the room before it was stored."""
    task: str
    seats: tuple[str, ...]
    """In desk order."""
    options: tuple[str, ...] = ()
    meanings: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """What each option id stands for, where the id does not say."""
    policy: EpisodePolicy
    evidence_first: bool = False
    repeat: int = Field(default=0, ge=0)
    desk: Conversation | None = None
    """Set when the log is shared with a workspace."""
    ask_again: bool = False
    free_commit: bool = False
    first_replies: dict[str, str] = {}  # noqa: RUF012
    last_commit_counts: bool = True
    """Off only for a simulated room, which must give the reference's published counts."""

    @property
    def conversation(self) -> Conversation:
        return self.desk or GENERAL

    def next_step(self, room: Deliberation, state: EpisodeState) -> HiveStep:
        """The core's step, but a commit on the last turn counts, and only an option is decided."""
        step = room.step(state)
        if step.step == "exhausted" and self.last_commit_counts:
            step = room.decision(state) or step
        # Rows that others post at the desk do not pass through the episode's reading.
        is_no_option = step.topic and self.options and step.topic not in self.options
        return Idle() if is_no_option else step


@dataclass(frozen=True, kw_only=True)
class Cast:
    """Who plays an episode, and on what terms. None of it is stored, so a resume may change it."""

    seats: dict[str, Seat]
    limits: Limits | Meter | None
    timeout: float | None
    hooks: Hooks
    extract: Extract = None
    names: Mapping[str, str] = field(default_factory=dict)
    """Labels for the seats' rows, where they differ from the ids."""

    def __post_init__(self) -> None:
        check_timeout(self.timeout)
        check_extract(self.extract)

    @property
    def parts(self) -> dict[str, object]:
        """What a finished episode's answer rests on, beside its set-up."""
        return seat_parts(self.seats) | {"extract": self.extract}


def vary(policy: EpisodePolicy, variation: Variation, members: int) -> EpisodePolicy:
    """The policy to try in place of ``policy``: another one, a dict of changes, or a function."""
    if callable(variation) and not isinstance(variation, type):
        variation = variation(policy)
    if isinstance(variation, Mapping):
        return policy.replace(variation)
    if not isinstance(variation, EpisodePolicy):
        raise InputError(f"policy is {variation!r:.80}. Give an hk.EpisodePolicy, or a dict.")
    return variation.sized_for(members)


def policy_key(policy: EpisodePolicy) -> str:
    """A policy as text for an id. A field that is added later shows only off its default."""
    whole = policy.model_dump(mode="json")
    later = policy.model_dump(mode="json", exclude_defaults=True)
    return json.dumps(_keyed(whole, later, ""), separators=(",", ":"))


def _keyed(whole: Any, changed: Any, part: str) -> Any:
    if not isinstance(whole, dict):
        return whole
    always = _ALWAYS_KEYED.get(part, "").split()
    names = [*always, *sorted(set(changed or ()) - set(always))]
    return {name: _keyed(whole[name], (changed or {}).get(name), name) for name in names}


_ALWAYS_KEYED = {
    "": "turn_budget round_width revealed_width blind_round dominance_cap repetition_cap distance "
    "directory defer_cap quorum weights",
    "directory": "half_life specialisation credibility prior discredit window floor",
    "quorum": "threshold window require_grounded refutation_cap require_evidential",
    "weights": "recency importance relevance half_life",
}


def check_through(through: int | None) -> int | None:
    """A turn number as a plain int, since SQLite takes NumPy's for something else."""
    if through is not None and not isinstance(through, Integral):
        raise InputError(f"through is {through!r}. Give a turn's number, or None for every turn.")
    return None if through is None else int(through)


def make_setup(
    task: str,
    seats: Mapping[str, Seat],
    *,
    policy: PolicyLike | None,
    options: Options | None,
    evidence_first: bool | None,
    repeat: int,
    desk: OnDesk | None,
    first_replies: Mapping[str, str] | None,
    **switches: bool,
) -> EpisodeSetup:
    """Check an episode's arguments and fill in their defaults."""
    check_text("task", task, "Give the question that the room is to decide.")
    members = tuple(seats) if desk is None else _members_at(desk, seats)
    if evidence_first is None:
        has_briefs = any(isinstance(seat, ChatSeat) and seat.brief for seat in seats.values())
        evidence_first = has_briefs and not first_replies
    if isinstance(policy, EpisodePolicy):
        policy = policy.sized_for(len(members))
    else:
        changes = {} if policy is None else policy
        policy = vary(EpisodePolicy.for_room(len(members)), changes, len(members))
    if first_replies:
        _check_first_replies(first_replies, members, evidence_first)
    with explained("Episode"):
        return EpisodeSetup(
            format=2,
            task=task,
            seats=members,
            options=_option_ids(options),
            meanings=dict(options) if isinstance(options, Mapping) else {},
            policy=policy,
            evidence_first=evidence_first,
            repeat=repeat,
            desk=desk.conversation if desk else None,
            first_replies=dict(first_replies or {}),
            **switches,
        )


def _check_first_replies(replies: object, members: tuple[str, ...], evidence_first: bool) -> None:
    if not isinstance(replies, Mapping):
        raise InputError(f"first_replies is {replies!r:.80}. Give a dict of seats' ids to texts.")
    for seat in replies:
        if seat not in members:
            raise InputError(f"first_replies names no seat {seat!r}. {suggest(seat, members)}")
    if evidence_first:
        raise InputError(
            "first_replies are answers, and evidence_first has blind turns back nothing. Give one."
        )


def _members_at(desk: OnDesk, seats: Mapping[str, Seat]) -> tuple[str, ...]:
    members = tuple(agents_at(desk.conversation, desk.roster, desk.desks))
    if missing := [member for member in members if member not in seats]:
        raise InputError(
            f"{', '.join(missing)} of the desk {desk.conversation.desk_id!r} has no seat. "
            "Give one for every member."
        )
    return members


def _option_ids(options: Options | None) -> tuple[str, ...]:
    if options is None:
        return ()
    if isinstance(options, str | set | frozenset) or not isinstance(options, Iterable):
        raise InputError(f'options is {options!r:.80}. Give a list such as ["stage", "ship"].')
    ids = tuple(options)
    check_size("The number of options", len(ids), MAX_OPTIONS, "Use fewer.")
    for option in ids:
        if not isinstance(option, str):
            raise InputError(f"The option {option!r:.80} is not text. Give {str(option)!r:.80}.")
        if option.split() != [option] or option.startswith("#"):
            raise InputError(
                f"The option {option!r} cannot be written after a #. Give one word with no #, "
                'or a dict from short ids to texts, such as {"A": "West City"}.'
            )
    texts = (*ids, *options.values()) if isinstance(options, Mapping) else ids
    length = sum(len(str(text)) for text in texts)
    check_size("The options' length", length, MAX_MESSAGE_CHARS, "Shorten them.")
    if repeated := [option for option, count in Counter(ids).items() if count > 1]:
        raise InputError(f"The option {repeated[0]!r} is given twice. Give each once.")
    return ids
