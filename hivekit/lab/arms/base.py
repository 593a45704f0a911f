"""What an arm is: a way of deciding a room."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import Field

from hivekit.core.errors import InputError, suggest
from hivekit.core.values import Policy, PolicyError
from hivekit.lab.arms.seen import Seen
from hivekit.lab.rooms import Chunk, Reading, Room, Rooms
from hivekit.lab.rooms.chunk import Floats, Ints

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
]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
"""Stored results hold places in this list, so new outcomes go at its end."""

SearchSpace = Mapping[str, Sequence[Any]]
"""For each setting, a list of choices or a ``(low, high)`` tuple."""


@dataclass(frozen=True, slots=True)
class Decision:
    """What an arm made of one room. An arm may return just the option, or None."""

    option: str | None
    outcome: Outcome | None = None
    """By default ``decided`` with an option, and ``abstained`` or ``unparsed`` without."""
    episode: Any = None
    """What :meth:`Results.episode` shows for this room."""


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

    @classmethod
    def of(
        cls, choice: Ints, calls: Ints | int, rounds: Ints | int, cost: Floats | None = None
    ) -> Self:
        """Decisions whose outcome is ``decided``, or ``abstained`` where there is no choice."""
        outcome = np.where(choice >= 0, OUTCOMES.index("decided"), OUTCOMES.index("abstained"))
        shape = choice.shape
        return cls(
            choice, outcome, np.broadcast_to(calls, shape), np.broadcast_to(rounds, shape), cost
        )


@dataclass(frozen=True)
class Poll:
    """How an arm with no transcript decided a room: whom it asked, and what they said."""

    room: Any
    readings: tuple[tuple[int, Reading], ...]
    """Each reading, after the number of its round."""
    decision: str | None
    truth: str | None
    weights: Mapping[str, float] | None = None
    """What each member's ballot counted for, if the arm weighs them."""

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
            }
            for number, one in self.readings
        )


class Arm(Policy):
    """A way of deciding a room. A subclass has its settings as fields, and writes ``decide``."""

    ceiling: ClassVar[bool] = False
    """Whether this is an upper bound, which may see the truth and is never picked as the best."""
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
        return Poll(room.id, tuple(room.heard), decision.option, room.reveal())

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

    def __str__(self) -> str:
        return repr(self)

    def __eq__(self, other: object) -> bool:
        # Two arms that decide alike are equal, whatever each has seen.
        return type(other) is type(self) and vars(other) | {"seen": self.seen} == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))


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
    for name in wanted:
        if name not in rooms.members:
            raise InputError(
                f"{type(arm).__name__} asks {name!r}, who is not in these rooms. "
                + suggest(name, rooms.members)
            )
