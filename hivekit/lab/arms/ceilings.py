"""Upper bounds, to show how much room for improvement there is."""

from collections.abc import Set
from typing import ClassVar, Self

import numpy as np

from hivekit.core.errors import InputError
from hivekit.lab.arms.base import Arm, Decisions
from hivekit.lab.arms.pooling import ask_everyone, count_ballots
from hivekit.lab.arms.responders import OneMember
from hivekit.lab.rooms import Chunk, Offer, Room, Rooms
from hivekit.lab.rooms.chunk import across, most_voted
from hivekit.lab.rooms.room import BASE_SCORE, leaders
from hivekit.lab.simulation.shapes import TRUTH_SCORE


class Oracle(Arm, tag="Oracle"):
    """Right whenever any member is: the best that choosing one responder could do.

    Where no member is right, it takes the option with the most ballots.

    >>> hk.compare(hk.simulate(500), [hk.arms.Vote(), hk.arms.Oracle()])
    """

    ceiling: ClassVar[bool] = True
    fixed_calls: ClassVar[bool] = True

    def needs(self) -> Set[Offer]:
        return {"key"}

    def decide(self, room: Room) -> str | None:
        ballots = count_ballots(room.ask_all())
        best = leaders({option: np.nan_to_num(room.score_of(option)) for option in ballots})
        return room.best({option: ballots[option] for option in best})

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        key, votes = chunk.shown_key, chunk.votes
        if key.verdicts is None:
            someone_right = (key.truth >= 0) & (votes[np.arange(len(chunk)), key.truth] > 0)
            choice = np.where(someone_right, key.truth, chunk.break_ties(most_voted(votes)))
        else:
            heard = np.ones(1, dtype=int)
            marks = [key.scores(np.full(len(chunk), slot), heard) for slot in range(chunk.n_slots)]
            best = chunk.leaders(np.where(votes > 0, np.nan_to_num(np.column_stack(marks)), -1))
            choice = chunk.break_ties(most_voted(votes * best))
        return ask_everyone(chunk, choice)


class InformedSolo(OneMember, tag="InformedSolo"):
    """One member who is told every hidden fact: what a room could do if it shared them all.

    >>> hk.compare(hk.live_rooms(tasks, models), hk.arms.InformedSolo("big"))
    """

    ceiling: ClassVar[bool] = True
    fixed_calls: ClassVar[bool] = True

    def needs(self) -> Set[Offer]:
        return {"new calls"}

    def decide(self, room: Room) -> str | None:
        return room.ask_informed(self.member or room.members[0]).favourite


class Bayes(Arm, tag="Bayes"):
    """The best that any rule can do on simulated rooms of the uniform shape.

    It knows how the readings were made, and names the last option whose being the truth puts
    every reading within the noise of its quality.

    >>> hk.compare(hk.simulate(500), [hk.arms.Mean(), hk.arms.Bayes()])
    """

    ceiling: ClassVar[bool] = True
    fixed_calls: ClassVar[bool] = True

    def prepare(self, rooms: Rooms) -> Self:
        if rooms.settings.get("shape") != "uniform":
            raise InputError(
                "Bayes is the ceiling of simulated rooms with shape='uniform' only. "
                "Use Oracle on these rooms."
            )
        return self

    def decide(self, room: Room) -> str | None:
        readings, noise = room.ask_all(), room.settings["noise"]

        def could_be(truth: str) -> bool:
            return all(
                abs(score - (TRUTH_SCORE if option == truth else BASE_SCORE)) <= noise
                for reading in readings
                for option, score in reading.scores.items()
            )

        return room.break_tie(filter(could_be, room.options))

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        noise = chunk.settings["noise"]
        could_be_true = across(np.minimum, chunk.scores) >= TRUTH_SCORE - noise
        must_be_true = across(np.maximum, chunk.scores) > BASE_SCORE + noise
        settled = across(np.logical_or, must_be_true)[:, None]
        return ask_everyone(chunk, chunk.break_ties(np.where(settled, must_be_true, could_be_true)))
