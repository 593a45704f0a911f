"""From golds and answers as written to places among each question's options."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_OPTIONS, check_size
from hivekit.lab.readers.answer_rows import PROBABILITY, AnswerRows, Ints, first_rows
from hivekit.lab.readers.normalisers import Normaliser
from hivekit.lab.readers.options import letter_place, match_option, option_label, parse_options

BLANK = -1
UNUSABLE = -2

_FREE_ANSWERS = "For free answers, pass normalise='text' or normalise='numeric'."


@dataclass(frozen=True)
class Graded:
    """Each room's options and truth, and each row's answer."""

    labels: Sequence[str]
    options: Ints
    """For each room, indices into ``labels``, padded with -1."""
    truth: Ints
    answers: Ints
    """A place among the room's options, or BLANK, or UNUSABLE."""
    texts: Sequence[Sequence[str] | None] | None = None
    notes: Sequence[str] = field(default=())


def grade_choices(rows: AnswerRows) -> Graded:
    """Grade multiple-choice answers, given as letters or as the options' texts."""
    texts = _option_texts(rows)
    golds = _places(rows, "gold", texts)
    if (golds == UNUSABLE).any():
        row = int(np.argmax(golds == UNUSABLE))
        raise rows.error(
            row,
            f"the gold {rows.shown('gold', row)} is neither a letter nor a listed option. "
            f"Write a letter, or list the texts in an options column. {_FREE_ANSWERS}",
        )
    truth = rows.agreed("gold", golds, BLANK)
    counts = _stated_counts(rows, texts)
    notes = []
    if not counts.all():
        width = _infer_count(rows, truth[counts == 0])
        counts = np.where(counts == 0, width, counts)
        notes.append(
            f"Took the options to be A to {option_label(width - 1)}, the last letter among the "
            "golds and probabilities. An n_options column can say otherwise."
        )
    if (beyond := golds >= counts[rows.room]).any():
        row = int(np.argmax(beyond))
        options = f"A to {option_label(counts[rows.room[row]] - 1)}"
        raise rows.error(
            row, f"the gold {rows.shown('gold', row)} is not in {options}. Correct it."
        )
    answers = _places(rows, "answer", texts)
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
    by_number = [list(listed) or None for listed in distinct]
    return [by_number[number] for number in rows.agreed("options", np.array(lists)[codes], 0)]


def _places(rows: AnswerRows, column: str, texts: Sequence[Sequence[str] | None] | None) -> Ints:
    codes, uniques = pd.factorize(rows.text(column))
    cells = uniques.tolist()
    letters = np.array([_or_unusable(letter_place(cell)) if cell else BLANK for cell in cells])
    places: Ints = letters[codes]
    if texts is None:
        return places
    # "C" may be the third option or carbon's symbol. It is read as most of its column is.
    letters_first = bool((places >= 0).sum() >= (places == UNUSABLE).sum())
    doubtful = np.flatnonzero(places == UNUSABLE if letters_first else places != BLANK)
    pair_of, pairs = pd.factorize(rows.room[doubtful] * len(cells) + codes[doubtful])
    matches = [
        _or_unusable(match_option(cells[code], listed, letters_first=letters_first))
        if (listed := texts[room])
        else letters[code]
        for room, code in (divmod(pair, len(cells)) for pair in pairs.tolist())
    ]
    places[doubtful] = np.array(matches, dtype=int)[pair_of]
    return places


def _or_unusable(place: int | None) -> int:
    return UNUSABLE if place is None else place


def _stated_counts(rows: AnswerRows, texts: Sequence[Sequence[str] | None] | None) -> Ints:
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


def _infer_count(rows: AnswerRows, truth: Ints) -> int:
    headings = [name for name in rows.frame.columns if name.startswith(PROBABILITY)]
    with_probability = [letter_place(name.removeprefix(PROBABILITY)) or 0 for name in headings]
    return max(1, int(truth.max()), *with_probability) + 1


def grade_free(rows: AnswerRows, normalise: Normaliser) -> Graded:
    """Grade free answers. A room's options are its gold and the distinct answers that it got."""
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
    return Graded(labels.tolist(), options, slot[pair_of[: len(rooms)]], answers, notes=[note])
