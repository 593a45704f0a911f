"""One episode of a history: what was asked, how it ended, and its messages."""

from typing import Any

from markupsafe import Markup

from hivekit.lab.history import History, Loss
from hivekit.lab.history.frames import records
from hivekit.views.common import html
from hivekit.views.common.notices import notice_html
from hivekit.views.common.palette import GREY, colour
from hivekit.views.common.transcript import content_html, message_html
from hivekit.views.history.static import verdict_html

_TASK_SHOWN = 400


def opening_html(episode: dict[str, Any]) -> Markup:
    """The question, its options, the truth, the final answer and whether that was right."""
    task, options = episode["task"] or "", episode["options"]
    rest = html.folded("The rest", html.text(task[_TASK_SHOWN:])) if task[_TASK_SHOWN:] else None
    listed = [html.text(f"{id}) {text}") for id, text in options.items() if text]

    def spelt_out(answer: str | None) -> str | None:
        return answer and html.shorten(f"{answer} {options.get(answer, '')}".strip(), 60)

    facts = {
        "Truth": spelt_out(episode["truth"]),
        "Final answer": spelt_out(episode["final"]),
        "Result": verdict_html(episode["correct"]),
    }
    return html.join(
        html.text(task[:_TASK_SHOWN]),
        rest,
        *listed,
        html.facts(facts) if any(facts.values()) else None,
    )


def loss_html(loss: Loss | None) -> Markup:
    return html.join(loss and html.note(str(loss), "bad"))


def transcript_html(one: History, page: slice, marked: int | None) -> Markup:
    """A page of the messages of a history that holds one episode, with the answers found.

    Those before the ``marked`` one are folded, so that the page opens there.
    """
    frames = one.frames
    (episode,) = records(frames["episodes"])
    colours = {seat: colour(place) for place, seat in enumerate(episode["seats"])}
    answers = {row["sequence"]: row for row in records(frames["answers"])}
    routes = {row["sequence"]: row for row in records(frames["routes"])}
    has_rounds = any(turn["round"] != turn["turn"] for turn in answers.values())
    notices = records(frames["notices"])
    drawn: list[Markup] = []
    for row in records(frames["messages"][page]):
        at = row["sequence"]
        if at == marked and drawn:
            drawn = [html.folded(html.muted("Earlier messages"), *drawn)]
        label = html.join(_label(row, answers.get(at), has_rounds), " ", _route(routes.get(at)))
        edge, is_reply = colours.get(row["speaker"], GREY), row["thread"] is not None
        drawn.append(
            message_html(label, _body(row), edge=edge, marked=at == marked, reply=is_reply)
        )
        drawn += (notice_html(notice) for notice in notices if notice["after"] == at)
    return html.join(*drawn) if drawn else html.block("hk-muted", "No messages.")


def _route(route: Any) -> Markup | None:
    if route is None or route["rung"] is None:
        return None
    went = html.badge("declined" if route["declined"] else f"to {route['responder']}", "info")
    owed = html.muted(f"truth: {route['truth']}") if route["correct"] is False else None
    outage = html.badge("outage", "warn") if route["outage"] else None
    return Markup(" ").join(filter(None, [went, outage, verdict_html(route["correct"]), owed]))


def _label(row: Any, turn: Any, has_rounds: bool) -> Markup:
    parts = [html.muted(row["sequence"]), Markup("<b>{}</b>").format(row["speaker"])]
    remarks = (
        row["tag"] if row["tag"] not in (row["speaker"], "user", "assistant") else None,
        row["desk"] and f"at {row['desk']}",
        row["to"] and row["to"] not in (row["tag"] or "") and f"to {row['to']}",
        has_rounds and turn and f"round {turn['round']}",
        turn and f"turn {turn['turn']}",
    )
    parts += (html.muted(remark) for remark in remarks if remark)
    if row["aside"]:
        parts.append(html.badge(f"aside to {', '.join(row['aside'])}", "warn"))
    if turn and turn["answer"]:
        parts.append(html.badge(f"answers {html.shorten(turn['answer'], 40)}", "info"))
        parts.append(html.join(verdict_html(turn["correct"])))
    return Markup(" ").join(parts)


def _body(row: Any) -> Markup:
    calls = [
        html.code(html.shorten(f"{call['name']}({call['arguments']})", 1200))
        for call in row["tool_calls"]
    ]
    return html.join(content_html(row["text"]) if row["text"] or not calls else None, *calls)
