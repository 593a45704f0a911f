"""Ways of turning a debate's last round into one decision, as MALLM has them."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from hivekit.core.answers import canonical, without_reasoning

Protocol = Literal[
    "plurality",
    "majority",
    "supermajority",
    "unanimous",
    "approval",
    "ranked",
    "cumulative",
    "judge",
]

CONSENSUS: dict[Protocol, float] = {"majority": 0.5 + 1e-6, "supermajority": 2 / 3, "unanimous": 1}
"""The share of all members that each kind of consensus needs."""
POINTS = 10
BALLOTS: dict[Protocol, str] = {
    "approval": "the label of every candidate that you accept, with commas between them",
    "ranked": "all the labels, from the best to the worst, with commas between them",
    "cumulative": f"how many of your {POINTS} points each label gets, as label=points",
}
"""What each kind of ballot asks a member to write."""

_BALLOT = re.compile(r"\bballot\b[*_ ]*+:[*_\s]*+([^\n]*+(?:\n[^\n]*+){0,26}+)", re.IGNORECASE)
_BETWEEN_ENTRIES = re.compile(r",(?!\d{3}\b)|[;>\n]|\band\b|\bthen\b")
_ENTRY = re.compile(r"(?P<name>[^=:]*+)(?:[=:]\D{0,3}+(?P<points>\d{1,6}+(?:\.\d++)?))?")


def read_ballot(protocol: Protocol, reply: str, candidates: Mapping[str, str]) -> dict[str, float]:
    """The points that a ballot gives each candidate's label. A spoilt ballot gives none.

    An approval is one point. A ranking of n candidates gives n - 1 points to the first, and so on
    down. Points beyond a member's allowance are scaled down to it.
    """
    text = without_reasoning(reply)[-4000:]
    written = _BALLOT.findall(text)[-1:] or text.splitlines()[-1:] or [""]
    by_text = {canonical(words): label for label, words in candidates.items()}
    entries: dict[str, float] = {}
    for line in written[0].splitlines():
        count = len(entries)
        for part in _BETWEEN_ENTRIES.split(line):
            entry = _ENTRY.match(part.strip(" -*"))
            if entry and (label := _label(entry["name"], candidates, by_text)):
                entries.setdefault(label, float(entry["points"] or 0))
        if len(entries) == count or len(entries) > count + 1:
            break  # The ballot is one line, or a line for each entry. What follows is a remark.
    if protocol == "approval":
        return dict.fromkeys(entries, 1.0)
    if protocol == "ranked":
        return {label: len(candidates) - 1.0 - place for place, label in enumerate(entries)}
    total = sum(entries.values())
    if all(canonical(candidates[label]) == canonical(n) for label, n in entries.items()):
        total = total if total == POINTS else 0  # A small model copies out "A = 54, B = 5400".
    return {label: n * min(1, POINTS / total) for label, n in entries.items()} if total else {}


def add_up(ballots: list[dict[str, float]]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for ballot in ballots:
        totals.update(ballot)
    return totals


def _label(
    written: str, candidates: Mapping[str, str], by_text: Mapping[str | None, str]
) -> str | None:
    opening = re.fullmatch(r"\(?(\w++)(?:[.)](?: .*)?| \(.*\))?", written.strip(" *."))
    if opening and opening[1].upper() in candidates:
        return opening[1].upper()
    return by_text.get(canonical(written)) if written.strip() else None
