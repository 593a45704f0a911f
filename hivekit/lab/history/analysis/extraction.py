"""Finding the answer in a free reply, and telling when two answers are the same."""

import re
from collections.abc import Callable
from string import ascii_uppercase
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.replies import clean_reply
from hivekit.lab.live.polling import find_choice
from hivekit.lab.readers.normalisers import normalise_number, normalise_text

Extractor = Callable[[str], Any]
ExtractorLike = Extractor | str | re.Pattern[str]

_LETTERS = dict.fromkeys(ascii_uppercase, "")
_TAIL_CHARS = 400
_CLOSING_LETTER = re.compile(r"\(([A-Z])\)[\s*_.$`]*+\Z")
_REJECTED = re.compile(
    r"(?:\bnot|n['\u2019]t|\bno longer|\b(?:rather than|instead of))\b[^.,;:\n()]{0,20}\Z", re.I
)
_BOX = re.compile(r"\\boxed\s?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}+\}){0,200}+\}){1,200}+)\}")
_LATEX_TEXT = re.compile(r"\\(?:text|mathrm|mathbf)\w*+\{([^{}]*+)\}")
_LONE_LETTER = re.compile(r"[(*\s]*+([A-Za-z])[).*\s]*+")
_LETTER_AND_TEXT = re.compile(r"\(?([A-Z])\)\s.*")
_STATED = re.compile(
    r"(?:\banswer(?: is\b:?|[*_]*+:)|^####)[ *_$]*+"
    r"(-?\d(?:[.,/]?\d)*+%?|(?:yes|no|true|false)\b)[ *_$.]*+$",
    re.IGNORECASE | re.MULTILINE,
)
_YES_OR_NO = {"true": "yes", "false": "no"}


def extract_answer(text: str) -> str | None:
    """The lettered, boxed or announced answer in a reply, or None if it gives none.

    The first of these that applies counts: a closing ``(B)``, unless as in "not (B)"; the last
    ``\\boxed{...}``; a letter announced as in "Answer: B", or given alone; a number, yes or no
    announced at a line's end.
    """
    text = clean_reply(text)
    closing = _CLOSING_LETTER.search(tail := text[-_TAIL_CHARS:])
    if closing and not _REJECTED.search(tail[: closing.start()]):
        return closing[1]
    if boxes := _BOX.findall(text):
        return canonical(boxes[-1])
    is_announced = "answer" in text.lower() or len(text.split()) == 1
    if is_announced and (letter := find_choice(text, _LETTERS)):
        return letter
    return canonical(stated[-1]) if (stated := _STATED.findall(text)) else None


def canonical(answer: Any) -> str | None:
    """One spelling for each answer: ``(b)`` is ``B``, ``$1,250.00`` ``1250``, ``True`` ``yes``."""
    if answer is None:
        return None
    written = str(answer).strip()
    text = _LATEX_TEXT.sub(r"\1", written)
    if letter := _LONE_LETTER.fullmatch(text) or _LETTER_AND_TEXT.fullmatch(text):
        return letter[1].upper()
    without_unit = _LATEX_TEXT.sub("", written).replace("\\$", "").replace("{,}", ",")
    plain = normalise_number(text) or normalise_number(without_unit) or normalise_text(text)
    return plain and _YES_OR_NO.get(plain, plain)


def choose_extractor(extract: ExtractorLike | None) -> Extractor | None:
    """What an ``extract=`` argument stands for."""
    if extract is None or callable(extract):
        return extract
    try:
        pattern = re.compile(extract)
    except (re.error, TypeError) as error:
        raise InputError(
            f"extract is {extract!r} ({error}). Give a function of a reply, or a regular "
            r"expression such as r'Final: (\w+)'."
        ) from None

    def last_match(text: str) -> str | None:
        matches = list(pattern.finditer(text))
        return matches[-1][matches[-1].lastindex or 0] if matches else None

    return last_match
