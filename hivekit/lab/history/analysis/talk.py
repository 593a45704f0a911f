"""Who spoke, to whom, and whether it was anything new."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from hivekit.core.deliberation import parse
from hivekit.core.errors import InputError
from hivekit.core.routing.aliases import tokens
from hivekit.core.transcript import OPERATOR
from hivekit.lab.history.analysis import grouping
from hivekit.lab.history.analysis.grouping import By, Groups
from hivekit.lab.history.frames import (
    COUNT,
    FLAG,
    MAYBE_COUNT,
    NUMBER,
    TEXT,
    TUPLE,
    cells,
    records,
    tidy,
)
from hivekit.lab.statistics import mean_interval

TRACES = {
    "episode": TEXT,
    "sequence": COUNT,
    **dict.fromkeys(("speaker", "kind", "topic"), TEXT),
    "target": MAYBE_COUNT,
    "cites": TUPLE,
    "text": TEXT,
}
LINKS = {"episode": TEXT, "sequence": COUNT, "kind": TEXT, "speaker": TEXT, "other": TEXT}
FACTS = {"episode": TEXT, "seat": TEXT, "fact": TEXT, "disclosed": FLAG, "sequence": MAYBE_COUNT}
FACT_OVERLAP = 0.6

Matcher = Callable[[str, str], bool]

_WORD = re.compile(r"\w+")
_LARGEST_ROW = 2**63 - 1


def traces(messages: pd.DataFrame) -> pd.DataFrame:
    marked = messages[messages["text"].str.contains("!", regex=False) & _is_public(messages)]
    rows = []
    for id, row, speaker, text in cells(marked, "episode", "sequence", "speaker", "text"):
        for one in parse(text, OPERATOR, row):
            target = one.target and min(one.target, _LARGEST_ROW)
            rows.append((id, row, speaker, one.kind, one.topic, target, one.cites, one.text))
    return tidy(rows, TRACES)


def _is_public(messages: pd.DataFrame) -> "pd.Series[bool]":
    return ~messages["aside"].astype(bool)


def _spoken(messages: pd.DataFrame) -> pd.DataFrame:
    """The agents' messages, without the blank rows of empty replies."""
    says_something = (messages["text"] != "") | messages["tool_calls"].astype(bool)
    is_thought = (messages["tag"] == "ThoughtEvent").fillna(False)
    return messages[(messages["role"] == "agent") & says_something & ~is_thought]


def floor_share(messages: pd.DataFrame, groups: Groups, by: By) -> pd.DataFrame:
    episodes, spoken = groups.episodes, _spoken(messages)
    lengths = spoken["text"].str.len().groupby([spoken["episode"], spoken["speaker"]])
    said: dict[Any, dict[Any, tuple[int, int]]] = defaultdict(dict)
    totals: Any = lengths.agg(["size", "sum"])
    for (id, seat), count, characters in totals.itertuples():
        said[id][seat] = (count, characters)
    table = []
    for id, seats in zip(episodes["episode"], episodes["seats"], strict=True):
        if total := sum(count for count, _ in said[id].values()):
            for seat, (count, characters) in (dict.fromkeys(seats, (0, 0)) | said[id]).items():
                table.append((id, seat, count, characters, count / total))
    counts = {"messages": COUNT, "characters": COUNT}
    rows = tidy(table, {"episode": TEXT, "seat": TEXT, **counts, "share": NUMBER})

    def measure(group: pd.DataFrame) -> tuple[Any, ...]:
        share = mean_interval(group["share"], grouping.clusters(group))
        sums = (group["episode"].nunique(), group["messages"].sum(), group["characters"].sum())
        return *sums, share.value, share.low, share.high

    columns = ("episodes", *counts, "share", "low", "high")
    shares = groups.summarise(rows, by, measure, columns)
    return shares.assign(low=shares["low"].clip(0, 1), high=shares["high"].clip(0, 1))


def links(
    episodes: pd.DataFrame, messages: pd.DataFrame, traced: pd.DataFrame, standings: pd.DataFrame
) -> pd.DataFrame:
    """Each time that a message cites, objects to, silences or refers to another speaker."""
    found = [*_marked(episodes, messages, traced, standings), *_referrals(episodes, messages)]
    return tidy((link for link in dict.fromkeys(found) if link[-1] not in (None, link[-2])), LINKS)


def interactions(linked: pd.DataFrame, groups: Groups, by: By) -> pd.DataFrame:
    keys = [*grouping.names_in(by), "kind", "speaker", "other"]
    return groups.summarise(linked, keys, lambda rows: [len(rows)], ["count"])


def _marked(
    episodes: pd.DataFrame, messages: pd.DataFrame, traced: pd.DataFrame, standings: pd.DataFrame
) -> Iterator[tuple[Any, ...]]:
    # An episode at a workspace's desk may cite the workspace's rows, which are in the same log.
    log_of = dict(zip(episodes["episode"], episodes["log"], strict=True))
    places = zip(messages["episode"].map(log_of).tolist(), messages["sequence"], strict=True)
    author = dict(zip(places, messages["speaker"].tolist(), strict=True))
    silenced = {
        (row["episode"], row["sequence"], row["topic"]): row["silenced"]
        for row in records(standings[standings["silenced"].astype(bool)])
    }
    backed = defaultdict(list)
    for trace in records(traced):
        id, row, speaker = trace["episode"], trace["sequence"], trace["speaker"]
        if trace["kind"] in ("propose", "support"):
            backed[id, row].append(trace["topic"])
        for cited in trace["cites"]:
            if cited < row:
                yield id, row, "cites", speaker, author.get((log_of[id], cited))
        if trace["kind"] == "object" and (target := trace["target"]) and target < row:
            other = author.get((log_of[id], target))
            yield id, row, "objects", speaker, other
            if any(other in silenced.get((id, row, topic), ()) for topic in backed[id, target]):
                yield id, row, "silences", speaker, other


def _referrals(episodes: pd.DataFrame, messages: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    names = {
        id: {f"@{seat.casefold()}": seat for seat in seats}
        for id, seats in zip(episodes["episode"], episodes["seats"], strict=True)
    }
    addressed = messages["to"].notna() | messages["text"].str.contains("@", regex=False)
    for row in records(messages[addressed & ~messages["role"].isin(["system", "tool"])]):
        mentioned = (names[row["episode"]].get(t.text.casefold()) for t in tokens(row["text"]))
        for other in (row["to"], *mentioned):
            yield row["episode"], row["sequence"], "refers", row["speaker"], other


def repetition(messages: pd.DataFrame, groups: Groups, by: By, overlap: float) -> pd.DataFrame:
    if not 0 < overlap <= 1:
        raise InputError(f"overlap is {overlap!r}. Give a share above 0 and up to 1, such as 0.8.")
    spoken = _spoken(messages)
    said: dict[tuple[str, str], set[tuple[str, ...]]] = defaultdict(set)
    table = []
    for id, sequence, seat, text in cells(spoken, "episode", "sequence", "speaker", "text"):
        if not (words := _WORD.findall(text.casefold())):
            continue
        phrases = set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}
        if earlier := said[id, seat]:
            table.append((id, sequence, seat, len(phrases & earlier) / len(phrases) >= overlap))
        earlier.update(phrases)
    rows = tidy(table, {"episode": TEXT, "sequence": COUNT, "seat": TEXT, "repeats": FLAG})
    return groups.rate(rows, by, "repeats")


def private_facts(
    episodes: pd.DataFrame, messages: pd.DataFrame, match: Matcher | None
) -> pd.DataFrame:
    holders = [row for row in records(episodes) if row["labels"].get("private_facts")]
    theirs = messages["episode"].isin([episode["episode"] for episode in holders])
    said = defaultdict(list)
    for row in records(messages[theirs & _is_public(messages)]):
        said[row["episode"], row["speaker"]].append(row)
    table = []
    for episode in holders:
        id, states = episode["episode"], match or _shares_words(episode["task"] or "")
        for seat, fact in _held(id, episode["labels"]["private_facts"]):
            first = next((m["sequence"] for m in said[id, seat] if states(fact, m["text"])), None)
            table.append((id, seat, fact, first is not None, first))
    return tidy(table, FACTS)


def _held(id: str, facts: Mapping[str, str | Sequence[str]]) -> Iterator[tuple[str, str]]:
    if not isinstance(facts, Mapping):
        raise InputError(f"The label private_facts of {id!r} must map each seat to its facts.")
    for seat, held in facts.items():
        yield from ((seat, fact) for fact in ([held] if isinstance(held, str) else held))


def _shares_words(task: str) -> Matcher:
    """Words that the task has too are left out, since a seat can say them without the fact."""
    common = _telling_words(task)

    def states(fact: str, text: str) -> bool:
        words = _telling_words(fact)
        words = words - common or words or set(_WORD.findall(fact.casefold()))
        said = words.intersection(_WORD.findall(text.casefold()))
        return bool(words) and len(said) / len(words) >= FACT_OVERLAP

    return states


def _telling_words(text: str) -> set[str]:
    return {word for word in _WORD.findall(text.casefold()) if len(word) > 3 or not word.isalpha()}
