"""How the vote moved from round to round, and whether talking beat the first one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hivekit.lab.history.analysis import grouping, spending
from hivekit.lab.history.analysis.courses import EpisodeCourse, plurality
from hivekit.lab.history.analysis.grouping import By, Groups
from hivekit.lab.history.frames import (
    COUNT,
    FLAG,
    MAYBE_FLAG,
    NUMBER,
    TEXT,
    Row,
    cells,
    records,
    tidy,
)
from hivekit.lab.statistics import paired_difference

VOTES = {
    **dict.fromkeys(("episode", "truth", "vote", "final"), TEXT),
    **dict.fromkeys(("vote_correct", "final_correct"), MAYBE_FLAG),
}
_SHARES = ("accuracy", "member_accuracy", "agreement", "unanimous")
_AMOUNTS = ("replies", "tokens", "cost")
_ROUNDS = {"episode": TEXT, "round": COUNT, "running": FLAG} | dict.fromkeys(
    (*_SHARES, *_AMOUNTS), NUMBER
)


def votes(courses: Sequence[EpisodeCourse], finals: pd.DataFrame) -> pd.DataFrame:
    ended = {row["episode"]: row for row in records(finals)}
    table = []
    for course in courses:
        if (end := ended.get(course.episode["episode"])) is None or not course.answers:
            continue
        vote, is_scored = course.first_vote(), end["score"] is not None
        right = vote["correct"] if vote else False
        marks = {"vote_correct": right, "final_correct": end["score"] == 1} if is_scored else {}
        table.append(end | {"vote": vote and vote["answer"]} | marks)
    return tidy(table, VOTES)


def vote_versus_final(voted: pd.DataFrame, groups: Groups, by: By) -> pd.DataFrame:
    sides = ("vote_correct", "final_correct")

    def measure(rows: pd.DataFrame) -> tuple[Any, ...]:
        vote, final = (grouping.numbers(rows, side) for side in sides)
        gain = paired_difference(final, vote, grouping.clusters(rows))
        shares = (figure for side in sides for figure in grouping.rate(rows, side)[2:])
        return len(rows), *shares, gain.value, gain.low, gain.high, gain.p_value

    columns = ["episodes", *grouping.with_intervals("vote", "final")]
    columns += ["difference", "low", "high", "p_value"]
    return groups.summarise(voted.dropna(subset=list(sides)), by, measure, columns)


def by_round(
    courses: Sequence[EpisodeCourse],
    finals: pd.DataFrame,
    turns: pd.DataFrame,
    calls: pd.DataFrame,
    groups: Groups,
    by: By,
) -> pd.DataFrame:
    truths = dict(cells(finals, "episode", "truth"))
    ended = [each for each in courses if each.answers and each.episode["episode"] in truths]
    numbers = sorted({number for course in ended for number in course.rounds})
    spent = _spent_by_round(turns, calls)
    rows = (
        row
        for course in ended
        for id in [course.episode["episode"]]
        for row in _states(course, numbers, truths[id] is not None, spent.get(id))
    )

    def measure(group: pd.DataFrame) -> tuple[Any, ...]:
        shares = (figure for name in _SHARES for figure in grouping.rate(group, name)[2:])
        amounts = (figure for name in _AMOUNTS for figure in grouping.mean(group, name))
        return len(group), int(group["running"].sum()), *shares, *amounts

    columns = ["episodes", "running", *grouping.with_intervals(*_SHARES, *_AMOUNTS)]
    return groups.summarise(
        tidy(rows, _ROUNDS), [*grouping.names_in(by), "round"], measure, columns
    )


def _spent_by_round(turns: pd.DataFrame, calls: pd.DataFrame) -> dict[str, dict[int, Any]]:
    """The tokens and cost that each episode needed in each round, if its calls were recorded."""
    placed = spending.needed(calls).merge(
        turns[["episode", "turn", "round"]], on=["episode", "turn"]
    )
    spent: dict[str, dict[int, Any]] = defaultdict(dict)
    amounts = placed[["tokens", "cost"]].to_numpy(float)
    for (id, number), amount in zip(cells(placed, "episode", "round"), amounts, strict=True):
        spent[id][number] = spent[id].get(number, 0) + amount
    return spent


def _states(
    course: EpisodeCourse, numbers: Sequence[int], is_scored: bool, spent: dict[int, Any] | None
) -> Iterator[Row]:
    """An episode after each round. One that has ended stays in, lest only hard ones remain."""
    seats = len(set(course.seats).union(course.episode["seats"]))
    states = {number: _shares(held, seats, is_scored) for number, held in course.stands()}
    state, replies, total = _shares({}, seats, is_scored), 0, np.zeros(2)
    for number in numbers:
        state = states.get(number, state)
        replies += len(course.rounds.get(number, ()))
        total = total + (np.nan if spent is None else spent.get(number, 0))
        place = {"episode": course.episode["episode"], "round": number, "running": number in states}
        yield place | state | {"replies": replies, "tokens": total[0], "cost": total[1]}


def _shares(held: dict[str, Row], seats: int, is_scored: bool) -> Row:
    vote = plurality(held)
    most = Counter(row["answer"] for row in held.values())[vote["answer"]] if vote else 0
    shares = {"agreement": most / seats, "unanimous": float(most == seats)}
    if is_scored:
        shares["accuracy"] = float(bool(vote and vote["correct"]))
        shares["member_accuracy"] = sum(bool(row["correct"]) for row in held.values()) / seats
    return shares
