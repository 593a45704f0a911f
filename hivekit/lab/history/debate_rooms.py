"""A history's debates as rooms."""

import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.history.frames import cells
from hivekit.lab.history.joined import JoinedFrames
from hivekit.lab.history.notes import HistoryWarning

if TYPE_CHECKING:
    from hivekit.lab.rooms import Rooms


def debate_rooms(frames: JoinedFrames) -> "Rooms":
    """A room for each finished episode in which every seat replied once in every round."""
    from hivekit.lab.readers.debates import read_debates

    truths = dict(cells(frames["finals"], "episode", "truth"))
    debates = [c for c in frames.courses if c.is_debate and c.episode["episode"] in truths]
    if not debates:
        raise InputError(
            "This history holds no finished debate, in which each of several seats replied once in "
            "every round. A table needs a round column. To try other policies on stored "
            "deliberations, use hk.replay."
        )
    if left := len(frames.courses) - len(debates):
        message = f"Left out {left:,} episodes that are unfinished, or are no debates in rounds."
        warnings.warn(message, HistoryWarning, stacklevel=4)
    texts = {key[:2]: key[2] for key in cells(frames["turns"], "episode", "turn", "text")}
    met: Counter[tuple[str, int]] = Counter()
    rows: list[dict[str, Any]] = []
    for course in debates:
        id, labels = course.episode["episode"], course.episode["labels"]
        team = str(labels.get("team") or course.episode["policy"] or course.episode["file"])
        question = frames.groups.questions[id]
        met[team, question] += 1
        about = {
            "team": team if met[team, question] == 1 else f"{team} #{met[team, question]}",
            "subject": labels.get("subject"),
            "question_id": labels.get("question_id", f"q{question + 1}"),
            "question": course.episode["task"],
            "gold": truths[id],
        }
        for number, turns in enumerate(course.rounds.values(), 1):
            rows += (
                about
                | {"model": turn["seat"], "round": number, "answer": turn["answer"]}
                | {"reply": texts[id, turn["turn"]]}
                for turn in turns
            )
    unused = [name for name in ("subject", "question") if not any(row[name] for row in rows)]
    return read_debates(pd.DataFrame(rows).drop(columns=unused))
