"""One task before live members."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from string import ascii_uppercase

from pydantic import Field

from hivekit.core.deliberation import EpisodePolicy
from hivekit.core.values import Policy
from hivekit.host.bridge import gather
from hivekit.host.episode import Episode, Stopped
from hivekit.host.limits import LimitReached
from hivekit.host.models import Meter, Reply
from hivekit.host.models.identity import fingerprint
from hivekit.host.progress import watching
from hivekit.host.replies import clean_reply
from hivekit.host.seats import ChatSeat, seats_fingerprint
from hivekit.host.seats.asking import NOT_THE_SEATS_FAULT, describe
from hivekit.lab.live.polling import find_choice, poll
from hivekit.lab.live.tasks import Task
from hivekit.lab.rooms import Reading, Room, RoomError, draws

_LONE_CAPITAL = re.compile(r"\b[A-E]\b(?!\s+[a-z])")


class LiveSettings(Policy):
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

    def __init__(
        self,
        id: str,
        task: Task,
        repeat: int,
        seats: Mapping[str, ChatSeat],
        settings: LiveSettings,
        meter: Meter,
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
            members=draws.shuffled(list(seats), seed, "seat"),
            options=labels,
            truth=labels[texts.index(task.gold)],
            seed=seed,
            subject=task.subject,
            task=task.question,
            option_texts=dict(zip(labels, texts, strict=True)),
            settings=dict(settings),
        )
        self.tokens = 0
        self.member_costs: dict[str, float | None] = {}
        """What each member's latest reading cost."""
        self._source, self._repeat = task, repeat
        self._seats, self._meter = seats, meter

    def peek(self, member: str) -> Reading:
        return self._poll(member, self._seat(member), sample=0)[0]

    def ask_informed(self, member: str) -> Reading:
        """One member's reading when it is told every hidden fact, for one call."""
        seat = self._seat(member, self._source.hidden_facts)
        reading, reply = self._poll(member, seat, self.asked[member])
        self._charge(member, reply)
        self.pay([member])
        self.heard.append((self.rounds, reading))
        return reading

    def deliberate(self, policy: EpisodePolicy) -> Episode:
        """Run an episode among the members, at a call a turn. A stored one resumes."""
        seats = {member: self._seat(member) for member in self.members}
        identity: list[object] = [
            self.task,
            self.option_texts,
            self._truth,
            self.settings,
            policy.model_dump_json(),
        ]
        identity += [(name, fingerprint(seat)) for name, seat in seats.items()]
        digest = hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]
        evidence_first = self.settings["evidence_first"]
        episode = Episode(
            self.task,
            seats,
            policy=policy,
            options=self.option_texts,
            store=self._meter.store,
            id=f"{self._meter.account}/{self.id}/{digest}",
            limits=self._meter,
            repeat=self._repeat,
            evidence_first=bool(self._source.hidden_facts)
            if evidence_first is None
            else evidence_first,
            labels=self._labels_for_analysis(),
        )
        with watching(lambda progress: None):  # The run reports rooms, not rounds.
            outcome = episode.run()
        if isinstance(outcome, Stopped):
            raise (LimitReached if outcome.step == "limit" else RoomError)(outcome.reason)
        run = self._meter.store.run(episode.id)
        rounds: dict[int, list[str]] = {}
        for turn in run.turns(prompts=False):
            rounds.setdefault(turn.round, []).append(turn.seat)
        for speakers in rounds.values():
            self.pay(speakers)
        self._add_usage(*run.usage())
        return episode

    def _read(self, members: Sequence[str], among: tuple[str, ...] | None) -> list[Reading]:
        samples = Counter(self.asked)
        polls = []
        for member in members:
            polls.append(partial(self._poll, member, self._seat(member), samples[member], among))
            samples[member] += 1
        endings = sorted(gather(polls), key=lambda ending: ending[0])
        for _, _, error in endings:
            if error is not None:
                raise error
        for _, (reading, reply), _ in endings:
            self._charge(reading.member, reply)
        return [reading for _, (reading, _), _ in endings]

    def _poll(
        self, member: str, seat: ChatSeat, sample: int, among: tuple[str, ...] | None = None
    ) -> tuple[Reading, Reply]:
        options = {label: self.option_texts[label] for label in among or self.options}
        try:
            with self._meter.charging(seat=member, role="poll", repeat=self._repeat, sample=sample):
                reply = poll(seat, self.task, options)
        except NOT_THE_SEATS_FAULT:
            raise
        except Exception as error:
            raise RoomError(f"{member}: {describe(error)}") from error
        choice = find_choice(clean_reply(reply.text), options)
        scores = Reading.stated(member, choice, list(options)).scores
        return Reading(
            member, choice, scores, unparsed=bool(reply.text.strip()) and not choice
        ), reply

    def _seat(self, member: str, hidden: Sequence[str] | None = None) -> ChatSeat:
        """The member with its facts, mixed so that it cannot tell which of them the others lack."""
        facts = [*self._source.shared_facts, *(self._dealt(member) if hidden is None else hidden)]
        if not facts:
            return self._seats[member]
        mixed = draws.shuffled(facts, self.seed, "fact")
        return self._seats[member].told("\n".join(f"- {fact}" for fact in mixed))

    def _dealt(self, member: str) -> Sequence[str]:
        """Every fact goes to someone, and everyone gets a fact, however many there are of each."""
        facts, place = self._source.hidden_facts, self.members.index(member)
        return facts[place % len(facts) :: len(self.members)] if facts else ()

    def _labels_for_analysis(self) -> dict[str, object]:
        labels: dict[str, object] = {
            "arm": self.arm,
            "room": self.id,
            "question": self._source.question_id,
            "subject": self.subject,
            "truth": self._truth,
            "models": seats_fingerprint(self._seats)[:8],
        }
        if self._source.hidden_facts:
            labels["private_facts"] = {member: self._dealt(member) for member in self.members}
        return labels

    def _price(self, member: str) -> float:
        return 0.0  # The true cost is added with each reply.

    def _charge(self, member: str, reply: Reply) -> None:
        cost = self.member_costs[member] = self._seats[member].model.cost_of(reply)
        self._add_usage(reply.tokens, cost)

    def _add_usage(self, tokens: int | None, cost: float | None) -> None:
        self.tokens = None if self.tokens is None or tokens is None else self.tokens + tokens
        self.cost = None if self.cost is None or cost is None else self.cost + cost


def _labels(texts: Sequence[str], shuffled: bool) -> tuple[str, ...]:
    """Letters, unless there are too few, or a shuffle would give the likes of "B. Site A"."""
    if len(texts) > len(ascii_uppercase) or (shuffled and any(map(_LONE_CAPITAL.search, texts))):
        return tuple(str(number) for number in range(1, len(texts) + 1))
    return tuple(ascii_uppercase[: len(texts)])
