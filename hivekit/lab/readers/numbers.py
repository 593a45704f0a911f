"""Numbers as spreadsheets write them."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

_NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n")
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?"
_DECORATION = "^[$€£] ?|[ \xa0\u202f]?[$€£%]$"
_GROUPED_BY_POINTS = r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]+)?"
_GROUPED_BY_COMMAS = r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?"


def parse_numbers(cells: pd.Series) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """One column's values, and which cells are neither a number nor blank.

    ``1,250`` is read as the other cells use the comma. If they do not tell, it is unusable.
    """
    with suppress(ValueError):  # Most columns hold plain numbers, which need no patterns.
        values = _as_floats(cells.mask(blank) if (blank := cells == "").any() else cells)
        return values, np.isinf(values)
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct).str.lower()
    digits = text.str.replace(_DECORATION, "", regex=True).str.replace("−", "-")
    if digits.str.contains(",", regex=False).any():
        digits = _with_decimal_points(digits)
    usable = digits.str.fullmatch(_NUMBER)
    values = _as_floats(digits.where(usable))
    shares = np.where(text.str.endswith("%").to_numpy(bool), values / 100, values)
    return shares[codes], ~(usable | text.isin(_NO_NUMBER)).to_numpy(bool)[codes]


def _as_floats(cells: pd.Series) -> NDArray[np.float64]:
    floats: NDArray[np.float64] = pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return floats


def _with_decimal_points(digits: pd.Series) -> pd.Series:
    by_commas, by_points = map(digits.str.fullmatch, (_GROUPED_BY_COMMAS, _GROUPED_BY_POINTS))
    if (digits.str.contains(",", regex=False) & ~by_commas).any():
        return digits.mask(by_points, digits.str.replace(".", "")).str.replace(",", ".")
    if (digits.str.contains(".", regex=False) & ~by_points).any():
        return digits.mask(by_commas, digits.str.replace(",", ""))
    return digits
