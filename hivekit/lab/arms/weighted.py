"""Votes in which a better member's ballot counts for more."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field

from hivekit.lab.arms.base import Decision, Decisions, Poll, SearchSpace, require_members
from hivekit.lab.arms.fittable import Fittable
from hivekit.lab.arms.fitting import WEIGHT_UNIT, Skills, learn_skills, subjects_of
from hivekit.lab.arms.pooling import Pooling
from hivekit.lab.rooms import Chunk, Reading, Room, Rooms
from hivekit.lab.rooms.chunk import most_voted


class Weighing(Fittable, Pooling):
    """What :class:`Weighted` and :class:`Sequential` share: a fitted weight for each ballot."""

    fit_settings: ClassVar[tuple[str, ...]] = ("shrinkage",)

    by_subject: bool = True
    """Whether a room's subject picks the weights. A new subject gets the overall ones."""
    shrinkage: float = Field(default=10.0, gt=0, le=1e6, json_schema_extra={"usual": [1, 100]})
    """How hard a subject's weights are pulled toward the overall ones, when fitting."""
    fitted: Skills | None = Field(default=None, repr=False)
    """What :meth:`fit` learnt."""

    def learn(self, rooms: Rooms) -> Skills:
        return learn_skills(rooms, self.shrinkage)

    def prepare(self, rooms: Rooms) -> Self:
        if self.fitted is not None:
            require_members(self, self.fitted.members, rooms)
        return super().prepare(rooms)

    def notes(self, rooms: Rooms) -> list[str]:
        if self.fitted is None:
            return []
        name, notes = type(self).__name__, []
        if strangers := [member for member in rooms.members if member not in self.fitted.members]:
            notes.append(f"{name} never asks {', '.join(strangers)}: it was fitted without them.")
        new = [subject for subject in rooms.subjects if subject not in self.fitted.subjects]
        if new and self.by_subject:
            notes.append(f"{name} uses its overall weights on {len(new)} subject(s) new to it.")
        return notes

    def weights(self) -> pd.DataFrame:
        """What each member's ballot adds to an option's log odds, overall and by subject."""
        skills = self._skills()
        columns = {"overall": skills.overall, **(skills.subjects if self.by_subject else {})}
        table = {name: skill.weights for name, skill in columns.items()}
        return pd.DataFrame(table, index=pd.Index(skills.members, name="member")) / WEIGHT_UNIT

    def explain(self, room: Room) -> Poll:
        poll: Poll = super().explain(room)
        if self.fitted is None:
            return poll
        table = self.weights()
        column = room.subject if room.subject in table else "overall"
        return dataclasses.replace(poll, weights=dict(table[column]))

    def why(self, room: Room, decision: Decision) -> str:
        if self.fitted is None:
            return super().why(room, decision)
        totals = self._weigh(room, (one for _, one in room.heard))
        weighed = ", ".join(f"{o} {total / WEIGHT_UNIT:.2f}" for o, total in totals.most_common())
        return super().why(room, decision) + (f" By weight: {weighed}." if weighed else "")

    def _weigh(self, room: Room, readings: Iterable[Reading]) -> Counter[str]:
        """The weight of the ballots for each answer."""
        skills = self._skills()
        skill = skills.on(room.subject if self.by_subject else None)
        weights = dict(zip(skills.members, skill.weights, strict=True))
        totals: Counter[str] = Counter()
        for one in readings:
            if one.favourite is not None and one.member in weights:
                totals[one.favourite] += weights[one.member]
        return totals

    def _skills(self) -> Skills:
        if self.fitted is None:
            raise self._unfitted_error()
        return self.fitted


class Weighted(Weighing, tag="Weighted"):
    """A vote with weights fitted for each member, and for each subject where there are any.

    A member with no answer casts no ballot, and with no ballots there is no decision. A tie is
    drawn; in a simulated room it goes to the last option.

    >>> hk.arms.Weighted().fit(train).weights()
    """

    fixed_calls: ClassVar[bool] = True

    def decide(self, room: Room) -> str | None:
        return room.best(self._weigh(room, room.ask_all(room.present(self._skills().members))))

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        skills = self._skills()
        subjects, subject_of = subjects_of(chunk, self.by_subject)
        weights = np.array([skills.on(subject).weights for subject in subjects])[subject_of]
        totals = chunk.count(chunk.favourites[:, skills.columns(chunk)], weights)
        asked = np.isin(chunk.members, skills.members)
        choice = chunk.break_ties(most_voted(totals))
        return Decisions.asking(chunk, choice, asked, 1)

    def search_space(self, rooms: Rooms) -> SearchSpace:
        if not rooms.subjects:
            return {"by_subject": [self.by_subject]}
        return {"by_subject": [True, False], "shrinkage": [3.0, 10.0, 30.0, 100.0]}
