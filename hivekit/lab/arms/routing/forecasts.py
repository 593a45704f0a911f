"""Each member's chance of being right, forecast from the question alone."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.lab.arms.routing.features import Asked, Matrix, Vocabulary
from hivekit.lab.questions.identity import NO_TEXT, text_keys
from hivekit.lab.rooms.chunk import Floats, Ints
from hivekit.lab.saving import PackedArray

FOLDS = 5
_PENALTIES = (16.0, 4.0, 1.0, 0.25)
_SHARED = 0.7
"""The weight of what makes a question hard for every member, beside what does so for one."""
_BIAS_SCALE = 3.0
_MOST_REMEMBERED = 200_000


class Forecast(Value):
    """A logistic model for each member, or the user's own estimators.

    A training question gets the forecast of a fit that left it out. So on its own training rooms,
    as in the tuner, an arm spends and scores much as it will on new ones.
    """

    vocabulary: Vocabulary
    training_keys: PackedArray
    training_chances: PackedArray
    weights: PackedArray | None = None
    """A column for each member. The last row is the bias."""
    estimators: Any = None
    """For each member, a fitted scikit-learn estimator or a constant."""

    @classmethod
    def learn(
        cls,
        questions: Sequence[Asked],
        scores: Floats,
        folds: Ints,
        *,
        embedding: str | None = None,
        estimator: Any = None,
    ) -> tuple[Self, Floats]:
        """The forecast, and what a fit without each question's fold forecasts for it.

        ``scores`` has a column for each member, with NaN where one was not asked.
        """
        vocabulary = Vocabulary.learn(questions, embedding)
        model: dict[str, Any] = {}
        if estimator is None:
            weights, held_out = _fit_logistic(vocabulary.rows(questions), scores, folds)
            model["weights"] = PackedArray.of(weights)
        else:
            inputs, held_out = _inputs_for(estimator, vocabulary, questions), np.zeros(scores.shape)
            for fold in np.unique(folds):
                out = folds == fold
                fits = _fit_estimators(estimator, inputs[~out], scores[~out])
                held_out[out] = _predict(fits, inputs[out])
            model["estimators"] = _fit_estimators(estimator, inputs, scores)
        keys, firsts = np.unique(text_keys([one.text for one in questions]), return_index=True)
        worded, held_out = keys != NO_TEXT, held_out.astype(np.float32)
        forecast = cls(
            vocabulary=vocabulary,
            training_keys=PackedArray.of(keys[worded]),
            training_chances=PackedArray.of(held_out[firsts[worded]]),
            **model,
        )
        return forecast, held_out.astype(float)

    def chances(self, questions: Sequence[Asked]) -> Floats:
        """A row for each question and a column for each member."""
        known = self._known
        if len(known) > _MOST_REMEMBERED:
            known = self.__dict__["_known"] = {}
        if new := [one for one in dict.fromkeys(questions) if one not in known]:
            known.update(zip(new, self._work_out(new), strict=True))
        return np.array([known[question] for question in questions])

    @cached_property
    def _known(self) -> dict[Asked, Floats]:
        """Every budget of a sweep or a slider asks about the same questions."""
        return {}

    def _work_out(self, questions: Sequence[Asked]) -> Floats:
        keys, known = text_keys([one.text for one in questions]), self.training_keys.array
        chances = np.zeros((len(keys), self.training_chances.array.shape[1]))
        places = np.searchsorted(known, keys)
        seen = np.searchsorted(known, keys, side="right") > places
        chances[seen] = self.training_chances.array[places[seen]]
        if not seen.all():
            chances[~seen] = self._by_model([*compress(questions, ~seen)])
        return chances

    def _by_model(self, questions: Sequence[Asked]) -> Floats:
        if self.weights is not None:
            return _logistic(self.vocabulary.rows(questions), self.weights.array)
        fit = next((one for one in self.estimators if not isinstance(one, float)), None)
        return _predict(self.estimators, _inputs_for(fit, self.vocabulary, questions))


def log_odds(chances: Floats) -> Floats:
    inside = chances.clip(0.01, 0.99)
    return np.log(inside / (1 - inside))


def _logistic(rows: Matrix, weights: Floats) -> Floats:
    from scipy.special import expit

    return np.asarray(expit(rows @ weights[:-1] + weights[-1]))


def _fit_logistic(rows: Matrix, scores: Floats, folds: Ints) -> tuple[Floats, Floats]:
    """Loosen the penalty for as long as the forecasts for held-out folds improve."""
    best: tuple[float, Floats, Floats] | None = None
    starts: dict[int, Any] = dict.fromkeys(np.unique(folds))
    for penalty in _PENALTIES:
        held_out, fits = np.zeros(scores.shape), []
        for fold in starts:
            out = folds == fold
            weights, starts[fold] = _minimise(rows[~out], scores[~out], penalty, starts[fold])
            held_out[out] = _logistic(rows[out], weights)
            fits.append(weights)
        loss = float(np.nanmean((held_out - scores) ** 2))
        if best is not None and loss >= best[0]:
            break
        # The mean of the folds' fits spreads its forecasts as they do, so their budgets carry over.
        best = loss, np.mean(fits, axis=0).astype(np.float32), held_out
    assert best is not None
    return best[1], best[2]


def _minimise(rows: Matrix, scores: Floats, penalty: float, start: Any) -> tuple[Floats, Any]:
    """Ridge logistic regression for all members at once, which share part of each weight."""
    from scipy.optimize import minimize
    from scipy.special import expit

    asked, target, members = ~np.isnan(scores), np.nan_to_num(scores), scores.shape[1]
    usual = log_odds((target.sum(axis=0) + 0.5) / (asked.sum(axis=0) + 1))
    # The square root of the covariance between the members' weights.
    mixing = np.eye(members) + (np.sqrt(1 + members * _SHARED**2) - 1) / members
    by_column = rows.T.tocsr()

    def weights_of(flat: Floats) -> Floats:
        weights = flat.reshape(-1, members) @ mixing
        weights[-1] = usual + _BIAS_SCALE * weights[-1]
        return weights

    def loss_and_slope(flat: Floats) -> tuple[float, Floats]:
        weights = weights_of(flat)
        odds = rows @ weights[:-1] + weights[-1]
        miss = (expit(odds) - target) * asked
        slope = np.vstack([by_column @ miss, _BIAS_SCALE * miss.sum(axis=0)]) @ mixing
        loss = ((np.logaddexp(0, odds) - target * odds) * asked).sum()
        return loss + penalty * flat @ flat / 2, slope.ravel() + penalty * flat

    if start is None:
        start = np.zeros((rows.shape[1] + 1) * members)
    options = {"maxcor": 4, "ftol": 1e-5, "maxiter": 60}
    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options).x
    return weights_of(found), found


def _inputs_for(estimator: Any, vocabulary: Vocabulary, questions: Sequence[Asked]) -> Any:
    """The texts for a pipeline that starts from texts, and otherwise the rows of numbers."""
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer
    from sklearn.utils import get_tags

    first = estimator[0] if isinstance(estimator, Pipeline) else estimator
    takes = None if first is None else get_tags(first).input_tags
    if takes is None or takes.string or isinstance(first, FunctionTransformer):
        return np.array([question.text for question in questions], dtype=object)
    rows = vocabulary.rows(questions)
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return rows if takes.sparse else rows.astype(np.float32).toarray()


def _fit_estimators(estimator: Any, inputs: Any, scores: Floats) -> tuple[Any, ...]:
    from sklearn.base import clone, is_classifier

    def fit(column: Floats) -> Any:
        asked = ~np.isnan(column)
        target = column[asked] >= 0.5 if is_classifier(estimator) else column[asked]
        if len(np.unique(target)) < 2:
            return float(target.mean()) if len(target) else 0.0
        try:
            return clone(estimator).fit(inputs[asked], target)
        except (TypeError, ValueError) as error:
            raise InputError(f"estimator could not be fitted: {error}") from error

    return tuple(map(fit, scores.T))


def _predict(fits: Sequence[Any], inputs: Any) -> Floats:
    from scipy.special import expit

    def column(fit: Any) -> Any:
        if isinstance(fit, float):
            return np.full(inputs.shape[0], fit)
        if hasattr(fit, "predict_proba"):
            return fit.predict_proba(inputs)[:, 1]
        is_margin = hasattr(fit, "decision_function")
        return expit(fit.decision_function(inputs)) if is_margin else fit.predict(inputs)

    return np.column_stack([column(fit) for fit in fits]).astype(float)
