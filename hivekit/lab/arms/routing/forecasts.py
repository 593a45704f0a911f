"""Each member's chance of being right, forecast from the question alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from hivekit.core.errors import InputError
from hivekit.lab.arms.routing.features import Caching, Matrix, QuestionText, Vocabulary
from hivekit.lab.questions.identity import NO_TEXT, text_keys
from hivekit.lab.rooms.chunk import Floats, Ints
from hivekit.lab.saving import PackedArray
from hivekit.lab.simulation import Rng, mix

FOLDS = 8
_FOLD_SALT = 0x666F6C64
_PENALTIES = (16.0, 4.0, 1.0, 0.25)
_SHARED = 0.7
"""The weight of what makes a question hard for every member, beside what does so for one."""
_BIAS_SCALE = 3.0
_MOST_REMEMBERED = 200_000


def lots(seeds: Any, salt: int, size: int) -> Ints:
    """A number below ``size`` for each room's seed."""
    return np.asarray(Rng(mix(np.asarray(seeds, dtype=np.uint64), salt)).below(size), dtype=np.intp)


class Forecast(Caching):
    """A fit without each fold of the training questions: logistic, or by the user's estimator.

    A training question is forecast by the fit that left it out, and a new one by a fit drawn by
    lot. Both kinds of forecast are then spread alike, so a budget that is set on the first holds
    on the second. With one fit on everything, a group of like questions could tip over together.
    """

    vocabulary: Vocabulary
    training_keys: PackedArray
    training_folds: PackedArray
    weights: PackedArray | None = None
    """By term, fold and member. The last term is the bias."""
    estimators: Any = None
    """By fold and member, a fitted scikit-learn estimator or a constant."""

    @classmethod
    def learn(
        cls,
        questions: Sequence[QuestionText],
        scores: Floats,
        folds: Ints,
        *,
        embedding: str | None = None,
        estimator: Any = None,
    ) -> tuple[Self, Floats]:
        """The forecast, and what it is for these questions.

        ``scores`` has a column for each member, with NaN where one was not asked.
        """
        vocabulary = Vocabulary.learn(questions, embedding)
        model: dict[str, Any] = {}
        if estimator is None:
            inputs = vocabulary.rows(questions)
            model["weights"] = PackedArray.of(_fit_logistic(inputs, scores, folds).astype("f2"))
        else:
            inputs = _inputs_for(estimator, vocabulary, questions)
            kept = (folds != fold for fold in range(folds.max() + 1))
            model["estimators"] = [_fit_estimators(estimator, inputs[k], scores[k]) for k in kept]
        keys, firsts = np.unique(text_keys([one.text for one in questions]), return_index=True)
        forecast = cls(
            vocabulary=vocabulary,
            training_keys=PackedArray.of(keys[keys != NO_TEXT]),
            training_folds=PackedArray.of(folds[firsts[keys != NO_TEXT]].astype(np.uint8)),
            **model,
        )
        by_fold = forecast._by_fold(inputs)
        forecast._remember(questions, by_fold)
        return forecast, by_fold[np.arange(len(folds)), folds]

    def chances(self, questions: Sequence[QuestionText], seeds: Any) -> Floats:
        """A row for each question and a column for each member, given the rooms' seeds."""
        if len(self._known) > _MOST_REMEMBERED:
            del self.__dict__["_known"]
        if new := [one for one in dict.fromkeys(questions) if one not in self._known]:
            self._remember(new, self._by_fold(self._inputs(new)))
        by_fold = np.array([self._known[question] for question in questions])
        drawn = lots(seeds, _FOLD_SALT, by_fold.shape[1])
        return np.asarray(by_fold[np.arange(len(by_fold)), drawn])

    @cached_property
    def _known(self) -> dict[QuestionText, Floats]:
        """Every budget of a sweep or a slider asks about the same questions."""
        return {}

    @cached_property
    def _fold_of(self) -> dict[int, int]:
        pairs = self.training_keys.array.tolist(), self.training_folds.array.tolist()
        return dict(zip(*pairs, strict=True))

    @cached_property
    def _weights(self) -> Floats | None:
        return None if self.weights is None else self.weights.array.astype(float)

    def _remember(self, questions: Sequence[QuestionText], by_fold: Floats) -> None:
        keys = text_keys([question.text for question in questions]).tolist()
        for question, key, rows in zip(questions, keys, by_fold, strict=True):
            fold = self._fold_of.get(key)
            self._known[question] = rows if fold is None else rows[[fold] * len(rows)]

    def _inputs(self, questions: Sequence[QuestionText]) -> Any:
        if self.weights is not None:
            return self.vocabulary.rows(questions)
        fits = (one for fold in self.estimators for one in fold if not isinstance(one, float))
        return _inputs_for(next(fits, None), self.vocabulary, questions)

    def _by_fold(self, inputs: Any) -> Floats:
        if (weights := self._weights) is None:
            return np.stack([_predict(fits, inputs) for fits in self.estimators], axis=1)
        flat = _logistic(inputs, weights.reshape(len(weights), -1))
        return np.asarray(flat.reshape(len(flat), *weights.shape[1:]))


def log_odds(chances: Floats) -> Floats:
    inside = chances.clip(0.01, 0.99)
    return np.asarray(np.log(inside / (1 - inside)))


def _logistic(rows: Matrix, weights: Floats) -> Floats:
    from scipy.special import expit

    return np.asarray(expit(rows @ weights[:-1] + weights[-1]))


def _fit_logistic(rows: Matrix, scores: Floats, folds: Ints) -> Floats:
    """Loosen the penalty for as long as the forecasts for held-out folds improve."""
    best: tuple[float, Floats] | None = None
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
        best = loss, np.stack(fits, axis=1)
    assert best is not None
    return best[1]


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
        weights: Floats = flat.reshape(-1, members) @ mixing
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
    options: Any = {"maxcor": 4, "ftol": 1e-5, "maxiter": 60}
    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options).x
    return weights_of(found), found


def _inputs_for(estimator: Any, vocabulary: Vocabulary, questions: Sequence[QuestionText]) -> Any:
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
