"""Free golds and answers, each in its one spelling."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hivekit.core.answers import canonical, find_answer
from hivekit.lab.readers.answer_rows import BLANK, UNUSABLE, AnswerRows, Flags, Ints, for_distinct
from hivekit.lab.readers.grids import TEXT
from hivekit.lab.readers.normalisers import Normaliser, final_answer, unbracketed
from hivekit.lab.readers.numbers import EITHER_WAY, DecimalMark, showing, with_decimal_points
from hivekit.lab.readers.said import Said
from hivekit.lab.readers.spellings import MISSING_MARKS, NO_ANSWER_MARKS

_YES_AND_NO = (("yes", "no"), ("T", "F"), ("Y", "N"), ("1", "0"))
_MOST_SPELLINGS = 12
_STRAY = 10
"""Under one decimal comma in this many numbers is a list or a slip, and no sign of the file's."""


class Spellings:
    """Numbers each distinct answer, after the ``labels`` that are there already."""

    def __init__(
        self, labels: list[str], normalise: Normaliser | None, *, of_replies: bool
    ) -> None:
        self._codes = {label: code for code, label in enumerate(labels)}
        self._normalise = normalise
        self._of_replies = of_replies

    @property
    def labels(self) -> list[str]:
        return list(self._codes)

    def code(self, cell: str | None) -> int:
        """UNUSABLE where the normaliser makes nothing of a cell."""
        # What is found in a reply is canonical, so the gold must be too.
        if cell and (self._normalise is None or self._of_replies):
            cell = canonical(unbracketed(cell)) or cell
        name = self._normalise(cell) if cell and self._normalise else cell
        return UNUSABLE if name in (None, "") else self.verbatim(str(name))

    def verbatim(self, text: str) -> int:
        return self._codes.setdefault(text, len(self._codes))


@dataclass(frozen=True)
class FreeAnswers:
    """Codes of spellings. Multiple-choice rooms have blank truths and answers."""

    truth: Ints
    answers: Ints
    notes: list[str]


def grade_free(
    rows: AnswerRows,
    inside: Flags,
    said: Said,
    spellings: Spellings,
    *,
    decimal: DecimalMark | None,
    as_written: bool,
) -> FreeAnswers:
    """Grade the rows ``inside`` free rooms. ``as_written`` keeps ``NA`` and decimal commas."""
    gold_codes, distinct = rows.coded("gold")
    golds, stated = [final_answer(gold) for gold in distinct], said.texts
    typed = inside & ~said.is_reply & ~rows.generated
    notes = []
    no_gold, no_answer = {""}, {""}
    if not as_written:
        no_gold |= set(MISSING_MARKS)
        no_answer = no_gold | {m for m in NO_ANSWER_MARKS if m.lower() not in map(str.lower, golds)}
        written = [stated[code] for code in pd.unique(said.codes[typed])]
        if (decimal or _decimal_mark(rows, golds, written)) == ",":
            golds, stated = _with_points(golds), _with_points(stated)
            notes.append("Took the commas in golds and answers for decimal marks.")

    as_golds = {} if as_written else _spelt_as_golds(set(golds) - no_gold)

    def gold(code: int) -> int:
        return BLANK if golds[code] in no_gold else spellings.code(golds[code])

    def answer(code: int, is_reply: bool, is_typed: bool) -> int:
        text = (stated if is_typed else said.texts)[code]
        if text in no_answer:
            return BLANK
        found = find_answer(text, (), extract=said.extract) if is_reply else text
        # A 1 or 0 in a reply is a number, where in a cell it may be a yes or no.
        if as_golds and found and not (is_reply and found.isdigit()):
            found = as_golds.get(canonical(found), found)
        return spellings.code(found)

    truths, answers = np.full((2, len(rows)), BLANK)
    truths[inside] = for_distinct(gold, gold_codes[inside])
    rows.refuse(
        truths == UNUSABLE,
        lambda row: (
            f"the normaliser makes nothing of the gold {rows.shown('gold', row)}. Correct it, or "
            "pass another normalise=."
        ),
    )
    kinds = (flags[inside].astype(int) for flags in (said.is_reply, typed))
    answers[inside] = for_distinct(answer, said.codes[inside], *kinds)
    return FreeAnswers(rows.agreed("gold", truths, BLANK), answers, notes)


def _spelt_as_golds(golds: set[str]) -> dict[str | None, str]:
    """Where every gold is a yes or a no, the gold that each other way to write one stands for."""
    if len(golds) > _MOST_SPELLINGS:
        return {}
    written = {canonical(gold): gold for gold in sorted(golds)}
    for pair in _YES_AND_NO:
        if written.keys() <= set(pair):
            ways = (
                way
                for other in _YES_AND_NO
                if other != pair
                for way in zip(other, pair, strict=True)
            )
            return {other: written.get(own, own) for other, own in ways}
    return {}


def _with_points(cells: list[str]) -> list[str]:
    return with_decimal_points(pd.Series(cells, dtype=TEXT), ",").tolist()


def _decimal_mark(rows: AnswerRows, golds: list[str], answers: list[str]) -> DecimalMark:
    """The mark that settles numbers such as ``1.250`` and ``3,142``."""
    cells = pd.Series([*golds, *answers], dtype=TEXT)
    unclear = cells[cells.str.strip("$€£% ").str.fullmatch(EITHER_WAY)]
    if unclear.empty:
        return "."
    with_comma = showing(cells, ",")
    commas, points = cells[with_comma], cells[showing(cells, ".")]
    if not with_comma[: len(golds)].any() and (
        len(commas) < len(points) or _STRAY * len(commas) <= len(unclear)
    ):
        return "," if rows.has_decimal_commas and points.empty else "."
    if points.empty:
        return ","
    either = unclear.iloc[0]
    row = int(np.argmax((rows.text("gold") == either) | (rows.text("answer") == either)))
    raise rows.error(
        row,
        f"{either!r} may be in the thousands or not, as the file has both {commas.iloc[0]!r} and "
        f"{points.iloc[0]!r}. Pass decimal=',' or decimal='.'.",
    )
