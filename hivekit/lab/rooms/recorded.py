"""Rooms made of answers that models really gave."""

import copy
import json
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_OPTIONS, check_size
from hivekit.core.values import Policy
from hivekit.host.models.identity import fingerprint
from hivekit.lab.questions import draws
from hivekit.lab.questions.keys import Flags, Ints, Judge, Key
from hivekit.lab.rooms.base import PerRoom, Rooms, as_column
from hivekit.lab.rooms.chunk import Chunk
from hivekit.lab.rooms.offers import Offer
from hivekit.lab.rooms.record import NO_OPTION, AnswerArrays
from hivekit.lab.rooms.room import DEFAULT_GAP

_LAST = np.iinfo(np.uint64).max


class RecordedSettings(Policy, tag="RecordedSettings"):
    """What a record of answers leaves open."""

    gap: int = Field(default=DEFAULT_GAP, ge=1, le=10_000)
    """How far a member's answer stands above its other options: how hard it is to persuade."""
    seed: int = Field(default=0, ge=0)
    """Seeds each room's seat order, option order and tie draws."""


class RecordedRooms(Rooms):
    """Each model's answer to each question. :func:`hivekit.read_answers` builds these.

    ``options`` gives each question's options as indices into ``labels``, padded with -1, and
    ``truth`` and ``answers`` are places in that row. A question with no options has free answers,
    and there they index ``labels`` itself. An answer of -1 abstains, and a truth of -1 is unknown.

    The tables from ``answers`` to ``tokens`` go by room and member, or by room, member and sample.
    ``present`` is False where nothing was asked, and a number that is unknown is NaN. ``scores``
    are verdicts on the answers, which overrule the truth; ``judge`` scores any other answer.
    """

    kind = "recorded"
    _per_room = (*Rooms._per_room, "_options", "_truth", "_record")

    def __init__(
        self,
        *,
        ids: PerRoom,
        members: Iterable[str],
        labels: Sequence[str],
        options: ArrayLike | None = None,
        truth: ArrayLike | None = None,
        answers: ArrayLike,
        present: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        probabilities: ArrayLike | None = None,
        confidences: ArrayLike | None = None,
        replies: ArrayLike | None = None,
        unparsed: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        tokens: ArrayLike | None = None,
        judge: Judge | None = None,
        subjects: PerRoom | None = None,
        questions: PerRoom | None = None,
        keys: draws.Keys | None = None,
        text_keys: draws.Keys | None = None,
        tasks: PerRoom | None = None,
        option_texts: Sequence[Sequence[str] | None] | None = None,
        gap: int = DEFAULT_GAP,
        seed: int = 0,
        notes: Iterable[str] = (),
        source: str = "",
    ) -> None:
        members, size = tuple(members), len(ids)
        if not size or not members:
            raise InputError("Recorded rooms need at least one question and one model.")
        self.source, self._judge, self._comparable = source, judge, True
        self._settings = RecordedSettings(gap=gap, seed=seed)
        self._labels = tuple(labels)
        self._label_keys = draws.name_keys([*self._labels, ""])
        self._options = np.asarray(np.full((size, 1), -1) if options is None else options, np.int32)
        self._truth = np.asarray(np.full(size, -1) if truth is None else truth, np.int32)
        slots = self._options.shape[-1]
        check_size("The number of options", slots, MAX_OPTIONS, "Group the rare ones.")
        for name, column in {
            "options": self._options,
            "truth": self._truth,
            "tasks": tasks,
        }.items():
            if column is not None and len(column) != size:
                raise InputError(f"{name} has {len(column)} rows. It should have {size}.")
        self._record = AnswerArrays.of(
            (size, len(members), slots),
            present,
            answers=answers,
            scores=scores,
            probabilities=probabilities,
            confidences=confidences,
            replies=replies,
            unparsed=unparsed,
            costs=costs,
            tokens=tokens,
        )
        super().__init__(
            ids=ids,
            members=members,
            keys=self._id_keys(ids if questions is None else questions) if keys is None else keys,
            questions=questions,
            subjects=subjects,
            tasks=tasks,
            option_texts=None if option_texts is None else self._texts_by_name(option_texts),
            text_keys=text_keys,
            notes=notes,
        )

    @classmethod
    def of_scores(cls, *, members: Iterable[str], scores: ArrayLike, **rest: Any) -> Self:
        """Rooms that hold only a score for each member, or NaN for one who is absent.

        Each member's answer is then an option of its own, which an arm can pick but not compare.
        """
        members, table = tuple(members), np.asarray(scores, dtype=float)
        own = np.arange(len(members)).reshape(-1, *[1] * (table.ndim - 2))
        rooms = cls(
            members=members,
            labels=[f"{member}'s answer" for member in members],
            answers=np.broadcast_to(own, table.shape),
            present=~np.isnan(table),
            scores=table,
            **rest,
        )
        rooms._comparable = False
        return rooms

    @property
    def agents(self) -> str:
        origin = f" from {self.source}" if self.source else ""
        what = "answers" if self._comparable else "scores"
        return f"The agents are recorded: real {what} of {len(self.members)} models{origin}."

    @property
    def offers(self) -> Set[Offer]:
        if "offers" not in self._cache:
            record = self._record
            stated = (record.probabilities, record.confidences)
            held: dict[Offer, object] = {
                "record": True,
                "answers": self._comparable,
                "key": (self._truth >= 0).any() or record.scores is not None,
                "probabilities": any(t is not None and not np.isnan(t).all() for t in stated),
                "costs": _known_for_everyone(record.costs),
                "tokens": _known_for_everyone(record.tokens),
                "samples": record.depth > 1 and self._comparable,
                "text": self._tasks is not None and self._tasks.any(),
                "replies": record.replies is not None,
            }
            self._cache["offers"] = frozenset(offer for offer in held if held[offer])
        return frozenset(self._cache["offers"])

    @property
    def has_absences(self) -> bool:
        return self._record.counts is not None and not self._record.counts.all()

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    @property
    def gap(self) -> int:
        """How far a member's answer stands above its other options."""
        return self._settings.gap

    def chunk(self) -> Chunk:
        seeds = draws.salted(draws.name_keys(self.ids), self._settings.seed)
        record, free = self._record, self._free
        options, answers, n_options = self._local_options()
        drawn = draws.ranks(seeds, self._label_keys[options], "option")
        offered = np.arange(options.shape[1]) < n_options[:, None]
        order = np.argsort(np.where(offered, drawn, _LAST), axis=1, kind="stable")
        options = np.take_along_axis(options, order, axis=1)
        new_slot = np.argsort(order, axis=1).astype(np.int32)
        moved = new_slot[np.arange(len(self))[:, None, None], answers]
        answers = np.where(answers >= 0, moved, NO_OPTION)
        stated = record.probabilities
        if stated is not None:
            more = [(0, 0)] * 3 + [(0, options.shape[1] - stated.shape[3])]
            stated = np.pad(stated, more, constant_values=np.nan)
            stated = np.take_along_axis(stated, order[:, None, None, :], axis=3)
        golds = self._label_codes(self._truth)
        is_gold = (options == golds[:, None]) & (options >= 0)
        truth = np.where(is_gold.any(axis=1), is_gold.argmax(axis=1), NO_OPTION)
        seat_draws = draws.ranks(seeds, draws.name_keys(self.members), "seat")
        if record.counts is not None:
            seat_draws[record.counts == 0] = _LAST
        tie_draws = draws.ranks(seeds, self._label_keys[options], "tie")
        slots = options.shape[1]
        return Chunk(
            kind=self.kind,
            offers=self.offers,
            ids=self.ids,
            members=self.members,
            labels=self._labels,
            record=replace(record, answers=answers, probabilities=stated, scores=None),
            key=Key(truth, golds, slots, answers, record.counts, record.scores, self._judge),
            n_options=n_options,
            n_slots=slots,
            free=free if free.any() else None,
            seeds=seeds,
            settings=self.settings,
            seats=np.argsort(seat_draws, axis=1).astype(np.int32),
            options=options,
            tie_ranks=tie_draws.argsort(axis=1).argsort(axis=1).astype(np.int32),
            subjects=self._subject_codes,
            subject_names=self._subject_names,
            tasks=self._tasks,
            option_texts=self._option_texts,
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each answer, in the columns that ``read_answers`` or ``read_scores`` takes."""
        record, given = self._record, self._record.present
        place, sample = np.divmod(np.flatnonzero(given), record.depth)
        room, member = np.divmod(place, len(self.members))

        def spread(values: ArrayLike, places: Ints) -> Any:
            # The column's type is inferred from the few values, before they are repeated.
            return pd.Series(values).array.take(places)

        names = np.array([*self._labels, None], dtype=object)
        columns: dict[str, Any] = {"question_id": spread(self.questions, room)}
        if not pd.Index(self.questions).is_unique:
            numbers = [
                str(id).removeprefix(str(question)).removeprefix("#") or "1"
                for id, question in zip(self.ids, self.questions, strict=True)
            ]
            columns["repeat"] = np.array(numbers, dtype=object)[room]
        if self.subjects:
            columns["subject"] = spread(self.room_subjects, room)
        if not self._free.all():
            sizes = pd.Series((self._options >= 0).sum(axis=1)[room])
            columns["n_options"] = sizes if sizes.all() else sizes.astype("Int64").where(sizes > 0)
        columns["model"] = spread(np.array(self.members, dtype=object), member)
        if record.depth > 1:
            columns["sample"] = sample + 1
        if self._comparable:
            columns["gold"] = spread(names, self._label_codes(self._truth)[room])
            columns["answer"] = spread(names, self._label_codes(record.answers)[given])
        tables = {
            "score": record.scores,
            "cost": record.costs,
            "tokens": record.tokens,
            "confidence": record.confidences,
            "reply": record.replies,
        }
        columns |= {name: table[given] for name, table in tables.items() if table is not None}
        if record.probabilities is not None:
            options, listed = self._options[room], record.probabilities[given]
            for code in np.unique(self._options[self._options >= 0]):
                rows, slots = np.nonzero(options == code)
                columns[f"p_{self._labels[code]}"] = stated = np.full(len(room), np.nan)
                stated[rows] = listed[rows, slots]
        if "text" in self.offers:
            columns["question"] = spread(self.texts, room)
        if self._option_texts is not None:
            lists = [
                texts and json.dumps([*texts.values()], ensure_ascii=False)
                for texts in self._option_texts
            ]
            columns["options"] = np.array(lists, dtype=object)[room]
        return pd.DataFrame(columns)

    @property
    def _free(self) -> Flags:
        free: Flags = self._options[:, 0] < 0
        return free

    def _local_options(self) -> tuple[Ints, Ints, Ints]:
        """Each room's options, its answers as places among them, and how many it offers.

        The options of a free room are the answers given in it, so the gold is there only if a
        member gave it. It offers the first answers; those of later samples follow them.
        """
        options, answers = self._options, self._record.answers
        offered = (options >= 0).sum(axis=1, dtype=np.int32)
        if not (free := self._free).any():
            return options, answers, offered
        by_sample = answers.transpose(0, 2, 1).copy()
        given = (by_sample >= 0) & free[:, None, None]
        room, sample, _ = np.nonzero(given)
        pair_of, pairs = pd.factorize(room * len(self._labels) + by_sample[given])
        pair_room, code = np.divmod(pairs, max(1, len(self._labels)))
        place = np.arange(len(pairs)) - np.searchsorted(pair_room, pair_room)
        width = max(options.shape[1], place.max(initial=0) + 1)
        options = np.pad(options, [(0, 0), (0, width - options.shape[1])], constant_values=-1)
        options[pair_room, place] = code
        by_sample[given] = place[pair_of]
        np.maximum.at(offered, room[sample == 0], place[pair_of][sample == 0] + 1)
        return options, by_sample.transpose(0, 2, 1), offered

    def _label_codes(self, given: Ints) -> Ints:
        """Truths or answers, as indices into the labels."""
        rooms = np.arange(len(given)).reshape(-1, *[1] * (given.ndim - 1))
        as_given = self._free[rooms] | (given < 0)
        return np.where(as_given, given, self._options[rooms, np.where(as_given, 0, given)])

    def _id_keys(self, questions: PerRoom) -> draws.Keys:
        # Two files may both number their questions from 0. Their golds tell them apart.
        golds = self._label_keys[self._label_codes(self._truth)]
        return draws.with_check(draws.name_keys(as_column(questions)), golds)

    def _texts_by_name(self, texts: Sequence[Sequence[str] | None]) -> NDArray[Any]:
        named = (
            dict(zip((self._labels[code] for code in codes if code >= 0), row, strict=False))
            if row
            else None
            for codes, row in zip(self._options.tolist(), texts, strict=True)
        )
        return np.fromiter(named, dtype=object, count=len(texts))

    def _keep_members(self, indices: list[int]) -> None:
        self._record = self._record.of_members(indices)

    def _attended(self) -> Self:
        counts = self._record.counts
        if counts is None or (attended := counts.any(axis=1)).all():
            return self
        if not attended.any():
            raise InputError("Those members answered none of these questions. Select others.")
        return self.take(np.flatnonzero(attended))

    def _scores_per_room(self) -> int:
        _, members, depth = self._record.answers.shape
        slots = max(self._options.shape[1], members * depth * bool(self._free.any()))
        return int(members * max(slots, depth))

    def _content(self) -> Iterable[Any]:
        tables = dict(vars(self._record))
        yield from (self._labels, self._options, self._truth)
        yield from (tables.pop(name) for name in ("answers", "probabilities", "costs"))
        yield from (self._tasks, self._option_texts)
        # What a record lacks adds nothing, so a new kind of table leaves stored cells valid.
        for name, table in sorted(tables.items()):
            if table is not None:
                yield from (name, table)
        if self._judge is not None:
            yield fingerprint(self._judge)

    def _with_settings(self, settings: dict[str, Any]) -> Self:
        rooms = copy.copy(self)
        rooms._settings = RecordedSettings(**settings)
        return rooms


def _known_for_everyone(table: NDArray[Any] | None) -> bool:
    return table is not None and not np.isnan(table).all(axis=(0, 2)).any()
