"""The times in a table of messages, and the order that they give its rows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.history.formats.conversation import maybe_time
from hivekit.lab.readers.headers import plain_name
from hivekit.lab.readers.tables import Table

_EARLIEST_YEAR = 1990
"""A number that would be an earlier time is more likely a duration."""
_COUNTERS = ("turn", "turnid", "turnindex", "turnnumber", "step", "messageindex", "messagenumber")


@dataclass(frozen=True)
class Times:
    """A value for each row, or None where the column does not tell."""

    exact: list[datetime | None] | None
    order: list[Any] | None


def read_times(table: Table, written: list[Any], episodes: "pd.Series[str]") -> Times:
    """Times that can be read one way. A date such as 01/02/2024 may still give an order."""
    times = [maybe_time(cell) for cell in written]
    given = [time for cell, time in zip(written, times, strict=True) if cell != ""]
    if all(time and time.year >= _EARLIEST_YEAR for time in given):
        return Times(times, times)
    cells = table.frame["time"].mask(table.frame["time"] == "")
    if not cells.dropna().str.contains(r"\b\d{4}\b.*[-/. :]|[-/. ]\d{4}\b").all():
        return Times(None, None)
    readings = _readings(cells) if isinstance(next(filter(None, written)), str) else []
    if not readings:
        return Times(None, None)
    listed = [None if pd.isna(time) else time.to_pydatetime() for time in readings[0]]
    if readings[0].equals(readings[-1]):
        return Times(listed, listed)
    one, other = (reading.groupby(episodes).rank() for reading in readings)
    if one.equals(other):
        return Times(None, listed)
    if "sequence" in table.frame or "round" in table.frame:
        return Times(None, None)
    raise InputError(
        f"{table.name}: the order of the messages depends on whether times such as "
        f"{cells.dropna().iloc[0]!r} start with the day or the month. Write them as 2024-02-01 "
        "10:00, or keep the file's order with columns={'time': None}."
    )


def counted_order(frame: pd.DataFrame, episodes: "pd.Series[str]") -> list[float] | None:
    """The order in a column of turn numbers or clock times, if it tells one.

    Either may start again within an episode, so the file's order stands unless they never rise, or
    no turn number comes twice.
    """
    for name, cells in frame.items():
        if name == "time":
            clock = cells.str.extract(r"^(\d\d?):(\d\d)(?::(\d\d))?$").astype(float)
            values = clock[0] * 3600 + clock[1] * 60 + clock[2].fillna(0)
        elif plain_name(str(name)) in _COUNTERS:
            values = pd.to_numeric(cells, errors="coerce").astype(float)
        else:
            continue
        is_each_once = (
            name != "time" and not pd.concat([episodes, values], axis=1).duplicated().any()
        )
        if not values.hasnans and (is_each_once or not (values.groupby(episodes).diff() > 0).any()):
            return values.tolist()
    return None


def _readings(cells: "pd.Series[str]") -> list["pd.Series[Any]"]:
    """The column month first and day first, where every cell can be read in that way."""
    parts = cells.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]\d{4}").astype(float)
    is_possible = {
        False: not (parts[0] > 12).any(),
        True: parts[0].notna().any() and not (parts[1] > 12).any(),
    }
    ways = [day_first for day_first in is_possible if is_possible[day_first]]
    try:
        return [pd.to_datetime(cells, format="mixed", dayfirst=way, utc=True) for way in ways]
    except (ValueError, OverflowError):
        return []
