"""One room, as an arm meets it: it asks for readings, and the room counts what that costs."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from hivekit.core.errors import HivekitError, InputError, suggest
from hivekit.lab.rooms import draws

Kind = Literal["simulated", "recorded", "live"]

BASE_SCORE = 40
"""How a member reads an option that it has no reason to favour."""
DEFAULT_GAP = 60
"""How far above the base a member reads the option that it is sure of."""


class RoomError(HivekitError):
    """A member could not be reached. The room's outcome is ``error``, never a wrong answer."""


class TruthHidden(HivekitError, AttributeError):
    """An arm that is not a ceiling asked for the right answer."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What one member makes of the options, on its own."""

    member: str
    favourite: str | None
    """The member's answer, or None if it gave none."""
    scores: Mapping[str, int]
    """A score for each option, in the room's order. Higher is better."""
    unparsed: bool = False
    """Whether the member replied, but named no option."""
    probabilities: Mapping[str, float] | None = None
    """What a recorded member stated for each option, unrounded. None if it stated nothing."""

    @property
    def confidence(self) -> float | None:
        """The probability that the member gave its own answer, if that is known."""
        if self.probabilities is None or self.favourite is None:
            return None
        return self.probabilities.get(self.favourite)

    @classmethod
    def stated(
        cls,
        member: str,
        answer: str | None,
        options: Sequence[str],
        probabilities: Mapping[str, float] | None = None,
        gap: int = DEFAULT_GAP,
    ) -> Self:
        """The reading behind a model's answer: 40, plus ``gap`` times each option's probability.

        With no probabilities the answer has them all. With no answer every option reads 40.
        """
        belief = {} if answer is None else probabilities or {answer: 1.0}
        scores = {option: BASE_SCORE + round(gap * belief.get(option, 0)) for option in options}
        return cls(member, answer, scores, probabilities=probabilities)


class Room(ABC):
    """One question put to the members. Each arm gets a fresh one."""

    def __init__(
        self,
        *,
        id: Any,
        kind: Kind,
        members: tuple[str, ...],
        options: tuple[str, ...],
        truth: str | None,
        seed: int,
        subject: str | None = None,
        task: str = "",
        option_texts: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.id = id
        self.kind = kind
        self.members = members
        """The members' names, in this room's seat order."""
        self.options = options
        """The options' names, in this room's order."""
        self.seed = seed
        """Seed any randomness of an arm from this, and its rows will repeat."""
        self.subject = subject
        self.task = task
        self.option_texts = option_texts or {}
        self.settings = settings or {}
        self.arm = ""
        """The name of the arm that is deciding."""
        self.calls = 0
        self.rounds = 0
        self.cost: float | None = 0.0
        """What the calls so far cost, or None once one of them has no known price."""
        self.tokens: int | None = None
        self.asked: Counter[str] = Counter()
        """How many calls each member has had."""
        self.heard: list[tuple[int, Reading]] = []
        """Each reading that was asked for, with its round."""
        self._truth = truth
        self._truth_shown = False

    def __repr__(self) -> str:
        return f"<Room {self.id!r}: {len(self.members)} members, {len(self.options)} options>"

    @property
    def truth(self) -> str | None:
        """The right option. Only a ceiling may look."""
        if not self._truth_shown:
            raise TruthHidden(
                "An arm cannot see the right answer. If it is meant as an upper bound, "
                "subclass hk.arms.Arm and set `ceiling = True`."
            )
        return self._truth

    def reveal(self) -> str | None:
        """Lift the cover from the truth. This is for the code that scores an arm."""
        self._truth_shown = True
        return self._truth

    def ask(self, member: str, *, among: Iterable[str] | None = None) -> Reading:
        """One member's reading, for one call and one round."""
        return self.ask_all([member], among=among)[0]

    def ask_all(
        self, members: Iterable[str] | None = None, *, among: Iterable[str] | None = None
    ) -> list[Reading]:
        """The readings of several members (by default all), for a call each and one round.

        ``among`` narrows the choice to some options. Asking a member again is another call; only
        a live member may then answer differently.
        """
        if isinstance(members, str):
            members = [members]
        asked = self.members if members is None else tuple(members)
        _require_known("member", asked, self.members)
        narrowed = None
        if among is not None:
            wanted = tuple(among)
            _require_known("option", wanted, self.options)
            narrowed = tuple(option for option in self.options if option in wanted)
        readings = self._read(asked, narrowed)
        self.pay(asked)
        self.heard += [(self.rounds, reading) for reading in readings]
        return readings

    def break_tie(self, tied: Iterable[str]) -> str | None:
        """One of the tied options, or None if there are none.

        A simulated room takes the last in its order. Any other draws one from its seed and the
        options' names.
        """
        options = list(tied)
        if len(options) < 2:
            return options[0] if options else None
        if self.kind == "simulated":
            return max(options, key=self.options.index)
        return draws.shuffled(options, self.seed, "tie")[-1]

    def best(self, scores: Mapping[str, float]) -> str | None:
        """The option with the highest score, ties broken by :meth:`break_tie`."""
        return self.break_tie(leaders(scores))

    @abstractmethod
    def peek(self, member: str) -> Reading:
        """A member's reading, not counted: for an arm that pays by the turn with :meth:`pay`."""

    def pay(self, speakers: Sequence[str]) -> None:
        """Count one round, with a call for each speaker. No speakers make no round."""
        self.calls += len(speakers)
        self.rounds += bool(speakers)
        for member in speakers:
            self.asked[member] += 1
            if self.cost is not None:
                price = self._price(member)
                self.cost = None if price is None else self.cost + price

    def _price(self, member: str) -> float | None:
        return None

    def _read(self, members: Sequence[str], among: tuple[str, ...] | None) -> list[Reading]:
        readings = [self.peek(member) for member in members]
        return readings if among is None else [self._narrow(one, among) for one in readings]

    def _narrow(self, reading: Reading, among: tuple[str, ...]) -> Reading:
        scores = {option: reading.scores[option] for option in among}
        if reading.favourite in scores:
            return replace(reading, scores=scores)
        # A record does not say what a member would pick among options that it read alike.
        indifferent = self.kind != "simulated" and len(set(scores.values())) < 2
        return replace(reading, favourite=None if indifferent else self.best(scores), scores=scores)


def leaders(scores: Mapping[str, float]) -> list[str]:
    """The options that share the highest score, in the order given."""
    top = max(scores.values(), default=None)
    return [option for option, score in scores.items() if score == top]


def _require_known(what: str, names: Iterable[str], known: tuple[str, ...]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"This room has no {what} {name!r}. {suggest(name, known)}")
