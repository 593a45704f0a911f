"""Who changed their mind, under what pressure, and towards whom."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from hivekit.core.debate.topologies import peers_of
from hivekit.lab.history.analysis import grouping
from hivekit.lab.history.analysis.courses import EpisodeCourse
from hivekit.lab.history.analysis.grading import PLACE
from hivekit.lab.history.analysis.grouping import RATE, By, Groups
from hivekit.lab.history.frames import FLAG, MAYBE_COUNT, MAYBE_FLAG, TEXT, Row, tidy

STEPS = (
    PLACE
    | dict.fromkeys(("before", "answer", "peers", "truth"), TEXT)
    | dict.fromkeys(("was_correct", "correct", "conformed"), MAYBE_FLAG)
    | {"against": MAYBE_COUNT}
)
_PULLS = PLACE | {"mover": TEXT, "moved": FLAG, "is_right": MAYBE_FLAG}


def _followed(courses: Iterable[EpisodeCourse]) -> Iterator[tuple[Row, Row, dict[str, Row]]]:
    """Each answer that follows another by its seat, that other, and what its peers last answered.

    The peers' answers are those of earlier rounds, and a blind turn has heard none.
    """
    for course in courses:
        latest: dict[str, Row] = {}
        reads = peers_of(
            course.topology, list(dict.fromkeys([*course.episode["seats"], *course.seats]))
        )
        for rows in course.rounds.values():
            heard = dict(latest)
            for row in (row for row in rows if row["answer"] is not None):
                if before := latest.get(row["seat"]):
                    peers = {seat: heard[seat] for seat in reads[row["seat"]] if seat in heard}
                    yield row, before, {} if row["visibility"] == "blind" else peers
                latest[row["seat"]] = row


def steps(courses: Iterable[EpisodeCourse]) -> pd.DataFrame:
    """Each answer that follows another by the same seat, changed or not."""
    table = []
    for row, before, peers in _followed(courses):
        heard = Counter(said["answer"] for said in peers.values())
        leader = _clear_lead(heard)
        is_pressed = leader not in (None, before["answer"])
        step = {
            "before": before["answer"],
            "was_correct": before["correct"],
            "peers": leader,
            "conformed": row["answer"] == leader if is_pressed else None,
            "against": len(peers) - heard[before["answer"]] if peers else None,
        }
        table.append(row | step)
    return tidy(table, STEPS)


def _clear_lead(counts: Counter[str]) -> str | None:
    top = counts.most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None


def flip_rates(stepped: pd.DataFrame, groups: Groups, by: By) -> pd.DataFrame:
    was_right, is_right = stepped["was_correct"], stepped["correct"]
    flagged = {
        "changed": stepped["before"] != stepped["answer"],
        "right_to_wrong": (~is_right).where(was_right.fillna(False)),
        "wrong_to_right": is_right.where(~was_right.fillna(True)),
        "conformed": stepped["conformed"],
    }
    return groups.rates(stepped, by, flagged, "flip")


def peer_pressure(stepped: pd.DataFrame, groups: Groups, by: By) -> pd.DataFrame:
    held = stepped[stepped["was_correct"].fillna(False) & stepped["against"].notna()]
    rows = held.assign(given_up=~held["correct"])
    return groups.rate(rows, [*grouping.names_in(by), "against"], "given_up")


def influence(courses: Iterable[EpisodeCourse], groups: Groups, by: By) -> pd.DataFrame:
    pulls = (
        row | {"mover": peer, "moved": row["answer"] == said["answer"], "is_right": said["correct"]}
        for row, before, peers in _followed(courses)
        for peer, said in peers.items()
        if said["answer"] != before["answer"]
    )

    def measure(group: pd.DataFrame) -> tuple[Any, ...]:
        right = group.loc[group["moved"], "is_right"]
        return *grouping.rate(group, "moved"), int(right.sum()), int((~right).sum())

    keys = [*grouping.names_in(by), "mover", "seat"]
    return groups.summarise(tidy(pulls, _PULLS), keys, measure, (*RATE, "to_right", "to_wrong"))
