"""Long and wide tables of answers."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hivekit.lab.readers import table_shapes
from hivekit.lab.readers.answer_rows import PROBABILITY, Floats, Source
from hivekit.lab.readers.grids import TEXT
from hivekit.lab.readers.headers import plain_name
from hivekit.lab.readers.numbers import parse_numbers
from hivekit.lab.readers.options import accepted_answers, gather_options
from hivekit.lab.readers.spellings import VERDICT_WORDS
from hivekit.lab.readers.tables import Table, unused_note

KNOWN_COLUMNS: Mapping[str, Sequence[str]] = {
    **table_shapes.SHARED_COLUMNS,
    "gold": table_shapes.GOLD_NAMES,
    "answer": ("model_answer", "prediction", "pred", "predicted", "response", "choice"),
    "reply": ("completion", "model_output", "model_response", "generation", "output"),
    "options": ("choices",),
    "n_options": ("num_options", "n_choices", "num_choices"),
    "confidence": (),
    "score": (),
}

_NUMBERS = ("n_options", "confidence", "cost", "tokens")
_ABOUT_QUESTION = (
    *("question_id", "gold", "subject", "question", "options", "n_options", "repeat", "sample"),
)
_DETAIL_OF = re.compile(f"(.+?)(?:{table_shapes.DETAILS})|(?:{table_shapes.DETAILS})(.+)")
_ANSWER_WORD = re.compile("^{0}|{0}$".format("(answer|pred(iction)?|response|output|choice)"))
_PROBABILITY = re.compile(r"p(?:rob(?:ability)?)?(?:[_ (.-]+(.+?)\)?|([a-z]))", re.IGNORECASE)
_ROWS_THAT_SHOW_A_MARK = 1_000


def table_source(
    table: Table,
    owner: str | None = None,
    *,
    models: Sequence[str] | None = None,
    trust_scores: bool = False,
) -> Source:
    """The answers in a table. ``owner`` names whose they are if it has no model column."""
    is_long = any(name in table.frame for name in ("model", "answer", "reply"))
    # In a wide table, a bare A or B could as well be a model.
    table = table_shapes.tidied(table.changed(gather_options(table.frame, bare_letters=is_long)))
    table.require_filled("question_id")
    if not (is_long and "score" in table.frame):
        table.require("gold")
    if not is_long:
        return _wide(table, models)
    if "reply" not in table.frame:
        table.require("answer")
    table = table_shapes.with_model(table, owner)
    frame = table.frame
    numbers = {name: name for name in _NUMBERS if name in frame}
    numbers |= {PROBABILITY + option: name for option, name in _probability_columns(frame).items()}
    values = {name: table.numbers(heading) for name, heading in numbers.items()}
    used = [name for name in frame.columns if name in KNOWN_COLUMNS and name != "score"]
    notes = list(table.notes)
    if (verdicts := _verdicts(table, trust_scores)) is not None:
        values["score"], used = verdicts, [*used, "score"]
        notes.append(f"{table.name}: kept the verdicts in its score column.")
    notes += unused_note(list(frame.columns.drop([*used, *numbers.values()])))
    shown = [frame[name].head(_ROWS_THAT_SHOW_A_MARK) for name in numbers.values()]
    return Source(table.name, frame[used].assign(**values), notes, number_cells=shown)


def with_aliases(source: Source) -> Source:
    """Golds that list the accepted answers, unless the answers are lists too."""
    frame = source.frame
    if source.generated or "gold" not in frame or not frame["gold"].iloc[0].startswith("["):
        return source
    listed = {gold: accepted_answers(gold) for gold in frame["gold"].unique() if gold}
    said = (frame[name] for name in ("answer", "reply") if name in frame)
    if not all(listed.values()) or any(cells.str.contains(r"""\[['"]""").any() for cells in said):
        return source
    firsts = frame["gold"].map(lambda gold: gold and listed[gold][0])
    aliases = frame["gold"].map(lambda gold: gold and json.dumps(listed[gold]))
    frame = frame.assign(gold=firsts.astype(TEXT), aliases=aliases.astype(TEXT))
    note = f"{source.name}: took each gold for a list of answers, any of which is right."
    return replace(source, frame=frame, notes=[*source.notes, note])


def _verdicts(table: Table, trusted: bool) -> Floats | None:
    """The score column, unless it may be something else of that name, such as a probability."""
    if "score" not in table.frame:
        return None
    cells = table.frame["score"]
    digits = cells.str.lower().map(VERDICT_WORDS).fillna(cells).astype(cells.dtype)
    table = table.changed(table.frame.assign(score=digits))
    if trusted or "gold" not in table.frame or (table.frame["gold"] == "").all():
        return table.numbers("score")
    values, unusable = parse_numbers(table.frame["score"], lambda: None)
    plain = np.isin(values[~np.isnan(values)], (0, 0.5, 1)).all()
    return values if plain and not unusable.any() else None


def _probability_columns(frame: pd.DataFrame) -> dict[str, str]:
    """The headings such as ``p_A`` and ``prob(yes)`` by their option, but not ``p_value``."""
    found = filter(None, map(_PROBABILITY.fullmatch, frame.columns))
    headings = {(match[1] or match[2]).upper(): match[0] for match in found}
    if words := [option for option in headings if len(option) > 2]:
        stated = frame.columns.intersection(["gold", "answer"])
        said = {cell.upper() for name in stated for cell in frame[name].unique()}
        headings = {o: name for o, name in headings.items() if o in said or o not in words}
    return headings if len(headings) > 1 else {}


def _wide(table: Table, models: Sequence[str] | None) -> Source:
    frame = table.frame
    about = frame[[name for name in frame.columns if name in _ABOUT_QUESTION]]
    others = list(frame.columns.drop(about.columns))
    if models is None:
        headings = set(map(plain_name, others))
        headings |= {_ANSWER_WORD.sub("", heading) for heading in headings}
        chosen = [name for name in others if _holds_answers(name, headings)]
    else:
        chosen = table_shapes.named_columns(others, models)
    table_shapes.check_wide(table, chosen, models, "answer")
    if "n_options" in frame:
        about = about.assign(n_options=table.numbers("n_options"))
    answers = pd.concat([frame[name] for name in chosen]).array
    source = table_shapes.lengthened(table, about, {name: name for name in chosen}, answer=answers)
    return replace(source, guessed=models is None)


def _holds_answers(heading: str, headings: set[str]) -> bool:
    """False for the usual headings of other things, and for ``gpt_cost`` beside ``gpt_answer``."""
    detail = _DETAIL_OF.fullmatch(plain_name(heading))
    return table_shapes.may_be_model(heading) and not (
        detail and (detail[1] or detail[2]) in headings
    )
