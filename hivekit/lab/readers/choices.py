"""Multiple-choice golds and answers as places among each question's options."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from hivekit.core.answers import find_answer
from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_OPTIONS
from hivekit.lab.readers.answer_rows import (
    BLANK,
    PROBABILITY,
    UNUSABLE,
    AnswerRows,
    Flags,
    Ints,
    for_distinct,
)
from hivekit.lab.readers.normalisers import Normaliser
from hivekit.lab.readers.options import letter_place, match_option, option_label, parse_options
from hivekit.lab.readers.said import Said
from hivekit.lab.readers.spellings import NO_ANSWER_MARKS, evenly_spaced

BY_NUMBER = "Options may be numbered from 0 or from 1, so write their letters instead."
NUMBERED = r"\(?[0-9]?\)?"

USUAL_OPTIONS = 10
"""Where nothing states the options, an answer up to J is taken to be one."""


@dataclass(frozen=True)
class Listings:
    """The lists of option texts in a table. List 0 is empty."""

    lists: list[tuple[str, ...]]
    of_row: Ints
    of_room: Ints
    """The order in which a room's first row lists them, to which its other rows are aligned."""

    def aligned(self, rows: AnswerRows, places: Ints) -> Ints:
        """Places in each row's own list, as places in its room's."""
        if len(self.lists) == 1:
            return places
        wanted = self.of_room[rows.room]
        moved = np.flatnonzero((self.of_row != wanted) & (places >= 0))
        places = places.copy()
        places[moved] = for_distinct(self._move, places[moved], self.of_row[moved], wanted[moved])
        return places

    def _move(self, place: int, own: int, wanted: int) -> int:
        texts, others = ([*map(evenly_spaced, self.lists[code])] for code in (own, wanted))
        if place >= len(texts):
            return place
        twins = [at for at, text in enumerate(others) if text == texts[place]]
        return twins[texts[:place].count(texts[place])]


class GradedChoices(NamedTuple):
    """The multiple-choice rooms. The others have no options, and blank truths and answers."""

    counts: Ints
    truth: Ints
    answers: Ints
    """A place among the room's options, or BLANK, or UNUSABLE."""
    notes: list[str]


def read_listings(rows: AnswerRows) -> Listings:
    if "options" not in rows:
        return Listings([()], np.zeros(len(rows), int), np.zeros(len(rows.first), int))
    codes, cells = pd.factorize(rows.text("options"))
    numbers: dict[tuple[str, ...], int] = {(): 0}
    faults: dict[int, str] = {}
    listed = np.zeros(len(cells), int)
    for code, cell in enumerate(cells.tolist()):
        try:
            listed[code] = numbers.setdefault(tuple(parse_options(cell)), len(numbers))
        except InputError as error:
            faults[code] = str(error)
    rows.refuse(np.isin(codes, list(faults)), lambda row: faults[codes[row]])
    of_row = listed[codes]
    sets = pd.Series([tuple(sorted(map(evenly_spaced, texts))) for texts in numbers]).factorize()[0]
    rows.agreed("options", sets[of_row], 0)
    of_room = np.append(of_row, 0)[rows.first_in_room(of_row > 0)]
    return Listings(list(numbers), np.where(of_row > 0, of_row, of_room[rows.room]), of_room)


def grade_choices(
    rows: AnswerRows, chosen: Flags, listings: Listings, said: Said, normalise: Normaliser | None
) -> GradedChoices:
    """Grade the ``chosen`` rooms, whose answers are letters, option texts or whole replies."""
    if not chosen.any():
        rooms = np.zeros(len(chosen), int)
        return GradedChoices(rooms, rooms + BLANK, np.full(len(rows), BLANK), [])
    inside = chosen[rows.room]
    golds = _places(rows, "gold", inside, *rows.coded("gold"), listings, normalise)
    rows.refuse(golds == UNUSABLE, lambda row: _no_option(rows, row, listings))
    golds = listings.aligned(rows, golds)
    truth = rows.agreed("gold", golds, BLANK)
    answers = _places(rows, "answer", inside, said.codes, said.texts, listings, normalise)
    counts = np.where(chosen, _stated_counts(rows, listings), 0)
    unread = answers != BLANK if said.extract else answers == UNUSABLE
    if len(replies := np.flatnonzero(unread & (said.is_reply | rows.generated))):
        widths = np.where(counts > 0, counts, max(USUAL_OPTIONS, truth.max() + 1))
        answers[replies] = _found(said, replies, listings, widths[rows.room])
    answers = listings.aligned(rows, answers)
    notes = []
    if (unstated := chosen & (counts == 0)).any():
        counts[unstated] = width = _infer_count(rows, truth[unstated], answers[unstated[rows.room]])
        notes.append(
            f"Took the options to be A to {option_label(width - 1)}, the last letter in use. "
            "An n_options column can say otherwise."
        )
    offered = counts[rows.room]
    rows.refuse(
        golds >= offered,
        lambda row: (
            f"the gold {rows.shown('gold', row)} is not in A to {option_label(offered[row] - 1)}. "
            "Correct it."
        ),
    )
    answers[answers >= offered] = UNUSABLE
    return GradedChoices(counts, truth, answers, notes)


def _no_option(rows: AnswerRows, row: int, listings: Listings) -> str:
    cause = f"the gold {rows.shown('gold', row)} is neither a letter nor a listed option."
    if listings.of_row[row] and rows.text("gold").str.fullmatch(NUMBERED).all():
        return f"{cause} {BY_NUMBER}"
    return f"{cause} Correct it, or give questions with free answers a subject of their own."


def _places(
    rows: AnswerRows,
    column: str,
    inside: Flags,
    codes: Ints,
    cells: list[str],
    listings: Listings,
    normalise: Normaliser | None,
) -> Ints:
    """The option that each cell names in its row's own list."""
    marks = np.array([not cell or cell in NO_ANSWER_MARKS for cell in cells])
    letters = np.array([_or_unusable(letter_place(cell)) if cell else BLANK for cell in cells])
    if len(listings.lists) == 1:
        letters[marks] = BLANK
    places: Ints = letters[codes] if inside.all() else np.where(inside, letters[codes], BLANK)
    if len(listings.lists) == 1:
        return places

    def as_text(code: int, listing: int) -> int:
        texts = listings.lists[listing]
        return _or_unusable(
            match_option(cells[code], texts, letters_first=False, normalise=normalise)
        )

    listed = np.array([len(texts) for texts in listings.lists])[listings.of_row]
    worded = np.flatnonzero((listed > 0) & ((places == UNUSABLE) | (places >= listed)))
    lettered = np.flatnonzero((places >= 0) & (places < listed))
    places[worded] = for_distinct(as_text, codes[worded], listings.of_row[worded])
    if (places[worded] >= 0).any():
        # The column holds option texts, so "C" may be the third option or carbon's symbol.
        reread = for_distinct(as_text, codes[lettered], listings.of_row[lettered])
        if any(cells[codes[row]] not in listings.lists[listings.of_row[row]] for row in lettered):
            rows.refuse(
                np.isin(np.arange(len(rows)), lettered[reread != places[lettered]]),
                lambda row: (
                    f"the {column} {cells[codes[row]]!r} is one option's letter and another's "
                    "text, and the column holds both kinds. Write only letters, or only texts."
                ),
            )
        places[lettered] = reread
    places[(places == UNUSABLE) & marks[codes]] = BLANK
    return places


def _found(said: Said, replies: Ints, listings: Listings, widths: Ints) -> Ints:
    def find(code: int, listing: int, width: int) -> int:
        texts = listings.lists[listing] or [""] * width
        options = {option_label(place): text for place, text in enumerate(texts)}
        label = find_answer(said.texts[code], options, extract=said.extract)
        return UNUSABLE if label is None else list(options).index(label)

    return for_distinct(find, said.codes[replies], listings.of_row[replies], widths[replies])


def _or_unusable(place: int | None) -> int:
    return UNUSABLE if place is None else place


def _stated_counts(rows: AnswerRows, listings: Listings) -> Ints:
    """Each room's number of options, or 0 where the table does not say."""
    stated = rows.numbers("n_options")
    usable = (stated >= 2) & (stated <= MAX_OPTIONS) & (stated.round() == stated)
    remedy = f"Write a whole number from 2 to {MAX_OPTIONS:,}."
    rows.refuse(
        ~(usable | np.isnan(stated) | (stated == 0)),
        lambda row: f"n_options is {rows.shown('n_options', row)}. {remedy}",
    )
    counts: Ints = rows.agreed("n_options", np.nan_to_num(stated).astype(int), 0)
    listed = np.array([len(texts) for texts in listings.lists])[listings.of_room]
    rows.refuse(
        ((listed > 0) & (counts > 0) & (listed != counts))[rows.room],
        lambda row: (
            f"n_options is {counts[rows.room[row]]}, but {listed[rows.room[row]]} options are "
            "listed. Correct one."
        ),
    )
    return np.where(listed > 0, listed, counts)


def _infer_count(rows: AnswerRows, truth: Ints, answers: Ints) -> int:
    headings = [name for name in rows.frame.columns if name.startswith(PROBABILITY)]
    with_probability = [letter_place(name.removeprefix(PROBABILITY)) or 0 for name in headings]
    last_answer = answers[answers < USUAL_OPTIONS].max(initial=1)
    return max(int(last_answer), int(truth.max()), *with_probability) + 1
