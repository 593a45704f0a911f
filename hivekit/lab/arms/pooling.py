"""Arms that ask everyone at once and pool what they say."""

from collections import Counter
from collections.abc import Iterable, Set
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from hivekit.lab.arms.base import Arm, Decisions, require_members
from hivekit.lab.rooms import Chunk, Offer, Reading, Room, Rooms
from hivekit.lab.rooms.chunk import NO_OPTION, Flags, Ints, across, most_voted
from hivekit.lab.rooms.room import leaders


class Pooling(Arm):
    """An arm that compares the answers of several members."""

    def needs(self) -> Set[Offer]:
        return {"answers"}


class _Ranking(Pooling):
    """An arm that also goes by what members make of the options that they do not favour."""

    def reduces_to(self, rooms: Rooms) -> str | None:
        if "record" in rooms.offers and rooms.offers.isdisjoint({"probabilities", "ratings"}):
            return "Vote, since the record has no probabilities"
        return None


class Vote(Pooling, tag="Vote", positional=("members",)):
    """Each member casts one ballot, and the option with the most wins.

    A member with no answer casts none, and with no ballots there is no decision. A tie is drawn;
    in a simulated room it goes to the tied option whose first ballot came last.

    >>> hk.compare(hk.simulate(500), hk.arms.Vote(["planner", "critic", "scout"]))
    """

    fixed_calls: ClassVar[bool] = True

    members: tuple[str, ...] | None = Field(default=None, min_length=1)
    """Who votes. None: everyone."""

    def prepare(self, rooms: Rooms) -> Self:
        require_members(self, self.members or (), rooms)
        return self

    def decide(self, room: Room) -> str | None:
        voters = room.present(name for name in room.members if self._votes(name))
        tied = leaders(count_ballots(room.ask_all(voters)))
        return tied[-1] if tied and "ratings" in room.offers else room.break_tie(tied)

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        voting = np.array([self._votes(name) for name in chunk.members])
        ballots = chunk.favourites[:, voting]
        tied = most_voted(chunk.votes if voting.all() else chunk.count(ballots))
        in_order = "ratings" in chunk.offers
        choice = _last_to_appear(ballots, tied) if in_order else chunk.break_ties(tied)
        return Decisions.asking(chunk, choice, voting, 1)

    def _votes(self, member: str) -> bool:
        return self.members is None or member in self.members


class Runoff(_Ranking, tag="Runoff"):
    """A vote, and if the lead is tied, a second vote by everyone among the leaders.

    A recorded member who reads the leaders alike abstains from the second vote. A second tie is
    drawn; in a simulated room it goes to the last option.

    >>> hk.compare(hk.simulate(500), [hk.arms.Vote(), hk.arms.Runoff()]).versus("Vote")
    """

    def decide(self, room: Room) -> str | None:
        tied = leaders(count_ballots(room.ask_all()))
        if len(tied) > 1:
            tied = leaders(count_ballots(room.ask_all(among=tied))) or tied
        return room.break_tie(tied)

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        tied = most_voted(chunk.votes)
        rounds = 1 + (across(np.add, tied.astype(np.int32)) > 1)
        again = np.flatnonzero(rounds > 1)
        second = np.full_like(chunk.favourites, NO_OPTION)
        second[again] = _second_ballots(chunk, again, tied[again])
        choice = chunk.break_ties(tied & chunk.leaders(chunk.count(second)))
        return Decisions.asking(chunk, choice, rounds[:, None], rounds)


class Mean(_Ranking, tag="Mean"):
    """The option with the greatest sum of the members' scores.

    If nobody answers there is no decision. A tie is drawn; in a simulated room it goes to the last
    option.

    >>> hk.compare(hk.simulate(500), [hk.arms.Vote(), hk.arms.Mean()]).versus("Vote")
    """

    fixed_calls: ClassVar[bool] = True

    def decide(self, room: Room) -> str | None:
        readings = room.ask_all()
        if not count_ballots(readings):
            return None
        return room.best({o: sum(one.scores[o] for one in readings) for o in room.options})

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        return _greatest_sum(chunk, chunk.scores)


class Borda(_Ranking, tag="Borda"):
    """The option with the greatest sum of the members' ranks.

    Options that a member reads alike share a rank, and a tie is drawn. In a simulated room the
    later option has the higher rank, and wins a tie. If nobody answers there is no decision.

    >>> hk.compare(hk.simulate(500), [hk.arms.Vote(), hk.arms.Borda()]).versus("Vote")
    """

    fixed_calls: ClassVar[bool] = True

    def decide(self, room: Room) -> str | None:
        readings = room.ask_all()
        if not count_ballots(readings):
            return None
        points = dict.fromkeys(room.options, 0)
        for reading in readings:
            for slot, option in enumerate(room.options):
                for other, rival in enumerate(room.options):
                    lead = reading.scores[option] - reading.scores[rival]
                    if not lead and "ratings" in room.offers:
                        lead = slot - other
                    points[option] += (lead > 0) - (lead < 0)
        return room.best(points)

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        scores = chunk.scores
        if "ratings" in chunk.offers:
            scores = np.add(scores * chunk.n_slots, np.arange(chunk.n_slots), dtype=np.int32)
        points = np.zeros_like(scores)
        for rival in range(chunk.n_slots):
            points += np.sign(scores - scores[:, :, rival, None])
        return _greatest_sum(chunk, points)


def count_ballots(readings: Iterable[Reading]) -> Counter[str]:
    """How many members favour each option, in order of first ballot."""
    return Counter(one.favourite for one in readings if one.favourite is not None)


def ask_everyone(chunk: Chunk, choice: Ints) -> Decisions:
    """Decisions that cost one call to each member, in one round."""
    return Decisions.asking(chunk, choice, 1, 1)


def _greatest_sum(chunk: Chunk, points: Ints) -> Decisions:
    anyone_answered = across(np.maximum, chunk.favourites) >= 0
    choice = np.where(anyone_answered, chunk.best(across(np.add, points)), NO_OPTION)
    return ask_everyone(chunk, choice)


def _last_to_appear(ballots: Ints, tied: Flags) -> Ints:
    waiting = tied.ravel().copy()
    starts = np.arange(len(tied)) * tied.shape[1]
    choice = np.full(len(tied), NO_OPTION)
    for ballot in ballots.T:
        box = starts + ballot
        choice = np.where(waiting[box], ballot, choice)
        waiting[box] = False
    return choice


def _second_ballots(chunk: Chunk, rooms: Ints, running: Flags) -> Ints:
    scores, favourites = chunk.scores[rooms], chunk.favourites[rooms]
    running_by_member = running[:, None, :]
    top = np.where(running_by_member, scores, -np.inf).max(axis=2, keepdims=True)
    preferred = running_by_member & (scores == top)
    ranks = np.arange(chunk.n_slots) if chunk.tie_ranks is None else chunk.tie_ranks[rooms, None, :]
    ballots = np.where(preferred, ranks, -1).argmax(axis=2)
    if "ratings" not in chunk.offers:
        ballots[(preferred == running_by_member).all(axis=2)] = NO_OPTION
    still_running = (favourites >= 0) & np.take_along_axis(running, favourites, axis=1)
    return np.where(still_running, favourites, ballots)
