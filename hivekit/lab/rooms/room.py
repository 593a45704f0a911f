"""One room, as an arm meets it: it asks for readings, and the room counts what that costs."""

import math
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, Literal

from hivekit.core.errors import HivekitError, InputError, suggest
from hivekit.host.models import Message, Reply
from hivekit.host.spending import Meter
from hivekit.host.spending.charges import Payable
from hivekit.lab.questions import draws
from hivekit.lab.questions.keys import RoomKey
from hivekit.lab.rooms.offers import Offer, require

Kind = Literal["simulated", "recorded", "live"]
Prompt = str | Sequence[Message]

BASE_SCORE = 40
"""How a member reads an option that it has no reason to favour."""
DEFAULT_GAP = 60
"""How far above the base a member reads the option that it is sure of."""

_counting = threading.Lock()


class RoomError(HivekitError):
    """A member could not be reached. The room's outcome is ``error``, never a wrong answer."""


class Absent(HivekitError):
    """The record holds nothing of the members that an arm wants, so the room is not scored."""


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
    """Whether the member replied, but no answer was found in the reply."""
    probabilities: Mapping[str, float] | None = None
    """What the member stated for each option, unrounded. None if it stated nothing."""
    text: str | None = None
    """The reply without any reasoning block, if it is known."""
    cut_off: bool = False
    """Whether the reply stopped at the model's ``max_tokens``."""

    @property
    def confidence(self) -> float | None:
        """The probability that the member gave its own answer, if that is known."""
        if self.probabilities is None or self.favourite is None:
            return None
        return self.probabilities.get(self.favourite)


def scores_behind(
    answer: str | None, options: Sequence[str], probabilities: Mapping[str, float] | None, gap: int
) -> dict[str, int]:
    """40 for each option, plus ``gap`` times its probability.

    With no probabilities the answer has them all. With no answer every option reads 40.
    """
    scores = dict.fromkeys(options, BASE_SCORE)
    if answer is not None:
        for option, share in (probabilities or {answer: 1}).items():
            if option in scores:
                scores[option] += round(gap * share)
    return scores


class Room(ABC):
    """One question put to the members. Each arm gets a fresh one, which does not hold the key.

    >>> def second_opinion(room):
    ...     first, second = room.ask_all(room.members[:2])
    ...     return first.favourite if first.favourite == second.favourite else None
    >>> hk.compare(hk.simulate(500), second_opinion)
    """

    meter: Meter | None = None
    """What pays for a live room's calls."""
    repeat = 0

    def __init__(
        self,
        *,
        id: Any,
        kind: Kind,
        offers: Set[Offer],
        members: tuple[str, ...],
        options: tuple[str, ...] | None,
        seed: int,
        absent: tuple[str, ...] = (),
        subject: str | None = None,
        task: str = "",
        option_texts: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.id = id
        self.kind = kind
        self.offers = offers
        self.members = members
        """The names of the members who are present, in this room's seat order."""
        self.free = options is None
        """Whether the answer is free, and not a choice among fixed options."""
        self.options = options or ()
        """The options' names, in this room's order. If it is free, the answers heard so far."""
        self.seed = seed
        """Seed any randomness of an arm from this, and its rows will repeat."""
        self.subject = subject
        self.task = task
        self.option_texts = option_texts or {}
        self.settings = settings or {}
        self.arm = ""
        """The name of the arm that is deciding."""
        self.calls = 0
        self.direct_calls = 0
        self.rounds = 0
        self.cost: float | None = 0.0 if "costs" in offers or "new calls" in offers else None
        """What the calls so far cost, or None once one of them has no known price."""
        self.tokens: int | None = 0 if "tokens" in offers else None
        self.asked: Counter[str] = Counter()
        """How many calls each member has had."""
        self.heard: list[tuple[int, Reading]] = []
        """Each reading that was asked for, with its round."""
        self.polled: list[Reading] = []
        """The new replies to the question itself, in which an answer was expected."""
        self._absent = absent
        self._key: RoomKey | None = None
        self._is_ceiling = False

    def __repr__(self) -> str:
        options = "free answers" if self.free else f"{len(self.options)} options"
        return f"<Room {self.id!r}: {len(self.members)} members, {options}>"

    @property
    def truth(self) -> str | None:
        """The right answer. Only a ceiling may look."""
        return self._shown(self._key if self._is_ceiling else None).gold

    @property
    def gold(self) -> str | None:
        """The right answer, to label a record with. None unless the arm ``needs_gold``."""
        return None if self._key is None else self._key.gold

    def score_of(self, answer: str | None) -> float:
        """What deciding on an answer scores, or NaN. It is for the arms that get the key."""
        return self._shown(self._key).score(answer, self.asked)

    def labels(self) -> dict[str, object]:
        """What a stored episode of this room is labelled with, for analysis."""
        return {"arm": self.arm, "room": self.id, "subject": self.subject, "truth": self.gold}

    def hand_key(self, key: RoomKey, *, to_ceiling: bool) -> None:
        """For the runner: give the key to a ceiling, or to an arm that labels its records."""
        self._key, self._is_ceiling = key, to_ceiling

    def count_direct_call(self, model: Payable, reply: Reply) -> None:
        """For the runner: count, as a call and a round, a model that the arm called itself."""
        with _counting:
            self.direct_calls += 1
            self.calls += 1
            self.rounds += 1
            self.add_usage(reply.tokens, model.cost_of(reply))

    @property
    def candidates(self) -> tuple[str, ...]:
        """Every option, heard or not: for an arm that uses :meth:`peek`."""
        return self.options

    def present(self, members: Iterable[str]) -> list[str]:
        """Those of some members who are here. If none is, the room ends as ``absent``."""
        here = [member for member in members if member not in self._absent]
        if not here:
            raise Absent(f"None of the members wanted has an answer in room {self.id!r}.")
        return here

    def samples_left(self, member: str) -> float:
        """How many more times asking a member gives a new sample. When live, infinitely many."""
        return 0 if member in self._absent else max(0, self._samples(member) - self.asked[member])

    def ask(self, member: str, *, among: Iterable[str] | None = None) -> Reading:
        """One member's reading, for one call and one round."""
        return self.ask_all([member], among=among)[0]

    def ask_all(
        self, members: Iterable[str] | None = None, *, among: Iterable[str] | None = None
    ) -> list[Reading]:
        """The readings of several members (by default all), for a call each and one round.

        ``among`` narrows the choice to some options. Asking a member again is another call, and
        gives its next sample if it has one.
        """
        if isinstance(members, str):
            members = [members]
        asked = self.members if members is None else self._known(members)
        narrowed = None
        if among is not None:
            wanted = tuple(among)
            _require_known("option", wanted, self.options)
            narrowed = tuple(option for option in self.options if option in wanted)
        return self._hear(self._read(asked, narrowed), narrowed)

    def say(self, member: str, prompt: Prompt) -> Reading:
        """Send a live member a text or chat messages, for one call and one round.

        A text follows the member's system message. The reply is ``.text``, and the answer found in
        it ``.favourite``.
        """
        return self.say_all({member: prompt})[0]

    def say_all(self, prompts: Mapping[str, Prompt]) -> list[Reading]:
        """:meth:`say` to several members at once, for a call each and one round."""
        require(self, "new calls", who="room.say")
        raise NotImplementedError

    def ask_informed(self, member: str) -> Reading:
        """A live member's reading when it is told every hidden fact, for one call."""
        require(self, "new calls", who="room.ask_informed")
        raise NotImplementedError

    def hear_round(self, number: int) -> list[Reading]:
        """Everyone's reply in one round of a recorded debate, counted from 1, for a call each."""
        require(self, "rounds", who="room.hear_round")
        raise NotImplementedError

    def messages_for(self, member: str) -> list[Message]:
        """What :meth:`ask` sends a live member, from which a conversation can go on."""
        require(self, "new calls", who="room.messages_for")
        raise NotImplementedError

    def break_tie(self, tied: Iterable[str]) -> str | None:
        """One of the tied options, or None if there are none.

        A simulated room takes the last in its order. Any other draws one from its seed and the
        options' names.
        """
        options = list(tied)
        if len(options) < 2:
            return options[0] if options else None
        if "ratings" in self.offers:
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
            self._count_call(member)
            self.asked[member] = self.asked.get(member, 0) + 1

    def _count_call(self, member: str) -> None:  # noqa: B027
        """Add what the record says of a member's next call, if it says anything."""

    def add_usage(self, tokens: float | None, cost: float | None) -> None:
        """Add to the room's tokens and cost. One that is unknown makes its total unknown."""
        if self.tokens is not None:
            self.tokens = (
                None if tokens is None or math.isnan(tokens) else self.tokens + int(tokens)
            )
        if self.cost is not None:
            self.cost = None if cost is None or math.isnan(cost) else self.cost + cost

    def _samples(self, member: str) -> float:
        return math.inf if "new calls" in self.offers else 1

    @abstractmethod
    def _read(self, members: Sequence[str], among: tuple[str, ...] | None) -> list[Reading]:
        """The next reading of each member, who may be named more than once."""

    def _hear(self, readings: list[Reading], among: tuple[str, ...] | None = None) -> list[Reading]:
        """Pay for one round of readings, and keep them."""
        self.pay([reading.member for reading in readings])
        if self.free and among is None:
            given = (one.favourite for one in readings if one.favourite is not None)
            self.options = tuple(dict.fromkeys([*self.options, *given]))
            readings = [
                replace(one, scores={o: one.scores.get(o, BASE_SCORE) for o in self.options})
                for one in readings
            ]
        self.heard += [(self.rounds, reading) for reading in readings]
        return readings

    def _known(self, members: Iterable[str]) -> tuple[str, ...]:
        named = tuple(members)
        for member in named:
            if member in self._absent:
                raise Absent(f"{member} has no answer in room {self.id!r}.")
        _require_known("member", named, self.members)
        return named

    @staticmethod
    def _shown(key: RoomKey | None) -> RoomKey:
        if key is None:
            raise TruthHidden(
                "An arm cannot see the right answer. If it is meant as an upper bound, "
                "subclass hk.arms.Arm and set `ceiling = True`."
            )
        return key

    def _narrow(self, reading: Reading, among: tuple[str, ...]) -> Reading:
        scores = {option: reading.scores.get(option, BASE_SCORE) for option in among}
        if reading.favourite in scores:
            return replace(reading, scores=scores)
        # A record does not say what a member would pick among options that it read alike.
        indifferent = "ratings" not in self.offers and len(set(scores.values())) < 2
        return replace(reading, favourite=None if indifferent else self.best(scores), scores=scores)


def leaders(scores: Mapping[str, float]) -> list[str]:
    """The options that share the highest score, in the order given."""
    top = max(scores.values(), default=None)
    return [option for option, score in scores.items() if score == top]


def _require_known(what: str, names: Iterable[str], known: tuple[str, ...]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"This room has no {what} {name!r}. {suggest(name, known)}")
