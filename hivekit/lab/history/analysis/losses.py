"""Where a wrong episode lost the right answer."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal, get_args

import pandas as pd

from hivekit.core.deliberation import parse
from hivekit.core.transcript import OPERATOR
from hivekit.host.episode import Episode
from hivekit.lab.history.analysis.courses import EpisodeCourse
from hivekit.lab.history.analysis.grading import deliberation_course, judge
from hivekit.lab.history.analysis.grouping import By, Groups
from hivekit.lab.history.frames import MAYBE_COUNT, TEXT, Row, cells, records, tidy

Cause = Literal["never came up", "given up", "outvoted", "undecided", "unknown"]
LOSSES = {
    **dict.fromkeys(("episode", "truth", "final", "cause"), TEXT),
    **dict.fromkeys(("turn", "round", "sequence"), MAYBE_COUNT),
    "seat": TEXT,
}


@dataclass(frozen=True)
class Loss:
    """Why an episode ended on no right answer, and the turn to look at."""

    cause: Cause
    turn: int | None = None
    """The last at which a seat gave the right answer up. If none did, the last with an answer."""
    round: int | None = None
    sequence: int | None = None
    seat: str | None = None
    """Who gave it up, if anyone did."""

    def __str__(self) -> str:
        if self.cause == "never came up":
            return "The right answer never came up."
        if self.cause == "unknown":
            return "There is no truth to follow, or no answer was found in any reply."
        if self.cause == "given up":
            return (
                f"{self.seat}, the last to hold the right answer, dropped it at turn {self.turn}."
            )
        ending = "was outvoted" if self.cause == "outvoted" else "the room did not decide"
        lapse = f" {self.seat} gave it up at turn {self.turn}." if self.seat else ""
        return f"The right answer was held to the end, but {ending}.{lapse}"


def find_loss(course: EpisodeCourse, truth: str | None, final: str | None) -> Loss:
    turns = list(course.changes(row for rows in course.rounds.values() for row in rows))
    if truth is None or all(row["answer"] is None for row in turns):
        return Loss("unknown")
    holders: set[str] = set()
    lapse: Row | None = None
    for row in turns:
        if row["correct"]:
            holders.add(row["seat"])
        elif row["seat"] in holders:
            holders.remove(row["seat"])
            lapse = row
    if not holders and lapse is None:
        return Loss("never came up")
    cause: Cause = "given up" if not holders else "undecided" if final is None else "outvoted"
    at = lapse or turns[-1]
    return Loss(cause, at["turn"], at["round"], at["sequence"], at["seat"] if lapse else None)


def losses(courses: Iterable[EpisodeCourse], finals: pd.DataFrame) -> pd.DataFrame:
    wrong = {row["episode"]: row for row in records(finals[finals["score"] < 1])}
    rows = (
        end | asdict(find_loss(course, end["truth"], end["final"]))
        for course in courses
        if (end := wrong.get(course.episode["episode"]))
    )
    return tidy(rows, LOSSES)


def loss_rates(lost: pd.DataFrame, groups: Groups, by: By) -> pd.DataFrame:
    causes = [cause for cause in get_args(Cause) if (lost["cause"] == cause).any()]
    flagged = {cause: lost["cause"] == cause for cause in causes}
    return groups.rates(lost[["episode"]], by, flagged, "cause")


def loss_in(episode: Episode, truth: str) -> Loss:
    """Where a deliberation that did not decide on ``truth`` lost it.

    >>> loss_in(results.episode("hive", room=19), "stage").cause
    """
    said = dict(cells(episode.transcript().to_frame(), "sequence", "content"))
    rows = [row for row in records(episode.turns().reset_index()) if row["phase"] != "commit"]
    for row in rows:
        traces = parse(said.get(row["sequence"], ""), OPERATOR, row["sequence"] or 0)
        backed = [trace.topic for trace in traces if trace.kind in ("propose", "support")]
        row["answer"] = next(filter(None, reversed(backed)), None)
    decision = episode.outcome.topic if episode.outcome else None
    about: Row = {"episode": episode.id, "kind": "episode", "outcome": None, "score": None}
    about |= {"truth": truth, "decision": decision, "options": {}}
    course = deliberation_course(about, rows)
    judge(course)
    return find_loss(course, truth, decision)
