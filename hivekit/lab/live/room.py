"""One task before live members."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase
from typing import TypeGuard

from pydantic import Field

from hivekit.core.answers import Extract, canonical, read_answer, without_reasoning
from hivekit.core.errors import InputError
from hivekit.core.values import Policy
from hivekit.host.models import Message, Reply
from hivekit.host.models.identity import fingerprint
from hivekit.host.seats import ChatSeat
from hivekit.host.seats.asking import NOT_THE_SEATS_FAULT, describe
from hivekit.host.spending import Meter
from hivekit.lab.live.polling import LiveRequest, poll, said
from hivekit.lab.questions import draws
from hivekit.lab.questions.keys import Judge, grade
from hivekit.lab.readers.tasks import PosedTask
from hivekit.lab.rooms import Offer, Reading, Room, RoomError
from hivekit.lab.rooms.room import DEFAULT_GAP, Prompt, scores_behind

_LONE_CAPITAL = re.compile(r"\b[A-E]\b(?!\s+[a-z])")


class LiveSettings(Policy, tag="LiveSettings"):
    """How tasks are laid before live members."""

    seed: int = Field(default=0, ge=0)
    """Seeds each room's seat order, option order, deal of facts and tie draws."""
    shuffle: bool | None = None
    """Whether the options are shuffled. None: only in tasks that have hidden facts."""
    evidence_first: bool | None = None
    """Whether a blind turn states facts and backs nothing. None: only where facts are private."""


class LiveRoom(Room):
    """Each reading is a model call, made only when an arm asks for it.

    ``calls``, ``tokens`` and ``cost`` are what the arm needs, whether or not a cache supplied it.
    """

    meter: Meter

    def __init__(
        self,
        id: str,
        task: PosedTask,
        repeat: int,
        seats: Mapping[str, ChatSeat],
        settings: LiveSettings,
        meter: Meter,
        offers: Set[Offer],
        extract: Extract,
    ) -> None:
        # The first repeat is laid out alike however many follow, so adding some pays only for them.
        name = id if repeat else task.question_id
        seed = int(draws.salted(draws.name_keys([name]), settings.seed)[0])
        shuffle = bool(task.hidden_facts) if settings.shuffle is None else settings.shuffle
        texts = draws.shuffled(task.options, seed, "option") if shuffle else task.options
        labels = _labels(texts, shuffle)
        super().__init__(
            id=id,
            kind="live",
            offers=offers,
            members=draws.shuffled(list(seats), seed, "seat"),
            options=labels or None,
            seed=seed,
            subject=task.subject,
            task=task.question,
            option_texts=dict(zip(labels, texts, strict=True)),
            settings=dict(settings),
        )
        self.meter, self.repeat = meter, repeat
        self.run: str | None = None
        """The stored run, if any, under which an arm wants the room's calls recorded."""
        self.question_id = task.question_id
        self.replies: list[Reply] = []
        """The reply behind each reading that was heard."""
        self._shared_facts, self._hidden_facts = task.shared_facts, task.hidden_facts
        self._seats, self.extract = seats, extract
        self._samples_taken: Counter[object] = Counter()

    @property
    def has_hidden_facts(self) -> bool:
        return bool(self._hidden_facts)

    @property
    def private_facts(self) -> dict[str, Sequence[str]]:
        """Each member's hidden facts. Every fact goes to someone, and everyone gets a fact."""
        facts, size = self._hidden_facts, len(self.members)
        seated = enumerate(self.members) if facts else ()
        return {member: facts[place % len(facts) :: size] for place, member in seated}

    def seat(self, member: str, hidden: Sequence[str] | None = None) -> ChatSeat:
        """The member with its facts, mixed so that it cannot tell which of them the others lack."""
        own = self.private_facts.get(member, ()) if hidden is None else hidden
        if not (facts := [*self._shared_facts, *own]):
            return self._seats[member]
        mixed = draws.shuffled(facts, self.seed, "fact")
        return self._seats[member].told("\n".join(f"- {fact}" for fact in mixed))

    def labels(self) -> dict[str, object]:
        labels = super().labels()
        labels |= {
            "question": self.question_id,
            "models": fingerprint(tuple(self._seats.values()))[:8],
        }
        return labels | ({"private_facts": self.private_facts} if self._hidden_facts else {})

    def find_answer(self, text: str) -> str | None:
        """The answer in a reply, as this room reads it."""
        return read_answer(text, self.option_texts, extract=self.extract).answer

    def peek(self, member: str) -> Reading:
        ask = poll(member, self.seat(member), self.task, self.option_texts, sample=0)
        return self._reading(ask, self._send(ask))

    def ask_informed(self, member: str) -> Reading:
        (member,) = self._known([member])
        ask = self._poll(member, self.seat(member, self._hidden_facts), self.option_texts)
        return self._hear(self._polled([ask]))[0]

    def say_all(self, prompts: Mapping[str, Prompt]) -> list[Reading]:
        if not isinstance(prompts, Mapping):
            raise InputError(f"prompts is {prompts!r:.80}. Give a dict of members to prompts.")
        asks = []
        for member in self._known(prompts):
            messages = said(self.seat(member), prompts[member])
            sample = self._next_sample((member, repr(messages)))
            asks.append(LiveRequest(member, messages, self.option_texts, sample, role="say"))
        return self._hear(self._round(asks))

    def messages_for(self, member: str) -> list[Message]:
        (member,) = self._known([member])
        return poll(member, self.seat(member), self.task, self.option_texts, sample=0).messages

    def charge(self, member: str, input_tokens: int | None, output_tokens: int | None) -> None:
        """Add some of a member's tokens to the room's, at the price that its model has now."""
        usage = Reply(input_tokens=input_tokens, output_tokens=output_tokens)
        self.add_usage(usage.tokens, self._seats[member].model.cost_of(usage))

    def _read(self, members: Sequence[str], among: tuple[str, ...] | None) -> list[Reading]:
        options = self.option_texts
        if among is not None and self.free:
            options = dict(zip(_labels(among, shuffled=True), among, strict=True))
        elif among is not None:
            options = {label: options[label] for label in among}
        return self._polled([self._poll(member, self.seat(member), options) for member in members])

    def _poll(self, member: str, seat: ChatSeat, options: Mapping[str, str]) -> LiveRequest:
        return poll(member, seat, self.task, options, self._next_sample(member))

    def _next_sample(self, request: object) -> int:
        self._samples_taken[request] += 1
        return self._samples_taken[request] - 1

    def _polled(self, asks: Sequence[LiveRequest]) -> list[Reading]:
        readings = self._round(asks)
        self.polled += readings
        return readings

    def _round(self, asks: Sequence[LiveRequest]) -> list[Reading]:
        sending = self.meter.gather([partial(self._send, ask) for ask in asks])
        endings = sorted(sending, key=lambda ending: ending[0])
        for _, _, error in endings:
            if error is not None:
                raise error
        replies = [reply for _, reply, _ in endings]
        for ask, reply in zip(asks, replies, strict=True):
            self.charge(ask.member, reply.input_tokens, reply.output_tokens)
        self.replies += replies
        return list(map(self._reading, asks, replies))

    def _send(self, ask: LiveRequest) -> Reply:
        fields = {"seat": ask.member, "role": ask.role, "repeat": self.repeat, "sample": ask.sample}
        try:
            with self.meter.charging(run=self.run, **fields):
                return self._seats[ask.member].model.complete(ask.messages, schema=ask.schema)
        except NOT_THE_SEATS_FAULT:
            raise
        except Exception as error:
            raise RoomError(f"{ask.member}: {describe(error)}") from error

    def _reading(self, ask: LiveRequest, reply: Reply) -> Reading:
        found = read_answer(reply.text, ask.options, extract=self.extract)
        answer = found.answer
        cut_off = reply.is_cut_off
        if cut_off and found.rule == "last number":
            answer = None  # It is a step of the working, at which the tokens ran out.
        options = list(ask.options)
        stated = reply.probabilities(options, answer) if answer and not self.free else None
        if self.free and options:
            answer, options = answer and ask.options[answer], list(ask.options.values())
        elif self.free:
            options = [] if answer is None else [answer]
        scores = scores_behind(answer, options, stated, DEFAULT_GAP)
        unparsed = answer is None and (cut_off or bool(reply.text.strip()))
        text = without_reasoning(reply.text).strip()
        return Reading(ask.member, answer, scores, unparsed, stated, text, cut_off)


def is_live(room: Room) -> TypeGuard[LiveRoom]:
    return "new calls" in room.offers


@dataclass(frozen=True)
class TaskKey:
    """The key to a live room."""

    written: str | None
    """The task's gold."""
    option_texts: Mapping[str, str]
    judge: Judge | None
    meter: Meter

    @property
    def gold(self) -> str | None:
        if self.written is None or not self.option_texts:
            return self.written and (canonical(self.written) or self.written)
        return next(label for label, text in self.option_texts.items() if text == self.written)

    def score(self, answer: str | None, asked: Mapping[str, int]) -> float:
        if self.option_texts and self.judge is None:
            return math.nan if self.written is None else float(answer == self.gold)
        # A judge that is a model is paid for under the limits, but is no cost of the arm.
        with self.meter.charging(role="judge"):
            return grade(answer and self.option_texts.get(answer, answer), self.written, self.judge)


def _labels(texts: Sequence[str], shuffled: bool) -> tuple[str, ...]:
    """Letters, unless there are too few, or a shuffle would give the likes of "B. Site A"."""
    if len(texts) > len(ascii_uppercase) or (shuffled and any(map(_LONE_CAPITAL.search, texts))):
        return tuple(str(number) for number in range(1, len(texts) + 1))
    return tuple(ascii_uppercase[: len(texts)])
