"""Long and wide tables of answers."""

import json
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.lab.readers.answer_rows import PROBABILITY, Source
from hivekit.lab.readers.grids import TEXT
from hivekit.lab.readers.headers import plain_name
from hivekit.lab.readers.options import option_label
from hivekit.lab.readers.tables import Table, unused_note

KNOWN_COLUMNS: Mapping[str, Sequence[str]] = {
    "question_id": ("qid", "item_id", "doc_id", "problem_id", "id", "sample_id", "item"),
    "model": ("model_name", "model_id", "member", "agent"),
    "gold": (
        *("gold_answer", "correct_answer", "right_answer", "answer_key", "ground_truth"),
        *("truth", "target", "label"),
    ),
    "answer": ("model_answer", "prediction", "pred", "predicted", "response", "choice"),
    "subject": ("category", "topic", "domain"),
    "question": ("question_text",),
    "options": ("choices",),
    "n_options": ("num_options", "n_choices", "num_choices"),
    "confidence": (),
    "cost": (),
    "repeat": ("epoch",),
}

_NUMBERS = ("n_options", "confidence", "cost")
_ABOUT_QUESTION = ("question_id", "gold", "subject", "question", "options", "n_options", "repeat")
_DETAILS = (
    "(is)?correct|score|accuracy|confidence|cost|tokens|latency|seconds|"
    "explanation|rationale|reasoning"
)
_NEVER_MODELS = re.compile(
    r"fold|split|source|index|unnamed\d+|notes?|comments?|remarks?|difficulty|level|dataset|"
    r"benchmark|task|prompt|context|passage|solution|date|timestamp|url|majority(vote)?|.*unused|"
    + "|".join([_DETAILS, *(plain_name(n) for k in _ABOUT_QUESTION for n in KNOWN_COLUMNS[k])])
)
_DETAIL_OF = re.compile(f"(.+?)({_DETAILS})")
_PROBABILITY = re.compile(r"p(?:rob(?:ability)?)?(?:[_ (.-]+(.+?)\)?|([a-z]))", re.IGNORECASE)
_OPTION_TEXT = re.compile(r"(?:option|choice)?([a-z])")


def table_source(table: Table, *, model: str | None, models: Sequence[str] | None) -> Source:
    """The answers in a table. ``model`` names whose they are if it has no model column."""
    frame = _gather_options(table.frame)
    if "question_id" not in frame and "question" in frame:
        frame = frame.assign(question_id=frame["question"])
    table = Table(table.name, frame, table.notes)
    table.require_filled("question_id")
    table.require("gold")
    numbers = {name: table.numbers(name) for name in _NUMBERS if name in frame}
    if "model" not in frame and "answer" not in frame:
        return _wide(Table(table.name, frame.assign(**numbers), table.notes), models)
    if "model" not in frame and model:
        table = Table(table.name, frame := frame.assign(model=model), table.notes)
    table.require("answer")
    table.require_filled("model")
    used = [name for name in frame if name in KNOWN_COLUMNS]
    by_option = _probability_columns(frame)
    numbers |= {PROBABILITY + option: table.numbers(name) for option, name in by_option.items()}
    unused = list(frame.columns.drop([*used, *by_option.values()]))
    return Source(table.name, frame[used].assign(**numbers), _notes(table, unused))


def _probability_columns(frame: pd.DataFrame) -> dict[str, str]:
    """The headings such as ``p_A`` and ``prob(yes)`` by their option, but not ``p_value``."""
    found = filter(None, map(_PROBABILITY.fullmatch, frame.columns))
    headings = {(match[1] or match[2]).upper(): match[0] for match in found}
    if words := [option for option in headings if len(option) > 2]:
        said = {cell.upper() for name in ("gold", "answer") for cell in frame[name].unique()}
        headings = {o: name for o, name in headings.items() if o in said or o not in words}
    return headings if len(headings) > 1 else {}


def _notes(table: Table, unused: Sequence[str]) -> list[str]:
    return [*table.notes, *unused_note(unused)]


def _gather_options(frame: pd.DataFrame) -> pd.DataFrame:
    """Make one options column of the columns ``option_a``, ``option_b``, ... or ``A``, ``B``."""
    # In a wide table, a bare A or B could as well be a model.
    bare_allowed = "answer" in frame
    by_letter = {
        found[1].upper(): heading
        for heading in frame.columns
        if (found := _OPTION_TEXT.fullmatch(plain_name(heading)))
        and (bare_allowed or len(found[0]) > 1)
    }
    headings: list[str] = []
    while heading := by_letter.get(option_label(len(headings))):
        headings.append(heading)
    if len(headings) < 2 or "options" in frame:
        return frame
    listed = [_option_list(row) for row in frame[headings].to_numpy().tolist()]
    return frame.drop(columns=headings).assign(options=pd.array(listed, dtype=TEXT))


def _option_list(texts: list[str]) -> str:
    while texts and not texts[-1]:
        texts.pop()
    return json.dumps(texts) if texts else ""


def _may_be_model(heading: str, headings: set[str]) -> bool:
    """False for the usual headings of other things, and for ``gpt_correct`` beside ``gpt``."""
    detail = _DETAIL_OF.fullmatch(heading)
    return not _NEVER_MODELS.fullmatch(heading) and not (detail and detail[1] in headings)


def _wide(table: Table, models: Sequence[str] | None) -> Source:
    frame = table.frame
    if "repeat" not in frame and (again := frame["question_id"].duplicated()).any():
        raise table.error(
            again.idxmax(),
            f"question {frame['question_id'][again].iloc[0]!r} has a second row, but the table has "
            "no column 'model' or 'answer'. Remove the row, or say which columns those are with "
            "columns={'model': 'your heading', 'answer': 'your heading'}.",
        )
    about = [name for name in frame.columns if name in _ABOUT_QUESTION]
    others = list(frame.columns.drop(about))
    if models is None:
        headings = set(map(plain_name, others))
        chosen = [name for name in others if _may_be_model(plain_name(name), headings)]
    else:
        chosen = [name for name in others if name in models]
    if not chosen:
        hint = suggest(models[0], others) if models else "Add a column of answers for each model."
        raise InputError(f"{table.name} has no model and answer columns, nor any model's. {hint}")
    check_size(f"The number of models in {table.name}", len(chosen), MAX_MEMBERS, "Use models=.")
    rows = np.tile(np.arange(len(frame)), len(chosen))
    long = (
        frame[about]
        .iloc[rows]
        .assign(
            model=pd.array(chosen, dtype=TEXT).repeat(len(frame)),
            answer=pd.concat([frame[name] for name in chosen]).array,
        )
    )
    reading = f"Took each of these columns for a model: {', '.join(chosen)}."
    notes = _notes(table, [name for name in others if name not in chosen])
    return Source(table.name, long, [*notes, reading])
