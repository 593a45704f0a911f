"""A history, its episodes and their messages as HTML."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from markupsafe import Markup

from hivekit.lab.history import History
from hivekit.lab.history.frames import records
from hivekit.views.common import html
from hivekit.views.common.palette import GREY, colour
from hivekit.views.common.transcript import content_html, message_html

_NOTES_SHOWN, _EPISODES_SHOWN = 3, 5


def history_html(history: History) -> Markup:
    episodes = history.episodes()
    return html.card(
        "History",
        totals_html(history),
        notes_html(history),
        _outcomes_html(history) if episodes["outcome"].notna().any() else None,
        html.heading("Episodes"),
        episodes_html(episodes.head(_EPISODES_SHOWN)),
        html.muted(f"The first {_EPISODES_SHOWN} of {len(episodes):,}.")
        if len(episodes) > _EPISODES_SHOWN
        else None,
        subtitle=describe(history),
    )


def describe(history: History) -> str:
    episodes = history.episodes()
    files = episodes["file"].dropna().unique()
    where = f"{len(files):,} files" if len(files) > 1 else next(iter(files), "memory")
    return f"{where}: {', '.join(episodes['kind'].unique()) or 'no episodes'}"


def totals_html(history: History) -> Markup:
    episodes = history.episodes()
    totals: dict[str, object] = {
        "Episodes": len(episodes),
        "Messages": episodes["messages"].sum(),
        "Turns": episodes["turns"].sum(),
        "Seats": len({seat for seats in episodes["seats"] for seat in seats}),
    }
    if episodes["correct"].notna().any():
        (right,) = records(history.accuracy(by=None))
        spread = "" if right["low"] is None else f" ({html.interval(right['low'], right['high'])})"
        totals[f"Right, of {right['of']:,} scored"] = html.percent(right["rate"]) + spread
    return html.facts(totals)


def notes_html(history: History) -> Markup:
    notes = [html.note(html.shorten(note, 300), "warn") for note in history.notes[:200]]
    rest = len(history.notes) - _NOTES_SHOWN
    more = html.folded(f"{rest:,} more notes", *notes[_NOTES_SHOWN:]) if rest > 0 else None
    return html.join(*notes[:_NOTES_SHOWN], more)


def _outcomes_html(history: History) -> Markup:
    episodes = history.episodes().fillna({"policy": "none"})
    counts = pd.crosstab(episodes["policy"], episodes["outcome"]).reset_index()
    return html.join(html.heading("Outcomes by policy"), html.table(counts, limit=10))


def episodes_html(episodes: pd.DataFrame, marked: Collection[int] = ()) -> Markup:
    """A row for each episode, without the columns that none of them fills."""
    names = ["episode", "task", "policy", "outcome", "decision", "truth", "correct", "messages"]
    formats = {
        "episode": short_id,
        "task": _shortened(30),
        **dict.fromkeys(("decision", "truth"), _shortened(14)),
        "correct": _verdict,
    }
    shown = records(episodes[names].dropna(axis="columns", how="all"))
    return html.table(shown, formats=formats, marked=marked, limit=len(shown))


def short_id(id: str) -> str:
    """Ids from one source differ at their ends."""
    return id if len(id) <= 44 else f"…{id[-43:]}"


def _shortened(limit: int) -> Any:
    return lambda text: text and html.shorten(" ".join(text.split()), limit)


def _verdict(correct: bool | None) -> Markup | None:
    if correct is None:
        return None
    return html.badge("right", "good") if correct else html.badge("wrong", "bad")


def transcript_html(one: History, page: slice) -> Markup:
    """A page of the messages of a history that holds one episode, with the answers found."""
    (episode,) = records(one.episodes())
    colours = {seat: colour(place) for place, seat in enumerate(episode["seats"])}
    answers = {row["sequence"]: row for row in records(one.answers())}
    has_rounds = any(turn["round"] != turn["turn"] for turn in answers.values())
    notices = records(one.notices())
    drawn = []
    for row in records(one.messages()[page]):
        label = _label(row, answers.get(row["sequence"]), has_rounds)
        edge = colours.get(row["speaker"], GREY)
        drawn.append(message_html(label, _body(row), edge=edge, reply=row["thread"] is not None))
        drawn += (
            html.note(html.join(html.badge(notice["tag"], "info"), html.text(notice["text"])))
            for notice in notices
            if notice["after"] == row["sequence"]
        )
    return html.join(*drawn) if drawn else html.block("hk-muted", "No messages.")


def _label(row: Any, turn: Any, has_rounds: bool) -> Markup:
    parts = [html.muted(row["sequence"]), Markup("<b>{}</b>").format(row["speaker"])]
    remarks = (
        row["tag"] if row["tag"] not in (row["speaker"], "user", "assistant") else None,
        row["desk"] and f"at {row['desk']}",
        row["to"] and row["to"] not in (row["tag"] or "") and f"to {row['to']}",
        has_rounds and turn and f"round {turn['round']}",
    )
    parts += (html.muted(remark) for remark in remarks if remark)
    if row["aside"]:
        parts.append(html.badge(f"aside to {', '.join(row['aside'])}", "warn"))
    if turn and turn["answer"]:
        parts.append(html.badge(f"answers {html.shorten(turn['answer'], 40)}", "info"))
        parts.append(html.join(_verdict(turn["correct"])))
    return Markup(" ").join(parts)


def _body(row: Any) -> Markup:
    calls = [
        html.code(html.shorten(f"{call['name']}({call['arguments']})", 1200))
        for call in row["tool_calls"]
    ]
    return html.join(content_html(row["text"]) if row["text"] or not calls else None, *calls)
