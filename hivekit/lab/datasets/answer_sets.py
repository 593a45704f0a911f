"""Data sets of models' answers."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hivekit.core.errors import InputError, suggest
from hivekit.host.files import shipped
from hivekit.lab.datasets.downloads import PUBLICATIONS
from hivekit.lab.readers.answer_rows import Source, log_source
from hivekit.lab.readers.answer_tables import KNOWN_COLUMNS, table_source
from hivekit.lab.readers.assembly import assemble
from hivekit.lab.readers.files import PathLike, read_zipped_json
from hivekit.lab.readers.tables import Table, counted, read_table
from hivekit.lab.rooms import RecordedRooms

_GUESSED_FOR = (
    "Llama-3.1-70B-Instruct",
    "Llama-3.1-8B-Instruct",
    "mathstral-7B",
    "gemini-1.5-flash-002",
)
"""MMLU-Pro records a letter for these even where the reply gives none, right only by chance."""
_STATES_ANSWER = re.compile(r"answer is \(?[A-J]|[aA]nswer:\s*[A-J]")


def small_models() -> RecordedRooms:
    """Five small open models' answers to 2,000 model-written questions in 8 subjects. Offline.

    >>> train, test = hk.datasets.small_models().split(test=0.5, seed=0)

    Each answer is the option that the model found likeliest, with every option's probability.
    """
    folder = shipped("data") / "small_models"
    questions = read_table(folder / "questions.jsonl.gz", KNOWN_COLUMNS).frame
    answers = read_table(folder / "answers.csv.gz", KNOWN_COLUMNS)
    table = Table(
        answers.name, answers.frame.join(questions.set_index("question_id"), "question_id")
    )
    credit = (
        "The questions are model-written, from templates. The answers are real: each is the "
        "model's likeliest option, as scored by lm-evaluation-harness."
    )
    arguments = assemble([table_source(table)], notes=[credit])
    return RecordedRooms(**arguments, source="hivekit's small_models set")


def mmlu_pro(
    *,
    models: Sequence[str] | None = None,
    base_url: str | None = None,
    cache: PathLike | None = None,
) -> RecordedRooms:
    """Twelve models' published answers to MMLU-Pro (Wang et al. 2024, Apache-2.0; 43 MB).

    >>> rooms = hk.datasets.mmlu_pro(models=["Yi-34B", "jamba-1.5-large"])

    A question is kept, once, if the files of all the chosen ``models`` have it with the same text,
    options and gold. ``base_url`` names a mirror, and ``cache`` the folder for downloads. The
    rooms' notes carry the credit and licence.
    """
    published = PUBLICATIONS["mmlu_pro"]
    paths = {_model_of(path): path for path in published.hashes}
    chosen = [models] if isinstance(models, str) else list(dict.fromkeys(models or paths))
    for name in chosen:
        if name not in paths:
            raise InputError(f"MMLU-Pro has no answers of {name!r}. {suggest(name, paths)}")
    files = published.fetch([paths[name] for name in chosen], base_url, cache)
    sources = [_read_results(file, name) for name, file in zip(chosen, files, strict=True)]
    kept = _agreed_questions(sources)
    notes = [f"{published.title} is by {published.credit}. Licence: {published.licence}."]
    if dropped := len(set().union(*(source.frame.index for source in sources))) - len(kept):
        notes.append(f"Dropped {counted(dropped, 'question')} that repeat or differ between files.")
    cut = [replace(source, frame=source.frame.loc[kept]) for source in sources]
    return RecordedRooms(**assemble(cut, notes=notes), source=published.title)


def _model_of(path: str) -> str:
    name = path.removeprefix("eval_results/model_outputs_").removesuffix("_5shots.zip")
    return name.replace("Meta-Llama-3_1", "Llama-3.1")


def _read_results(file: Path, model: str) -> Source:
    records = [record for _, part in read_zipped_json(file) for record in part]
    rows = {}
    guesses = 0
    for record in records:
        if isinstance(record, dict):
            guessed = model in _GUESSED_FOR and _is_guess(record)
            guesses += guessed
            rows[record["question_id"]] = {
                "question_id": f"mmlu_pro-{int(record['question_id']):05}",
                "subject": record["category"],
                "question": record["question"],
                "options": json.dumps(record["options"]),
                "gold": record["answer"],
                "model": model,
                "answer": None if guessed else record.get("pred"),
            }
    note = f"Blanked {counted(guesses, 'letter')} of {model}, where its reply states no answer."
    return log_source(str(file), rows, [note] if guesses else [], unit="question")


def _is_guess(record: dict[str, Any]) -> bool:
    reply = record.get("model_outputs") or record.get("generated_text") or ""
    return bool(record.get("pred")) and not _STATES_ANSWER.search(str(reply))


def _agreed_questions(sources: Sequence[Source]) -> list[Any]:
    agreed, *others = (
        source.frame[["subject", "question", "options", "gold"]].reset_index() for source in sources
    )
    for other in others:
        agreed = agreed.merge(other.drop(columns="subject"))
    return agreed.sort_values("index").drop_duplicates(["question", "options"])["index"].tolist()
