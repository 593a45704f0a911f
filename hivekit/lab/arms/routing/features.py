"""What can be told about a question before anyone is asked: its words, its shape, its subject."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np

from hivekit.core.values import Value
from hivekit.host.routers.embedding import embed
from hivekit.lab.rooms import Chunk, Room
from hivekit.lab.rooms.chunk import Floats
from hivekit.lab.saving import PackedArray

Matrix = Any
"""A sparse row for each question."""

_READ_CHARS = 8_000
_MOST_TERMS = 20_000
_TERMS_A_SUBJECT = 200
_TERM = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|[^\w\s]")
_DIGIT, _SYMBOL = re.compile(r"\d"), re.compile(r"[^\w\s]")
_OPTION = re.compile(r"\n\s*\(?[A-Za-z][.):] ")
# The words of a question have length 1. These weigh the rest against them.
_SUBJECT, _SHAPE, _SHAPE_IN_SUBJECT = 0.8, 0.05, 0.15


class QuestionText(NamedTuple):
    """A question as it is put: its text with any options, and its subject."""

    text: str
    subject: str | None

    @classmethod
    def in_room(cls, room: Room) -> Self:
        return cls(_with_options(room.task, room.option_texts), room.subject)

    @classmethod
    def in_chunk(cls, chunk: Chunk) -> list[Self]:
        nothing = [None] * len(chunk)
        tasks = nothing if chunk.tasks is None else chunk.tasks
        options = nothing if chunk.option_texts is None else chunk.option_texts
        names = [*chunk.subject_names, None]
        subjects = nothing if chunk.subjects is None else [names[code] for code in chunk.subjects]
        return list(map(cls, map(_with_options, tasks, options), subjects))


def _with_options(task: str | None, options: Mapping[str, str] | None) -> str:
    # In a fixed order, so that shuffling the options changes nothing.
    lines = (f"\nA. {text}" for text in sorted((options or {}).values()))
    return "".join([task or "", *lines])[:_READ_CHARS]


class Caching(Value):
    """A value whose cached properties are no part of its equality or its pickle."""

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).model_fields}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(type(self))

    def __getstate__(self) -> dict[Any, Any]:
        return super().__getstate__() | {"__dict__": self._fields()}


class Vocabulary(Caching):
    """Turns questions into rows of numbers, as training did."""

    terms: PackedArray
    """The terms, as UTF-8 with a space between them."""
    rarity: PackedArray
    shape_scale: PackedArray
    """The mean and the spread of each measure of shape."""
    subjects: tuple[str, ...] = ()
    subject_terms: PackedArray | None = None
    """For each subject, its most usual terms and their weights, to place a question with none."""
    embedding: str | None = None

    @classmethod
    def learn(cls, questions: Sequence[QuestionText], embedding: str | None) -> Self:
        texts = dict.fromkeys(question.text for question in questions)
        spread = Counter(term for text in texts for term in _terms(text))
        ranked = sorted(spread, key=lambda term: (-spread[term], term))[:_MOST_TERMS]
        terms = [term for term in ranked if spread[term] > 1]
        rarity = [1 + math.log((1 + len(texts)) / (1 + spread[term])) for term in terms]
        shapes = np.array([_shape(text) for text in texts])
        plain = cls(
            terms=PackedArray.of(np.frombuffer(" ".join(terms).encode(), np.uint8)),
            rarity=PackedArray.of(np.array(rarity, np.float32)),
            shape_scale=PackedArray.of(np.array([shapes.mean(axis=0), shapes.std(axis=0)])),
            subjects=tuple(sorted({subject for _, subject in questions if subject is not None})),
            embedding=embedding,
        )
        if not plain.subjects:
            return plain
        words, subjects = plain._words(questions), np.array([one.subject for one in questions])
        usual = np.vstack([words[subjects == name].sum(axis=0) for name in plain.subjects])
        top = np.argsort(-usual, axis=1, kind="stable")[:, :_TERMS_A_SUBJECT]
        weights = np.take_along_axis(usual, top, axis=1)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True).clip(min=1e-12)
        packed = PackedArray.of(np.array([top, weights], np.float32))
        return plain.model_copy(update={"subject_terms": packed})

    @property
    def has_words(self) -> bool:
        return bool(self._places)

    def shapes(self, questions: Sequence[QuestionText]) -> Floats:
        """The measures of each question's shape, in standard deviations."""
        mean, spread = self.shape_scale.array
        shapes = np.array([_shape(question.text) for question in questions])
        return np.asarray((shapes - mean) / np.where(spread > 1e-9, spread, np.inf)).clip(-3, 3)

    def rows(self, questions: Sequence[QuestionText]) -> Matrix:
        from scipy import sparse

        words, shapes = self._words(questions), self.shapes(questions)
        dense = [_SHAPE * shapes]
        if self.embedding:
            dense.append(embed([question.text for question in questions], self.embedding))
        blocks = [words, sparse.csr_array(np.hstack(dense))]
        if self.subjects:
            # Long questions may be the hard ones in one subject and the easy ones in another.
            own = np.hstack([np.full((len(shapes), 1), _SUBJECT), _SHAPE_IN_SUBJECT * shapes])
            subject, width = self._subject_numbers(questions, words), own.shape[1]
            own[subject < 0] = 0
            columns = subject.clip(min=0)[:, None] * width + np.arange(width)
            layout = own.ravel(), columns.ravel(), np.arange(len(own) + 1) * width
            blocks.append(sparse.csr_array(layout, (len(own), len(self.subjects) * width)))
        return sparse.hstack(blocks, format="csr")

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: at for at, term in enumerate(self.terms.array.tobytes().decode().split())}

    def _words(self, questions: Sequence[QuestionText]) -> Matrix:
        """TF-IDF, with each row of length 1."""
        from scipy import sparse

        places, columns, counts, ends = self._places, [], [], [0]
        for question in questions:
            for term, count in _terms(question.text).items():
                if term in places:
                    columns.append(places[term])
                    counts.append(count)
            ends.append(len(columns))
        weights = (1 + np.log(counts)) * self.rarity.array[columns]
        row = np.repeat(np.arange(len(questions)), np.diff(ends))
        weights /= np.sqrt(np.bincount(row, weights**2, len(questions)))[row]
        return sparse.csr_array((weights, columns, ends), (len(questions), len(places)))

    def _subject_numbers(self, questions: Sequence[QuestionText], words: Matrix) -> Any:
        """Each question's subject, or else the one that its words are most like, or else -1."""
        known: dict[str | None, int] = {name: at for at, name in enumerate(self.subjects)}
        given = np.array([known.get(question.subject, -1) for question in questions])
        if (given >= 0).all():
            return given
        likeness = words @ self._subject_profiles
        guessed = np.where(likeness.max(axis=1) > 0, likeness.argmax(axis=1), -1)
        return np.where(given >= 0, given, guessed)

    @cached_property
    def _subject_profiles(self) -> Floats:
        profiles = np.zeros((len(self.subjects), len(self._places)))
        if self.subject_terms is not None:
            top, weights = self.subject_terms.array
            np.put_along_axis(profiles, top.astype(np.intp), weights, axis=1)
        return profiles.T.copy()


def _terms(text: str) -> Counter[str]:
    plain = _DIGIT.sub("0", text.lower()).encode(errors="replace").decode()
    return Counter(_TERM.findall(plain))


def _shape(text: str) -> list[float]:
    """How long, numeric and repetitive a question is, and how alike its options are."""
    words, size = text.split(), len(text) + 1
    stem, *options = _OPTION.split(text)
    lengths = [len(option) + 1 for option in options] or [1]
    usual = sum(lengths) / len(lengths)
    option_words = [set(option.lower().split()) for option in options[:6]]
    overlaps = [len(a & b) / (len(a | b) or 1) for a, b in combinations(option_words, 2)]
    return [
        math.log(size),
        math.sqrt(len(_DIGIT.findall(text)) / size),
        math.sqrt(len(_SYMBOL.findall(text)) / size),
        math.sqrt(sum(map(str.isupper, text)) / size),
        size / (len(words) + 1),
        len(set(words)) / (len(words) or 1),
        math.log(len(stem) + 1),
        math.log(usual),
        math.dist(lengths, [usual] * len(lengths)) / usual / math.sqrt(len(lengths)),
        sum(overlaps) / (len(overlaps) or 1),
        sum(bool(_DIGIT.search(option)) for option in options) / len(lengths),
    ]
