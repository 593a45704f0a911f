"""How likely an arm's answer is to be right, by its calls, its wording and the question."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from hivekit.lab.arms.base import Decision
from hivekit.lab.arms.playing import Played
from hivekit.lab.arms.routing.features import Caching, Matrix, QuestionText, Vocabulary
from hivekit.lab.arms.routing.forecasts import log_odds
from hivekit.lab.rooms import Reading, Room
from hivekit.lab.rooms.chunk import Floats
from hivekit.lab.saving import PackedArray

Answered = tuple[Room, Decision]

_PENALTY = 3.0
_MERIT = 10
"""A member who is right ten points more often counts e times as much."""


class Sureness(Caching):
    """A logistic model. Its signs are scaled by how much each is likely to matter."""

    merits: dict[str, float]
    vocabulary: Vocabulary
    sign_weights: tuple[float, ...]
    question_weights: PackedArray
    bias: float

    @classmethod
    def learn(cls, played: Sequence[Played]) -> Self:
        from scipy import sparse
        from sklearn.linear_model import LogisticRegression

        answers = [(one.room, one.decision) for one in played]
        merits, scores = _merits(played), np.array([one.score for one in played])
        questions = [QuestionText.in_room(room) for room, _ in answers]
        vocabulary, signs = Vocabulary.learn(questions, None), _signs(answers, merits)
        rows = sparse.hstack([sparse.csr_array(signs), _question_rows(questions, vocabulary)])
        # Each answer is a right row and a wrong row, weighted by its score and never quite 0.
        model = LogisticRegression(C=1 / _PENALTY, max_iter=500).fit(
            sparse.vstack([rows, rows]),
            np.repeat([1, 0], len(scores)),
            np.concatenate([scores, 1 - scores]) + 1e-3,
        )
        of_signs, of_questions = np.split(model.coef_[0], [signs.shape[1]])
        return cls(
            merits=merits,
            vocabulary=vocabulary,
            sign_weights=of_signs.tolist(),
            question_weights=PackedArray.of(of_questions.astype(np.float32)),
            bias=model.intercept_[0],
        )

    def of(self, answers: Sequence[Answered]) -> Floats:
        """The chance that each decision is right."""
        if not answers:
            return np.zeros(0)
        odds = self.of_questions([QuestionText.in_room(room) for room, _ in answers])
        odds += _signs(answers, self.merits) @ self.sign_weights + self.bias
        return np.asarray(1 / (1 + np.exp(-odds.clip(-30, 30))))

    def of_questions(self, questions: Sequence[QuestionText]) -> Floats:
        """What each question adds to the log odds."""
        if new := [one for one in dict.fromkeys(questions) if one not in self._known]:
            odds = _question_rows(new, self.vocabulary) @ self.question_weights.array
            self._known.update(zip(new, odds, strict=True))
        return np.array([self._known[question] for question in questions])

    @cached_property
    def _known(self) -> dict[QuestionText, float]:
        return {}


def _signs(answers: Sequence[Answered], merits: Mapping[str, float]) -> Floats:
    return np.array([[*_of_calls(*one, merits), *_of_option(*one)] for one in answers])


def _question_rows(questions: Sequence[QuestionText], vocabulary: Vocabulary) -> Matrix:
    from scipy import sparse

    shapes = sparse.csr_array(0.15 * vocabulary.shapes(questions))
    return sparse.hstack([shapes, 0.5 * vocabulary.rows(questions)], format="csr")


def _readings(room: Room) -> list[Reading]:
    """What the members that were paid for said. An episode pays for turns, and asks for none."""
    if room.heard or "record" not in room.offers:
        return [reading for _, reading in room.heard]
    return [room.peek(member) for member in room.asked]


def _merits(played: Sequence[Played]) -> dict[str, float]:
    """Each member's weight, by how often it gave the arm's answer when that was right."""
    backed: dict[str, list[float]] = defaultdict(list)
    for one in played:
        for reading in _readings(one.room):
            backed[reading.member].append(one.score * (reading.favourite == one.decision.option))
    shares = {member: (sum(marks) + 2) / (len(marks) + 4) for member, marks in backed.items()}
    return {member: round(math.exp(_MERIT * shares[member]), 3) for member in sorted(shares)}


def _of_calls(room: Room, decision: Decision, merits: Mapping[str, float]) -> list[float]:
    """What the calls that were made say for and against a decision."""
    readings, option = _readings(room), decision.option
    asked = Counter(one.member for one in readings)
    agreed = Counter(one.member for one in readings if one.favourite == option)
    stated = [one.probabilities.get(option or "", 0.0) for one in readings if one.probabilities]
    rivals = {one.favourite for one in readings} - {option, None}
    # The lead is trusted from few rooms. The rest is scaled down, so it must earn its weight.
    return [
        8 * _lead(readings, option, merits),
        _lead(readings, option, dict.fromkeys(asked, 1.0)),
        float(log_odds(np.array(stated)).mean()) if stated else 0.0,
        *(0.3 * agreed[member] / (asked[member] or 1) for member in merits),
        *(0.3 * bool(asked[member]) for member in merits),
        *(0.5 * math.log1p(count) for count in (len(rivals), room.calls, room.rounds)),
    ]


def _lead(readings: Sequence[Reading], option: str | None, weights: Mapping[str, float]) -> float:
    """The option's share of the weighted vote, less half that of its strongest rival."""
    votes: dict[str | None, float] = defaultdict(float)
    for one in readings:
        votes[one.favourite] += weights.get(one.member, 0.0)
    total, backing = sum(votes.values()) or 1, votes.pop(option, 0)
    votes.pop(None, 0)
    return (backing - max(votes.values(), default=0) / 2) / total


def _of_option(room: Room, decision: Decision) -> list[float]:
    """Where the chosen option stands and how it reads: models share a taste for some wrong ones."""
    others = dict(room.option_texts)
    text = others.pop(decision.option or "", None)
    if text is None or not others:
        return [0.0] * 6
    words = set(text.lower().split())
    rivals = [set(other.lower().split()) for other in others.values()]
    usual = sum(map(len, others.values())) / len(others)
    return [
        list(room.option_texts).index(decision.option or "") / len(others),
        0.5 * math.log(len(others)),
        0.5 * math.log((len(text) + 1) / (usual + 1)),
        0.5 * max(len(words & rival) / (len(words | rival) or 1) for rival in rivals),
        0.5 * len(words.intersection(room.task.lower().split())) / (len(words) or 1),
        0.3 * any(map(str.isdigit, text)),
    ]
