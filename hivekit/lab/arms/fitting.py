"""Learning from training rooms how good each member is, and what its ballot is worth."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from hivekit.core.values import Value
from hivekit.lab.rooms import Chunk, Rooms
from hivekit.lab.rooms.chunk import Flags, Floats, Ints

WEIGHT_UNIT = 1000
"""Weights are whole thousandths, so that sums and ties are exact in every engine."""
MOST_TRAINING_ROOMS = 100_000
_PULL_TO_EQUAL = 1.0
_PULL_TO_ZERO = 0.1


class Skill(Value):
    """How the members did on one subject or overall, in the order of :attr:`Skills.members`."""

    accuracy: tuple[float, ...]
    weights: tuple[int, ...]
    """What a ballot adds to an option's log odds, in thousandths."""
    prices: tuple[float, ...] | None = None
    """The mean cost of a call, where every member has one."""


class Skills(Value):
    """What training showed about the members."""

    members: tuple[str, ...]
    overall: Skill
    subjects: dict[str, Skill]

    @model_validator(mode="after")
    def _one_figure_for_each_member(self) -> Self:
        for skill in (self.overall, *self.subjects.values()):
            sizes = {len(skill.accuracy), len(skill.weights), len(skill.prices or self.members)}
            if sizes != {len(self.members)}:
                raise ValueError("each list of figures needs one for each member")
        return self

    def on(self, subject: str | None) -> Skill:
        """The skill on a subject, or the overall one for a subject that training lacked."""
        return self.overall if subject is None else self.subjects.get(subject, self.overall)

    def columns(self, chunk: Chunk) -> Ints:
        """Where each of these members is in a chunk."""
        return np.array([chunk.members.index(name) for name in self.members])


@dataclass(frozen=True)
class Training:
    """Training rooms as arrays, with the members in alphabetical order."""

    members: tuple[str, ...]
    ballots: Ints
    truth: Ints
    offered: Flags
    costs: Floats | None
    by_subject: dict[str, Ints]
    """The rows of each subject."""

    @classmethod
    def of(cls, rooms: Rooms) -> Self:
        stride = -(-len(rooms) // MOST_TRAINING_ROOMS)
        chunks = list(rooms.take(slice(None, None, stride)).chunks())
        members = tuple(sorted(rooms.members))
        columns = [rooms.members.index(name) for name in members]

        def joined(name: str) -> NDArray[Any]:
            return np.concatenate([getattr(chunk, name) for chunk in chunks])

        by_subject: dict[str, Ints] = {}
        if chunks[0].subjects is not None:
            codes = joined("subjects")
            for code in np.unique(codes[codes >= 0]):
                by_subject[chunks[0].subject_names[code]] = np.flatnonzero(codes == code)
        costs = None if chunks[0].costs is None else joined("costs")[:, columns]
        ballots = joined("favourites")[:, columns]
        return cls(members, ballots, joined("truth"), joined("offered"), costs, by_subject)

    @property
    def right(self) -> Flags:
        """Whether each member was right in each room."""
        right: Flags = self.ballots == self.truth[:, None]
        return right


def subjects_of(chunk: Chunk, by_subject: bool) -> tuple[list[str | None], Ints]:
    """The subjects that a chunk's rooms may have, None among them, and each room's place there."""
    if not by_subject or chunk.subjects is None:
        return [None], np.zeros(len(chunk), dtype=np.intp)
    return [None, *chunk.subject_names], chunk.subjects + 1


def learn_skills(rooms: Rooms, shrinkage: float) -> Skills:
    """Fit each member's accuracy, weight and price, overall and for each subject."""
    training = Training.of(rooms)
    weights = _fit_weights(training, np.arange(len(training.truth)), None, _PULL_TO_EQUAL)
    prices = _mean_prices(training.costs)

    def skill(accuracy: Floats, weights: Floats) -> Skill:
        whole = np.maximum(1, np.rint(weights * WEIGHT_UNIT)).astype(int)
        return Skill(accuracy=accuracy.round(6).tolist(), weights=whole.tolist(), prices=prices)

    accuracies = _accuracy_by_subject(training)
    return Skills(
        members=training.members,
        overall=skill(training.right.mean(axis=0), weights),
        subjects={
            subject: skill(accuracies[subject], _fit_weights(training, rows, weights, shrinkage))
            for subject, rows in training.by_subject.items()
        },
    )


def _fit_weights(training: Training, rows: Ints, anchor: Floats | None, pull: float) -> Floats:
    """Weights under which the right options are likeliest, pulled toward ``anchor``.

    The model is a conditional logit. All members are fitted together, so two that make the same
    mistakes share one weight between them. With no anchor they are pulled toward a plain vote.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    ballots, truth, offered = training.ballots[rows], training.truth[rows], training.offered[rows]
    room, member = np.nonzero(ballots >= 0)
    box = room * offered.shape[1] + ballots[room, member]
    was_right = ballots[room, member] == truth[room]
    size = len(training.members)

    def loss_and_slope(weights: Floats) -> tuple[float, Floats]:
        totals = np.bincount(box, weights[member], offered.size).reshape(offered.shape)
        log_chance = log_softmax(np.where(offered, totals, -np.inf), axis=1)
        slope = np.bincount(member, np.exp(log_chance).ravel()[box] - was_right, size)
        off = weights - (weights.mean() if anchor is None else anchor)
        ridge = _PULL_TO_ZERO * weights if anchor is None else np.zeros(size)
        penalty = (pull * off @ off + ridge @ weights) / 2
        return penalty - log_chance[np.arange(len(truth)), truth].sum(), slope + pull * off + ridge

    start = np.full(size, 1 / size) if anchor is None else anchor
    best = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * size)
    return np.asarray(best.x, dtype=float)


def _accuracy_by_subject(training: Training) -> dict[str, Floats]:
    """Each member's accuracy on each subject, trusting a knack as far as it beats the noise."""
    if not training.by_subject:
        return {}
    right = training.right.astype(float)
    overall = right.mean(axis=0)
    # What is left once the member's strength and the question's ease are taken out.
    surprise = right - overall - right.mean(axis=1, keepdims=True) + overall.mean()
    knacks = np.array([surprise[rows].mean(axis=0) for rows in training.by_subject.values()])
    sizes = np.array([len(rows) for rows in training.by_subject.values()])
    noise = surprise.var() / sizes
    signal = max(0.0, np.average(knacks.var(axis=1) - noise, weights=sizes))
    return {
        subject: overall
        + (right[rows].mean() - overall.mean())
        + knacks[index] * (signal / (signal + noise[index]) if signal else 0)
        for index, (subject, rows) in enumerate(training.by_subject.items())
    }


def _mean_prices(costs: Floats | None) -> list[float] | None:
    if costs is None or np.isnan(costs).all(axis=0).any():
        return None
    return [float(f"{price:.6g}") for price in np.nanmean(costs, axis=0)]
