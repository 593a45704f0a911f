"""From golds and answers as written to places among each question's options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_OPTIONS, check_size
from hivekit.lab.readers.answer_rows import PROBABILITY, AnswerRows, Ints, first_rows
from hivekit.lab.readers.normalisers import (
    Normaliser,
    normalise_number,
    normalise_text,
)
from hivekit.lab.readers.options import letter_place, match_option, option_label, parse_options

BLANK = -1
UNUSABLE = -2

_USUAL_OPTIONS = 10
"""Where nothing states the options, an answer up to J is taken to be one."""
_BY_NUMBER = "Options may be numbered from 0 or from 1, so write their letters instead."

Texts = Sequence[Sequence[str] | None]
"""Each room's option texts, where they are known."""


@dataclass(frozen=True)
class Graded:
    """Each room's options and truth, and each row's answer."""

    labels: Sequence[str]
    options: Ints
    """For each room, indices into ``labels``, padded with -1."""
    truth: Ints
    answers: Ints
    """A place among the room's options, or BLANK, or UNUSABLE."""
    texts: Texts | None = None
    notes: Sequence[str] = ()
    free: bool = False
    """Whether the options are whatever was answered."""


def grade(rows: AnswerRows, normalise: Normaliser | None) -> Graded:
    """Grade multiple-choice answers, given as letters or as option texts, or else free ones."""
    texts = _option_texts(rows)
    if texts is not None:
        return _grade_choices(rows, texts, normalise or normalise_text)
    if normalise is not None:
        return _grade_free(rows, normalise)
    if _has_lettered_golds(rows):
        return _grade_choices(rows, None, normalise_text)
    golds, answers = rows.text("gold"), rows.text("answer")
    _refuse_numbered_golds(rows)
    written = pd.concat([golds, answers[~rows.generated]]).unique()
    if all(normalise_number(cell) for cell in written if cell):
        graded, how = _grade_free(rows, normalise_number), "under normalise='numeric'"
    else:
        graded = _grade_free(rows, lambda cell: normalise_number(cell) or normalise_text(cell))
        how = "by value if they are numbers, and else under normalise='text'"
    note = f"The golds are not option letters, so answers are compared {how}."
    return replace(graded, notes=[note, *graded.notes])


def _refuse_numbered_golds(rows: AnswerRows) -> None:
    golds = rows.text("gold")
    if golds.str.fullmatch("[0-9]?").all() and _are_mostly_letters(rows.text("answer")):
        row = int(np.argmax(golds != ""))
        raise rows.error(
            row, f"the gold is {rows.shown('gold', row)}, but the answers are letters. {_BY_NUMBER}"
        )


def _has_lettered_golds(rows: AnswerRows) -> bool:
    golds = {gold.upper() for gold in rows.text("gold").unique() if gold}
    if golds in ({"T", "F"}, {"T"}, {"Y", "N"}, {"Y"}, {"N"}):
        return False
    return _are_mostly_letters(rows.text("gold"))


def _are_mostly_letters(cells: pd.Series) -> bool:
    counts = cells.value_counts().drop("", errors="ignore")
    letters = sum(count for cell, count in counts.items() if letter_place(str(cell)) is not None)
    return bool(letters and 2 * letters >= counts.sum())


def _grade_choices(rows: AnswerRows, texts: Texts | None, normalise: Normaliser) -> Graded:
    golds = _places(rows, "gold", texts, normalise)
    answers = _places(rows, "answer", texts, normalise)
    if (golds == UNUSABLE).any():
        row = int(np.argmax(golds == UNUSABLE))
        cause = f"the gold {rows.shown('gold', row)} is neither a letter nor a listed option."
        remedy = (
            "Correct it, or list the texts in an options column. Read questions with free "
            "answers apart from the others, with normalise='text' or normalise='numeric'."
        )
        numbered = texts is not None and rows.text("gold").str.fullmatch("[0-9]?").all()
        raise rows.error(row, f"{cause} {_BY_NUMBER if numbered else remedy}")
    truth = rows.agreed("gold", golds, BLANK)
    counts = _stated_counts(rows, texts)
    notes = []
    if not counts.all():
        width = _infer_count(rows, truth[counts == 0], answers[counts[rows.room] == 0])
        counts = np.where(counts == 0, width, counts)
        notes.append(
            f"Took the options to be A to {option_label(width - 1)}, the last letter in use. "
            "An n_options column can say otherwise."
        )
    if (beyond := golds >= counts[rows.room]).any():
        row = int(np.argmax(beyond))
        options = f"A to {option_label(counts[rows.room[row]] - 1)}"
        raise rows.error(
            row, f"the gold {rows.shown('gold', row)} is not in {options}. Correct it."
        )
    answers[answers >= counts[rows.room]] = UNUSABLE
    slots = np.arange(counts.max())
    labels = [option_label(slot) for slot in range(len(slots))]
    return Graded(
        labels, np.where(slots < counts[:, None], slots, -1), truth, answers, texts, notes
    )


def _option_texts(rows: AnswerRows) -> list[list[str] | None] | None:
    if "options" not in rows:
        return None
    codes, cells = pd.factorize(rows.text("options"))
    distinct: dict[tuple[str, ...], int] = {(): 0}
    lists = []
    for code, cell in enumerate(cells.tolist()):
        try:
            listed = tuple(parse_options(cell)) if cell else ()
        except InputError as error:
            raise rows.error(int(np.argmax(codes == code)), str(error)) from None
        lists.append(distinct.setdefault(listed, len(distinct)))
    if len(distinct) == 1:
        return None
    by_number = [list(listed) or None for listed in distinct]
    return [by_number[number] for number in rows.agreed("options", np.array(lists)[codes], 0)]


def _places(rows: AnswerRows, column: str, texts: Texts | None, normalise: Normaliser) -> Ints:
    codes, uniques = pd.factorize(rows.text(column))
    cells = uniques.tolist()
    letters = np.array([_or_unusable(letter_place(cell)) if cell else BLANK for cell in cells])
    places: Ints = letters[codes]
    if texts is None:
        return places

    def as_texts(chosen: Ints) -> Ints:
        pair_of, pairs = pd.factorize(rows.room[chosen] * len(cells) + codes[chosen])
        found = [
            match_option(cells[code], texts[room] or (), letters_first=False, normalise=normalise)
            for room, code in (divmod(pair, len(cells)) for pair in pairs.tolist())
        ]
        return np.array([_or_unusable(place) for place in found], dtype=int)[pair_of]

    listed = np.array([len(options or ()) for options in texts])[rows.room]
    lettered = np.flatnonzero((places >= 0) & (places < listed))
    worded = np.flatnonzero((listed > 0) & ((places == UNUSABLE) | (places >= listed)))
    places[worded] = as_texts(worded)
    if not (places[worded] >= 0).any():
        return places
    # The column holds option texts, so "C" may be the third option or carbon's symbol.
    reread = as_texts(lettered)
    doubtful = lettered[reread != places[lettered]]
    if len(doubtful) and any(cells[codes[r]] not in (texts[rows.room[r]] or ()) for r in lettered):
        raise rows.error(
            doubtful[0],
            f"the {column} {rows.shown(column, doubtful[0])} is one option's letter and another's "
            "text, and the column holds both kinds. Write only letters, or only texts.",
        )
    places[lettered] = reread
    return places


def _or_unusable(place: int | None) -> int:
    return UNUSABLE if place is None else place


def _stated_counts(rows: AnswerRows, texts: Texts | None) -> Ints:
    """Each room's number of options, or 0 where the table does not say."""
    stated = rows.numbers("n_options")
    usable = np.isnan(stated) | (
        (stated >= 2) & (stated <= MAX_OPTIONS) & (stated.round() == stated)
    )
    if not usable.all():
        row = int(np.argmin(usable))
        remedy = f"Write a whole number from 2 to {MAX_OPTIONS:,}."
        raise rows.error(row, f"n_options is {rows.shown('n_options', row)}. {remedy}")
    counts: Ints = rows.agreed("n_options", np.nan_to_num(stated).astype(int), 0)
    if texts is None:
        return counts
    listed = np.array([len(options or ()) for options in texts])
    if (differing := (listed > 0) & (counts > 0) & (listed != counts)).any():
        room = int(np.argmax(differing))
        cause = f"n_options is {counts[room]}, but {listed[room]} options are listed. Correct one."
        raise rows.error(rows.first[room], cause)
    return np.where(listed > 0, listed, counts)


def _infer_count(rows: AnswerRows, truth: Ints, answers: Ints) -> int:
    headings = [name for name in rows.frame.columns if name.startswith(PROBABILITY)]
    with_probability = [letter_place(name.removeprefix(PROBABILITY)) or 0 for name in headings]
    last_answer = answers[answers < _USUAL_OPTIONS].max(initial=1)
    return max(int(last_answer), int(truth.max()), *with_probability) + 1


def _grade_free(rows: AnswerRows, normalise: Normaliser) -> Graded:
    """A room's options are its gold and the distinct answers that it got."""
    codes, cells = pd.factorize(pd.concat([rows.text("gold"), rows.text("answer")]))
    names = [normalise(cell) if cell else None for cell in cells.tolist()]
    named = pd.Series([None if name in (None, "") else str(name) for name in names], dtype=object)
    label_of, labels = pd.factorize(named, sort=True)
    label_of[(label_of < 0) & (cells != "")] = UNUSABLE
    golds, answers = np.split(label_of[codes], 2)
    if (golds == UNUSABLE).any():
        row = int(np.argmax(golds == UNUSABLE))
        cause = f"the normaliser makes nothing of the gold {rows.shown('gold', row)}"
        raise rows.error(row, f"{cause}. Correct it, or pass another normalise=.")
    rooms = np.arange(len(rows.first))
    answered = answers >= 0
    room = np.concatenate([rooms, rows.room[answered]])
    label = np.concatenate([rows.agreed("gold", golds, BLANK), answers[answered]])
    pairs, pair_of = np.unique(room * len(labels) + label, return_inverse=True)
    pair_room, pair_label = np.divmod(pairs, len(labels))
    slot = np.arange(len(pairs)) - first_rows(pair_room, len(rooms))[pair_room]
    check_size("The number of options", slot.max() + 1, MAX_OPTIONS, "Use a coarser normaliser.")
    options = np.full((len(rooms), slot.max() + 1), -1)
    options[pair_room, slot] = pair_label
    answers[answered] = slot[pair_of[len(rooms) :]]
    note = (
        "A question's options are its gold and the answers given. Where no model gave the gold, "
        "an arm that draws among all options can still hit it."
    )
    return Graded(
        labels.tolist(), options, slot[pair_of[: len(rooms)]], answers, notes=[note], free=True
    )
