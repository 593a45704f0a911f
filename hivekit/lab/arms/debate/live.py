"""A debate's calls to live members: its rounds, and any ballot or judgement."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from hivekit.core.answers import without_reasoning
from hivekit.core.debate.protocols import Protocol, add_up, read_ballot
from hivekit.core.debate.wording import Heard, ballot_request, fill
from hivekit.host.models import Message, as_model
from hivekit.lab.arms.debate.record import Ending, Speech
from hivekit.lab.live.room import LiveRoom
from hivekit.lab.questions import draws
from hivekit.lab.rooms import Reading, Room


@dataclass(frozen=True, slots=True)
class Manner:
    """The settings of a debate that decide what its members are sent."""

    prompt: str
    judge_prompt: str
    answers_only: bool
    named: bool
    protocol: Protocol
    judge: str | Callable[..., Any] | None


class Conversations:
    """Each member's chat so far, which begins with the very request that ``Vote`` makes."""

    def __init__(self, room: Room, members: Sequence[str]) -> None:
        self._room = room
        self._chats = {member: room.messages_for(member) for member in members}

    def open(self) -> list[Reading]:
        return self._keep(self._room.ask_all(self._chats))

    def go_on(self, prompts: Mapping[str, str]) -> list[Reading]:
        for member, prompt in prompts.items():
            self._chats[member] = [*self._chats[member], {"role": "user", "content": prompt}]
        return self._keep(self._room.say_all({member: self._chats[member] for member in prompts}))

    def _keep(self, readings: list[Reading]) -> list[Reading]:
        for one in readings:
            # Servers refuse an empty message.
            reply: Message = {"role": "assistant", "content": one.text or "(no reply)"}
            self._chats[one.member] = [*self._chats[one.member], reply]
        return readings


class LiveFloor:
    """One live debate."""

    def __init__(self, room: LiveRoom, peers: Mapping[str, Sequence[str]], manner: Manner) -> None:
        self._room, self._peers, self._manner = room, peers, manner
        self._chats = Conversations(room, list(peers))

    def next_round(self, last: Sequence[Speech]) -> list[Speech]:
        if not last:
            return [Speech(1, one.member, one.favourite, one.text) for one in self._chats.open()]
        number = last[0].round + 1
        prompts = {
            member: fill(
                self._manner.prompt, question_of(self._room), self._heard(last, peers), number
            )
            for member, peers in self._peers.items()
        }
        return [
            Speech(number, one.member, one.favourite, one.text, prompt=prompts[one.member])
            for one in self._chats.go_on(prompts)
        ]

    def settle(self, last: Sequence[Speech], by_plurality: Ending) -> tuple[list[Speech], Ending]:
        """Choose among the last round's answers, by a judge or by ballots."""
        if self._manner.protocol == "judge":
            return self._judge(last)
        answers = {speech.answer for speech in last if speech.answer is not None}
        answer_of = dict(self._labelled(answers))
        texts = {label: self._room.option_texts.get(one, one) for label, one in answer_of.items()}
        request = ballot_request(self._manner.protocol, texts)
        voted = self._chats.go_on(dict.fromkeys(self._peers, request))
        ballots = [read_ballot(self._manner.protocol, one.text or "", texts) for one in voted]
        speeches = [
            Speech(last[0].round + 1, one.member, None, one.text, "ballot", request)
            for one in voted
        ]
        points = {answer_of[label]: total for label, total in add_up(ballots).items()}
        if not points:
            return speeches, Ending("unparsed", None, "No ballot could be read.")
        most = max(points.values())
        tied = [answer for answer, total in points.items() if abs(total - most) < 1e-9]
        choice = by_plurality.topic if by_plurality.topic in tied else self._room.break_tie(tied)
        counted = f"{sum(map(bool, ballots))} of {len(ballots)} {self._manner.protocol} ballots"
        return speeches, Ending("decided", choice, f"On {counted}, {choice} had {most:g} points.")

    def _labelled(self, answers: set[str]) -> list[tuple[str, str]]:
        """Each answer after its label: an option's own, or else a letter in a drawn order."""
        if not self._room.free:
            return [(option, option) for option in self._room.options if option in answers]
        drawn = draws.shuffled(sorted(answers), self._room.seed, "ballot")
        return [(chr(ord("A") + n % 26) * (1 + n // 26), answer) for n, answer in enumerate(drawn)]

    def _judge(self, last: Sequence[Speech]) -> tuple[list[Speech], Ending]:
        room, judge, number = self._room, self._manner.judge, last[0].round + 1
        heard = self._heard(last, list(self._peers))
        prompt = fill(self._manner.judge_prompt, question_of(room), heard, number)
        if isinstance(judge, str):
            name, text = judge, room.say(judge, prompt).text or ""
        else:
            reply = as_model(cast(Any, judge)).complete([{"role": "user", "content": prompt}])
            name, text = "judge", without_reasoning(reply.text)
        speech = Speech(number, name, room.find_answer(text), text, "judge", prompt)
        if speech.answer is None:
            return [speech], Ending("unparsed", None, "The judge gave no answer.")
        return [speech], Ending("decided", speech.answer, f"The judge answered {speech.answer}.")

    def _heard(self, last: Sequence[Speech], peers: Sequence[str]) -> list[Heard]:
        # In the room's drawn seat order, so that no member always has the first word.
        said = {speech.member: speech for speech in last if speech.member in peers}
        heard = []
        for place, name in enumerate((name for name in self._room.members if name in said), 1):
            answer, words = said[name].answer, said[name].text or ""
            if self._manner.answers_only:
                words = "" if answer is None else f"Answer: {answer}"
            heard.append(Heard(name if self._manner.named else f"Agent {place}", words))
        return heard


def question_of(room: Room) -> str:
    """The question with its options, for someone who has not been asked it."""
    listed = "\n".join(f"{label}. {text}" for label, text in room.option_texts.items())
    return f"{room.task}\n\n{listed}".strip()
