"""Scores how well a message fits each label, given labelled examples as unit vectors.

A score is the mean of two views, each near 1 for a clear fit and near 0 for none. Ridge regression
tells similar labels apart. Similarity to a label's nearest examples notices a message that is
unlike anything seen, which a classifier alone would still give to somebody.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from hivekit.core.errors import InputError

Vectors = Any
"""One unit row a message: a dense array of embeddings, or a sparse one of weighted terms."""
Scores = NDArray[np.float64]
Labels = NDArray[np.intp]

_NEIGHBOURS = 5
_LANDMARKS = 2_500
_KERNEL_SHARPNESS = 2.0
_KERNEL_PENALTY = 0.1
_LINEAR_PENALTY = 0.5
_BLOCK = 512
_FOLDS = 5
_MOST_PROBES, _FEWEST_PROBES, _STRANGEST_SHARE = 500, 20, 0.01
# Rewordings share fewer terms than meaning: these two link about as many messages as each other.
_PARAPHRASE_BY_MEANING, _PARAPHRASE_BY_TERMS = 0.85, 0.6


class Scorer:
    """Fitted on examples labelled 0 to ``count - 1``. A label with no example scores 0."""

    def __init__(self, examples: Vectors, labels: Labels, count: int) -> None:
        self._examples = examples
        self._members = [np.flatnonzero(labels == label) for label in range(count)]
        ridge = _LinearRidge if sparse.issparse(examples) else _KernelRidge
        self._ridge = ridge(examples, np.eye(count)[labels])

    def scores(self, messages: Vectors) -> Scores:
        """A row for each message and a column for each label, from 0 to 1."""
        blocks = [
            (self._ridge.predict(block) + self._nearness(block)) / 2
            for _, block in _blocks(messages)
        ]
        return np.clip(np.vstack(blocks), 0.0, 1.0)

    def _nearness(self, messages: Vectors) -> Scores:
        similarity = _similarity(messages, self._examples)
        nearness = np.zeros((len(similarity), len(self._members)))
        for label, members in enumerate(self._members):
            # A label with few examples has few that could be near any one message.
            if nearest := min(_NEIGHBOURS, int(np.sqrt(len(members)))):
                ranked = np.partition(similarity[:, members], -nearest, axis=1)
                nearness[:, label] = ranked[:, -nearest:].mean(axis=1)
        return nearness


class _KernelRidge:
    """Gaussian-kernel ridge regression on a sample of landmarks (the Nyström method)."""

    def __init__(self, examples: Vectors, targets: Scores) -> None:
        sample = np.random.default_rng(0).permutation(len(examples))[:_LANDMARKS]
        self._landmarks = examples[sample]
        # The small diagonal keeps the system solvable when two landmarks are the same message.
        gram = _KERNEL_PENALTY * self._kernel(self._landmarks) + 1e-3 * np.eye(len(sample))
        moments = np.zeros((len(sample), targets.shape[1]))
        for rows, block in _blocks(examples, 8 * _BLOCK):
            features = self._kernel(block)
            gram += features.T @ features
            moments += features.T @ targets[rows]
        self._weights = linalg.cho_solve(linalg.cho_factor(gram), moments)

    def predict(self, messages: Vectors) -> Scores:
        return np.asarray(self._kernel(messages) @ self._weights)

    def _kernel(self, vectors: Vectors) -> Scores:
        similarity = _similarity(vectors, self._landmarks)
        return np.exp(_KERNEL_SHARPNESS * (similarity - 1), dtype=np.float64)


class _LinearRidge:
    """Ridge regression on sparse terms, solved for all labels in one iteration."""

    def __init__(self, examples: Vectors, targets: Scores) -> None:
        def apply(flat: Any) -> Any:
            dual = flat.reshape(targets.shape)
            return np.ravel(examples @ (examples.T @ dual) + _LINEAR_PENALTY * dual)

        system = LinearOperator((targets.size, targets.size), matvec=apply, dtype=np.float64)
        dual, _ = cg(system, targets.ravel(), rtol=1e-2)
        self._weights = examples.T @ dual.reshape(targets.shape)

    def predict(self, messages: Vectors) -> Scores:
        return np.asarray(messages @ self._weights)


def held_out_scores(
    examples: Vectors, labels: Labels, count: int
) -> Iterator[tuple[Labels, Scores]]:
    """For each fold: its examples' positions, and their scores from a fit on the other folds."""
    folds = _folds(examples, labels)
    if len(np.unique(folds)) < 2:
        raise InputError("There are too few different examples to hold some out. Give more.")
    for fold in np.unique(folds):
        held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        yield held, Scorer(examples[rest], labels[rest], count).scores(examples[held])


def weakest_usual_score(examples: Vectors, labels: Labels, count: int) -> float:
    """The top score that all but 1% of new in-scope messages reach, or 0 if that cannot be told.

    The last label is nobody's. Scores rise with the number of examples, so no constant would do.
    A sample is scored by a fit without it or its paraphrases, since repeats would inflate it.
    """
    in_scope = np.random.default_rng(0).permutation(np.flatnonzero(labels < count - 1))
    probes = in_scope[: min(_MOST_PROBES, len(in_scope) // _FOLDS)]
    if len(probes) < _FEWEST_PROBES:
        return 0.0
    nearest = _similarity(examples[probes], examples).max(axis=0)
    rest = np.setdiff1d(np.flatnonzero(nearest < _paraphrase_similarity(examples)), probes)
    if not len(rest):
        return 0.0
    scores = Scorer(examples[rest], labels[rest], count).scores(examples[probes])
    return float(np.quantile(scores[:, :-1].max(axis=1), _STRANGEST_SHARE, method="lower"))


def _paraphrase_similarity(examples: Vectors) -> float:
    return _PARAPHRASE_BY_TERMS if sparse.issparse(examples) else _PARAPHRASE_BY_MEANING


def _folds(examples: Vectors, labels: Labels) -> Labels:
    """A fold for each example, shared with its closest paraphrase if it has one.

    Collected messages hold many rewordings. Were those split across folds, held-out scores would
    promise more than new messages deliver.
    """
    count = examples.shape[0]
    close = _paraphrase_similarity(examples)
    twin = np.arange(count)
    for rows, block in _blocks(examples):
        similarity = _similarity(block, examples)
        np.fill_diagonal(similarity[:, rows], -1)
        is_close = similarity.max(axis=1) >= close
        twin[rows] = np.where(is_close, similarity.argmax(axis=1), twin[rows])
    links = sparse.coo_array((np.ones(count), (np.arange(count), twin)), shape=(count, count))
    groups, group = connected_components(links, directed=False)
    # Dealing the groups out label by label gives every fold its share of each label.
    label_of_group = labels[np.unique(group, return_index=True)[1]]
    dealt = np.lexsort((np.random.default_rng(0).permutation(groups), label_of_group))
    return np.asarray(np.argsort(dealt)[group] % _FOLDS)


def _similarity(messages: Vectors, examples: Vectors) -> Scores:
    is_sparse = sparse.issparse(examples)
    product = (examples @ messages.T).T if is_sparse else messages @ examples.T
    return np.asarray(product.toarray() if is_sparse else product)


def _blocks(vectors: Vectors, size: int = _BLOCK) -> Iterator[tuple[slice, Vectors]]:
    """Bounds the memory that a table of similarities takes."""
    for start in range(0, vectors.shape[0], size):
        rows = slice(start, start + size)
        yield rows, vectors[rows]
