"""What long and wide tables share, whether they hold answers or scores."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.lab.readers.answer_rows import Source
from hivekit.lab.readers.grids import TEXT
from hivekit.lab.readers.headers import plain_name
from hivekit.lab.readers.numbers import parse_numbers
from hivekit.lab.readers.spellings import folded_name
from hivekit.lab.readers.tables import Table, unused_note

SHARED_COLUMNS: Mapping[str, Sequence[str]] = {
    "question_id": ("qid", "item_id", "doc_id", "problem_id", "id", "sample_id", "item"),
    "model": ("model_name", "model_id", "member", "agent"),
    "subject": ("category", "topic", "domain"),
    "question": ("question_text",),
    "cost": (),
    "tokens": ("total_tokens",),
    "repeat": ("epoch",),
    "sample": ("sample_index", "sample_idx", "sample_number"),
}
GOLD_NAMES = (
    *("gold_answer", "correct_answer", "right_answer", "answer_key", "ground_truth"),
    *("truth", "target", "label"),
)
MEASURES = "confidence|(?:total)?cost(?:.?usd)?|price|(?:total)?tokens|latency|seconds|time"
DETAILS = f"(?:is)?correct|score|accuracy|{MEASURES}|explanation|rationale|reasoning"
_NEVER_MODELS = re.compile(
    r"fold|split|source|index|unnamed\d+|notes?|comments?|remarks?|difficulty|level|dataset|"
    r"benchmark|task|prompt|context|passage|solution|date|timestamp|url|majority(vote)?|"
    r"total|sum|mean|average|oracle|gold|key|(expected|reference)(answer)?|.*unused|"
    r"(n|num)?(options|choices)|year|month|seed|version|lang(uage)?|(question|prompt)?length|"
    + "|".join(
        [DETAILS, *map(plain_name, GOLD_NAMES)]
        + [plain_name(name) for names in SHARED_COLUMNS.values() for name in names]
    )
)


def tidied(table: Table) -> Table:
    """Without totals and marks of missing texts, and with the question for an id if need be."""
    table = table.without_totals("question_id" if "question_id" in table.frame else "question")
    table = table.without_missing_marks("question", "options", "reply")
    frame = table.frame
    if "question_id" not in frame and "question" in frame:
        frame = frame.assign(question_id=frame["question"])
    if "tokens" in frame and parse_numbers(frame["tokens"], lambda: ".")[1].any():
        frame = frame.rename(columns={"tokens": "tokens (unused)"})
    return table.changed(frame)


def with_model(table: Table, owner: str | None) -> Table:
    """A long table with a model in every row. ``owner`` is the model whose file or sheet it is."""
    if "model" not in table.frame and owner:
        table = table.changed(table.frame.assign(model=owner))
    table.require_filled("model")
    return table


def may_be_model(heading: str) -> bool:
    """False for the usual headings of other things."""
    return not _NEVER_MODELS.fullmatch(plain_name(heading))


def named_columns(headings: Sequence[str], models: Sequence[str]) -> list[str]:
    """The headings that ``models=`` names, in its own spelling if they have it."""
    loosely = {folded_name(name) for name in models if name not in headings}
    return [name for name in headings if name in models or folded_name(name) in loosely]


def check_wide(
    table: Table, chosen: Sequence[str], models: Sequence[str] | None, value: str
) -> None:
    """Refuse a table that cannot have a column of ``value``s for each model."""
    frame = table.frame
    again = frame["question_id"].duplicated()
    if "repeat" not in frame and "sample" not in frame and 2 * again.sum() >= len(frame):
        raise table.error(
            again.idxmax(),
            f"question {frame['question_id'][again].iloc[0]!r} has a second row, but the table has "
            f"no column 'model' or {value!r}. Remove the row, or say which columns those are with "
            f"columns={{'model': 'your heading', {value!r}: 'your heading'}}.",
        )
    if not chosen:
        hint = suggest(models[0], frame.columns) if models else "Add a column for each model."
        raise InputError(f"{table.name} has no model and {value} columns, nor any model's. {hint}")
    check_size(f"The number of models in {table.name}", len(chosen), MAX_MEMBERS, "Use models=.")


def lengthened(
    table: Table, about: pd.DataFrame, models: Mapping[str, str], **values: object
) -> Source:
    """A wide table with a row for each model. ``models`` has each one's name by its heading."""
    rows = np.tile(np.arange(len(about)), len(models))
    names = pd.array(list(models.values()), dtype=TEXT).repeat(len(about))
    unused = [name for name in table.frame.columns if name not in {*about.columns, *models}]
    reading = f"Took each of these columns for a model: {', '.join(models)}."
    notes = [*table.notes, *unused_note(unused), reading]
    return Source(table.name, about.iloc[rows].assign(model=names, **values), notes)  # type: ignore[arg-type]
