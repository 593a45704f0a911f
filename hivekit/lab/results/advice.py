"""What a table of results comes to, in sentences: what to pick, by how much, and at what cost."""

from typing import TYPE_CHECKING

import pandas as pd

from hivekit.lab.arms import BestSolo, Hive, Mean, Solo, Vote

if TYPE_CHECKING:
    from hivekit.lab.results.results import Results

_MARGIN = 0.01
_SIMPLE = (Vote, Mean, Solo, BestSolo)


def advice(results: "Results") -> list[str]:
    """The cheapest arm shown to be within a point of the best, set against its rivals.

    The rivals are the vote, the strongest simple baseline and the best deliberation.
    """
    summary = results.summary().drop(index=results.ceilings).dropna(subset=["accuracy"])
    if summary.empty or not results.complete:
        return ["The run is not finished, so there is nothing to recommend yet."]
    ranked = summary.sort_values(["accuracy", "calls"], ascending=[False, True], kind="stable")
    leader = str(ranked.index[0])
    pick = results.cheapest(leader, margin=_MARGIN)

    def strongest(*kinds: type) -> str | None:
        return next((name for name in ranked.index if isinstance(results.arms[name], kinds)), None)

    why = "the most accurate arm here" if pick == leader else f"within a point of {leader!r}"
    lines = [f"Pick {pick!r}: {_figures(summary, pick)}, {why}."]
    gains = results.versus(pick)
    vote, simple, hive = strongest(Vote), strongest(*_SIMPLE), strongest(Hive)
    if vote and vote not in (pick, simple):
        lines.append(f"It {_against(gains, vote)} ({_figures(summary, vote)}).")
    if simple and simple != pick:
        lines.append(
            f"It {_against(gains, simple)} ({_figures(summary, simple)}), "
            "the strongest simple baseline."
        )
    if hive and hive != pick and simple:
        lines.append(
            f"Deliberation, as {hive!r} ({_figures(summary, hive)}), "
            f"{_against(results.versus(hive), simple)}."
        )
    return lines


def _figures(summary: pd.DataFrame, name: str) -> str:
    accuracy, calls = summary["accuracy"][name], summary["calls"][name]
    return f"{accuracy:.1%} right in {calls:.3g} call{'' if calls == 1 else 's'} a room"


def _against(gains: pd.DataFrame, rival: str) -> str:
    """How the baseline of ``gains`` stands to one of its rows."""
    gain, low, high = (-100 * gains[column][rival] + 0 for column in ("difference", "high", "low"))
    if low > 0:
        return f"beats {rival!r} by {gain:.1f} points [{low:.1f} to {high:.1f}]"
    if high < 0:
        return f"loses to {rival!r} by {-gain:.1f} points [{-high:.1f} to {-low:.1f}]"
    return f"cannot be told from {rival!r}, at {gain:+.1f} points [{low:+.1f} to {high:+.1f}]"
