"""Numbers as spreadsheets write them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from hivekit.lab.readers.grids import holds

DecimalMark = Literal[".", ","]

EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
"""``1.250`` and ``3,142``: thousands under one decimal mark, and decimals under the other."""

_NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "\\n")
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?"
_SPACE = "[ '’\xa0\u2009\u202f]"
_DECORATION = f"^[$€£]{_SPACE}?|{_SPACE}?[$€£%]$"
_SPACED = f"[+-]?[1-9][0-9]{{0,2}}({_SPACE}[0-9]{{3}})+([.,][0-9]+)?"
_WRITTEN_WITH = {
    ",": r"[+-]?([1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]+)?|[0-9]*,[0-9]+(e[+-]?[0-9]+)?)",
    ".": r"[+-]?([1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?|[0-9]*\.[0-9]+(e[+-]?[0-9]+)?)",
}


def parse_numbers(
    cells: pd.Series, mark_elsewhere: Callable[[], DecimalMark | None]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """One column's values, and which cells are neither a number nor blank.

    ``1,250`` is read as the other cells use the comma, or else as the rest of the file does. If
    neither tells, it is unusable.
    """
    with suppress(ValueError):  # Most columns hold plain numbers, which need no patterns.
        values = _as_floats(cells.mask(blank) if (blank := cells == "").any() else cells)
        if ((values > 0) & (values < 1)).any() or not holds(cells, b"."):
            return values, np.isinf(values)
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct).str.lower()
    digits = _bare(text)
    mark = decimal_mark(digits)
    if mark is None and digits.str.fullmatch(EITHER_WAY).any():
        mark = mark_elsewhere()
    digits = with_decimal_points(digits, mark) if mark else digits
    digits = digits.mask(showing(digits, ","), with_decimal_points(digits, ","))
    usable = digits.str.fullmatch(_NUMBER)
    values = _as_floats(digits.where(usable))
    shares = np.where(text.str.endswith("%").to_numpy(bool), values / 100, values)
    return shares[codes], ~(usable | text.isin(_NO_NUMBER)).to_numpy(bool)[codes]


def showing(cells: pd.Series, mark: DecimalMark) -> pd.Series:
    """Which cells are numbers that can only have been written with this decimal mark."""
    digits = _bare(cells)
    return digits.str.fullmatch(_WRITTEN_WITH[mark]) & ~digits.str.fullmatch(EITHER_WAY)


def decimal_mark(cells: pd.Series) -> DecimalMark | None:
    """The one decimal mark that the cells show, if they show one and not the other."""
    commas, points = showing(cells, ",").any(), showing(cells, ".").any()
    return None if commas == points else "," if commas else "."


def with_decimal_points(cells: pd.Series, mark: DecimalMark) -> pd.Series:
    """The cells, with each number that uses this mark given a point and no thousands marks."""
    plain = cells.str.replace("." if mark == "," else ",", "", regex=False).str.replace(",", ".")
    return cells.mask(_bare(cells).str.fullmatch(_WRITTEN_WITH[mark]), plain)


def _bare(cells: pd.Series) -> pd.Series:
    digits = cells.str.lower().str.replace(_DECORATION, "", regex=True).str.replace("−", "-")
    spaced = digits.str.fullmatch(_SPACED)
    return digits.mask(spaced, digits.str.replace(_SPACE, "", regex=True))


def _as_floats(cells: pd.Series) -> NDArray[np.float64]:
    floats: NDArray[np.float64] = pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return floats
