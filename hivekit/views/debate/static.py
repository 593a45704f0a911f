"""Debates as HTML."""

import math
from collections.abc import Callable

from markupsafe import Markup

from hivekit.lab.arms.debate.record import DebateRecord, Speech
from hivekit.lab.rooms.debates import DebateRooms
from hivekit.views.common import html

_MARKS: dict[html.Tone, str] = {"good": " ✓", "bad": " ✗"}


def debate_html(debate: DebateRecord) -> Markup:
    def cell(speech: Speech) -> Markup:
        tone, label = marked(debate, speech)
        return html.folded(html.badge(label, tone), speech_html(speech))

    return html.card("Debate", heading_html(debate), grid_html(debate, cell), subtitle=debate.room)


def heading_html(debate: DebateRecord) -> Markup:
    """The question, its options and gold, and the decision with its verdict."""
    tone = _tone(debate, debate.decision)
    verdict = {"good": "right", "bad": "wrong"}.get(tone, "not scored")
    facts = {
        "decision": html.join(_spelt(debate, debate.decision), " ", html.badge(verdict, tone)),
        "gold": _spelt(debate, debate.truth),
        "rounds": debate.rounds,
        "calls": len(debate.speeches),
    }
    options = "\n".join(f"{label}. {text}" for label, text in debate.options.items())
    modelled = "The rounds after the first are a model's prediction." if debate.modelled else None
    return html.join(
        html.text(f"{debate.task}\n{options}".strip()),
        html.facts(facts),
        html.note(debate.reason, tone),
        modelled and html.note(modelled, "warn"),
    )


def grid_html(debate: DebateRecord, cell: Callable[[Speech], Markup]) -> Markup:
    """A row for each speaker, with a column for each round and any ballot or judge."""
    columns = dict.fromkeys(map(_column_of, debate.speeches), "")
    rows: dict[str, dict[str, object]] = {}
    for speech in debate.speeches:
        row = rows.setdefault(speech.member, {"member": speech.member, **columns})
        row[_column_of(speech)] = cell(speech)
    return html.table(list(rows.values()), limit=len(rows))


def _column_of(speech: Speech) -> str:
    return f"round {speech.round}" if speech.phase == "debate" else speech.phase


def marked(debate: DebateRecord, speech: Speech) -> tuple[html.Tone, str]:
    """A cell's tone, and its answer with a sign that does not rest on colour."""
    if speech.phase == "ballot":
        return "plain", "ballot"
    if speech.answer is None:
        return "plain", "no answer"
    tone = _tone(debate, speech.answer)
    return tone, html.shorten(speech.answer, 16) + _MARKS.get(tone, "")


def speech_html(speech: Speech) -> Markup:
    told = html.folded("What it was told", html.code(speech.prompt)) if speech.prompt else None
    unknown = html.muted("Only the answer is known.")
    return html.join(unknown if speech.text is None else html.code(speech.text), told)


def debates_html(debates: DebateRooms) -> Markup:
    teams = len(set(debates.teams))
    facts = {
        "debates": len(debates),
        "questions": len(set(debates.identities.tolist())),
        **({"teams": teams} if teams > 1 else {}),
        "members": f"{'up to ' * debates.has_absences}{len(debates.members)}",
    }
    rows = [
        {
            "round": number,
            "vote is right": row["accuracy"],
            "95% interval": html.interval(row["accuracy_low"], row["accuracy_high"]),
            "member is right": row["member_accuracy"],
            "unanimous": row["unanimous"],
        }
        for number, row in debates.by_round().iterrows()
    ]
    shares = dict.fromkeys(("vote is right", "member is right", "unanimous"), html.percent)
    return html.card(
        "Recorded debates",
        html.facts(facts),
        html.table(rows, formats=shares),
        html.footnotes([debates.agents, *debates.notes]),
    )


def _tone(debate: DebateRecord, answer: str | None) -> html.Tone:
    score = debate.scores.get(answer, math.nan)
    return "plain" if math.isnan(score) else "good" if score > 0.5 else "bad"


def _spelt(debate: DebateRecord, answer: str | None) -> str:
    text = debate.options.get(answer or "")
    return "none" if answer is None else html.shorten(f"{answer}. {text}" if text else answer, 60)
