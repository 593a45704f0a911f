"""One debate, as it went."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from hivekit.core.transcript import DESK, OPERATOR, AgentAuthor, SessionMessage
from hivekit.host.transcript import Transcript

Phase = Literal["debate", "ballot", "judge"]


@dataclass(frozen=True, slots=True)
class Speech:
    """One member's reply in one round."""

    round: int
    member: str
    answer: str | None
    text: str | None = None
    """None where only the answer is known."""
    phase: Phase = "debate"
    prompt: str = ""
    """What the member was newly told, in a live debate."""


@dataclass(frozen=True, slots=True)
class Ending:
    """How a debate ended, under the names that an episode's outcome has."""

    step: Literal["converged", "decided", "deadlocked", "unparsed", "abstained"]
    topic: str | None
    reason: str


@dataclass(frozen=True, kw_only=True, repr=False)
class DebateRecord:
    """Every reply of one debate, and its decision.

    >>> hk.compare(debates, hk.arms.Debate()).episode("Debate", debates.ids[0]).answers()
    """

    room: Any
    task: str
    members: tuple[str, ...]
    speeches: tuple[Speech, ...]
    outcome: Ending
    options: Mapping[str, str] = field(default_factory=dict)
    peers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Whom each member read."""
    modelled: bool = False
    """Whether the rounds after the first are a model's prediction."""
    truth: str | None = None
    scores: Mapping[str | None, float] = field(default_factory=dict)
    """The score of each answer that was given, where one is known."""

    @property
    def decision(self) -> str | None:
        return self.outcome.topic

    @property
    def reason(self) -> str:
        return self.outcome.reason

    @property
    def rounds(self) -> int:
        """How many rounds were debated, without any ballot or judgement."""
        return max(speech.round for speech in self.speeches if speech.phase == "debate")

    def answers(self) -> pd.DataFrame:
        """Each member's answer, with a column for each round."""
        debated = self.to_frame().query("phase == 'debate'")
        grid = debated.pivot(index="member", columns="round", values="answer")
        return grid.loc[list(self.members)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each reply: round, member, phase, answer, score, text and prompt."""
        rows = [
            (s.round, s.member, s.phase, s.answer, self.scores.get(s.answer), s.text, s.prompt)
            for s in self.speeches
        ]
        columns = ["round", "member", "phase", "answer", "score", "text", "prompt"]
        frame = pd.DataFrame(rows, columns=columns).astype({"score": float})
        return frame.assign(score=frame["score"].where(frame["phase"] != "ballot"))

    turns = to_frame

    def transcript(self, viewer: str | None = None) -> Transcript:
        """The question and the replies. A viewer sees its own, and those that it was shown."""
        last = self.rounds
        rows = [SessionMessage(sequence=1, author=OPERATOR, content=self.task, audience=DESK)]
        for sequence, speech in enumerate(self.speeches, 2):
            was_shown = speech.member in self.peers.get(str(viewer), ()) and speech.round < last
            if viewer in (None, speech.member) or was_shown:
                author = AgentAuthor(id=speech.member, label=speech.member)
                content = speech.text if speech.text is not None else f"Answer: {speech.answer}"
                rows.append(
                    SessionMessage(sequence=sequence, author=author, content=content, audience=DESK)
                )
        return Transcript(rows, viewer)

    def __repr__(self) -> str:
        return f"<Debate of room {self.room!r}: {self.outcome.step}. {self.reason}>"
