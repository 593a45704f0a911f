"""Multiple-choice options, and which of them a cell names."""

import ast
import json
import re
import reprlib
from collections.abc import Sequence
from string import ascii_uppercase

import pandas as pd

from hivekit.core.answers import canonical_number, canonical_text
from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_MESSAGE_CHARS, MAX_OPTIONS, check_size
from hivekit.lab.readers.grids import TEXT, cell_text
from hivekit.lab.readers.headers import plain_name
from hivekit.lab.readers.normalisers import Normaliser, unbracketed

_LETTER = re.compile(r"[(\[*]{0,3}([A-Za-z])[)\].:*]{0,4}")
_LETTER_AND_TEXT = re.compile(r"\(?([A-Za-z])[).:]\s(.+)", re.DOTALL)
_LETTER_MARK = re.compile(r"(?<!\S)\(?([A-Z])[).:]\s")
_OPTION_HEADING = re.compile(r"(?:option|choice)?([a-z])")
_NUMBERED_OPTION_HEADING = re.compile(r"(?:option|choice)(\d\d?)")


def option_label(place: int) -> str:
    """A, B, ... Z, AA, AB, ..., for places from 0."""
    lap, letter = divmod(place, len(ascii_uppercase))
    return (option_label(lap - 1) if lap else "") + ascii_uppercase[letter]


def letter_place(answer: str) -> int | None:
    """The place, from 0, of a lone letter such as ``b``, ``(B)`` or ``B.``; else None."""
    found = _LETTER.fullmatch(answer)
    return ascii_uppercase.index(found[1].upper()) if found else None


def parse_options(cell: str) -> list[str]:
    """The option texts in a cell: a JSON list, a Python list, or texts between ``|`` marks."""
    if cell in ("", "[]"):
        return []
    check_size("The length of the options", len(cell), MAX_MESSAGE_CHARS, "Shorten them.")
    is_list = cell.startswith("[") and cell.endswith("]")
    listed = parse_list(cell) if is_list else _in_object(cell) or cell.split("|")
    if len(listed) < 2:
        raise InputError(
            f'options is {reprlib.repr(cell)}. List two or more, as ["red", "blue"] or as red|blue.'
        )
    check_size("The number of options", len(listed), MAX_OPTIONS, "Group the rare ones.")
    return [cell_text(option) for option in listed]


def _in_object(cell: str) -> list[object]:
    """The texts of ``{"A": "red", "B": "blue"}``, or of ARC's ``{"text": ["red", "blue"]}``."""
    match parse_list(f"[{cell}]") if cell.startswith("{") else None:
        case [{"text": list(texts)}]:
            return texts
        case [dict(texts)] if list(texts) == list(ascii_uppercase[: len(texts)]):
            return list(texts.values())
    return []


def options_in_question(task: str) -> dict[str, str]:
    """The options that a question lists as ``A) ... B) ...``, each to the end of its line."""
    marks: list[re.Match[str]] = []
    for mark in _LETTER_MARK.finditer(task):
        if ascii_uppercase.index(mark[1]) == len(marks):
            marks.append(mark)
    ends = [*(mark.start() for mark in marks[1:]), len(task)]
    texts = (task[mark.end() : end] for mark, end in zip(marks, ends, strict=False))
    lines = [text.strip().partition("\n")[0].rstrip(" ,;") for text in texts]
    return dict(zip(ascii_uppercase, lines, strict=False)) if len(lines) > 1 else {}


def parse_list(cell: str) -> list[object]:
    """The items of a list in JSON or Python syntax; none if the cell is no such list."""
    for parse in (json.loads, ast.literal_eval):  # pandas writes lists in Python's syntax.
        try:
            return list(parse(cell))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return []


def accepted_answers(gold: str) -> list[str]:
    """The texts of a gold such as ``["Mumbai", "Bombay"]``. Several letters are one selection."""
    listed = parse_list(gold) if gold[:2] in ("['", '["') else []
    texts = [text for text in listed if isinstance(text, str)]
    is_selection = len(texts) > 1 and all(letter_place(text) is not None for text in texts)
    return texts if texts == listed and not is_selection else []


def match_option(
    answer: str,
    texts: Sequence[str],
    *,
    letters_first: bool,
    normalise: Normaliser | None = None,
) -> int | None:
    """The place of the option that an answer names by letter, by text or by both; else None.

    ``letters_first`` settles an answer such as ``B`` where that is also some option's text.
    """
    letter = letter_place(answer)
    by_letter = letter if letter is not None and letter < len(texts) else None
    if by_letter is not None and letters_first:
        return by_letter
    if answer in texts:
        return texts.index(answer)
    normalise = normalise or _value_or_words
    plain = [normalise(text) for text in texts]
    if (wanted := normalise(answer)) and plain.count(wanted) == 1:
        return plain.index(wanted)
    if both := _LETTER_AND_TEXT.fullmatch(answer):
        place = ascii_uppercase.index(both[1].upper())
        if (wanted := normalise(both[2])) and plain[place : place + 1] == [wanted]:
            return place
    if len(texts) > len(ascii_uppercase):
        labels = [option_label(place) for place in range(len(texts))]
        return labels.index(answer.upper()) if answer.upper() in labels else None
    return by_letter


def _value_or_words(text: str) -> str | None:
    return canonical_number(unbracketed(text)) or canonical_text(text)


def gather_options(frame: pd.DataFrame, *, bare_letters: bool) -> pd.DataFrame:
    """Make one options column of those headed ``option_a``, ``option1`` or a bare ``A``."""
    by_letter = {
        found[1].upper(): heading
        for heading in frame.columns
        if (found := _OPTION_HEADING.fullmatch(plain_name(heading)))
        and (bare_letters or len(found[0]) > 1)
    }
    headings: list[str] = []
    while heading := by_letter.get(option_label(len(headings))):
        headings.append(heading)
    if not headings:
        numbered = ((_NUMBERED_OPTION_HEADING.fullmatch(plain_name(h)), h) for h in frame.columns)
        headings = [h for _, h in sorted((int(found[1]), h) for found, h in numbered if found)]
    if len(headings) < 2 or "options" in frame:
        return frame
    listed = [_option_list(row) for row in frame[headings].to_numpy().tolist()]
    return frame.drop(columns=headings).assign(options=pd.array(listed, dtype=TEXT))


def _option_list(texts: list[str]) -> str:
    while texts and not texts[-1]:
        texts.pop()
    return json.dumps(texts) if texts else ""
