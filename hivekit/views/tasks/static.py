"""Tasks as HTML."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from hivekit.host.tasks import Dispatcher, Task, TaskRegistry, TaskState
from hivekit.views.common import html

Tasks = Dispatcher | TaskRegistry | Task[Any]

MOST_SHOWN = 20
_TONES: dict[str, html.Tone] = {
    "running": "info",
    "passthrough": "info",
    "completed": "good",
    "error": "bad",
    "killed": "warn",
    "killed_on_disconnect": "warn",
    "rejected_limit": "bad",
}
_LINE = Markup(
    '<div style="display:grid;gap:0 12px;align-items:center;overflow-wrap:anywhere;padding:3px 0;'
    'grid-template-columns:minmax(11em,1fr) 8em 11em 4em minmax(8em,2fr)">{}</div>'
)


def registry_of(subject: Tasks) -> TaskRegistry:
    return subject if isinstance(subject, TaskRegistry) else subject.registry


def states_of(subject: Tasks) -> list[TaskState]:
    """Newest first."""
    if isinstance(subject, Task):
        return [subject.state] if subject.state else []
    return registry_of(subject).list()[::-1]


def worth_showing(states: Sequence[TaskState]) -> list[TaskState]:
    """The newest tasks, and every older one that has not ended."""
    return [state for n, state in enumerate(states) if n < MOST_SHOWN or not state.is_final]


def summary_html(states: Sequence[TaskState]) -> Markup:
    if not states:
        return html.muted('No tasks yet. Pass mode="background" to a sweep, a search or a run.')
    unfinished = sum(not state.is_final for state in states)
    hidden = len(states) - len(worth_showing(states))
    more = f", {hidden:,} of them not shown" if hidden else ""
    return html.muted(f"{unfinished:,} running, {len(states) - unfinished:,} ended{more}")


def line_html(state: TaskState) -> Markup:
    """One task: its name, status, progress bar, time and latest word."""
    tone = _TONES.get(state.status, "plain")
    name = Markup("<b>{}</b><br>{}").format(html.shorten(state.agent, 60), html.muted(state.id))
    status = {"passthrough": "foreground", "killed_on_disconnect": "disconnected"}.get(state.status)
    badge = html.badge(status or state.status.replace("_", " "), tone)
    cells = (name, badge, _bar(state, tone), state.duration, html.shorten(_latest_word(state)))
    return _LINE.format(html.join(*(html.block("", cell) for cell in cells)))


def tasks_html(subject: Tasks) -> Markup:
    states = states_of(subject)
    lines = map(line_html, worth_showing(states))
    return html.card("Tasks", *lines, subtitle=summary_html(states))


def task_html(task: Task[Any]) -> Markup:
    if (state := task.state) is None:
        return html.card("Task", html.muted("Waiting for the picker."), subtitle=task.id)
    stack = state.error and state.error.stack
    hint = "" if state.is_final else "hk.view(task) follows it, and task.wait() gives its result"
    trace = html.folded("Traceback", html.code(stack)) if stack else None
    return html.card("Task", line_html(state), trace, subtitle=hint)


def _bar(state: TaskState, tone: html.Tone) -> Markup:
    report = state.progress
    if state.status == "completed":
        fraction = 1.0
    elif report and report.total and report.done is not None:
        fraction = report.done / report.total
    else:
        return html.muted(html.MISSING)
    return html.join(html.bar(fraction, tone), f" {int(100 * fraction)}%")


def _latest_word(state: TaskState) -> str:
    if state.error:
        return state.error.message
    if not state.progress or state.status == "completed":
        return ""
    return f"Stopped after: {state.progress.message}" if state.is_final else state.progress.message
