"""Rooms made of answers that models really gave."""

import copy
import json
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_OPTIONS, check_size
from hivekit.core.values import Policy
from hivekit.lab.rooms import draws
from hivekit.lab.rooms.base import PerRoom, Rooms, as_column
from hivekit.lab.rooms.chunk import NO_OPTION, Chunk, Floats, Ints
from hivekit.lab.rooms.room import BASE_SCORE, DEFAULT_GAP

_LAST = np.iinfo(np.uint64).max


class RecordedSettings(Policy):
    """What a record of answers leaves open."""

    gap: int = Field(default=DEFAULT_GAP, ge=1, le=10_000)
    """How far a member's answer stands above its other options: how hard it is to persuade."""
    seed: int = Field(default=0, ge=0)
    """Seeds each room's seat order, option order and tie draws."""


class RecordedRooms(Rooms):
    """Each model's answer to each question. :func:`hivekit.read_answers` builds these.

    ``options`` gives each question's options as indices into ``labels``, padded with -1.
    ``truth`` and ``answers`` are places in that row; an answer of -1 abstains. A missing
    probability or cost is NaN.
    """

    kind = "recorded"
    _per_room = (
        *Rooms._per_room,
        *("_options", "_truth", "_answers", "_probabilities", "_costs", "_tasks", "_option_texts"),
    )

    def __init__(
        self,
        *,
        ids: PerRoom,
        members: Iterable[str],
        labels: Sequence[str],
        options: Ints,
        truth: Ints,
        answers: Ints,
        probabilities: Floats | None = None,
        subjects: PerRoom | None = None,
        costs: Floats | None = None,
        questions: PerRoom | None = None,
        keys: draws.Keys | None = None,
        tasks: PerRoom | None = None,
        option_texts: Sequence[Sequence[str] | None] | None = None,
        gap: int = DEFAULT_GAP,
        seed: int = 0,
        notes: Iterable[str] = (),
        source: str = "",
    ) -> None:
        members = tuple(members)
        self.source = source
        self._settings = RecordedSettings(gap=gap, seed=seed)
        self._labels = tuple(labels)
        self._label_keys = draws.name_keys([*self._labels, ""])
        self._options = np.asarray(options, dtype=np.int32)
        self._truth = np.asarray(truth, dtype=np.int32)
        self._answers = np.asarray(answers, dtype=np.int32)
        self._probabilities = None if probabilities is None else np.asarray(probabilities, float)
        self._costs = None if costs is None else np.asarray(costs, dtype=float)
        self._tasks = None if tasks is None else pd.Series(tasks).fillna("").to_numpy(object)
        self._check_shapes(len(ids), len(members))
        self._option_texts = None if option_texts is None else self._texts_by_name(option_texts)
        if keys is None:
            keys = self._question_keys(as_column(ids if questions is None else questions))
        super().__init__(
            ids=ids, members=members, keys=keys, questions=questions, subjects=subjects, notes=notes
        )

    @property
    def agents(self) -> str:
        origin = f" from {self.source}" if self.source else ""
        return f"The agents are recorded: real answers of {len(self.members)} models{origin}."

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    @property
    def gap(self) -> int:
        """How far a member's answer stands above its other options."""
        return self._settings.gap

    @property
    def has_probabilities(self) -> bool:
        return self._probabilities is not None and not np.isnan(self._probabilities).all()

    @property
    def has_costs(self) -> bool:
        """Whether a cost is recorded for every member, on some question at least."""
        return self._costs is not None and not np.isnan(self._costs).all(axis=0).any()

    def chunk(self) -> Chunk:
        seeds = draws.salted(draws.name_keys(self.ids), self._settings.seed)
        order = self._shuffle_options(seeds)
        options = np.take_along_axis(self._options, order, axis=1)
        new_slot = np.argsort(order, axis=1).astype(np.int32)
        answered = self._answers >= 0
        favourites = np.where(answered, np.take_along_axis(new_slot, self._answers, 1), NO_OPTION)
        stated = None
        if self._probabilities is not None:
            stated = np.take_along_axis(self._probabilities, order[:, None, :], axis=2)
        lift = np.rint(self.gap * _beliefs(stated, favourites, order.shape[1])).astype(np.int32)
        seats = np.argsort(draws.ranks(seeds, draws.name_keys(self.members), "seat"), axis=1)
        tie_draws = draws.ranks(seeds, self._label_keys[options], "tie")
        return Chunk(
            kind=self.kind,
            ids=self.ids,
            members=self.members,
            labels=self._labels,
            scores=np.where(options[:, None, :] >= 0, BASE_SCORE + lift, 0),
            favourites=favourites,
            truth=new_slot[np.arange(len(self)), self._truth],
            n_options=(options >= 0).sum(axis=1, dtype=np.int32),
            seeds=seeds,
            settings=self.settings,
            seats=seats.astype(np.int32),
            options=options,
            tie_ranks=tie_draws.argsort(axis=1).argsort(axis=1).astype(np.int32),
            probabilities=stated,
            costs=self._costs,
            subjects=self._subject_codes,
            subject_names=self._subject_names,
            tasks=self._tasks,
            option_texts=self._option_texts,
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each question and model, in the columns that ``read_answers`` takes."""
        size = len(self.members)
        names = np.array([*self._labels, None], dtype=object)
        columns: dict[str, Any] = {"question_id": np.repeat(self.questions, size)}
        if self.clusters is not None:
            numbers = [
                str(id).removeprefix(str(question)).removeprefix("#") or "1"
                for id, question in zip(self.ids, self.questions, strict=True)
            ]
            columns["repeat"] = np.repeat(numbers, size)
        if self.subjects:
            columns["subject"] = np.repeat(self.room_subjects, size)
        columns |= {
            "n_options": np.repeat((self._options >= 0).sum(axis=1), size),
            "model": np.tile(self.members, len(self)),
            "gold": np.repeat(names[self._label_codes(self._truth[:, None])], size),
            "answer": names[self._label_codes(self._answers)].ravel(),
        }
        if self._costs is not None:
            columns["cost"] = self._costs.ravel()
        if self._probabilities is not None:
            for code, label in enumerate(self._labels):
                rooms, slots = np.nonzero(self._options == code)
                stated = np.full(self._answers.shape, np.nan)
                stated[rooms] = self._probabilities[rooms, :, slots]
                columns[f"p_{label}"] = stated.ravel()
        if self._tasks is not None and self._tasks.any():
            columns["question"] = np.repeat(self._tasks, size)
        if self._option_texts is not None:
            listed = [
                texts and json.dumps([*texts.values()], ensure_ascii=False)
                for texts in self._option_texts
            ]
            columns["options"] = np.repeat(np.array(listed, dtype=object), size)
        return pd.DataFrame(columns)

    def _shuffle_options(self, seeds: draws.Keys) -> Ints:
        drawn = draws.ranks(seeds, self._label_keys[self._options], "option")
        return np.argsort(np.where(self._options >= 0, drawn, _LAST), axis=1, kind="stable")

    def _label_codes(self, slots: Ints) -> Ints:
        return np.where(slots < 0, NO_OPTION, np.take_along_axis(self._options, slots, axis=1))

    def _question_keys(self, questions: NDArray[Any]) -> draws.Keys:
        # Two files may both number their questions from 0. Their golds tell them apart.
        golds = self._label_keys[self._label_codes(self._truth[:, None])[:, 0]]
        return draws.with_check(draws.name_keys(questions), golds)

    def _texts_by_name(self, texts: Sequence[Sequence[str] | None]) -> NDArray[Any]:
        named = (
            dict(zip((self._labels[code] for code in codes if code >= 0), row, strict=False))
            if row is not None
            else None
            for codes, row in zip(self._options.tolist(), texts, strict=True)
        )
        return np.fromiter(named, dtype=object, count=len(texts))

    def _check_shapes(self, rooms: int, members: int) -> None:
        if not rooms or not members:
            raise InputError("Recorded rooms need at least one question and one model.")
        slots = self._options.shape[-1]
        check_size("The number of options", slots, MAX_OPTIONS, "Group the rare ones.")
        expected = {
            "options": (rooms, slots),
            "truth": (rooms,),
            "answers": (rooms, members),
            "probabilities": (rooms, members, slots),
            "costs": (rooms, members),
            "tasks": (rooms,),
        }
        for name, shape in expected.items():
            if (given := getattr(self, f"_{name}")) is not None and given.shape != shape:
                raise InputError(f"{name} has the shape {given.shape}. It should be {shape}.")

    def _keep_members(self, indices: list[int]) -> None:
        for name in ("_answers", "_probabilities", "_costs"):
            if (table := getattr(self, name)) is not None:
                setattr(self, name, table[:, indices])

    def _content(self) -> Iterable[Any]:
        tables = (self._options, self._truth, self._answers, self._probabilities, self._costs)
        return (self._labels, *tables, self._tasks, self._option_texts)

    def _with_settings(self, settings: dict[str, Any]) -> Self:
        rooms = copy.copy(self)
        rooms._settings = RecordedSettings(**settings)
        return rooms


def _beliefs(stated: Floats | None, favourites: Ints, slots: int) -> NDArray[Any]:
    """The stated probabilities or, without any, certainty of the answer."""
    sure: NDArray[Any] = favourites[:, :, None] == np.arange(slots)
    if stated is None:
        return sure
    usable = (favourites >= 0) & ~np.isnan(stated).all(axis=2)
    return np.where(usable[:, :, None], np.nan_to_num(stated), sure)
