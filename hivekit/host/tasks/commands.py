"""The list, show, kill and logs commands, as ``/task``, ``%task`` and ``hivekit task`` run them."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

from hivekit.host.tasks.history import HistoryStore
from hivekit.host.tasks.records import Record, as_json, epoch_ms, iso_time, recorded_states, time_of
from hivekit.host.tasks.registry import TaskRegistry
from hivekit.host.tasks.states import TAGS, Status, TaskState, now_ms

USAGE = """Usage:
  task list [--status=S] [--agent=A] [--since=T] [--no-color]
  task show ID
  task kill ID
  task logs ID [--tail=N]
T is an ISO-8601 time, or an age such as 90s, 30m, 1.5h or 7d.
"""

_COLOURS = {"running": 36, "completed": 32, "error": 31, "killed": 33, "rejected_limit": 35}
_AGE = re.compile(r"(\d+(?:\.\d+)?|\.\d+)([smhd])")
_UNIT_MS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_AGENT_CHARS = 30


@dataclass(frozen=True)
class CommandResult:
    exit_code: int


OK, FAILED, MISUSED = CommandResult(0), CommandResult(1), CommandResult(2)


def list_command(
    registry: TaskRegistry | None,
    history: HistoryStore | None,
    writer: TextIO,
    *,
    status: Status | None = None,
    agent: str = "",
    since: float = 0,
    no_color: bool = False,
) -> CommandResult:
    """A table of the registry's tasks or, without a registry, of the history's."""
    known = registry.list() if registry else recorded_states(history.read() if history else [])
    states = [
        state
        for state in known
        if status in (None, state.status)
        and agent.casefold() in state.agent.casefold()
        and state.started_at >= since
    ]
    if not states:
        return _say(writer, "No tasks.")
    coloured = not no_color and not os.environ.get("NO_COLOR") and writer.isatty()
    writer.write(f"{'ID':<18}  {'STATUS':<10}  {'DURATION':<10}  AGENT\n")
    for state in states:
        tag, name = f"{TAGS[state.status]:<10}", _one_line(state.agent)
        if coloured:
            tag = f"\x1b[{_COLOURS.get(state.status, 2)}m{tag}\x1b[0m"
        if len(name) > _AGENT_CHARS:
            name = f"{name[: _AGENT_CHARS - 1]}…"
        writer.write(f"{state.id:<18}  {tag}  {state.duration:<10}  {name}\n")
    return OK


def show_command(
    registry: TaskRegistry | None, history: HistoryStore | None, writer: TextIO, id: str
) -> CommandResult:
    """All that is known of one task, from the registry or else the history."""
    if (state := _find(registry, history, id)) is None:
        return _say(writer, f"The task {id} was not found.", FAILED)
    other = {key: value for key, value in state.meta.items() if key not in ("agent", "agent_name")}
    facts = {
        "id": state.id,
        "status": f"{TAGS[state.status]} {state.status}",
        "work": "still stopping" if registry and id in registry.stopping() else None,
        "agent": state.agent,
        "started": iso_time(state.started_at),
        "completed": state.completed_at and iso_time(state.completed_at),
        "duration": state.duration,
        "progress": state.progress.message if state.progress and not state.is_final else None,
        "result": None if state.result is None else as_json(state.result),
        "error": state.error and state.error.message,
        "stack": state.error and state.error.stack and " ".join(str(state.error.stack).split()),
        "meta": as_json(other) if other else None,
    }
    for name, value in facts.items():
        if value:
            _say(writer, f"{name + ':':<11}{value}")
    return OK


def kill_command(
    registry: TaskRegistry | None, history: HistoryStore | None, writer: TextIO, id: str
) -> CommandResult:
    """Kill a task of this process. One that runs elsewhere is left alone, with exit code 1."""
    if (state := _find(registry, history, id)) is None:
        return _say(writer, f"The task {id} was not found.", FAILED)
    if state.is_final:
        return _say(writer, f"The task {id} had already ended as {state.status}.")
    if not (registry and registry.get(id)):
        advice = f"Kill it there, with %task kill {id} or on its board."
        return _say(writer, f"The task {id} belongs to another process. {advice}", FAILED)
    if state.status == "passthrough":
        return _say(writer, f"The task {id} runs in the foreground, so it is not killed.", FAILED)
    registry.abort(id)
    return _say(writer, f"Killed {id}.")


def logs_command(
    registry: TaskRegistry | None,
    history: HistoryStore | None,
    writer: TextIO,
    id: str,
    *,
    tail: int = 0,
) -> CommandResult:
    """A task's last ``tail`` records, or all of them for 0."""
    for record in (history.read(id) if history else [])[-tail:]:
        _say(writer, f"{iso_time(time_of(record))} {id} {_happening(record)}")
    return OK


def task_command(
    words: str | Sequence[str],
    registry: TaskRegistry | None,
    history: HistoryStore | None,
    writer: TextIO,
) -> CommandResult:
    """Run what follows ``/task``. With a bad flag nothing runs, and every bad one is reported.

    >>> import io
    >>> task_command("list --status=running", TaskRegistry(), None, io.StringIO()).exit_code
    0
    """
    name, *rest = (_split(words) if isinstance(words, str) else words) or ["help"]
    if name.lower() in ("help", "--help", "-h") or "--help" in rest:
        writer.write(USAGE)
        return OK
    if name.lower() not in _COMMANDS:
        _say(writer, f"There is no subcommand {name!r}.")
        writer.write(USAGE)
        return MISUSED
    command, id_count, flags = _COMMANDS[name.lower()]
    ids, options, problems = _read_arguments(rest, flags)
    problems += [f"{extra!r} was not expected." for extra in ids[id_count:]]
    for problem in problems:
        _say(writer, problem)
    if problems:
        return MISUSED
    if len(ids) < id_count:
        writer.write(USAGE)
        return FAILED
    return command(registry, history, writer, *ids, **options)


def _split(line: str) -> list[str]:
    """Words, of which a part in double quotes may hold spaces."""
    return [word.replace('"', "") for word in re.findall(r'(?:"[^"]*"?|[^\s"])+', line)]


def _read_arguments(
    words: Sequence[str], flags: Sequence[str]
) -> tuple[list[str], dict[str, Any], list[str]]:
    ids, problems = [], []
    options: dict[str, Any] = {}
    left = list(reversed(words))
    while left:
        word = left.pop()
        flag, equals, value = word.partition("=")
        if not word.startswith("-"):
            ids.append(word)
        elif word == "--no-color":
            options |= {"no_color": True} if word in flags else {}
        elif flag not in flags or flag not in _FLAGS:
            problems.append(f"There is no flag {word} here.")
        else:
            if not equals and left and not left[-1].startswith("--"):
                value = left.pop()
            read, expected = _FLAGS[flag]
            try:
                options[flag.removeprefix("--")] = read(value)
            except (ValueError, OverflowError):
                problems.append(f"{flag} is {value!r:.80}. Give {expected}.")
    return ids, options, problems


def _matching(pattern: str, convert: Callable[[str], object] = str) -> Callable[[str], object]:
    def read(value: str) -> object:
        if not re.fullmatch(pattern, value):
            raise ValueError(value)
        return convert(value)

    return read


def _since(value: str) -> float:
    if age := _AGE.fullmatch(value):
        return now_ms() - float(age[1]) * _UNIT_MS[age[2]]
    return epoch_ms(value)


_FLAGS: dict[str, tuple[Callable[[str], object], str]] = {
    "--status": (_matching("|".join(TAGS)), f"one of {', '.join(TAGS)}"),
    "--agent": (_matching(".+"), "part of a name"),
    "--since": (_since, "an ISO-8601 time, or an age such as 90s, 30m, 1.5h or 7d"),
    "--tail": (_matching("[0-9]+", int), "a whole number, or 0 for all"),
}
_COMMANDS: dict[str, tuple[Callable[..., CommandResult], int, tuple[str, ...]]] = {
    "list": (list_command, 0, ("--status", "--agent", "--since", "--no-color")),
    "show": (show_command, 1, ()),
    "kill": (kill_command, 1, ()),
    "logs": (logs_command, 1, ("--tail",)),
}


def _find(registry: TaskRegistry | None, history: HistoryStore | None, id: str) -> TaskState | None:
    if registry and (state := registry.get(id)):
        return state
    return next(iter(recorded_states(history.read(id) if history else [])), None)


def _happening(record: Record) -> str:
    match record.get("type", "envelope"):
        case "spawn":
            return "spawn"
        case "progress":
            return f"progress {record['message']}"
        case "transition":
            return f"transition {record['from']} -> {record['to']}"
        case kind:
            return f"{kind} {record['status']}"


def _one_line(text: str) -> str:
    """Text that can neither fake another line nor steer the terminal."""
    return _CONTROLS.sub(" ", text)


def _say(writer: TextIO, line: str, result: CommandResult = OK) -> CommandResult:
    writer.write(f"{_one_line(line)}\n")
    return result
