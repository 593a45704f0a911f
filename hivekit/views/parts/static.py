"""Stores, models, seats, tasks and plugins as HTML."""

from markupsafe import Markup

from hivekit.host.models import Model
from hivekit.host.plugins import Plugin, Validation
from hivekit.host.seats import ChatSeat, Turn
from hivekit.host.store import Store
from hivekit.host.store.overview import overview
from hivekit.host.workspace import Agent
from hivekit.lab.readers.tasks import Tasks
from hivekit.lab.rooms import Room
from hivekit.views.common import html
from hivekit.views.common.transcript import messages_html

_ROWS_SHOWN = 8
_TONES: dict[str, html.Tone] = {"error": "bad", "warning": "warn", "notice": "info"}


def store_html(store: Store) -> Markup:
    totals, runs = overview(store)
    return html.card(
        "Store",
        html.facts(totals),
        html.table(runs) if len(runs) else None,
        subtitle=store.path or "in memory",
    )


def model_html(model: Model) -> Markup:
    return html.card(type(model).__name__, _model_facts(model))


def _model_facts(model: Model) -> Markup:
    price = model.price and "{:g} in, {:g} out".format(*model.price)
    params = {name: html.shorten(str(value), 40) for name, value in model.params.items()}
    about = {"model": model.name, "server": model.server, "price of a million tokens": price}
    return html.facts({**about, **params})


def seat_html(seat: ChatSeat) -> Markup:
    own = ["its own prompt"] * bool(seat.prompt) + ["replies in JSON"] * seat.structured
    texts = _headed({"Persona": seat.persona, "Private brief": seat.brief})
    return html.card("ChatSeat", _model_facts(seat.model), texts, subtitle=", ".join(own))


def turn_html(turn: Turn) -> Markup:
    newest = turn.messages[-_ROWS_SHOWN:]
    cut = f", of which the last {len(newest)} are shown" * (len(newest) < len(turn.messages))
    return html.card(
        f"Turn of {turn.seat}",
        messages_html(newest),
        html.folded("The exact prompt", html.code(turn.prompt)),
        subtitle=f"{turn.phase} phase; it sees {len(turn.messages):,} rows{cut}",
    )


def agent_html(agent: Agent) -> Markup:
    seat = getattr(agent.seat, "__name__", None) or html.shorten(repr(agent.seat), 60)
    facts = html.facts({"name": agent.name, "role": agent.role, "seat": seat})
    return html.card("Agent", facts, _headed({"Description": agent.description}))


def plugin_html(plugin: Plugin) -> Markup:
    state = html.badge("enabled", "good") if plugin.is_active else html.badge("disabled", "warn")
    return _package_html(plugin.report, state)


def report_html(report: Validation) -> Markup:
    verdict = html.badge("valid", "good") if report.ok else html.badge("invalid", "bad")
    return _package_html(report, verdict)


def _package_html(report: Validation, badge: Markup) -> Markup:
    starts = [(f"/{each.id.removeprefix('plugin:')}", each) for each in report.commands]
    entries = [
        {"on": trigger, "runs": script.command}
        for trigger, script in [*starts, *((hook.event, hook) for hook in report.automation)]
    ]
    return html.card(
        f"Plugin {report.name or '(no name)'}",
        html.text(html.shorten(report.description, 400)) if report.description else None,
        html.table(entries) if entries else None,
        *(html.note(str(found), _TONES[found.level]) for found in report.diagnostics[:20]),
        subtitle=html.join(report.version, " ", badge),
    )


def tasks_html(tasks: Tasks) -> Markup:
    rows = [
        {
            "id": task.question_id,
            "question": html.shorten(task.question, 90),
            "options": len(task.options),
            "hidden facts": len(task.hidden_facts),
        }
        for task in tasks
    ]
    notes = map(html.note, tasks.notes)
    return html.card("Tasks", html.table(rows, limit=_ROWS_SHOWN), *notes)


def room_html(room: Room) -> Markup:
    """What an arm may know of it. Asking for readings would cost calls, so there are none."""
    options = [
        {"option": option, "text": html.shorten(room.option_texts.get(option, ""))}
        for option in sorted(room.options)
    ]
    facts = {"members": len(room.members), "options": len(room.options), "calls": room.calls}
    return html.card(
        f"Room {room.id}",
        html.text(html.shorten(room.task, 400)) if room.task else None,
        html.facts(facts),
        html.table(options) if room.option_texts else html.text(", ".join(room.options[:50])),
        subtitle=", ".join(filter(None, (room.kind, room.subject))),
    )


def _headed(texts: dict[str, str | None]) -> Markup:
    return html.join(
        *(
            html.join(html.heading(name), html.text(html.shorten(text, 600)))
            for name, text in texts.items()
            if text
        )
    )
