"""Finding each turn's answer and each episode's final one, and telling which are right."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Self

import pandas as pd

from hivekit.core.answers import Extract, canonical, read_answer, unparsed_note
from hivekit.lab.history.analysis.courses import EpisodeCourse
from hivekit.lab.history.frames import (
    COUNT,
    MAYBE_COUNT,
    MAYBE_FLAG,
    NUMBER,
    TEXT,
    UNFINISHED,
    Row,
    cells,
    records,
    tidy,
)
from hivekit.lab.history.truths import option_for, options_of
from hivekit.lab.readers.normalisers import final_answer
from hivekit.lab.readers.options import accepted_answers

PLACE = {"episode": TEXT, "turn": COUNT, "round": COUNT, "seat": TEXT, "sequence": MAYBE_COUNT}
ANSWERS = PLACE | {"visibility": TEXT, "answer": TEXT, "truth": TEXT, "correct": MAYBE_FLAG}
FINALS = {"episode": TEXT, "truth": TEXT, "final": TEXT, "score": NUMBER}
WITHOUT_ANSWERS = ("workspace", "completion")

_LETTERS = frozenset(ascii_uppercase)
_GUESSES = ("last number", "whole reply")


@dataclass(frozen=True)
class Grades:
    """What was answered, turn by turn and in the end."""

    answers: pd.DataFrame
    finals: pd.DataFrame
    """A row for each finished episode of a kind that gives answers."""
    notes: tuple[str, ...]


def grade(
    episodes: pd.DataFrame, turns: pd.DataFrame, traces: pd.DataFrame, extract: Extract
) -> Grades:
    backed = {
        (id, sequence): topic
        for id, sequence, kind, topic in cells(traces, "episode", "sequence", "kind", "topic")
        if topic and kind in ("propose", "support")
    }
    taken = defaultdict(list)
    for turn in records(turns):
        if _may_answer(turn):
            taken[turn["episode"]].append(turn)
    all_courses, replies = [], []
    for episode in records(episodes):
        rows = taken[episode["episode"]]
        if episode["kind"] == "episode" and not extract:
            for row in rows:
                row["answer"] = backed.get((row["episode"], row["sequence"]))
            all_courses.append(deliberation_course(episode, rows))
        elif episode["kind"] not in WITHOUT_ANSWERS or extract:
            all_courses.append(_talk_course(episode, rows, extract))
            replies += rows
    unparsed = [row["text"] for row in replies if row["answer"] is None]
    notes = [
        _stray_truths(episodes),
        *_drop_unlike_truths(all_courses),
        unparsed_note(unparsed, len(replies)),
    ]
    finals = [final for course in all_courses if (final := judge(course))]
    answers = (row for course in all_courses for row in course.answers)
    return Grades(tidy(answers, ANSWERS), tidy(finals, FINALS), tuple(filter(None, notes)))


def _may_answer(turn: Row) -> bool:
    """Commits, ballots and verdicts settle the decision, and a bare tool call says nothing yet."""
    is_tool_call = turn["status"] == "replied" and not turn["text"]
    settles = turn["phase"] in ("commit", "ballot", "judge")
    return turn["status"] in ("replied", "empty") and not settles and not is_tool_call


def deliberation_course(episode: Row, rows: list[Row]) -> EpisodeCourse:
    """A deliberation whose turns have their answers, with its truth spelt as its option is."""
    if (truth := episode["truth"]) is not None:
        topics = dict.fromkeys(
            filter(None, [episode["decision"], *(r["answer"] for r in rows)]), ""
        )
        found = option_for(truth, episode["options"] or topics)
        truth = found if episode["options"] else found or truth
    return EpisodeCourse(episode | {"truth": truth, "final": episode["decision"]}, rows)


def _talk_course(episode: Row, rows: list[Row], extract: Extract) -> EpisodeCourse:
    reader = _AnswerReader.of(episode, extract)
    for row in rows:
        is_stated = row["stated"] is not None and not extract
        row["answer"] = reader.stated(row["stated"]) if is_stated else reader.find(row["text"])
    course = EpisodeCourse(episode | {"truth": reader.truth}, rows)
    if (decision := episode["decision"]) is not None:
        course.episode["final"] = reader.stated(decision, known=[row["answer"] for row in rows])
    else:
        # A run that records its outcome would have recorded a decision too.
        vote = course.last_vote() if episode["outcome"] is None else None
        course.episode["final"] = vote and vote["answer"]
    final, accepted = course.episode["final"], accepted_answers(episode["truth"] or "")
    if accepted and final != reader.truth:
        is_right = final in map(canonical, accepted)
        course.episode["truth"] = final if is_right else canonical(accepted[0])
    return course


@dataclass(frozen=True)
class _AnswerReader:
    """Reads the replies to one question."""

    options: dict[str, str]
    truth: str | None
    extract: Extract

    @classmethod
    def of(cls, episode: Row, extract: Extract) -> Self:
        truth, options = episode["truth"], options_of(episode)
        truth = truth and canonical(option_for(truth, options) or final_answer(truth))
        return cls(options, truth, extract)

    def find(self, reply: str) -> str | None:
        found = read_answer(reply, self.options or None, extract=self.extract)
        # Talk is full of numbers and single words, such as TERMINATE, that answer nothing.
        if found.rule in _GUESSES and _kind(found.answer) != _kind(self.truth):
            is_a_value = found.rule == "whole reply" and _kind(found.answer) != "text"
            return found.answer if is_a_value else None
        return canonical(found.answer) if self.options else found.answer

    def stated(self, text: str, known: Iterable[str | None] = ()) -> str | None:
        """What a log states is either an answer, or a reply that holds one."""
        whole = canonical(option_for(text, self.options) or text)
        return whole if whole in (self.truth, *known) else self.find(text) or whole


def _kind(answer: str | None) -> str | None:
    if answer is None:
        return None
    if answer in _LETTERS or answer in ("yes", "no"):
        return "letter" if answer in _LETTERS else "yes or no"
    return "number" if answer.lstrip("-")[:1].isdigit() else "text"


def _stray_truths(episodes: pd.DataFrame) -> str | None:
    rows = cells(episodes[episodes["kind"] == "episode"], "truth", "options")
    if not (stray := [row for row in rows if row[0] and row[1] and row[0] not in row[1]]):
        return None
    return (
        f"{len(stray):,} episodes are not scored, because their truth is none of their options: "
        f"{stray[0][0]!r:.40} is not among {list(stray[0][1])!r:.80}. Give an option's id or text."
    )


def _drop_unlike_truths(all_courses: Iterable[EpisodeCourse]) -> Iterator[str]:
    """Leave a file unscored if most answers are letters and their truths not, or the reverse."""
    by_file = defaultdict(list)
    for course in all_courses:
        if course.episode["truth"] is not None and course.episode["kind"] != "episode":
            by_file[course.episode["file"]].append(course)
    for file, together in by_file.items():
        pairs = [
            (row["answer"], course.episode["truth"])
            for course in together
            for row in course.answers
            if row["answer"] is not None
        ]
        unlike = [pair for pair in pairs if (pair[0] in _LETTERS) != (pair[1] in _LETTERS)]
        if 2 * len(unlike) > len(pairs) and all(answer != truth for answer, truth in pairs):
            for course in together:
                course.episode["truth"] = None
            yield (
                f"{file}: answers such as {unlike[0][0]!r:.40} cannot equal truths such as "
                f"{unlike[0][1]!r:.40}, so none is scored by them. Write the truths as the answers "
                "are, or pass extract=."
            )


def judge(course: EpisodeCourse) -> Row | None:
    """Mark each answer, and give the episode's row of the finals if it is finished.

    A log's own verdict stands, and holds for every turn that gave the final answer.
    """
    episode = course.episode
    truth, final, score = episode["truth"], episode["final"], episode["score"]
    verdicts = {truth: True} | ({} if score is None else {final: score == 1})
    for row in course.answers:
        right = verdicts.get(row["answer"], None if truth is None else False)
        row |= {"truth": truth, "correct": None if row["answer"] is None else right}
    if episode["outcome"] in UNFINISHED:
        return None
    if score is None and truth is not None:
        score = float(final == truth)
    return {"episode": episode["episode"], "truth": truth, "final": final, "score": score}
