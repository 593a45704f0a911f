"""Upper bounds, to show how much room for improvement there is."""

from typing import ClassVar, Self

import numpy as np

from hivekit.core.errors import InputError
from hivekit.lab.arms.base import Arm, Decisions
from hivekit.lab.arms.pooling import ask_everyone, count_ballots, most_voted
from hivekit.lab.rooms import Chunk, Room, Rooms
from hivekit.lab.rooms.chunk import across
from hivekit.lab.rooms.room import BASE_SCORE
from hivekit.lab.simulation.shapes import TRUTH_SCORE


class Oracle(Arm):
    """Right whenever any member is: the best that choosing one responder could do.

    Where no member is right, it takes the option with the most ballots.
    """

    ceiling: ClassVar[bool] = True

    def decide(self, room: Room) -> str | None:
        ballots = count_ballots(room.ask_all())
        return room.truth if room.truth in ballots else room.best(ballots)

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        someone_right = chunk.votes[np.arange(len(chunk)), chunk.truth] > 0
        plurality = chunk.break_ties(most_voted(chunk, chunk.votes))
        return ask_everyone(chunk, np.where(someone_right, chunk.truth, plurality))


class Bayes(Arm):
    """The best that any rule can do on simulated rooms of the uniform shape.

    It knows how the readings were made, and names the last option whose being the truth puts
    every reading within the noise of its quality.
    """

    ceiling: ClassVar[bool] = True

    def prepare(self, rooms: Rooms) -> Self:
        if rooms.kind != "simulated" or rooms.settings["shape"] != "uniform":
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
