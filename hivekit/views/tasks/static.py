"""Tasks as HTML."""

from collections.abc import Collection, Sequence
from typing import Any, cast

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
_UNFINISHED = ("parked", "stalled", "turn_wall", "limit", "error", "cancelled")
"""How an episode or a completion can return without having done its work."""
# A line keeps its height whatever a running task reports, so that no button below it moves.
_LINE = Markup(
    '<div style="display:grid;gap:0 10px;align-items:center;padding:3px 8px 3px 0;'
    'white-space:nowrap;grid-template-columns:minmax(4em,1fr) 7.5em 10.5em 3.5em">{}'
    '<div style="grid-column:1/-1;overflow:hidden;text-overflow:ellipsis;white-space:{}">{}</div>'
    "</div>"
)
_NAME = Markup(
    '<b style="display:block;overflow:hidden;text-overflow:ellipsis" title="{0}">{0}</b>'
)


def registry_of(subject: Tasks) -> TaskRegistry:
    return subject if isinstance(subject, TaskRegistry) else cast(TaskRegistry, subject.registry)


def states_of(subject: Tasks) -> list[TaskState]:
    """Newest first."""
    if isinstance(subject, Task):
        return [subject.state] if subject.state else []
    return registry_of(subject).list()[::-1]


def worth_showing(states: Sequence[TaskState]) -> list[TaskState]:
    """The newest tasks, and every older one that has not ended."""
    return [state for n, state in enumerate(states) if n < MOST_SHOWN or not state.is_final]


def summary_html(states: Sequence[TaskState], stopping: Collection[str], shown: int) -> Markup:
    if not states:
        return html.muted('No tasks yet. Pass mode="background" to a sweep, a search or a run.')
    running = sum(not state.is_final for state in states)
    halting = sum(state.id in stopping for state in states)
    counts = [f"{running:,} running", *[f"{halting:,} stopping"] * bool(halting)]
    more = f", {len(states) - shown:,} of them not shown" if len(states) > shown else ""
    return html.muted(f"{', '.join(counts)}, {len(states) - running - halting:,} ended{more}")


def line_html(state: TaskState, stopping: Collection[str]) -> Markup:
    """One task: its name, status, progress bar and time, above its id and latest word."""
    tone = _TONES.get(state.status, "plain")
    renamed = {"passthrough": "foreground", "killed_on_disconnect": "disconnected"}
    status = renamed.get(state.status, state.status)
    if state.id in stopping:
        status = "stopping"
    elif short_of := _stopped_short(state):
        status, tone = short_of, "warn"
    badge = html.badge(status.replace("_", " "), tone)
    cells = (_NAME.format(html.shorten(state.agent)), badge, _bar(state, tone), state.duration)
    word = html.join(html.muted(state.id), " ", html.shorten(latest_word(state), 200))
    wrapping = "normal" if state.is_final else "nowrap"
    return _LINE.format(html.join(*(html.block("", cell) for cell in cells)), wrapping, word)


def tasks_html(subject: Tasks) -> Markup:
    states, stopping = states_of(subject), registry_of(subject).stopping()
    lines = [line_html(state, stopping) for state in worth_showing(states)]
    return html.card("Tasks", *lines, subtitle=summary_html(states, stopping, len(lines)))


def task_html(task: Task[Any]) -> Markup:
    if (state := task.state) is None:
        return html.card("Task", html.muted("Waiting for the picker."), subtitle=task.id)
    stack = state.error and state.error.stack
    hint = "" if state.is_final else "hk.view(task) follows it, and task.wait() gives its result"
    trace = html.folded("Traceback", html.code(stack)) if stack else None
    return html.card("Task", line_html(state, registry_of(task).stopping()), trace, subtitle=hint)


def _bar(state: TaskState, tone: html.Tone) -> Markup:
    report = state.progress
    if state.status == "completed" and not _stopped_short(state):
        fraction = 1.0
    elif state.status != "completed" and report and report.total and report.done is not None:
        fraction = report.done / report.total
    else:
        return html.muted(html.MISSING)
    return html.join(html.bar(fraction, tone), f" {int(100 * fraction)}%")


def _stopped_short(state: TaskState) -> str | None:
    """Why work that returned is not done, if it says so."""
    if (step := getattr(state.result, "step", None)) is not None and isinstance(step, str):
        return step if step in _UNFINISHED else None
    return "incomplete" if getattr(state.result, "complete", None) is False else None


def latest_word(state: TaskState) -> str:
    if failure := state.error:
        return ": ".join(dict.fromkeys(filter(None, [failure.kind, failure.message])))
    if state.status == "completed":
        return str(getattr(state.result, "reason", "")) if _stopped_short(state) else ""
    if not state.progress:
        return ""
    return f"{'Stopped after' if state.is_final else 'Last report'}: {state.progress.message}"
