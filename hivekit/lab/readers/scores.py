"""From tables of right and wrong to recorded rooms."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.readers import table_shapes
from hivekit.lab.readers.answer_rows import AnswerRows, Flags, Floats, Source
from hivekit.lab.readers.grids import TEXT
from hivekit.lab.readers.layout import Layout, keep_models, with_usable_questions
from hivekit.lab.readers.numbers import parse_numbers
from hivekit.lab.readers.prices import Prices, read_prices
from hivekit.lab.readers.sources import Readable, TableKind, model_names, open_sources
from hivekit.lab.readers.spellings import VERDICT_WORDS
from hivekit.lab.readers.tables import Table, unused_note
from hivekit.lab.rooms import RecordedRooms

_COLUMNS: Mapping[str, Sequence[str]] = {
    **table_shapes.SHARED_COLUMNS,
    "question": ("question_text", "prompt", "query", "text", "input"),
    "score": (
        *("correct", "is_correct", "right", "verdict", "passed", "result", "acc", "accuracy"),
        "exact_match",
    ),
}
_ABOUT_QUESTION = ("question_id", "subject", "question", "repeat", "sample")
_WORDS = VERDICT_WORDS | dict.fromkeys("tyc", "1") | dict.fromkeys("fni", "0")
_DETAIL_OF = re.compile(rf"(.+?)[\W_]+(?:total.)?({table_shapes.DETAILS}|is.correct)", re.I)
_MEASURE_OF = re.compile(rf"({table_shapes.MEASURES})[\W_]+(.+)", re.I)


def read_scores(
    source: Readable | Iterable[Readable],
    *,
    prices: Prices | None = None,
    columns: Mapping[str, str | None] | None = None,
    models: Sequence[str] | None = None,
    skip_unusable: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    seed: int = 0,
) -> RecordedRooms:
    """Read which questions each model got right, with no answers, as rooms.

    >>> table = pd.DataFrame({"question": ["Why?", "How?"], "small": [True, False], "big": True})
    >>> hk.read_scores(table, prices={"small": 1, "big": 20}).members
    ('small', 'big')

    A wide table has a column for each model, and a long one the columns model and score. A score is
    true or false, or a number from 0 to 1; an empty one was never asked. Arms that pick one model
    run on these rooms, and those that compare answers are refused. The arguments are those of
    :func:`read_answers`, and so are the files, logs included.
    """
    names, priced = model_names(models), read_prices(prices)
    kind = TableKind(_COLUMNS, ("score",), partial(_table_source, models=names))
    sources, origin = open_sources(source, kind, columns=columns, encoding=encoding, sheet=sheet)
    rows = AnswerRows(sources)
    keep_models(rows, names)
    if (unscored := np.isnan(rows.numbers("score"))).all():
        raise InputError(f"{origin} holds no scores. To grade answers, use read_answers.")
    rows.drop(unscored)
    arguments = with_usable_questions(rows, partial(_arguments, rows, priced), skip=skip_unusable)
    return RecordedRooms.of_scores(**arguments, source=origin, seed=seed)


def _arguments(rows: AnswerRows, prices: Mapping[str, float] | None) -> dict[str, Any]:
    scores = rows.numbers("score")
    rows.refuse(
        (scores < 0) | (scores > 1),
        lambda row: (
            f"the score of {rows.shown('model', row)} is {rows.shown('score', row)}. Scale scores "
            "to run from 0 to 1. If that is no model, list the real ones in models=."
        ),
    )
    layout = Layout(rows)
    arguments = layout.about_rooms(prices)
    notes = dict.fromkeys([layout.summary("score"), *layout.absences(), *rows.notes])
    return {**arguments, "scores": layout.table(scores, np.nan), "notes": notes}


def _table_source(table: Table, owner: str | None, *, models: Sequence[str] | None) -> Source:
    is_long = "model" in table.frame or "score" in table.frame
    numbered = not is_long and "question_id" not in table.frame
    table = table_shapes.tidied(table)
    if numbered:
        ids = pd.array(np.arange(len(table.frame)).astype(str), dtype=TEXT)
        table = table.changed(table.frame.assign(question_id=ids))
    table.require_filled("question_id")
    if not is_long:
        return _wide(table, models)
    table.require("score")
    table = table_shapes.with_model(table, owner)
    used = [name for name in table.frame.columns if name in _COLUMNS]
    numbers = {name: table.numbers(name) for name in ("cost", "tokens") if name in used}
    frame = table.frame[used].assign(score=_checked(table, "score"), **numbers)
    notes = [*table.notes, *unused_note(list(table.frame.columns.drop(used)))]
    return Source(table.name, frame, notes)


def _wide(table: Table, models: Sequence[str] | None) -> Source:
    frame = table.frame
    about = frame[[name for name in frame.columns if name in _ABOUT_QUESTION]]
    names: dict[str, str] = {}
    details: dict[tuple[str, str], str] = {}
    for heading in frame.columns.drop(about.columns):
        measure = _MEASURE_OF.fullmatch(heading)
        detail = _DETAIL_OF.fullmatch(f"{measure[2]}_{measure[1]}" if measure else heading)
        name, kind = (detail[1], detail[2].lower()) if detail else (heading, "score")
        if heading in (models or ()):
            names[heading] = heading
        elif not kind.endswith(("correct", "score", "accuracy")):
            details[name, kind] = heading
        elif (
            table_shapes.named_columns([name], models) if models else _holds_scores(table, heading)
        ):
            names[heading] = name
    table_shapes.check_wide(table, list(names), models, "score")
    values = {"score": np.concatenate([_checked(table, heading) for heading in names])}
    for kind in ("cost", "tokens"):
        if all((name, kind) in details for name in names.values()):
            headings = [details[name, kind] for name in names.values()]
            values[kind] = np.concatenate([table.numbers(heading) for heading in headings])
            table = replace(table, frame=table.frame.drop(columns=headings))
    return table_shapes.lengthened(table, about, names, **values)


def _holds_scores(table: Table, heading: str) -> bool:
    values, unusable = _parsed(table.frame[heading])
    return table_shapes.may_be_model(heading) and bool((~np.isnan(values)).sum() > unusable.sum())


def _parsed(cells: pd.Series) -> tuple[Floats, Flags]:
    codes, distinct = pd.factorize(cells)
    digits = pd.Series([_WORDS.get(cell.lower(), cell) for cell in distinct], dtype=TEXT)
    values, unusable = parse_numbers(digits, lambda: None)
    return values[codes], unusable[codes]


def _checked(table: Table, column: str) -> Floats:
    values, unusable = _parsed(table.frame[column])
    if unusable.any():
        row = table.frame.index[int(np.argmax(unusable))]
        remedy = "Write true, false or a number from 0 to 1, or leave it empty if never asked."
        raise table.error(row, f"{column} is {table.frame[column][row]!r:.60}. {remedy}")
    return values
