"""A stopping rule that follows a conversation which another framework runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike

from hivekit.core.answers import Extract, check_extract, find_answer
from hivekit.core.debate.protocols import CONSENSUS, Protocol
from hivekit.core.debate.stopping import backed
from hivekit.core.deliberation import Deliberation, EpisodePolicy, EpisodeState, Speak
from hivekit.core.errors import InputError
from hivekit.core.transcript import DESK, OPERATOR, AgentAuthor, SessionAuthor, SessionMessage
from hivekit.host.episode.prompt import write_turn
from hivekit.host.episode.reading import NO_MARKER, ReplyReader, with_one_spelling
from hivekit.host.episode.setup import Options, make_setup
from hivekit.host.replies import clean_reply
from hivekit.lab.arms import Debate, Hive

Rule = Debate | EpisodePolicy


@dataclass(frozen=True)
class Stop:
    """Why a conversation is over, and what its members decided, if anything."""

    answer: str | None
    reason: str


class Follower(ABC):
    """Hears one conversation's messages in order."""

    members: tuple[str, ...]
    stop: Stop | None = None
    """Set by the message at which hivekit would stop."""

    @abstractmethod
    def hear(self, member: str, text: str) -> None: ...

    def check_outsider(self, name: str) -> None:
        """Refuse a speaker who is a member but for letter case, and so would never be counted."""
        for member in self.members:
            if member.casefold() == name.casefold() and name not in self.members:
                raise InputError(f"members has {member!r}, and {name!r} speaks. Spell them alike.")

    @property
    @abstractmethod
    def next_speaker(self) -> str:
        """Whom hivekit would hear next."""


def follow(
    rule: Rule, members: Iterable[str], options: Options | None, extract: Extract
) -> Follower:
    listed = members if isinstance(members, Iterable) and not isinstance(members, str) else ()
    names = tuple(getattr(member, "name", member) for member in listed)
    if not names or len(set(names)) < len(names) or not all(isinstance(n, str) for n in names):
        raise InputError(f"members is {members!r:.80}. Give each agent's name once, in a list.")
    check_extract(extract)
    if isinstance(rule, Debate):
        return _DebateFollower(rule, names, options, extract)
    if isinstance(rule, EpisodePolicy):
        return _EpisodeFollower(rule, names, options, extract)
    hint = " For a Hive, pass its policy." if isinstance(rule, Hive) else ""
    hint += " For a saved one, pass hk.load(path)." * isinstance(rule, str | PathLike)
    raise InputError(f"The rule is {rule!r:.80}. Give an hk.arms.Debate or hk.EpisodePolicy.{hint}")


class _DebateFollower(Follower):
    """A member's nth message is its answer in round n."""

    def __init__(
        self, debate: Debate, members: tuple[str, ...], options: Options | None, extract: Extract
    ) -> None:
        self.members, self._options, self._extract = members, options, extract
        self._rule = debate.stop_rule
        # No judge or ballot is called here, so under those only the members' agreement decides.
        by_protocol: dict[Protocol, float] = CONSENSUS | {"plurality": 0}
        self._last_share = by_protocol.get(debate.protocol, self._rule.quorum or 1)
        self._answers: dict[str, list[str | None]] = {member: [] for member in members}

    @property
    def next_speaker(self) -> str:
        return min(self.members, key=lambda member: len(self._answers[member]))

    def hear(self, member: str, text: str) -> None:
        self._answers[member].append(find_answer(text, self._options, extract=self._extract))
        rounds = list(zip(*self._answers.values(), strict=False))
        spoken = sum(map(len, self._answers.values()))
        if (agreed := self._rule.agreed(rounds)) is not None:
            self.stop = Stop(agreed, f"{agreed} met the quorum in round {len(rounds)}.")
        # Counting messages also ends a conversation in which some member never gets a turn.
        elif spoken >= self._rule.rounds * len(self.members):
            last = [answers[-1] if answers else None for answers in self._answers.values()]
            leader = backed(last, self._last_share)
            ending = f"{leader} leads" if leader else "No answer has carried"
            self.stop = Stop(leader, f"{ending} after the last round, {self._rule.rounds}.")


class _EpisodeFollower(Follower):
    """Each member's message is a turn of an episode, read and counted as the episode would."""

    def __init__(
        self,
        policy: EpisodePolicy,
        members: tuple[str, ...],
        options: Options | None,
        extract: Extract,
    ) -> None:
        self.members = members
        seats: Mapping[str, type[str]] = dict.fromkeys(members, str)
        self._setup = make_setup(
            "The task.",
            seats,
            policy=policy,
            options=options,
            evidence_first=False,
            repeat=0,
            desk=None,
            first_replies=None,
        )
        self._reader = ReplyReader(self._setup, extract)
        task = _message(1, OPERATOR, self._setup.task)
        self._room = Deliberation(members, self._setup.policy, task.sequence, [task])
        self._round: list[tuple[str, str]] = []
        self._advance(EpisodeState.opened(self._setup.conversation, task.sequence))

    @property
    def next_speaker(self) -> str:
        heard = {member for member, _ in self._round}
        return next(turn.agent_id for turn in self._speak.turns if turn.agent_id not in heard)

    def hear(self, member: str, text: str) -> None:
        self._round.append((member, self._row(member, clean_reply(text))))
        if len(self._round) < len(self._speak.turns):
            return
        speakers, rows = (list(part) for part in zip(*self._round, strict=True))
        if not self._setup.options:
            rows = with_one_spelling(rows, self._room.traces)
        for speaker, row in zip(speakers, rows, strict=True):
            author = AgentAuthor(id=speaker, label=speaker)
            self._room.append(_message(self._room.at + 1, author, row))
        self._round = []
        self._advance(self._speak.next_state)

    def _row(self, member: str, text: str) -> str:
        """Marker lines count as a function seat's would, and plain words as a model's."""
        given = self._speak.turns[0].model_copy(update={"agent_id": member})
        turn = write_turn(self._setup, self._setup.policy, given, self._room.view(given))
        read = self._reader.read(text, turn)
        if read.how == NO_MARKER:
            read = self._reader.read(text, replace(turn, form="plain"))
        return read.row

    def _advance(self, state: EpisodeState) -> None:
        step = self._setup.next_step(self._room, state)
        if isinstance(step, Speak):
            self._speak = step
        else:
            on = f" on {step.topic}" if step.topic else ""
            self.stop = Stop(step.topic, f"{step.step.capitalize()}{on} after {state.spent} turns.")


def _message(sequence: int, author: SessionAuthor, text: str) -> SessionMessage:
    return SessionMessage(sequence=sequence, author=author, content=text, audience=DESK)
