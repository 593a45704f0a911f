"""Inspect AI's logs."""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from hivekit.core.answers import find_answer
from hivekit.core.errors import InputError
from hivekit.lab.readers.answer_rows import Source, log_source
from hivekit.lab.readers.files import PathLike, read_zipped_json
from hivekit.lab.readers.options import letter_place, option_label
from hivekit.lab.readers.tables import counted

_HEADERS = ("header.json", "_journal/start.json")
"""A run that was killed has only the second."""
_VERDICTS = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_SEVERAL_LETTERS = re.compile(r"[A-Z](, ?[A-Z])+")


def is_inspect_log(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("eval"), dict)


def read_inspect_log(path: PathLike) -> dict[str, Any]:
    """An ``.eval`` log in the layout of a ``.json`` one, with its ``samples``."""
    parts = dict(read_zipped_json(path, lambda m: m in _HEADERS or m.startswith("samples/")))
    log = next((parts[name] for name in _HEADERS if name in parts), None)
    samples = [part for name, part in parts.items() if name not in _HEADERS]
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
    """The first scorer's value, if it is a number from 0 to 1 or a word for one."""
    value = _value(sample)
    return value if 0 <= value <= 1 else None


def holds_ratings(samples: Iterable[Any]) -> bool:
    """Whether scores leave 0 to 1. Then a 1 is no verdict either: it may be the worst of 5."""
    for sample in samples:
        with suppress(AttributeError):  # A malformed sample is reported when it is read.
            if (value := _value(sample)) < 0 or value > 1:
                return True
    return False


def _value(sample: dict[str, Any]) -> float:
    value = first_score(sample).get("value")
    if isinstance(value, dict):
        value = next(iter(value.values()), None)
    if isinstance(value, str):
        value = _VERDICTS.get(value, _VERDICTS.get(value.lower(), value))
    with suppress(TypeError, ValueError):
        return float(value)  # type: ignore[arg-type]
    return math.nan


def first_score(sample: dict[str, Any]) -> dict[str, Any]:
    return next(iter((sample.get("scores") or {}).values()), None) or {}


def unfinished_note(log: dict[str, Any], name: str) -> list[str]:
    if (status := log.get("status", "started")) == "success":
        return []
    return [f"{name} is from a run that did not finish: its status is {status!r}."]


def inspect_source(log: dict[str, Any], name: str) -> Source:
    """A row for each sample and epoch, with the first scorer's answer and verdict."""
    task, model = log["eval"]["task"], log["eval"]["model"]
    # Inspect leaves a sample that failed unscored out of its own figures.
    samples = [s for s in log["samples"] if s.get("scores") or not s.get("error")]
    notes = unfinished_note(log, name)
    if failed := len(log["samples"]) - len(samples):
        notes.append(f"{name}: left out {counted(failed, 'sample')} that failed.")
    if scorers := next((list(sample["scores"]) for sample in samples if sample.get("scores")), []):
        notes.append(f"The verdicts of {task} are those of its scorer {scorers[0]!r}.")
    rows = {
        f"{sample['id']} of epoch {sample.get('epoch', 1)}": _row(sample, task, model)
        for sample in samples
    }
    if unscored := sum(math.isnan(row["score"]) for row in rows.values()):
        notes.append(f"{name}: graded {counted(unscored, 'sample')} with no verdict here.")
    return log_source(name, rows, notes, unit="sample")


def _row(sample: dict[str, Any], task: str, model: str) -> dict[str, Any]:
    about = sample.get("metadata") or {}
    targets = [sample["target"]] if isinstance(sample["target"], str) else sample["target"]
    reply = (sample.get("output") or {}).get("completion") or ""
    stated, choices = first_score(sample).get("answer"), sample.get("choices")
    # Scorers that search or judge a whole reply give it back as the answer.
    if stated is None or (not choices and _is_whole_reply(str(stated), reply)):
        labels = {option_label(place): text for place, text in enumerate(choices or ())}
        stated = find_answer(reply or stated, labels or None) or (
            "" if choices else stated or reply
        )
    if choices and _SEVERAL_LETTERS.fullmatch(right := ",".join(targets)):
        stated, targets, choices = _selection(stated, choices), [_selection(right, choices)], None
    return {
        "question_id": f"{task}/{sample['id']}",
        "repeat": sample.get("epoch", 1),
        "subject": about.get("subject") or about.get("category") or task,
        "question": sample["input"] if isinstance(sample["input"], str) else "",
        "options": json.dumps(choices) if choices else "",
        "model": model,
        "gold": targets[0] if targets else "",
        "answer": stated,
        "reply": reply,
        "score": _value(sample),
    } | ({"aliases": json.dumps(targets)} if len(targets) > 1 else {})


def _is_whole_reply(stated: str, reply: str) -> bool:
    return " " in stated.strip() and stated.strip().lower() == reply.strip().lower()


def _selection(letters: str, choices: list[str]) -> str:
    """Several chosen options as one free answer, which is the same in any order of the options."""
    places = map(letter_place, letters)
    return " | ".join(sorted(choices[at] for at in places if at is not None and at < len(choices)))
