"""Which of the answers so far is likeliest to be right, and how likely.

The model is a conditional logit over the distinct answers and "none of them". An answer gains from
each call that gave it, by who was called, how sure they said they were, and how well the question
suits them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hivekit.lab.arms.routing.forecasts import log_odds
from hivekit.lab.rooms.chunk import Flags, Floats, Ints

_PENALTY = 1.0
_MOST_STEPS = 12


@dataclass(frozen=True)
class Replies:
    """Some calls in each of many rooms. The arrays have a row a call and a column a room."""

    members: Sequence[int]
    """Who each call went to."""
    answers: Ints
    """Equal where two calls agree, and -1 for no answer."""
    confidences: Floats
    """NaN where none was stated."""
    forecasts: Floats
    """The chance, from the question alone, that the member is right."""

    def likeliest(self, weights: Floats) -> tuple[Ints, Floats]:
        """For each room, the first call that gave the best answer, and that answer's chance."""
        chances = _chances(*self._evidence(), weights)
        return chances.argmax(axis=0), chances.max(axis=0)

    def fit(self, scores: Floats) -> Floats:
        """The weights under which these scores of the calls are likeliest."""
        evidence, distinct = self._evidence()
        target = np.where(distinct, scores, 0.0)
        target /= target.sum(axis=0).clip(min=1)
        size = len(evidence)
        flat, weights = evidence.reshape(size, -1), np.zeros(size)
        for _ in range(_MOST_STEPS):
            chances = _chances(evidence, distinct, weights)
            weighted = evidence * chances
            means = weighted.sum(axis=1)
            curve = weighted.reshape(size, -1) @ flat.T - means @ means.T + _PENALTY * np.eye(size)
            step = np.linalg.solve(curve, flat @ (target - chances).ravel() - _PENALTY * weights)
            longest = np.abs(step).max()
            weights += step / max(1, longest / 2)
            if longest < 0.05:
                break
        return weights.round(5)

    def _evidence(self) -> tuple[Floats, Flags]:
        """Each term's value for each call's answer, and which calls first gave their answer."""
        answers, members = self.answers, np.array(self.members)
        agree = (answers[:, None] == answers) & (answers >= 0)
        earlier = np.tri(len(answers), k=-1, dtype=bool)[:, :, None]
        distinct = (answers >= 0) & ~(agree & earlier).any(axis=1)
        everyone = np.unique(members)
        votes = [agree[:, members == member].sum(axis=1) for member in everyone]
        forecasts = log_odds(self.forecasts)
        suited = (agree * forecasts).sum(axis=1)
        stated = (agree * np.nan_to_num(log_odds(self.confidences))).sum(axis=1)
        room_wide = np.ones(answers.shape[1]), forecasts.mean(axis=0), distinct.sum(axis=0) - 1
        shared = [np.broadcast_to(term, answers.shape) for term in room_wide]
        return np.array([*votes, suited, stated, *shared], dtype=float), distinct


def _chances(evidence: Floats, distinct: Flags, weights: Floats) -> Floats:
    odds = np.exp(np.minimum(weighed(weights, evidence), 50)) * distinct
    return np.asarray(odds / (1 + sum(odds)))


def weighed(weights: Iterable[float], terms: Floats) -> Floats:
    """Term by term, so that one room alone gives the very sum that it gives among many."""
    return np.asarray(sum(map(np.multiply, weights, terms)))


def gain_terms(chance: Floats, asked: Floats, strongest: Floats) -> Floats:
    """What the gain from further calls is estimated from, a row a term.

    ``chance`` is that of the best answer so far. The others are forecasts: for each call so far,
    and for the strongest member still to come.
    """
    doubt, edge = 1 - chance, strongest - asked.mean(axis=0)
    return np.array([np.ones_like(doubt), doubt, doubt**2, edge, strongest * doubt, strongest])
