"""Learning from training rooms how good each member is, and what its ballot is worth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from hivekit.core.values import Value
from hivekit.lab.rooms import Chunk, Rooms, require
from hivekit.lab.rooms.chunk import Flags, Floats, Ints

WEIGHT_UNIT = 1000
"""Weights are whole thousandths, so that sums and ties are exact in every engine."""
MOST_TRAINING_ROOMS = 100_000
_PULL_TO_EQUAL = 1.0
_PULL_TO_ZERO = 0.1
_PULL_TO_AVERAGE = 5.0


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
    scores: Floats
    """Each member's mean score in each room, or NaN where it has none."""
    marks: Floats
    """What deciding on each slot scores, or NaN for a slot that is no option."""
    is_open: Flags
    """The rooms in which the right answer may be none of the options."""
    costs: Floats | None
    by_subject: dict[str, Ints]
    """The rows of each subject."""

    @classmethod
    def of(cls, rooms: Rooms) -> Self:
        require(rooms, "record", who="Fitting")
        require(rooms, "key", who="Fitting")
        sample = rooms.take(slice(None, None, -(-len(rooms) // MOST_TRAINING_ROOMS)))
        chunks = list(sample.chunks())
        members = tuple(sorted(rooms.members))
        columns = [rooms.members.index(name) for name in members]

        def joined(part: Callable[[Chunk], Any]) -> NDArray[Any]:
            return np.concatenate([part(chunk) for chunk in chunks])

        def marks(chunk: Chunk) -> Floats:
            table = np.full((len(chunk), max(c.n_slots for c in chunks)), np.nan)
            known = np.nan_to_num(chunk.shown_key.marks)
            table[:, : chunk.n_slots] = np.where(chunk.offered, known, np.nan)
            table[~chunk.shown_key.graded] = np.nan
            return table

        def is_open(chunk: Chunk) -> Flags:
            unlisted: Flags = chunk.truth < 0
            return unlisted if chunk.free is None else unlisted | chunk.free

        by_subject: dict[str, Ints] = {}
        if chunks[0].subjects is not None:
            codes = joined(lambda chunk: chunk.subjects)
            for code in np.unique(codes[codes >= 0]):
                by_subject[chunks[0].subject_names[code]] = np.flatnonzero(codes == code)
        return cls(
            members,
            joined(lambda chunk: chunk.favourites)[:, columns],
            sample.member_scores()[:, columns],
            joined(marks),
            joined(is_open),
            None if chunks[0].costs is None else joined(lambda chunk: chunk.costs)[:, columns],
            by_subject,
        )

    def accuracy(self, rows: Ints | slice = slice(None)) -> Floats:
        """Each member's mean score. One who missed some rooms is pulled toward the average."""
        scores = self.scores[rows]
        answered = (~np.isnan(scores)).sum(axis=0)
        pull = _PULL_TO_AVERAGE * (1 - answered / max(answered.max(), 1))
        average = np.nansum(scores) / max(answered.sum(), 1)
        return np.asarray((np.nansum(scores, axis=0) + pull * average) / (answered + pull))


def subjects_of(chunk: Chunk, by_subject: bool) -> tuple[list[str | None], Ints]:
    """The subjects that a chunk's rooms may have, None among them, and each room's place there."""
    if not by_subject or chunk.subjects is None:
        return [None], np.zeros(len(chunk), dtype=np.intp)
    return [None, *chunk.subject_names], chunk.subjects + 1


def learn_skills(rooms: Rooms, shrinkage: float) -> Skills:
    """Fit each member's accuracy, weight and price, overall and for each subject."""
    training = Training.of(rooms)
    weights = _fit_weights(training, np.arange(len(training.scores)), None, _PULL_TO_EQUAL)
    prices = _mean_prices(training.costs)

    def skill(accuracy: Floats, weights: Floats) -> Skill:
        whole = np.maximum(1, np.rint(weights * WEIGHT_UNIT)).astype(int)
        return Skill(accuracy=accuracy.round(6).tolist(), weights=whole.tolist(), prices=prices)

    accuracies = _accuracy_by_subject(training)
    return Skills(
        members=training.members,
        overall=skill(training.accuracy(), weights),
        subjects={
            subject: skill(accuracies[subject], _fit_weights(training, rows, weights, shrinkage))
            for subject, rows in training.by_subject.items()
        },
    )


def _fit_weights(training: Training, rows: Ints, anchor: Floats | None, pull: float) -> Floats:
    """Weights under which the right options are likeliest, pulled toward ``anchor``.

    The model is a conditional logit. All members are fitted together, so two that make the same
    mistakes share one weight between them. With no anchor they are pulled toward a plain vote.
    An open room has one more option, that everyone is wrong, whose log odds are fitted too.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    size = len(training.members)
    rows = rows[~np.isnan(training.marks[rows]).all(axis=1)]
    ballots, marks, is_open = training.ballots[rows], training.marks[rows], training.is_open[rows]
    possible = np.column_stack([~np.isnan(marks), is_open])
    right = np.nan_to_num(marks)
    right /= np.maximum(right.sum(axis=1, keepdims=True), 1)
    right = np.column_stack([right, is_open * (1 - right.sum(axis=1))])
    room, member = np.nonzero(ballots >= 0)
    box = room * possible.shape[1] + ballots[room, member]

    def loss_and_slope(fitted: Floats) -> tuple[float, Floats]:
        weights, nobody = fitted[:size], fitted[size]
        totals = np.bincount(box, weights[member], possible.size).reshape(possible.shape)
        totals = totals.astype(float, copy=False)
        totals[:, -1] = nobody
        log_chance = log_softmax(np.where(possible, totals, -np.inf), axis=1)
        surplus = np.exp(log_chance) * right.sum(axis=1, keepdims=True) - right
        off = weights - (weights.mean() if anchor is None else anchor)
        ridge = _PULL_TO_ZERO * weights if anchor is None else np.zeros(size)
        penalty = (pull * off @ off + ridge @ weights + _PULL_TO_ZERO * nobody**2) / 2
        slope = np.bincount(member, surplus.ravel()[box], size) + pull * off + ridge
        loss = penalty - right[possible] @ log_chance[possible]
        return loss, np.append(slope, surplus[:, -1].sum() + _PULL_TO_ZERO * nobody)

    start = np.append(np.full(size, 1 / size) if anchor is None else anchor, 0.0)
    bounds: list[tuple[float | None, None]] = [*[(0, None)] * size, (None, None)]
    best = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return np.asarray(best.x[:size], dtype=float)


def _accuracy_by_subject(training: Training) -> dict[str, Floats]:
    """Each member's accuracy on each subject, trusting a knack as far as it beats the noise."""
    if not training.by_subject:
        return {}
    overall = training.accuracy()
    right = np.where(np.isnan(training.scores), overall, training.scores)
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
