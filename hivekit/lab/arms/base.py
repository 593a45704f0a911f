"""What an arm is: a way of deciding a room."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from hivekit.core.errors import InputError, suggest
from hivekit.core.values import Policy, PolicyError
from hivekit.lab.questions import Seen
from hivekit.lab.rooms import Chunk, Offer, Reading, Room, Rooms, require
from hivekit.lab.rooms.chunk import Floats, Ints, across
from hivekit.lab.verdicts.caveats import listed

Outcome = Literal[
    "decided",
    "converged",
    "deadlocked",
    "exhausted",
    "idle",
    "abstained",
    "unparsed",
    "error",
    "pending",
    "absent",
    "ungraded",
]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
"""Stored results hold places in this list, so new outcomes go at its end."""
UNSCORED: tuple[Outcome, ...] = ("error", "pending", "absent", "ungraded")
"""Outcomes that say nothing about an arm. Every other one counts, as right or as wrong."""

_CODE = {outcome: code for code, outcome in enumerate(OUTCOMES)}

SearchSpace = Mapping[str, Sequence[Any]]
"""For each setting, a list of choices or a ``(low, high)`` tuple."""


@dataclass(frozen=True, slots=True)
class Decision:
    """What an arm made of one room. An arm may return just the option, or None.

    >>> hk.arms.Decision(None, "abstained", reason="The members disagree.")
    """

    option: str | None
    outcome: Outcome | None = None
    """By default ``decided`` with an option, and ``abstained`` or ``unparsed`` without."""
    episode: Any = None
    """What :meth:`Results.episode` shows for this room."""
    reason: str = ""
    """Why, in a sentence. By default, what the members that were asked said."""
    note: str = ""
    """Something amiss in this room. Results count such rooms, and show the first note."""


@dataclass(frozen=True, eq=False)
class Decisions:
    """What an arm made of each room of a chunk."""

    choice: Ints
    """The slot decided on, or -1."""
    outcome: Ints
    """A place in :data:`OUTCOMES`."""
    calls: Ints
    rounds: Ints
    cost: Floats | None = None
    tokens: Floats | None = None
    asked: Callable[[], Ints] | None = None
    """Gives the calls to each member in each room, which few keys need."""

    @classmethod
    def asking(
        cls,
        chunk: Chunk,
        choice: Ints,
        asked: ArrayLike,
        rounds: Ints | int,
        *,
        outcome: Ints | None = None,
    ) -> Self:
        """Decisions for which each member had ``asked`` calls, which broadcasts to room and member.

        The absent are not charged. The outcome is by default as for a :class:`Decision`.
        """
        shape, record = chunk.favourites.shape, chunk.record
        given = np.asarray(asked, dtype=np.int32)
        each = np.broadcast_to(given if chunk.present is None else given * chunk.present, shape)
        alike = given.ndim < 2 and chunk.present is None
        calls = np.broadcast_to(each[0].sum(), choice.shape) if alike else across(np.add, each)
        if outcome is None:
            outcome = np.where(choice >= 0, _CODE["decided"], _CODE["abstained"])
            if record.unparsed is not None:
                heard = np.arange(record.depth) < each[:, :, None]
                unread = (record.unparsed & heard).any(axis=(1, 2))
                outcome[unread & (choice < 0)] = _CODE["unparsed"]
        if chunk.present is not None:
            absent = (calls == 0) & (np.broadcast_to(given, shape).any(axis=1))
            outcome, rounds = np.where(absent, _CODE["absent"], outcome), rounds * ~absent
        cost, tokens = (record.total(table, each) for table in (record.costs, record.tokens))
        waited = np.broadcast_to(rounds, choice.shape)
        return cls(choice, outcome, calls, waited, cost, tokens, lambda: each)

    @classmethod
    def from_member(cls, chunk: Chunk, member: Ints | int) -> Self:
        """In each room, the answer of the member at this place, for one call."""
        rooms, record = np.arange(len(chunk)), chunk.record
        choice = chunk.favourites[rooms, member]

        def asked() -> Ints:
            return np.eye(len(chunk.members), dtype=np.int8)[member]

        if record.counts is not None or record.unparsed is not None:
            return cls.asking(chunk, choice, asked(), 1)
        outcome = np.where(choice >= 0, _CODE["decided"], _CODE["abstained"])
        one = np.broadcast_to(1, choice.shape)
        cost, tokens = (
            t if t is None else t[rooms, member, 0] for t in (record.costs, record.tokens)
        )
        return cls(choice, outcome, one, one, cost, tokens, asked)


@dataclass(frozen=True)
class Poll:
    """How an arm with no transcript decided a room: whom it asked, and what they said.

    >>> hk.compare(hk.simulate(500), hk.arms.Vote()).episode("Vote", room=3).to_frame()
    """

    room: Any
    readings: tuple[tuple[int, Reading], ...]
    """Each reading, after the number of its round."""
    decision: str | None
    truth: str | None = None
    weights: Mapping[str, float] | None = None
    """What each member's ballot counted for, if the arm weighs them."""
    reason: str = ""
    score: float = math.nan
    task: str = ""
    option_texts: Mapping[str, str] | None = None

    @classmethod
    def of(cls, room: Room, decision: str | None, reason: str) -> Self:
        heard, texts = tuple(room.heard), room.option_texts
        return cls(room.id, heard, decision, reason=reason, task=room.task, option_texts=texts)

    def __repr__(self) -> str:
        said = "; ".join(f"{one.member}: {one.favourite}" for _, one in self.readings)
        return f"<Poll of room {self.room!r}: {said} -> {self.decision} (truth {self.truth})>"

    def to_frame(self) -> pd.DataFrame:
        """A row for each call: round, member, any weight, favourite, and each option's score."""
        return pd.DataFrame(
            {
                "round": number,
                "member": one.member,
                **({"weight": self.weights.get(one.member, 0.0)} if self.weights else {}),
                "favourite": one.favourite,
                **dict(sorted(one.scores.items())),
                **({} if one.text is None else {"text": one.text}),
            }
            for number, one in self.readings
        )


class Arm(Policy):
    """A way of deciding a room. A subclass has its settings as fields, and writes ``decide``.

    >>> class First(hk.arms.Arm):
    ...     def decide(self, room):
    ...         return room.ask(room.members[0]).favourite
    >>> hk.compare(hk.simulate(500), First())
    """

    ceiling: ClassVar[bool] = False
    """Whether this is an upper bound, which may see the truth and is never picked as the best."""
    keeps_record: ClassVar[bool] = False
    """Whether it stores episodes, which are labelled with the gold for later analysis."""
    fixed_calls: ClassVar[bool] = False
    """Whether its calls and rounds cannot depend on the replies."""
    holds_back: ClassVar[bool] = False
    """Whether it abstains on purpose, so that its errors are reported even if it never did."""
    fast_engine: ClassVar[str] = "vectorised"

    seen: Seen = Field(default=Seen(), repr=False)
    """The rooms that this arm was fitted or chosen on. Scoring it on them warns."""

    @abstractmethod
    def decide(self, room: Room) -> Decision | str | None:
        """Ask the room for the readings needed, and name an option, or None for no decision."""

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        """A fast form of :meth:`decide` that gives the same rows. It is optional."""
        raise NotImplementedError

    def why_readable(self, rooms: Rooms) -> str | None:
        """Why :meth:`decide_chunk` does not cover these rooms, or None if it does."""
        return None

    def prepare(self, rooms: Rooms) -> Self:
        """This arm as it will run on these rooms. It refuses rooms that it cannot decide."""
        return self

    def needs(self) -> Set[Offer]:
        """What the rooms must offer."""
        return frozenset()

    def held(self) -> dict[str, "Arm"]:
        """The arms that this one holds, by field."""
        return {name: value for name, value in self if isinstance(value, Arm)}

    def ready_for(self, rooms: Rooms) -> Self:
        """This arm and those it holds, checked against what the rooms offer, and prepared."""
        for need in sorted(self.needs()):
            require(rooms, need, who=type(self).__name__)
        held = {name: arm.ready_for(rooms) for name, arm in self.held().items()}
        for arm in held.values():
            if arm.ceiling and not self.ceiling:
                raise InputError(
                    f"{type(self).__name__} holds {type(arm).__name__}, a ceiling that sees the "
                    "gold. Give it an arm that could be deployed."
                )
        return (self.model_copy(update=held) if held else self).prepare(rooms)

    def needs_gold(self) -> bool:
        """Whether its rooms have ``gold`` and ``score_of``, on which no decision may rest."""
        return self.keeps_record or any(arm.needs_gold() for arm in self.held().values())

    def share_seen(self, rooms: Rooms) -> float:
        """The share of these rooms that this arm, or a part of it, was fitted or chosen on."""
        return max(seen.share_of(rooms) for seen in memories_of(self))

    def modelled(self, rooms: Rooms) -> str | None:
        """A sentence, if the result here rests on a model of how members change their minds."""
        held = (part for part in parts_of(self)[1:] if isinstance(part, Arm))
        return next(filter(None, (arm.modelled(rooms) for arm in held)), None)

    def revision(self, rooms: Rooms) -> int:
        """Raise this when a correction changes the arm's rows here, so that cells are redone."""
        return 1 + sum(arm.revision(rooms) - 1 for arm in self.held().values())

    def reduces_to(self, rooms: Rooms) -> str | None:
        """The simpler arm whose decisions this one repeats on these rooms, and why."""
        return None

    def notes(self, rooms: Rooms) -> list[str]:
        """What a reader of this arm's results on these rooms should know."""
        return []

    def search_space(self, rooms: Rooms) -> SearchSpace | None:
        """What :func:`hivekit.tune` tries. None: every field, within its bounds."""
        return None

    def explain(self, room: Room) -> Any:
        """Decide one room, and return the full record of how."""
        decision = self.decide(room)
        if not isinstance(decision, Decision):
            decision = Decision(decision)
        if decision.episode is not None:
            return decision.episode
        return Poll.of(room, decision.option, self.why(room, decision))

    def why(self, room: Room, decision: Decision) -> str:
        """The reason for a decision that this arm has just made."""
        return decision.reason or _account(room, decision)

    def having_seen(self, rooms: Rooms) -> Self:
        """This arm, marked as fitted or chosen on ``rooms``."""
        return self.model_copy(update={"seen": self.seen.including(rooms)})

    def flatten(self) -> dict[str, Any]:
        """Every setting by its dotted name. What was fitted or seen is not a setting."""
        fields = type(self).model_fields
        flat = super().flatten()
        return {path: flat[path] for path in flat if fields[path.partition(".")[0]].repr}

    def replace(self, changes: Mapping[str, Any] | None = None, /, **fields: Any) -> Self:
        """A validated copy with some settings changed.

        A setting of a nested policy needs no prefix: ``quorum.threshold`` will do for
        ``policy.quorum.threshold``.
        """
        given = {**(changes or {}), **fields}
        by_path = {self.path_of(name): value for name, value in given.items()}
        # A whole policy is replaced first, or it would undo the changes to its settings.
        outer_first = sorted(by_path, key=lambda path: path.count("."))
        return self._replace_paths({path: by_path[path] for path in outer_first})

    def path_of(self, name: str) -> str:
        """The full dotted name of a setting."""
        head = str(name).partition(".")[0]
        if head in type(self).model_fields:
            return name
        paths = list(_paths(type(self), self))
        for outer, *inner in (path.split(".") for path in paths):
            if inner[:1] == [head]:
                return f"{outer}.{name}"
        known = [path.partition(".")[2] or path for path in paths]
        exact = [path for path in known if path.endswith(f".{name}")]
        hint = f"Did you mean {exact[0]!r}?" if exact else suggest(name, known)
        raise PolicyError(f"{type(self).__name__} has no setting {name!r}. {hint}")

    def _replace_paths(self, changes: Mapping[str, Any]) -> Self:
        return super().replace(changes)

    def __eq__(self, other: object) -> bool:
        # Two arms that decide alike are equal, whatever each has seen.
        return type(other) is type(self) and vars(other) | {"seen": self.seen} == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))


def parts_of(policy: Policy) -> list[Policy]:
    """A policy and every policy within it, in lists and dicts too."""
    parts: list[Policy] = []
    waiting: list[Any] = [policy]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list | tuple | dict):
            waiting += reversed(value.values() if isinstance(value, dict) else value)
        elif Policy in type(value).__mro__:  # Far quicker than isinstance, for a sweep's cells.
            parts.append(value)
            waiting.append(vars(value))
    return parts


def memories_of(arm: Arm) -> tuple[Seen, ...]:
    """What an arm and each of its parts were fitted or chosen on."""
    fields = (value for part in parts_of(arm) for value in vars(part).values())
    return tuple(value for value in fields if type(value) is Seen)


def _account(room: Room, decision: Decision) -> str:
    voices: dict[str | None, Counter[str]] = {}
    for _, reading in room.heard:
        voices.setdefault(reading.favourite, Counter())[reading.member] += 1
    said = [
        ", ".join(name if n == 1 else f"{name} ({n} times)" for name, n in members.items())
        + (" gave no answer" if answer is None else f" said {answer}")
        for answer, members in sorted(voices.items(), key=lambda pair: -pair[1].total())
    ]
    if cut_off := sum(one.cut_off and one.favourite is None for _, one in room.heard):
        said.append(f"max_tokens cut off {cut_off} of the replies")
    if decision.episode is not None:
        said.append(f"the episode ended as {decision.outcome} after {room.calls} calls")
    return f"{'; '.join(said)}." if said else "No member was asked."


def _paths(kind: type[Policy], policy: Policy | None) -> Iterator[str]:
    """The dotted name of every setting, even within a nested policy that is still None."""
    for name, field in kind.model_fields.items():
        value = getattr(policy, name, None)
        kinds = (type(value), field.annotation, *get_args(field.annotation))
        nested = next((k for k in kinds if isinstance(k, type) and issubclass(k, Policy)), None)
        if nested is not None:
            yield from (f"{name}.{path}" for path in _paths(nested, value))
        elif field.repr:
            yield name


def require_members(arm: Arm, wanted: Sequence[str], rooms: Rooms) -> None:
    """Refuse rooms that lack a member whom the arm would ask."""
    if lacking := [name for name in dict.fromkeys(wanted) if name not in rooms.members]:
        hint = suggest(lacking[0], rooms.members)
        if "new calls" in rooms.offers:
            hint += " Or give a model under each name that the arm asks for."
        raise InputError(
            f"{type(arm).__name__} asks {listed(lacking, most=20)}, who "
            f"{'is' if len(lacking) == 1 else 'are'} not among the members. {hint}"
        )
