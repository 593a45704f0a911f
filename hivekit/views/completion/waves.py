"""The turns of one wave, as HTML."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from hivekit.host.completion import Completion
from hivekit.views.common import html
from hivekit.views.common.transcript import content_html, message_html
from hivekit.views.completion.static import tool_call_html

_Record = Mapping[Any, Any]
_TONES: dict[str, html.Tone] = {"error": "bad", "parked": "warn"}


def turns_html(completion: Completion, wave: int, seat: str | None) -> Markup:
    """Each turn's calls, refusals, prose and prompt: one seat's, or with None everyone's."""
    turns, refusals, uses = completion.turns(), completion.refusals(), completion.tool_calls()
    shown = [
        _turn_html(
            turn, *(f[f["turn"] == turn["turn"]].to_dict("records") for f in (refusals, uses))
        )
        for turn in turns[turns["round"] == wave].to_dict("records")
        if seat in (None, turn["seat"])
    ]
    return html.join(html.heading(f"Turns of wave {wave}"), *(shown or [html.muted("None.")]))


def _turn_html(turn: _Record, refusals: Sequence[_Record], uses: Sequence[_Record]) -> Markup:
    place = "on the desk" if turn["phase"] == "desk" else f"in thread {turn['thread']}"
    tone = _TONES.get(turn["status"], "plain")
    label = Markup("{} <b>{}</b> {} {}").format(
        html.muted(f"turn {turn['turn']}"),
        turn["seat"],
        html.muted(place),
        html.badge(turn["status"], tone),
    )
    called = f"Called {', '.join(turn['calls'])}." if turn["calls"] else "Recorded nothing."
    prose = turn["text"] and html.folded("Prose, which nobody reads", content_html(turn["text"]))
    body = html.join(
        *map(tool_call_html, uses),
        html.text(called) if turn["calls"] or not uses else None,
        html.note(turn["error"], tone) if _error_says_more(turn, uses) else None,
        *(html.note(f"{r['tool']} refused: {r['reason']}", "bad") for r in refusals),
        prose or None,
        html.folded("Prompt", html.code(turn["prompt"])),
    )
    return message_html(label, body)


def _error_says_more(turn: _Record, uses: Sequence[_Record]) -> bool:
    """A turn parked at a call says for ever that it waits. The call says what came of it."""
    at_a_call = tuple(f"{turn['seat']} called {use['tool']}. " for use in uses)
    return isinstance(turn["error"], str) and not turn["error"].startswith(at_a_call)
