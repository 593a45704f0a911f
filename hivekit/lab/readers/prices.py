"""What one call to each model costs."""

import math
from collections.abc import Mapping
from numbers import Real

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.readers.files import PathLike
from hivekit.lab.readers.spellings import folded_name
from hivekit.lab.readers.tables import read_table

Prices = Mapping[str, float] | pd.Series | pd.DataFrame | PathLike

_COLUMNS = {"model": ("model_name", "member", "name"), "price": ("cost", "cost_per_call")}


def read_prices(prices: Prices | None) -> dict[str, float] | None:
    """Prices from a dict, a Series, or a table with the columns model and price (or cost)."""
    if prices is None:
        return None
    if isinstance(prices, Mapping | pd.Series):
        pairs = [(str(name), price) for name, price in prices.items()]
    else:
        table = read_table(prices, _COLUMNS).without_totals("model")
        table.require_filled("model", "price")
        pairs = list(zip(table.frame["model"], table.numbers("price").tolist(), strict=True))
    known: dict[str, float] = {}
    for name, price in pairs:
        if not isinstance(price, Real) or not 0 <= float(price) < math.inf:
            raise InputError(
                f"The price of {name!r} is {price!r}. Give one number, 0 or more, for a call."
            )
        if known.setdefault(folded_name(name), float(price)) != price:
            raise InputError(f"prices= has two prices for {name!r}. Keep one.")
    return {name: float(price) for name, price in pairs}
