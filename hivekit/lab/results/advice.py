"""What a table of results comes to, in sentences: what to pick, by how much, and at what cost."""

from typing import TYPE_CHECKING

import pandas as pd

from hivekit.lab.arms import BestSolo, Hive, Mean, Solo, Vote

if TYPE_CHECKING:
    from hivekit.lab.results.results import Results

_TOLERANCE = 0.01
_SIMPLE = (Vote, Mean, Solo, BestSolo)


def advice(results: "Results") -> list[str]:
    """The cheapest arm that is within a point of the best and not shown worse, and its rivals.

    Those are the vote, the strongest simple baseline and the best deliberation.
    """
    summary = results.summary().drop(index=results.ceilings).dropna(subset=["accuracy"])
    if not results.complete:
        return ["The run is not finished, so there is nothing to recommend yet."]
    if summary.empty:
        return ["No arm but a ceiling has a score, so there is nothing to recommend."]
    ranked = summary.sort_values(["accuracy", "calls"], ascending=[False, True], kind="stable")
    leader = str(ranked.index[0])
    behind = results.versus(leader)
    close = behind.index[(behind["difference"] >= -_TOLERANCE) & ~(behind["high"] < 0)]
    pick = str(ranked["calls"][ranked.index.isin([leader, *close])].idxmin())

    def strongest(*kinds: type) -> str | None:
        return next((name for name in ranked.index if isinstance(results.arms[name], kinds)), None)

    why = "most accurate arm here" if pick == leader else "cheapest arm within a point of the best"
    lines = [f"Pick {pick!r}, the {why}: {_figures(summary, pick)}."]
    if pick != leader and not behind["low"][pick] >= -_TOLERANCE:
        lines[0] += " These rooms are too few to confirm that it is so close."
    gains = results.versus(pick)
    vote, simple, hive = strongest(Vote), strongest(*_SIMPLE), strongest(Hive)
    roles = {vote: "", leader: ", the most accurate", simple: ", the strongest simple baseline"}
    lines += [
        f"Against {rival!r}{role} ({_figures(summary, rival)}), it {_standing(gains, rival)}."
        for rival, role in roles.items()
        if rival and rival != pick
    ]
    if hive and hive != pick and simple:
        lines.append(
            f"Deliberation, as {hive!r} ({_figures(summary, hive)}), "
            f"{_standing(results.versus(hive), simple)} against {simple!r}."
        )
    return lines


def _figures(summary: pd.DataFrame, name: str) -> str:
    accuracy, calls = summary["accuracy"][name], summary["calls"][name]
    return f"{accuracy:.1%} right in {calls:.3g} call{'' if calls == 1 else 's'} a room"


def _standing(gains: pd.DataFrame, rival: str) -> str:
    """How the baseline of ``gains`` stands to one of its rows."""
    gain, low, high = (-100 * gains[column][rival] + 0 for column in ("difference", "high", "low"))
    if pd.isna(low):
        return f"differs by {gain:+.1f} points, on too few rooms for an interval"
    # Intervals that hold for several arms at once are wider than a single claim's.
    interval = "95% interval" if len(gains) == 1 else "corrected 95% interval"
    if low > 0:
        return f"wins by {gain:.1f} points ({interval} {low:.1f} to {high:.1f})"
    if high < 0:
        return f"loses by {-gain:.1f} points ({interval} {-high:.1f} to {-low:.1f})"
    return f"shows no clear gap ({gain:+.1f} points, {interval} {low:+.1f} to {high:+.1f})"
