"""A history's debates as rooms."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import Any

import pandas as pd

from hivekit.core.answers import find_answer
from hivekit.core.errors import InputError
from hivekit.lab.arms.debate.arm import SHAPE_REPLIES
from hivekit.lab.history.analysis.courses import EpisodeCourse
from hivekit.lab.history.frames import Row, cells
from hivekit.lab.history.joined import HistoryWarning, JoinedFrames
from hivekit.lab.history.truths import options_of
from hivekit.lab.readers.assembly import assemble
from hivekit.lab.readers.choices import USUAL_OPTIONS
from hivekit.lab.readers.debates import debate_source, debate_table
from hivekit.lab.rooms.debates import DebateRooms

_LETTERS = tuple(ascii_uppercase)


def debate_rooms(frames: JoinedFrames) -> DebateRooms:
    """A room for each finished episode in which every seat replied once in every round."""
    truths = dict(cells(frames["finals"], "episode", "truth"))
    debates = [c for c in frames.courses if c.is_debate and c.episode["episode"] in truths]
    if not debates:
        raise InputError(
            "This history holds no finished debate, in which each of several seats replied once in "
            "every round. A table needs a round column. To try other policies on stored "
            "deliberations, use hk.replay."
        )
    held_under = _held_under(debates)
    if left := len(frames.courses) - len(debates):
        message = f"Left out {left:,} episodes that are unfinished, or are no debates in rounds."
        warnings.warn(message, HistoryWarning, stacklevel=4)
    table = pd.DataFrame(_replies(frames, debates, truths)).dropna(axis="columns", how="all")
    if table["repeat"].max() == 1:
        table = table.drop(columns="repeat")
    if "gold" in table and "subject" not in table:
        # The reader of answers takes each subject to have one kind of gold.
        is_lettered = table["gold"].isin(_LETTERS)
        if is_lettered.nunique() > 1:
            table["subject"] = is_lettered.map({True: "multiple choice", False: "free answer"})
    arguments = assemble([debate_source(debate_table(table))])
    return DebateRooms(**arguments, held_under=held_under, source="a history")


def _held_under(debates: Sequence[EpisodeCourse]) -> dict[str, Any]:
    """The settings that shaped the replies of stored debates. Other logs have the defaults."""
    first, *others = (
        {name: each.episode["settings"].get(name) for name in SHAPE_REPLIES}
        | {"topology": None if each.topology == "full" else each.topology}
        for each in debates
    )
    for name in (name for other in others for name in first if other[name] != first[name]):
        raise InputError(
            f"These debates were held under several values of {name}, and rooms have one. "
            "Select some first, as in history.select(arm=...).rooms()."
        )
    return {name: value for name, value in first.items() if value is not None}


def _replies(
    frames: JoinedFrames, debates: Sequence[EpisodeCourse], truths: dict[str, str | None]
) -> Iterator[Row]:
    texts = {(id, n): text for id, n, text in cells(frames["turns"], "episode", "turn", "text")}
    ids: dict[tuple[Any, ...], str] = {}
    wordings: Counter[str] = Counter()
    sittings: Counter[tuple[Any, str]] = Counter()
    for course in debates:
        episode, labels = course.episode, course.episode["labels"]
        id, options = episode["episode"], list(filter(None, options_of(episode).values()))
        number = frames.groups.questions[id]
        # An id in a table of answers has one gold, so options in another order need another id.
        if (asked := (number, episode["task"], truths[id], *options)) not in ids:
            wordings[name := str(labels.get("question", f"q{number + 1}"))] += 1
            ids[asked] = name if wordings[name] == 1 else f"{name} ({wordings[name]})"
        team = labels.get("team", labels.get("arm", episode["policy"]))
        sittings[team, ids[asked]] += 1
        about = {
            "team": team,
            "repeat": sittings[team, ids[asked]],
            "subject": labels.get("subject"),
            "question_id": ids[asked],
            "question": episode["task"],
            "options": json.dumps(options) if options else None,
            "gold": truths[id],
        }
        letters = _letters(truths[id], len(options))
        for round, turns in enumerate(course.rounds.values(), 1):
            for turn in turns:
                said = _said(turn["answer"], texts[id, turn["turn"]], letters)
                yield about | {"model": turn["seat"], "round": round} | said


def _letters(truth: str | None, options: int) -> tuple[str, ...]:
    """The letters to choose among, or none for a free answer."""
    if options or truth not in _LETTERS:
        return _LETTERS[:options]
    return _LETTERS[: max(USUAL_OPTIONS, _LETTERS.index(truth) + 1)]


def _said(answer: str | None, reply: str, letters: tuple[str, ...]) -> Row:
    """An answer that is none of the letters abstains."""
    if answer is not None and (answer in letters or not letters):
        return {"answer": answer, "reply": reply}
    # The reader would look in the reply again, by rules that this history may have replaced.
    return {"answer": "", "reply": "" if find_answer(reply, letters) else reply}
