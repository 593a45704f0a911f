"""A history and its episodes as HTML."""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd
from markupsafe import Markup

from hivekit.lab.history import History
from hivekit.lab.history.frames import cells, records
from hivekit.views.common import html

_NOTES_SHOWN, _EPISODES_SHOWN = 3, 5
_MADE_UP = re.compile(r"[0-9a-f]{8}")


def history_html(history: History) -> Markup:
    episodes = listing(history)
    return html.card(
        "History",
        totals_html(history),
        notes_html(history),
        _outcomes_html(episodes[episodes["kind"] != "workspace"]),
        _routes_html(history.frames["routes"]),
        html.heading("Episodes"),
        episodes_html(episodes.head(_EPISODES_SHOWN)),
        html.muted(f"The first {_EPISODES_SHOWN} of {len(episodes):,}.")
        if len(episodes) > _EPISODES_SHOWN
        else None,
        subtitle=describe(history),
    )


def describe(history: History) -> str:
    episodes = history.frames["episodes"]
    files = episodes["file"].dropna().unique()
    where = f"{len(files):,} files" if len(files) > 1 else next(iter(files), "memory")
    return f"{where}: {', '.join(episodes['kind'].unique()) or 'no episodes'}"


def totals_html(history: History) -> Markup:
    episodes, scores = history.frames["episodes"], history.frames.scores
    totals: dict[str, object] = {
        "Episodes": len(episodes),
        "Messages": episodes["messages"].sum(),
        "Turns": episodes["turns"].sum(),
        "Seats": len({seat for seats in episodes["seats"] for seat in seats}),
    }
    if scores["score"].notna().any():
        (right,) = records(history.frames.groups.rate(scores, None, "score"))
        spread = "" if right["low"] is None else f" ({html.interval(right['low'], right['high'])})"
        totals[f"Right, of {right['of']:,} scored"] = html.percent(right["rate"]) + spread
    return html.facts(totals)


def notes_html(history: History) -> Markup:
    said = [*history.frames.grading_notes, *history.notes]
    notes = [html.note(html.shorten(note, 400), "warn") for note in said[:200]]
    rest = len(said) - _NOTES_SHOWN
    more = html.folded(f"{rest:,} more notes", *notes[_NOTES_SHOWN:]) if rest > 0 else None
    return html.join(*notes[:_NOTES_SHOWN], more)


def _outcomes_html(episodes: pd.DataFrame) -> Markup | None:
    if episodes["outcome"].isna().all():
        return None
    counts = pd.crosstab(episodes["policy"].fillna("none"), episodes["outcome"]).reset_index()
    return html.join(html.heading("Outcomes by policy"), html.table(counts, limit=10))


def _routes_html(routes: pd.DataFrame) -> Markup | None:
    if routes.empty:
        return None
    counts = routes.groupby(routes["policy"].fillna("unknown")).agg(
        posts=("sequence", "size"),
        declined=("declined", "sum"),
        outages=("outage", "count"),
        scored=("correct", "count"),
        right=("correct", "sum"),
    )
    return html.join(html.heading("Routes by policy"), html.table(counts.reset_index(), limit=10))


def listing(history: History) -> pd.DataFrame:
    """The episodes for a person to read, each with a ``name``, its ``final`` answer and a verdict.

    A workspace counts as wrong if any of its posts went to the wrong agent.
    """
    episodes, routes = history.frames.episodes, history.frames["routes"]
    ids, final = episodes["episode"], episodes["decision"]
    if (episodes["score"].notna() & (episodes["kind"] != "episode")).any():
        final = ids.map(history.frames["finals"].set_index("episode")["final"]).fillna(final)
    marks = routes.dropna(subset="correct").groupby("episode")["correct"]
    tallies = marks.sum().astype(str) + " of " + marks.size().astype(str) + " right"
    return episodes.assign(
        name=[_name(*about) for about in cells(episodes, "episode", "kind", "task")],
        final=final.astype(object).fillna(ids.map(tallies)),
        correct=episodes["correct"].fillna(ids.map(marks.all()).astype("boolean")),
    )


def _name(id: str, kind: str, task: str | None) -> str:
    """The id that the frames have, unless a machine made it up, and the question."""
    words = html.shorten(" ".join((task or "")[:400].split()), 60)
    given = "" if _MADE_UP.search(id) else id if len(id) <= 32 else f"…{id[-31:]}"
    return " · ".join(filter(None, [given, words])) or kind


def episodes_html(listed: pd.DataFrame, marked: Collection[int] = ()) -> Markup:
    """A row for each episode of a :func:`listing`, without the columns that none of them fills."""
    names = ["name", "correct", "cause", "final", "truth", "outcome", "group"]
    groups = [_group(*row) for row in cells(listed, "labels", "policy")]
    table = listed.assign(group=pd.Series(groups, listed.index, object))
    table = table.filter(names).dropna(axis="columns", how="all")
    formats = {"result": verdict_html, "group": _shortened(30)}
    formats |= dict.fromkeys(("final", "truth"), _shortened(14))
    shown = records(table.rename(columns={"name": "episode", "correct": "result"}))
    ids = listed["episode"].tolist()
    return html.table(shown, formats=formats, marked=marked, keys=ids, limit=len(shown))


def _group(labels: dict[str, Any], policy: str | None) -> str | None:
    named = labels.get("arm", labels.get("team"))
    return policy if named is None else str(named)


def _shortened(limit: int) -> Any:
    return lambda text: text and html.shorten(" ".join(text.split()), limit)


def verdict_html(correct: bool | None) -> Markup | None:
    if correct is None:
        return None
    return html.badge("right", "good") if correct else html.badge("wrong", "bad")
