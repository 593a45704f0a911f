"""What each row says: its answer, or the reply in which that must be found."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hivekit.core.answers import Extract
from hivekit.lab.readers.answer_rows import AnswerRows, Flags, Ints
from hivekit.lab.readers.normalisers import Normaliser, final_answer

_PROSE_CHARS = 30
_PROSE_TIMES_GOLD = 4
_ANNOUNCES = re.compile(r"\banswer(?: is\b|\**:)|\s\$*\\boxed|####", re.IGNORECASE)


@dataclass(frozen=True)
class Said:
    """Each row's words, as a place in ``texts``."""

    codes: Ints
    texts: list[str]
    is_reply: Flags
    """Whether the answer must be found in them."""
    extract: Extract = None


def what_was_said(rows: AnswerRows, extract: Extract, normalise: Normaliser | None) -> Said:
    """A model's stated answers if it has any, or else its replies. ``extract`` reads replies."""
    cells = rows.text("answer")
    is_reply = np.full(len(rows), extract is not None)
    if "reply" in rows:
        states = np.bincount(rows.member, rows.filled("answer")) > 0
        replied = rows.filled("reply") & (is_reply | ~states[rows.member])
        cells = cells.mask(replied, rows.text("reply"))
        is_reply |= replied
    codes, distinct = pd.factorize(cells)
    texts: list[str] = distinct.tolist()
    if normalise is None and not is_reply.all():
        is_reply |= _writes_prose(rows, texts, codes)
    return Said(codes, texts, is_reply, extract)


def _writes_prose(rows: AnswerRows, texts: list[str], codes: Ints) -> Flags:
    """The rows of each model whose answers are mostly announced, or far longer than the golds."""
    lengths = np.array([len(text) for text in texts])
    announces = np.array([bool(_ANNOUNCES.search(text)) for text in texts])
    if lengths.max() < _PROSE_CHARS and not announces.any():
        return np.zeros(len(rows), dtype=bool)
    gold_codes, distinct = rows.coded("gold")
    golds = np.array([len(final_answer(gold)) for gold in distinct])[gold_codes]
    worded = announces[codes] | (lengths[codes] >= _PROSE_CHARS + _PROSE_TIMES_GOLD * golds)
    given = np.bincount(rows.member, lengths[codes] > 0)
    prose: Flags = (2 * np.bincount(rows.member, worded) > given)[rows.member]
    return prose
