"""Who answered what, who changed their mind, and whether talking beat a vote."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from hivekit.lab.history.analysis import grouping
from hivekit.lab.history.analysis.extraction import Extractor, canonical, extract_answer
from hivekit.lab.history.analysis.grouping import By
from hivekit.lab.history.frames import COUNT, MAYBE_COUNT, MAYBE_FLAG, TEXT, records, tidy
from hivekit.lab.history.stored import UNFINISHED
from hivekit.lab.statistics import paired_difference

_PLACE = {"episode": TEXT, "turn": COUNT, "round": COUNT, "seat": TEXT, "sequence": MAYBE_COUNT}
ANSWERS = _PLACE | {"visibility": TEXT, "answer": TEXT, "truth": TEXT, "correct": MAYBE_FLAG}
STEPS = (
    _PLACE
    | dict.fromkeys(("before", "answer", "peers", "truth"), TEXT)
    | dict.fromkeys(("was_correct", "correct", "conformed"), MAYBE_FLAG)
)
VOTES = {
    **dict.fromkeys(("episode", "truth", "vote", "final"), TEXT),
    **dict.fromkeys(("vote_correct", "final_correct"), MAYBE_FLAG),
}
WITHOUT_ANSWERS = ("workspace", "completion")


def answers(
    episodes: pd.DataFrame, turns: pd.DataFrame, traces: pd.DataFrame, extract: Extractor | None
) -> pd.DataFrame:
    backed = {
        (trace["episode"], trace["sequence"]): trace["topic"]
        for trace in records(traces[traces["kind"].isin(["propose", "support"])])
        if trace["topic"]
    }
    known = {row["episode"]: row for row in records(episodes)}
    rows = []
    for turn in records(turns[turns["status"].isin(["replied", "empty"])]):
        episode = known[turn["episode"]]
        # A commit turn writes down what the room decided, whatever its seat believes.
        if turn["phase"] == "commit" or (episode["kind"] in WITHOUT_ANSWERS and not extract):
            continue
        if episode["kind"] == "episode" and not extract:
            answer, truth = backed.get((turn["episode"], turn["sequence"])), episode["truth"]
        else:
            answer = canonical((extract or extract_answer)(turn["text"]))
            truth = canonical(episode["truth"])
        correct = None if None in (answer, truth) else answer == truth
        rows.append(turn | {"answer": answer, "truth": truth, "correct": correct})
    return tidy(rows, ANSWERS)


def steps(answered: pd.DataFrame) -> pd.DataFrame:
    """Each answer that follows another by the same seat, changed or not."""
    stated = records(answered[answered["answer"].notna()])
    by_episode = groupby(stated, itemgetter("episode"))
    return tidy((step for _, rows in by_episode for step in _steps(rows)), STEPS)


def _steps(rows: Iterable[Any]) -> Iterator[dict[str, Any]]:
    latest: dict[str, Any] = {}
    for _, round in groupby(sorted(rows, key=itemgetter("round")), itemgetter("round")):
        heard = Counter(row["answer"] for row in latest.values())
        stood_for = {seat: row["answer"] for seat, row in latest.items()}
        for row in round:
            if before := latest.get(row["seat"]):
                others = heard - Counter([stood_for.get(row["seat"])])
                peers = None if row["visibility"] == "blind" else _clear_lead(others)
                is_pressed = peers not in (None, before["answer"])
                yield row | {
                    "before": before["answer"],
                    "was_correct": before["correct"],
                    "peers": peers,
                    "conformed": row["answer"] == peers if is_pressed else None,
                }
            latest[row["seat"]] = row


def _clear_lead(counts: Counter[str]) -> str | None:
    top = counts.most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None


def flip_rates(stepped: pd.DataFrame, episodes: pd.DataFrame, by: By) -> pd.DataFrame:
    was_right, is_right = stepped["was_correct"], stepped["correct"]
    flagged = {
        "changed": stepped["before"] != stepped["answer"],
        "right_to_wrong": (~is_right).where(was_right.fillna(False)),
        "wrong_to_right": is_right.where(~was_right.fillna(True)),
        "conformed": stepped["conformed"],
    }
    return grouping.rates(stepped, episodes, by, flagged, "flip")


def votes(
    answered: pd.DataFrame, episodes: pd.DataFrame, extract: Extractor | None
) -> pd.DataFrame:
    known = {row["episode"]: row for row in records(episodes)}
    table = []
    for id, group in groupby(records(answered), itemgetter("episode")):
        episode, rows = known[id], list(group)
        first: dict[str, str | None] = {}
        for row in rows:
            first.setdefault(row["seat"], row["answer"])
        last = {row["seat"]: row["answer"] for row in rows if row["answer"] is not None}
        if not last or episode["outcome"] in UNFINISHED:
            continue
        decision, truth = episode["decision"], rows[0]["truth"]
        if episode["kind"] == "episode":
            final = canonical(decision) if extract else decision
        else:
            final = _stated(decision, last.values(), extract) or _plurality(last.values())
        vote = _plurality(first.values())
        scores = (None, None) if truth is None else (vote == truth, final == truth)
        table.append((id, truth, vote, final, *scores))
    return tidy(table, VOTES)


def _stated(decision: str | None, given: Collection[str], extract: Extractor | None) -> str | None:
    """An imported decision is either an answer, or a reply that holds one."""
    if decision is None or canonical(decision) in given:
        return canonical(decision)
    return canonical((extract or extract_answer)(decision))


def _plurality(ballots: Iterable[str | None]) -> str | None:
    counts = Counter(ballot for ballot in ballots if ballot is not None)
    return counts.most_common(1)[0][0] if counts else None


def vote_versus_final(voted: pd.DataFrame, episodes: pd.DataFrame, by: By) -> pd.DataFrame:
    def measure(rows: pd.DataFrame) -> tuple[Any, ...]:
        vote, final = (grouping.flags(rows, name) for name in ("vote_correct", "final_correct"))
        gain = paired_difference(final, vote, grouping.clusters(rows))
        shares = (
            *grouping.rate(rows, "vote_correct")[2:],
            *grouping.rate(rows, "final_correct")[2:],
        )
        return len(rows), *shares, gain.value, gain.low, gain.high, gain.p_value

    sides = [side + end for side in ("vote", "final") for end in ("", "_low", "_high")]
    columns = ["episodes", *sides, "difference", "low", "high", "p_value"]
    return grouping.summarise(voted[voted["truth"].notna()], episodes, by, measure, columns)
