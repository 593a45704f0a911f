"""Inspect AI's logs."""

import json
import re
from contextlib import suppress
from typing import Any

from hivekit.core.errors import InputError
from hivekit.lab.readers.answer_rows import Source, counted, log_source
from hivekit.lab.readers.files import PathLike, format_suffix, read_json, read_zipped_json

_HEADERS = ("header.json", "_journal/start.json")
"""A run that was killed has only the second."""
_VERDICTS = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_STATED_ANSWER = re.compile(r"ANSWER ?:([^\n]*)", re.IGNORECASE)


def is_inspect_log(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("eval"), dict)


def read_inspect_log(path: PathLike, *, encoding: str | None = None) -> dict[str, Any]:
    """A ``.json`` or ``.eval`` log in the layout of the first, with its ``samples``."""
    if format_suffix(path) == ".eval":
        parts = dict(read_zipped_json(path, lambda m: m in _HEADERS or m.startswith("samples/")))
        log = next((parts[name] for name in _HEADERS if name in parts), None)
        samples = [part for name, part in parts.items() if name not in _HEADERS]
    else:
        log = read_json(path, encoding=encoding)
        samples = []
    if not isinstance(log, dict) or not is_inspect_log(log):
        raise InputError(f"{path} is no Inspect log: it has no 'eval' header. Check the path.")
    return current_layout({**log, "samples": log.get("samples") or samples})


def current_layout(log: dict[str, Any]) -> dict[str, Any]:
    """A log whose samples have ``scores``, ``events`` and ``output.completion``, however old."""
    samples = log.get("samples") or []
    if not isinstance(samples, list):
        return log
    return {**log, "samples": [_current(s) if isinstance(s, dict) else s for s in samples]}


def _current(sample: dict[str, Any]) -> dict[str, Any]:
    sample = dict(sample)
    if score := sample.pop("score", None):
        sample["scores"] = {"score": score}
    if isinstance(transcript := sample.pop("transcript", None), dict):
        sample["events"] = transcript.get("events", [])
        sample["attachments"] = transcript.get("content", {})
    with suppress(LookupError, TypeError, AttributeError):  # A failed sample has no output.
        if not (output := sample["output"]).get("completion"):
            sample["output"] = {**output, "completion": _text(output["choices"][0]["message"])}
    return sample


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part.get("type") == "text")


def verdict(sample: dict[str, Any]) -> float | None:
    """The first scorer's value, if it is one number from 0 to 1 or a word for one."""
    value = next(iter((sample.get("scores") or {}).values()), {}).get("value")
    if isinstance(value, dict) and len(value) == 1:
        [value] = value.values()
    if isinstance(value, str):
        value = _VERDICTS.get(value, _VERDICTS.get(value.lower(), value))
    with suppress(TypeError, ValueError):
        return float(value) if 0 <= float(value) <= 1 else None
    return None


def inspect_source(log: dict[str, Any], name: str) -> Source:
    """A row for each sample and epoch, with the answer that the first scorer extracted."""
    samples = log.get("samples") or []
    task, model = log["eval"]["task"], log["eval"]["model"]
    notes = []
    if (status := log.get("status", "started")) != "success":
        notes.append(f"{name} is from a run that did not finish: its status is {status!r}.")
    if failed := sum(bool(sample.get("error")) for sample in samples):
        notes.append(f"{name}: {counted(failed, 'sample')} failed, and count as blank.")
    rows = {
        f"{sample['id']} of epoch {sample.get('epoch', 1)}": _row(sample, task, model)
        for sample in samples
    }
    return log_source(name, rows, notes, unit="sample")


def _row(sample: dict[str, Any], task: str, model: str) -> dict[str, Any]:
    about = sample.get("metadata") or {}
    target = sample["target"]
    if isinstance(target, list):  # Rooms have one right answer, so a sample with more is dropped.
        target = target[0] if len(target) == 1 else ""
    return {
        "question_id": f"{task}/{sample['id']}",
        "repeat": sample.get("epoch", 1),
        "subject": about.get("subject") or about.get("category") or task,
        "question": sample["input"] if isinstance(sample["input"], str) else "",
        "options": json.dumps(sample["choices"]) if sample.get("choices") else "",
        "model": model,
        "gold": target,
        "answer": "" if sample.get("error") else _answer(sample),
    }


def _answer(sample: dict[str, Any]) -> Any:
    for score in (sample.get("scores") or {}).values():
        if score.get("answer") is not None:
            return score["answer"]
    reply = (sample.get("output") or {}).get("completion") or ""
    return [reply, *_STATED_ANSWER.findall(reply)][-1]
