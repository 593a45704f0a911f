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
_RENAMED = {"passthrough": "foreground", "killed_on_disconnect": "disconnected"}
_UNFINISHED = ("parked", "stalled", "turn_wall", "limit", "error", "cancelled")
"""How an episode or a completion can return without having done its work."""
# A line keeps its height whatever a running task reports, so that no button below it moves.
_LINE = Markup(
    '<div style="display:flex;flex-wrap:wrap;gap:0 10px;padding:3px 8px 3px 0">'
    '<b style="flex:1 1 auto;overflow-wrap:anywhere">{name}</b>'
    '<div style="display:grid;align-items:center;grid-template-columns:8em 11em 4em">{cells}</div>'
    '<div style="flex-basis:100%;overflow:hidden;text-overflow:ellipsis;overflow-wrap:anywhere;'
    'white-space:{wrapping}" title="{word}">{word} {id}</div></div>'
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
    halting = sum(state.is_final and state.id in stopping for state in states)
    counts = [f"{running:,} running", *[f"{halting:,} stopping"] * bool(halting)]
    more = f", {len(states) - shown:,} of them not shown" if len(states) > shown else ""
    return html.muted(f"{', '.join(counts)}, {len(states) - running - halting:,} ended{more}")


def line_html(state: TaskState, stopping: Collection[str]) -> Markup:
    """One task: its name, status, progress bar and time, above its latest word and id."""
    tone = _TONES.get(state.status, "plain")
    status = _RENAMED.get(state.status, state.status)
    if state.id in stopping:
        status, tone = "stopping", "warn"
    elif short_of := _stopped_short(state):
        status, tone = short_of, "warn"
    badge = html.badge(status.replace("_", " "), tone)
    cells = (badge, _bar(state, tone), state.duration)
    return _LINE.format(
        name=html.shorten(state.agent),
        cells=html.join(*(html.block("", cell) for cell in cells)),
        wrapping="normal" if state.is_final else "nowrap",
        word=html.shorten(latest_word(state), 200),
        id=html.muted(state.id),
    )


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
    return f"Last report: {state.progress.message}"
