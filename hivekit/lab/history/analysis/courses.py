"""The answers of one episode, in the order in which they were given."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from hivekit.lab.history.frames import Row, records


@dataclass
class EpisodeCourse:
    """An episode's row, and its rows of the answer frame."""

    episode: Row
    answers: list[Row]

    @cached_property
    def rounds(self) -> dict[int, list[Row]]:
        ordered = sorted(self.answers, key=itemgetter("round", "turn"))
        return {number: list(rows) for number, rows in groupby(ordered, itemgetter("round"))}

    @cached_property
    def seats(self) -> list[str]:
        """Those who had a turn, in the order of their first."""
        return list(dict.fromkeys(row["seat"] for rows in self.rounds.values() for row in rows))

    @cached_property
    def is_debate(self) -> bool:
        """Whether several seats each replied once in every round, with no policy to pick them."""
        count = len(self.seats)
        is_full = all(
            len(rows) == len({row["seat"] for row in rows}) == count
            for rows in self.rounds.values()
        )
        return is_full and count > 1 and self.episode["kind"] != "episode"

    @cached_property
    def topology(self) -> Any:
        """Who read whom, as a stored debate's settings say. Any other log is taken to be full."""
        settings = self.episode["settings"]
        graph = {
            name.removeprefix("topology."): tuple(peers)
            for name, peers in settings.items()
            if name.startswith("topology.")
        }
        return graph or settings.get("topology", "full")

    def changes(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The turns that say where a seat stands.

        In a debate every reply is a ballot, so one with no answer abstains. In other talk a seat
        stands by its last answer.
        """
        return (row for row in rows if self.is_debate or row["answer"] is not None)

    def stands(self) -> Iterator[tuple[int, dict[str, Row]]]:
        """After each round, the turn that each seat stands by. The dict changes as it goes on."""
        held: dict[str, Row] = {}
        for number, rows in self.rounds.items():
            held.update((row["seat"], row) for row in self.changes(rows))
            yield number, held

    def first_vote(self) -> Row | None:
        first: dict[str, Row] = {}
        for row in (row for rows in self.rounds.values() for row in rows):
            first.setdefault(row["seat"], row)
        return plurality(first)

    def last_vote(self) -> Row | None:
        stands = [held for _, held in self.stands()]
        return plurality(stands[-1]) if stands else None


def plurality(held: Mapping[str, Row]) -> Row | None:
    """A turn with the commonest answer. A tie goes to the seat that answered first."""
    given = [row for row in held.values() if row["answer"] is not None]
    counts = Counter(row["answer"] for row in given)
    return max(given, key=lambda row: counts[row["answer"]], default=None)


def courses(episodes: pd.DataFrame, answers: pd.DataFrame) -> list[EpisodeCourse]:
    """One for each episode, with or without answers."""
    given = defaultdict(list)
    for row in records(answers):
        given[row["episode"]].append(row)
    return [EpisodeCourse(episode, given[episode["episode"]]) for episode in records(episodes)]
