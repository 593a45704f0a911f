"""The lines of a history: how they are written, and the tasks that they tell of."""

import json
import math
import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from typing import Any, TypeGuard

from pydantic import BaseModel

from hivekit.host.progress import Progress
from hivekit.host.tasks.states import TAGS, Failure, TaskState

Record = dict[str, Any]
"""An event, which has a ``type``, or an envelope: a whole task on one line."""

VERSION = 1
TASK_ID = re.compile(r"tsk_[A-Za-z0-9]{8,}")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_LAST_MS = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MILLISECOND
_SUMMARY_CHARS = 200
_EVENT_FIELDS: dict[str, dict[str, type]] = {
    "spawn": {"meta": dict},
    "progress": {"message": str},
    "transition": {"from": str, "to": str},
    "complete": {"status": str},
}
_ENVELOPE_FIELDS: dict[str, type] = dict.fromkeys(
    ("subagent_type", "prompt", "status", "log_path", "started_at"), str
)
_ENVELOPE_STATE = ("task_id", "status", "started_at", "completed_at", "result", "error")


def iso_time(milliseconds: float) -> str:
    moment = _EPOCH + int(milliseconds) * _MILLISECOND
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def epoch_ms(iso: str) -> int:
    """An ISO-8601 time in milliseconds. Without a zone it is in UTC."""
    moment = datetime.fromisoformat(iso)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND


def time_of(record: Record) -> int:
    if "type" in record:
        return int(record["ts"])
    return epoch_ms(record.get("completed_at") or record["started_at"])


def as_json(value: object) -> str:
    """Strict JSON on one line. NaN is null, and what JSON cannot hold is a short summary."""
    try:
        return json.dumps(_plain(value), ensure_ascii=False, allow_nan=False)
    except RecursionError:
        if isinstance(value, dict) and "result" in value:
            return as_json({**value, "result": f"<{type(value['result']).__name__}>"})
        return json.dumps(f"<{type(value).__name__}>")


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, BaseModel):
        return _plain(dict(value))
    if (shape := getattr(value, "shape", None)) is not None:
        return _plain(value.item()) if shape == () else f"<{type(value).__name__} of shape {shape}>"
    summary = f"<{type(value).__name__}>"
    with suppress(Exception):
        summary = " ".join(repr(value).split())
    return summary if len(summary) <= _SUMMARY_CHARS else f"{summary[: _SUMMARY_CHARS - 1]}…"


def flaw(record: Any) -> str | None:
    """Why this is neither an event nor an envelope, or None if it is one."""
    if not isinstance(record, dict):
        return "it is not an object"
    if not TASK_ID.fullmatch(str(record.get("task_id"))):
        return "task_id is not tsk_ and 8 or more letters or digits"
    needed = _EVENT_FIELDS.get(str(record["type"])) if "type" in record else _ENVELOPE_FIELDS
    if needed is None:
        return f"type is not one of {', '.join(_EVENT_FIELDS)}"
    for name, kind in needed.items():
        if not isinstance(record.get(name), kind):
            return f"{name} is missing or of another type"
        if kind is str and name in ("status", "from", "to") and record[name] not in TAGS:
            return f"{name} is not one of {', '.join(TAGS)}"
    if "type" in record:
        return None if _is_time(record.get("ts")) else "ts is not a time in epoch milliseconds"
    with suppress(ValueError, TypeError):
        if _is_time(epoch_ms(record["started_at"])) and _is_time(time_of(record)):
            return None
    return "started_at or completed_at is not an ISO-8601 time"


def _is_time(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and 0 <= value <= _LAST_MS


def event(kind: str, task_id: str, ts: int, **fields: Any) -> Record:
    """An event's record, without the fields that are None."""
    given = {name: value for name, value in fields.items() if value is not None}
    return {"type": kind, "task_id": task_id, "ts": ts, **given}


def spawn_event(state: TaskState) -> Record:
    owner = {"host": platform.node(), "pid": os.getpid()}
    inline = state.status == "passthrough" or None
    fields = {"meta": dict(state.meta), "version": VERSION, "owner": owner, "inline": inline}
    return event("spawn", state.id, state.started_at, **fields)


def complete_event(state: TaskState) -> Record:
    error = None
    if state.error:
        error = {name: text for name, text in asdict(state.error).items() if text is not None}
    fields = {"status": state.status, "result": state.result, "error": error}
    return event("complete", state.id, state.updated_at, **fields)


def recorded_states(records: Iterable[Record]) -> list[TaskState]:
    """Each task as its records leave it, in the order of their first records.

    One whose process died on this machine before it could say so is ``killed_on_disconnect``.
    """
    states: dict[str, TaskState] = {}
    owners: dict[str, Any] = {}
    for record in records:
        id, ts = record["task_id"], time_of(record)
        # A task's first records may have been in an archive that has since been pruned.
        known = states.get(id) or TaskState(id=id, status="running", started_at=ts, updated_at=ts)
        states[id] = replace(known, updated_at=ts, **_changes(record, ts))
        owners.setdefault(id, record.get("owner"))
    return [
        replace(state, status="killed_on_disconnect", completed_at=state.updated_at)
        if not state.is_final and _has_died(owners[id])
        else state
        for id, state in states.items()
    ]


def _changes(record: Record, ts: int) -> dict[str, Any]:
    match record.get("type"):
        case "spawn":
            status = "passthrough" if record.get("inline") else "running"
            return {"meta": record["meta"], "status": status}
        case "progress":
            return {"progress": Progress(record["message"])}
        case "transition":
            return {"status": record["to"]}
        case "complete":
            return {**_ending(record), "completed_at": ts}
    meta = {key: value for key, value in record.items() if key not in _ENVELOPE_STATE}
    if "subagent_name" in meta:
        meta["agent"] = meta.pop("subagent_name")
    times = {"started_at": epoch_ms(record["started_at"]), "completed_at": None}
    ended = {"completed_at": ts} if record.get("completed_at") else {}
    return {**_ending(record), "meta": meta, **times, **ended}


def _ending(record: Record) -> dict[str, Any]:
    error = record.get("error")
    if isinstance(error, dict):
        error = Failure(str(error.get("message")), error.get("stack"))
    elif error is not None:
        error = Failure(str(error))
    return {"status": record["status"], "result": record.get("result"), "error": error}


def _has_died(owner: Any) -> bool:
    if os.name != "posix" or not isinstance(owner, dict) or owner.get("host") != platform.node():
        return False
    with suppress(PermissionError, KeyError, TypeError, OverflowError):
        try:
            os.kill(owner["pid"], 0)  # Signal 0 only asks whether the process exists.
        except ProcessLookupError:
            return True
    return False
