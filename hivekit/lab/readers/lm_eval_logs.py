"""The samples that lm-evaluation-harness writes under ``--log_samples``."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hivekit.core.errors import InputError
from hivekit.lab.readers.answer_rows import PROBABILITY, Source, log_source
from hivekit.lab.readers.files import read_json
from hivekit.lab.readers.options import match_option, option_label

_FILE_NAME = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl(\.gz)?")


def is_lm_eval_sample(value: Any) -> bool:
    return isinstance(value, dict) and {"doc_id", "filtered_resps"} <= value.keys()


def is_lm_eval_summary(value: Any) -> bool:
    return isinstance(value, dict) and {"results", "configs"} <= value.keys()


def lm_eval_source(lines: Sequence[tuple[int, Any]], path: Path) -> Source:
    """A row for each document. Where the log has several filters, the first is read."""
    named = _FILE_NAME.fullmatch(path.name)
    task = named["task"] if named else ""
    model = _model(path, named["date"]) if named else path.name.partition(".json")[0]
    filters = list(dict.fromkeys(sample.get("filter") for _, sample in lines))
    notes = [f"Read the filter {filters[0]!r} of {filters}."] if len(filters) > 1 else []
    if any("acc_norm" in sample for _, sample in lines):
        notes.append("Each answer is the likeliest option, as for acc and not acc_norm.")
    rows = {
        number: {"model": model, **_about(sample, task), **_answer(sample, path, number)}
        for number, sample in lines
        if sample.get("filter") == filters[0]
    }
    return log_source(str(path), rows, notes, unit="line")


def _model(path: Path, date: str) -> str:
    """The name in the run's summary, else that of the folder, which the harness names after it."""
    summary = path.with_name(f"results_{date}.json")
    stated = read_json(summary).get("model_name") if summary.is_file() else None
    return str(stated or path.resolve().parent.name.replace("__", "/"))


def _about(sample: dict[str, Any], task: str) -> dict[str, Any]:
    doc = sample.get("doc") or {}
    question = doc.get("question")
    return {
        "question_id": f"{task}/{sample['doc_id']}".removeprefix("/"),
        "subject": doc.get("subject") or doc.get("category") or task,
        "question": question if isinstance(question, str) else "",
    }


def _answer(sample: dict[str, Any], path: Path, line: int) -> dict[str, Any]:
    responses = sample["filtered_resps"]
    if not isinstance(responses[0], list):
        reply = "" if responses[0] == "[invalid]" else responses[0]
        # GSM8K's target is a worked solution, with the answer after its last ####.
        return {"gold": str(sample["target"]).rpartition("####")[2], "answer": reply}
    if len(responses) < 2:
        raise InputError(
            f"{path}, line {line}: one likelihood is no choice among options. "
            "Use a multiple_choice or generate_until task."
        )
    contexts, endings = _requests(sample["arguments"])
    # For acc_mutual_info, the harness scores each option a second time, with no context.
    count = len(responses) // 2 if "acc_mutual_info" in sample else len(responses)
    # In tasks such as WinoGrande the options are contexts, which share one ending.
    varying = endings if len(set(endings)) > 1 else contexts
    texts = [text.strip() for text in varying[:count]]
    likelihoods = np.array([float(response[0]) for response in responses[:count]])
    row = {"options": json.dumps(texts), "gold": _gold(sample, texts, varying is contexts)}
    if not np.isfinite(likelihoods.max()):
        return {**row, "answer": ""}
    weights = np.exp(likelihoods - likelihoods.max())
    shares = {PROBABILITY + option_label(at): p for at, p in enumerate(weights / weights.sum())}
    return {**row, "answer": option_label(int(likelihoods.argmax())), **shares}


def _requests(arguments: Any) -> tuple[list[str], list[str]]:
    if isinstance(arguments, dict):
        arguments = [list(request.values()) for request in arguments.values()]
    return [request[0] for request in arguments], [request[1] for request in arguments]


def _gold(sample: dict[str, Any], texts: list[str], by_context: bool) -> str:
    """The right letter. The harness logs an option's index or its text, and both as strings."""
    target = str(sample["target"]).strip()
    if by_context:  # The target is then the shared ending, and only the document knows the gold.
        return _gold_from_document(sample.get("doc") or {})
    by_index = int(target) if target.isdecimal() and int(target) < len(texts) else None
    by_text = match_option(target, texts, letters_first=False)
    places = [place for place in (by_index, by_text) if place is not None]
    if len(set(places)) > 1 and "acc" in sample:
        # Among options that are numbers, "2" may be either. The logged score can rule one out.
        chosen = np.argmax([float(r[0]) for r in sample["filtered_resps"][: len(texts)]])
        places = [place for place in places if (place == chosen) == bool(sample["acc"])] or places
    return option_label(places[0]) if places else target


def _gold_from_document(doc: dict[str, Any]) -> str:
    number = str(doc.get("answer", ""))
    return {"1": "A", "2": "B"}.get(number, "") if "option1" in doc else ""
