"""A set of rooms: what simulated, recorded and live rooms have in common."""

import copy
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.host.limits import Limits
from hivekit.host.spending import Meter
from hivekit.host.store import StoreLike
from hivekit.lab.questions import draws, identity
from hivekit.lab.questions.keys import Floats, Ints, RoomKey
from hivekit.lab.rooms import analysis
from hivekit.lab.rooms.chunk import Chunk, ChunkKey, ChunkRoom
from hivekit.lab.rooms.offers import Offer, require
from hivekit.lab.rooms.room import Kind, Room

PerRoom = Sequence[Any] | NDArray[Any]

SCORES_PER_CHUNK = 1_000_000
SCORES_KEPT = 32_000_000
"""Rooms with up to this many scores keep their arrays, so that the next run starts at once."""


class Rooms(ABC):
    """Questions, the members who read them, and the key that scores them. Immutable.

    >>> train, test = hk.datasets.small_models().select(subjects=["grammar", "reading"]).split()
    >>> train.member_accuracy()
    """

    kind: ClassVar[Kind]
    room_type: ClassVar[type[ChunkRoom]] = ChunkRoom
    _per_room: ClassVar[tuple[str, ...]] = (
        *("ids", "keys", "_questions", "_subject_codes"),
        *("_tasks", "_option_texts", "_text_keys"),
    )

    meter: Meter | None = None
    """What pays for new calls, in rooms that offer them."""
    is_slow = False
    """Whether its members are on a server, so that progress should show from the start."""

    def __init__(
        self,
        *,
        ids: PerRoom,
        members: Iterable[str],
        keys: draws.Keys,
        questions: PerRoom | None = None,
        subjects: PerRoom | None = None,
        tasks: PerRoom | None = None,
        option_texts: NDArray[Any] | None = None,
        text_keys: draws.Keys | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.ids = as_column(ids)
        """Each room's id: the ``room`` column of results."""
        self.members = tuple(members)
        self.keys = keys
        """A key for each room's question id, by which it is known to be seen if it has no text."""
        self.notes = tuple(notes)
        """What a reader of any result on these rooms should know."""
        check_size("The number of members", len(self.members), MAX_MEMBERS, "Use fewer.")
        self._questions = None if questions is None else as_column(questions)
        self._tasks = None if tasks is None else pd.Series(tasks).fillna("").to_numpy(object)
        self._option_texts, self._text_keys = option_texts, text_keys
        self._subject_codes: Ints | None = None
        self._subject_names: tuple[str, ...] = ()
        if subjects is not None:
            self._subject_codes, names = pd.factorize(as_column(subjects), sort=True)
            self._subject_names = tuple(str(name) for name in names)
        self._cache: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        subjects = f", {len(self.subjects)} subjects" if self.subjects else ""
        rooms = f"{len(self):,} {self.kind}{of_questions(self)}"
        return f"<Rooms: {rooms}, {len(self.members)} members{subjects}>"

    def __iter__(self) -> Iterator[Room]:
        return (room for room, _ in self.with_keys())

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_cache": {}}

    @property
    @abstractmethod
    def agents(self) -> str:
        """A sentence that says what the members are."""

    @property
    @abstractmethod
    def offers(self) -> Set[Offer]:
        """What an arm can have of these rooms."""

    @property
    def has_absences(self) -> bool:
        """Whether some member is missing from some room."""
        return False

    @property
    def settings(self) -> dict[str, Any]:
        """What :meth:`replace` can change, and so a sweep can vary."""
        return {}

    @property
    def subjects(self) -> tuple[str, ...]:
        """The subjects of these rooms, in alphabetical order."""
        codes = () if self._subject_codes is None else np.unique(self._subject_codes)
        return tuple(self._subject_names[code] for code in codes if code >= 0)

    @property
    def room_subjects(self) -> NDArray[Any]:
        """Each room's subject, or None."""
        names = np.array([*self._subject_names, None], dtype=object)
        return names[np.full(len(self), -1) if self._subject_codes is None else self._subject_codes]

    @property
    def questions(self) -> NDArray[Any]:
        """Each room's question id. Repeats of one question share it."""
        return self.ids if self._questions is None else self._questions

    @property
    def texts(self) -> NDArray[Any]:
        """The text of each room's question, or an empty one."""
        return np.full(len(self), "", dtype=object) if self._tasks is None else self._tasks

    @property
    def text_keys(self) -> draws.Keys | None:
        """A key for each room's text and options, or None if the questions have no text."""
        if self._text_keys is None and self._tasks is not None and self._tasks.any():
            options = self._option_texts
            details = None if options is None else (texts and texts.values() for texts in options)
            self._text_keys = identity.text_keys(self._tasks, details)
        return self._text_keys

    @property
    def identities(self) -> draws.Keys:
        """A key that is the same for all the rooms of one question."""
        if "identities" not in self._cache:
            self._cache["identities"] = identity.identities(self.questions, self.text_keys)
        return np.asarray(self._cache["identities"])

    @property
    def clusters(self) -> Ints | None:
        """A number for each room's question, or None if no question is repeated."""
        if self._questions is None and self.text_keys is None:
            return None
        codes, distinct = pd.factorize(self.identities)
        return codes if len(distinct) < len(self) else None

    @property
    def fingerprint(self) -> str:
        """A hash of all that can change a result on these rooms."""
        if "fingerprint" not in self._cache:
            digest = hashlib.sha256()
            parts = [self.kind, self.members, self.settings, draws.name_keys(self.ids), self.keys]
            for part in (*parts, self._subject_names, self._subject_codes, *self._content()):
                digest.update(hashlib.sha256(_as_bytes(part)).digest())
            self._cache["fingerprint"] = digest.hexdigest()[:32]
        return str(self._cache["fingerprint"])

    def select(
        self,
        *,
        members: Iterable[str] | None = None,
        subjects: Iterable[str] | None = None,
        questions: Iterable[Any] | None = None,
    ) -> Self:
        """These rooms with only some members, subjects or question ids.

        >>> rooms.select(members=["gpt2", "flan-t5-base"], subjects="grammar")
        """
        keep = np.ones(len(self), dtype=bool)
        if subjects is not None:
            keep &= among("subject", subjects, self.room_subjects)
        if questions is not None:
            keep &= among("question", questions, self.questions)
        if not keep.any():
            raise InputError("No room has both one of those subjects and one of those questions.")
        rooms = self.take(np.flatnonzero(keep))
        if members is not None:
            rooms.members = tuple(_chosen("member", members, self.members))
            rooms._keep_members([self.members.index(name) for name in rooms.members])
            rooms = rooms._attended()
        return rooms

    def split(self, test: float = 0.5, seed: int = 0) -> tuple[Self, Self]:
        """Training rooms and test rooms, which get the share ``test`` of each subject.

        Rooms with the same question id or text stay together, whatever the order of the file.

        >>> train, test = rooms.split(test=0.5, seed=0)
        """
        tested = identity.held_out(self.identities, test, seed, self._subject_codes)
        return self.take(np.flatnonzero(~tested)), self.take(np.flatnonzero(tested))

    def fold_numbers(self, folds: int, seed: int = 0) -> Ints:
        """Each room's fold, from 0. The rooms of one question share one."""
        return identity.fold_numbers(self.identities, folds, seed)

    def take(self, positions: slice | Sequence[int] | Ints) -> Self:
        """The rooms at some positions, counted from 0."""
        rooms = copy.copy(self)
        for name in self._per_room:
            if (column := getattr(self, name)) is not None:
                setattr(rooms, name, column[positions])
        return rooms

    def replace(self, **changes: Any) -> Self:
        """The same questions under other :attr:`settings`, such as ``gap`` on recorded rooms."""
        for name in changes:
            if name not in self.settings:
                raise InputError(
                    f"{self.kind.capitalize()} rooms have no setting {name!r}. "
                    + suggest(name, self.settings)
                )
        return self._with_settings(self.settings | changes) if changes else self

    def position(self, room: Any) -> int:
        """Where the room with this id is. If no id is a number, a number is the position."""
        named = self.ids.dtype == object
        if np.isscalar(room) and (matches := self.ids == (str(room) if named else room)).any():
            return int(np.argmax(matches))
        counted = named and isinstance(room, int | np.integer) and 0 <= room < len(self)
        if counted and not any(str(id).isdecimal() for id in self.ids):
            return int(room)
        some = ", ".join(repr(id) for id in self.ids[:5].tolist())
        raise InputError(f"There is no room {room!r} among these. Their ids begin {some}.")

    def room(self, position: int) -> Room:
        """A fresh room, with nothing asked yet."""
        return next(iter(self.take([position])))

    def with_keys(self) -> Iterator[tuple[Room, RoomKey]]:
        """Each room, fresh, and beside it its key."""
        for chunk in self.chunks():
            for row in range(len(chunk)):
                yield self.room_type(chunk.blind, row), ChunkKey(chunk, row)

    def chunk(self) -> Chunk:
        """All of these rooms as arrays, with their key."""
        require(self, "record", who="Fitting or analysing")
        raise NotImplementedError

    def spans(self, size: int | None = None) -> list[slice]:
        """Consecutive runs of at most ``size`` rooms, each small enough to hold as arrays."""
        most = max(1, SCORES_PER_CHUNK // self._scores_per_room())
        step = min(size or most, most)
        return [slice(at, min(at + step, len(self))) for at in range(0, len(self), step)]

    def chunk_at(self, span: slice) -> Chunk:
        """One of :meth:`spans` as arrays."""
        key = (span.start, span.stop)
        chunk: Chunk | None = self._cache.get(key)
        if chunk is None:
            chunk = self.take(span).chunk()
            held = self._cache.get("scores", 0) + len(chunk) * len(chunk.members) * chunk.n_slots
            if held <= SCORES_KEPT:
                self._cache |= {key: chunk, "scores": held}
        return chunk

    def chunks(self) -> Iterator[Chunk]:
        """These rooms as arrays, a bounded number at a time."""
        return (self.chunk_at(span) for span in self.spans())

    def release(self) -> None:
        """Free the arrays that :meth:`chunk_at` has kept."""
        self._cache = {}

    def using(self, store: StoreLike, limits: Limits | None = None) -> Self:
        """These rooms as one run should use them, given that run's store and limits."""
        return self

    def check_reusable(self) -> None:  # noqa: B027
        """Refuse a run that might take an edited member's old replies for new ones."""

    def member_scores(self) -> Floats:
        """Each member's score in each room: the mean over its samples, or NaN if it is absent."""
        scores = [analysis.mean_known(c.shown_key.answer_scores, axis=2) for c in self.chunks()]
        return np.concatenate(scores)

    def member_accuracy(self) -> "pd.Series[float]":
        """How often each member is right on its own, where it was asked. No answer is wrong."""
        members = pd.Index(self.members, name="member")
        accuracy = analysis.mean_known(self.member_scores(), axis=0)
        return pd.Series(accuracy, index=members, name="accuracy")

    def error_correlation(self) -> pd.DataFrame:
        """For each pair of members, the correlation (phi) of being wrong. No answer is wrong.

        Of the rooms in which both gave a wrong answer, ``same_answer`` is the share in which it was
        the same one, with its interval. A member that is always right has no correlation.
        """
        return analysis.error_correlation(list(self.chunks()), self.clusters)

    def calibration(self, *, bins: int = 10, by_member: bool = False) -> pd.DataFrame:
        """Accuracy, with its interval, against the probability that a member gave its own answer.

        ``bin`` is the lower edge of one of ``bins`` equal ranges. Blank answers are left out.
        """
        require(self, "record", who="Calibration")
        require(self, "probabilities", who="Calibration")
        return analysis.calibration(list(self.chunks()), self.identities, bins, by_member)

    def to_frame(self) -> pd.DataFrame:
        """A row for each room and member: room, member, truth, favourite, a score per option."""
        return pd.concat([_reading_rows(chunk) for chunk in self.chunks()], ignore_index=True)

    @abstractmethod
    def _keep_members(self, indices: list[int]) -> None:
        """Narrow a fresh copy to the members that had these places."""

    @abstractmethod
    def _content(self) -> Iterable[Any]:
        """Whatever else the fingerprint should cover, as arrays or JSON values."""

    def _with_settings(self, settings: dict[str, Any]) -> Self:
        raise NotImplementedError

    def _attended(self) -> Self:
        """Without the rooms in which no member is left."""
        return self

    def _scores_per_room(self) -> int:
        return 1


def of_questions(rooms: Rooms) -> str:
    """Words to follow a count of rooms, if they repeat their questions. Intervals rest on those."""
    return "" if (clusters := rooms.clusters) is None else f" ({clusters.max() + 1:,} questions)"


def require_rooms(given: object) -> None:
    """Refuse anything but one or more rooms."""
    if not isinstance(given, Rooms):
        raise InputError(
            f"rooms is of type {type(given).__name__}. Make rooms with hk.simulate, "
            "hk.read_answers or hk.live_rooms, and pass them first."
        )
    if not len(given):
        raise InputError("There are no rooms. Give at least one.")


def as_column(values: PerRoom) -> NDArray[Any]:
    """Values as a flat array: of integers if they are such, else of Python objects."""
    column = np.asarray(values) if hasattr(values, "dtype") else pd.Series(values).to_numpy()
    return column if column.dtype.kind in "iu" else column.astype(object, copy=False)


def _as_bytes(part: Any) -> bytes:
    if isinstance(part, np.ndarray) and part.dtype != object:
        return part.tobytes()
    plain = part.tolist() if isinstance(part, np.ndarray) else part
    return json.dumps(plain, sort_keys=True, default=str).encode()


def among(what: str, wanted: Iterable[Any], column: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rooms have one of the wanted values, each of which some room must have."""
    values = pd.Index(column)
    return np.asarray(values.isin(_chosen(what, wanted, values.dropna().unique().tolist())))


def _chosen(what: str, given: Iterable[Any], known: Sequence[Any]) -> list[Any]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    names = list(dict.fromkeys(given)) if several else [given]
    if not names:
        raise InputError(f"{what}s is empty. Name at least one, or leave it out to keep all.")
    available = set(known)
    for name in names:
        if name not in available:
            hint = suggest(name, map(str, known[:1000]))
            raise InputError(f"These rooms have no {what} {name!r}. {hint}")
    return names


def _reading_rows(chunk: Chunk) -> pd.DataFrame:
    size = len(chunk.members)
    labels = np.array([*chunk.labels, None], dtype=object)
    scores = chunk.scores.reshape(-1, chunk.n_slots)
    return pd.DataFrame(
        {
            "room": np.repeat(chunk.ids, size),
            "member": np.tile(chunk.members, len(chunk)),
            "truth": np.repeat(labels[chunk.truth], size),
            "favourite": labels[chunk.favourites.ravel()],
            **{label: scores[:, slot] for slot, label in enumerate(chunk.labels)},
        }
    )
