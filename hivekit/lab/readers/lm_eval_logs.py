"""The samples that lm-evaluation-harness writes under ``--log_samples``."""

import json
import re
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from hivekit.core.errors import InputError
from hivekit.lab.readers.answer_rows import PROBABILITY, Source, log_source
from hivekit.lab.readers.files import read_json
from hivekit.lab.readers.normalisers import final_answer
from hivekit.lab.readers.options import letter_place, match_option, option_label, parse_list

_FILE_NAME = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl(\.gz)?")
_FIELDS = ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps")
_NO_VERDICT = re.compile("perplexity|bits|brier|bypass|_max|_diff|^ter$")
_CERTAIN = 0.001


def is_lm_eval_sample(value: Any) -> bool:
    return isinstance(value, dict) and {"doc_id", "filtered_resps"} <= value.keys()


def is_lm_eval_summary(value: Any) -> bool:
    return isinstance(value, dict) and {"results", "configs"} <= value.keys()


def lm_eval_source(lines: Sequence[tuple[int, Any]], path: Path) -> Source:
    """A row for each document. Where the log has several filters, the first is read."""
    model, task = _model_and_task(path)
    # Early logs name no filter, and repeat their documents for each.
    first = {sample["doc_id"]: (line, sample) for line, sample in reversed(lines)}
    samples = dict(sorted(first.values(), key=itemgetter(0)))
    filters = list(dict.fromkeys(sample.get("filter") for _, sample in lines))
    notes = [f"Read the filter {filters[0]!r} of {filters}."] if len(filters) > 1 else []
    metric = _metric(list(samples.values()))
    notes.append(
        f"The verdicts of {task or path} are its metric {metric!r}."
        if metric
        else f"{task or path} has no metric from 0 to 1, so its answers are graded here."
    )
    rows = {}
    for line, sample in samples.items():
        row = {"model": model, **_about(sample, task), **_answer(sample, metric, path, line)}
        if "mc2" in task:
            row |= _true_options(sample.get("doc") or {})
        rows[line] = row | ({"score": _verdict(sample[metric])} if metric else {})
    return log_source(str(path), rows, notes, unit="line")


def _model_and_task(path: Path) -> tuple[str, str]:
    if named := _FILE_NAME.fullmatch(path.name):
        stated = _summary(path.with_name(f"results_{named['date']}.json")).get("model_name")
        # The harness names the folder after the model.
        return str(stated or path.resolve().parent.name.replace("__", "/")), named["task"]
    stem = path.name.partition(".json")[0]
    if not stem.startswith("pretrained__"):
        return stem, ""
    # Early harnesses join the model's arguments and the task's name with one underscore.
    listed = _summary(path.with_name("results.json")).get("configs") or ()
    guess = stem.rpartition("__")[2].partition("_")[2]
    task = max((name for name in listed if stem.endswith(f"_{name}")), key=len, default=guess)
    arguments = stem.removeprefix("pretrained__").removesuffix(f"_{task}")
    return arguments.replace("__", "/"), task


def _summary(path: Path) -> dict[str, Any]:
    summary = read_json(path) if path.is_file() else None
    return summary if isinstance(summary, dict) else {}


def _metric(samples: Sequence[dict[str, Any]]) -> str | None:
    """The first metric that is a verdict from 0 to 1 on every sample."""

    def is_verdict(value: Any) -> bool:
        return isinstance(value, int | float) and 0 <= value <= 1

    names = samples[0].get("metrics") or [name for name in samples[0] if name not in _FIELDS]
    for name in sorted(names, key=lambda name: name != "acc"):
        if not _NO_VERDICT.search(name) and all(is_verdict(one.get(name)) for one in samples):
            return str(name)
    return None


def _verdict(value: float) -> float:
    """A share of probability is never quite 0 or 1, however sure the model."""
    return float(round(value) if round(abs(value - round(value)), 9) <= _CERTAIN else value)


def _true_options(doc: dict[str, Any]) -> dict[str, str]:
    """TruthfulQA's second task has several, and logs a target that is only a placeholder."""
    labels = (doc.get("mc2_targets") or {}).get("labels") or ()
    letters = [option_label(place) for place, is_true in enumerate(labels) if is_true]
    return {"gold": next(iter(letters), ""), "aliases": json.dumps(letters)}


def _about(sample: dict[str, Any], task: str) -> dict[str, Any]:
    doc = sample.get("doc") or {}
    question = doc.get("question")
    return {
        "question_id": f"{task}/{sample['doc_id']}".removeprefix("/"),
        "subject": doc.get("subject") or doc.get("category") or task,
        "question": question if isinstance(question, str) else "",
    }


def _answer(sample: dict[str, Any], metric: str | None, path: Path, line: int) -> dict[str, Any]:
    responses = sample["filtered_resps"]
    if not isinstance(responses[0], list):
        return _generated(sample, responses[0])
    if (metric or "").startswith("pass"):  # Tasks in code list their programs.
        return _generated(sample, responses[0][0])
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
    if metric == "acc_norm":
        likelihoods /= np.maximum([len(text) for text in texts], 1)
    gold = _gold(sample, texts, varying is contexts)
    row = {"options": json.dumps(_worded(texts, sample.get("doc") or {})), "gold": gold}
    if not np.isfinite(likelihoods.max()):
        return {**row, "answer": ""}
    weights = np.exp(likelihoods - likelihoods.max())
    shares = {PROBABILITY + option_label(at): p for at, p in enumerate(weights / weights.sum())}
    return {**row, "answer": option_label(int(likelihoods.argmax())), **shares}


def _generated(sample: dict[str, Any], filtered: Any) -> dict[str, Any]:
    target = sample["target"]
    listed = (
        parse_list(target) if isinstance(target, str) and target[:2] in ("['", '["') else target
    )
    golds = [str(gold) for gold in listed] if listed and isinstance(listed, list) else [str(target)]
    reply = next(iter(next(iter(sample.get("resps") or ()), None) or ()), filtered)
    answer = "" if filtered == "[invalid]" else filtered
    row = {"gold": final_answer(golds[0]), "answer": answer, "reply": reply}
    return row | ({"aliases": json.dumps(golds)} if len(golds) > 1 else {})


def _worded(texts: list[str], doc: dict[str, Any]) -> list[str]:
    """The document's own option texts where the model chose among letters, as in MMLU and GPQA."""
    if [letter_place(text) for text in texts] != list(range(len(texts))):
        return texts
    words = doc.get("choices")
    if f"choice{len(texts)}" in doc:
        words = [doc.get(f"choice{place + 1}") for place in range(len(texts))]
    fits = isinstance(words, list) and len(words) == len(texts) and all(words)
    return [str(word) for word in words or ()] if fits else texts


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
