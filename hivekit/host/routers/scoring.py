"""Scores how well a message fits each label, given labelled examples as unit vectors.

A score is the mean of two views, each near 1 for a clear fit and near 0 for none. Ridge regression
tells similar labels apart. Similarity to a label's nearest examples notices a message that is
unlike anything seen, which a classifier alone would still give to somebody.
"""

from collections.abc import Callable, Iterator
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
_EXAMPLES_A_TERM = 64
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
        by_terms = sparse.issparse(examples)
        self._ridge = (_LinearRidge if by_terms else _KernelRidge)(examples, np.eye(count)[labels])
        self._nearness = (_TermNearness if by_terms else _Nearness)(examples, labels, count)

    def scores(self, messages: Vectors) -> Scores:
        """A row for each message and a column for each label, from 0 to 1."""
        blocks = [
            (self._ridge.predict(block) + self._nearness(block)) / 2
            for _, block in _blocks(messages)
        ]
        return np.clip(np.vstack(blocks), 0.0, 1.0)


def _neighbours(labels: Labels, count: int) -> Labels:
    """How many examples of each label count. A label with few has few near any one message."""
    return np.minimum(_NEIGHBOURS, np.sqrt(np.bincount(labels, minlength=count)).astype(np.intp))


class _Nearness:
    """The mean similarity of a message to each label's nearest examples."""

    def __init__(self, examples: Vectors, labels: Labels, count: int) -> None:
        self._examples = [examples[labels == label] for label in range(count)]
        self._neighbours = _neighbours(labels, count)

    def __call__(self, messages: Vectors) -> Scores:
        nearness = np.zeros((len(messages), len(self._examples)))
        for label, nearest in enumerate(self._neighbours):
            if nearest:
                ranked = np.partition(messages @ self._examples[label].T, -nearest, axis=1)
                nearness[:, label] = ranked[:, -nearest:].mean(axis=1)
        return nearness


class _TermNearness:
    """The same for terms, in a time that does not grow with the number of examples.

    A term is looked up only in the examples where it weighs most. What it weighs in the others
    counts as its mean over their label.
    """

    def __init__(self, examples: Vectors, labels: Labels, count: int) -> None:
        self._labels, self._neighbours = labels, _neighbours(labels, count)
        self._index = _term_index(examples, _EXAMPLES_A_TERM)
        shares = 1 / np.bincount(labels)[labels]
        means = sparse.csr_array((shares, (np.arange(len(labels)), labels)), (len(labels), count))
        self._rest = examples.T @ means - self._index @ means

    def __call__(self, messages: Vectors) -> Scores:
        shape = messages.shape[0], len(self._neighbours)
        found = (messages @ self._index).tocoo()
        # One sort ranks the examples within each message and label, as a similarity is at most 1.
        ranked = np.sort(4.0 * (found.row * shape[1] + self._labels[found.col]) + 2 - found.data)
        edges = np.searchsorted(ranked, 4.0 * np.arange(shape[0] * shape[1] + 1))
        taken = np.minimum(np.diff(edges), np.tile(self._neighbours, shape[0]))
        totals = np.zeros(len(taken))
        for rank in range(_NEIGHBOURS):
            cells = np.flatnonzero(taken > rank)
            totals[cells] += 4.0 * cells + 2 - ranked[edges[cells] + rank]
        nearest = totals.reshape(shape) / self._neighbours.clip(min=1)
        return np.asarray(nearest + (messages @ self._rest).toarray())


def _term_index(examples: Vectors, most: int) -> Vectors:
    """A row for each term, with its weight in the examples where it weighs most."""
    by_term = sparse.csr_array(examples.T)
    terms = np.repeat(np.arange(by_term.shape[0]), np.diff(by_term.indptr))
    heaviest_first = np.argsort(2.0 * terms - by_term.data, kind="stable")
    rank = np.arange(by_term.nnz) - by_term.indptr[terms]
    by_term.data[heaviest_first[rank >= most]] = 0
    by_term.eliminate_zeros()
    return by_term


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
        examples = examples.astype(np.float32)
        shape = examples.shape[1], targets.shape[1]

        def operator(apply: Callable[[Any], Any]) -> Any:
            size = (shape[0] * shape[1],) * 2
            return LinearOperator(size, lambda v: np.ravel(apply(v.reshape(shape))), dtype="f4")

        system = operator(lambda w: examples.T @ (examples @ w) + _LINEAR_PENALTY * w)
        # Scaling common terms down keeps the number of steps from growing with the examples.
        scale = 1 / (np.ravel(examples.power(2).sum(axis=0))[:, None] + 4 * _LINEAR_PENALTY)
        wanted = np.ravel(examples.T @ targets.astype(np.float32))
        weights, _ = cg(system, wanted, rtol=5e-3, M=operator(lambda w: scale * w))
        self._weights = weights.reshape(shape).astype(np.float64)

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
    nearest, similarity = _nearest_others(examples)
    twin = np.where(similarity >= _paraphrase_similarity(examples), nearest, np.arange(count))
    # Copies are found apart, as a message of common terms alone has no nearest in the index.
    signature = examples @ np.random.default_rng(0).random(examples.shape[1])
    _, first, copy_of = np.unique(signature.round(9), return_index=True, return_inverse=True)
    ends = np.tile(np.arange(count), 2), np.concatenate([twin, first[copy_of]])
    links = sparse.coo_array((np.ones(2 * count), ends), shape=(count, count))
    groups, group = connected_components(links, directed=False)
    # Dealing the groups out label by label gives every fold its share of each label.
    label_of_group = labels[np.unique(group, return_index=True)[1]]
    dealt = np.lexsort((np.random.default_rng(0).permutation(groups), label_of_group))
    return np.asarray(np.argsort(dealt)[group] % _FOLDS)


def _nearest_others(examples: Vectors) -> tuple[Labels, Scores]:
    """For each example, the most similar other one, and how similar it is."""
    by_terms = sparse.issparse(examples)
    # Paraphrases share rare terms, so a short index finds them.
    index = _term_index(examples, _EXAMPLES_A_TERM // 4) if by_terms else examples.T
    found = []
    for rows, block in _blocks(examples):
        itself = sparse.eye_array(block.shape[0], examples.shape[0], k=rows.start)
        found.append(np.ravel((block @ index - 2 * itself).argmax(axis=1)))
    nearest = np.concatenate(found)
    products = examples.multiply(examples[nearest]) if by_terms else examples * examples[nearest]
    return nearest, np.ravel(products.sum(axis=1))


def _similarity(messages: Vectors, examples: Vectors) -> Scores:
    is_sparse = sparse.issparse(examples)
    product = (examples @ messages.T).T if is_sparse else messages @ examples.T
    return np.asarray(product.toarray() if is_sparse else product)


def _blocks(vectors: Vectors, size: int = _BLOCK) -> Iterator[tuple[slice, Vectors]]:
    """Bounds the memory that a table of similarities takes."""
    for start in range(0, vectors.shape[0], size):
        rows = slice(start, start + size)
        yield rows, vectors[rows]
