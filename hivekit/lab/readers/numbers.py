"""Numbers as spreadsheets write them."""

import numpy as np
import pandas as pd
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
    text = cells.str.lower()
    digits = text.str.replace(_DECORATION, "", regex=True).str.replace("−", "-")
    if digits.str.contains(",", regex=False).any():
        digits = _with_decimal_points(digits)
    usable = digits.str.fullmatch(_NUMBER)
    values = digits.where(usable).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    shares = np.where(text.str.endswith("%").to_numpy(bool), values / 100, values)
    return shares, ~(usable | text.isin(_NO_NUMBER)).to_numpy(bool)


def _with_decimal_points(digits: pd.Series) -> pd.Series:
    by_commas, by_points = map(digits.str.fullmatch, (_GROUPED_BY_COMMAS, _GROUPED_BY_POINTS))
    if (digits.str.contains(",", regex=False) & ~by_commas).any():
        return digits.mask(by_points, digits.str.replace(".", "")).str.replace(",", ".")
    if (digits.str.contains(".", regex=False) & ~by_points).any():
        return digits.mask(by_commas, digits.str.replace(",", ""))
    return digits
