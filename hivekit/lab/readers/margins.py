"""The rows around a table's data: titles, units, Markdown, repeats of the header, and totals."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.readers.delimited import too_many_cells
from hivekit.lab.readers.grids import holds
from hivekit.lab.readers.headers import HEAD_ROWS, SEARCHED_ROWS, Headings
from hivekit.lab.readers.numbers import parse_numbers

_FENCE = "```"
_RULE = re.compile(r":?-{2,}:?(\|:?-{2,}:?)+")
_BRACKETED = re.compile(r"[(\[].{1,30}[)\]]")
_OPTION = re.compile(r"[(\[]([A-Z]|[\d.,]+)[)\]]")
_UNIT = re.compile(
    r"[-–—#%$€£]|n/a|units?:?|usd|eur|gbp|dollars?|cents?|ms|s|sec(ond)?s?|tokens|calls|count|"
    r"text|string|letter|number|name|id|label|percent|probability|fraction|0 ?(-|–|to|\.\.) ?10*",
    re.IGNORECASE,
)
_SUMS = r"(grand |sub-?)?totals?"
_SUMMARY = (
    rf"(% ?)?({_SUMS}|sum|mean|median|average|avg|accuracy|overall|all|count|correct|score|"
    r"summe|gesamt(ergebnis|summe)?|mittelwert|moyenne)"
)
_CLOSING = r"\s*(\(.*\))?[\s:.%*]*"
_ANYWHERE = re.compile(rf"(?i)\**{_SUMS}{_CLOSING}")
_SUBTOTAL = re.compile(rf"(?i)\**(\w+ {_SUMS}|{_SUMS}(:? \w+)?){_CLOSING}")
_AT_THE_FOOT = re.compile(rf"(?i)\**{_SUMMARY}( {_SUMMARY})?{_CLOSING}")


def header_row(grid: pd.DataFrame, headings: Headings) -> tuple[int, list[str]]:
    """The header's place among a grid's rows, and its cells."""
    head = grid.head(SEARCHED_ROWS).to_numpy().tolist()
    place = headings.find(head)
    return place, head[place]


def below_header(
    name: str, grid: pd.DataFrame, headings: Headings, last_cells: int | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """A grid's data under its own headings, and notes on what was skipped.

    ``last_cells`` counts the cells of a last row that no line break ends.
    """
    if grid.empty:
        raise InputError(f"{name} is empty. It needs a header and at least one row.")
    place, header = header_row(grid, headings)
    if place >= HEAD_ROWS:
        raise InputError(
            f"{name} has its header in row {place + 1}, below the limit of row {HEAD_ROWS}. "
            "Delete the rows above it."
        )
    above = grid.head(place).to_numpy().tolist()
    body = _without_markdown(above, grid.iloc[place + 1 :])
    width = max((at + 1 for at, heading in enumerate(header) if heading), default=0)
    if (overflowing := (body.iloc[:, width:] != "").any(axis=1)).any():
        raise too_many_cells(name, overflowing.idxmax())
    notes = []
    if last_cells is not None and len(body) and body.index[-1] == grid.index[-1]:
        notes += _check_last_row(name, body, last_cells, width)
    if any(map(any, above)):
        notes.append(f"{name}: skipped the text above the header, which is in row {place + 1}.")
    suspects = body[body.iloc[:, width - 1] == header[width - 1]]
    if len(repeats := suspects.index[(suspects == header).all(axis=1)]):
        notes.append(f"{name}: skipped each repeat of the header, first in row {repeats[0]}.")
        body = body.drop(repeats)
    if len(body) > 1 and _starts_with_units(body):
        notes.append(f"{name}: skipped the units in row {body.index[0]}.")
        body = body.iloc[1:]
    return body.set_axis(header, axis=1), notes


def _without_markdown(above: list[list[str]], body: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table that was copied from a chat, with a code fence or a rule in it."""
    if any(row[0].startswith(_FENCE) for row in above):
        body = body[~(body.iloc[:, 0] == _FENCE).astype(bool).cummax()]
    ruled = len(body) and _RULE.fullmatch("|".join(body.iloc[0]).strip("|"))
    return body.iloc[1:] if ruled else body


def _check_last_row(name: str, body: pd.DataFrame, cells: int, width: int) -> list[str]:
    row, last = body.index[-1], body.iloc[-1].tolist()
    if not any(last) or _sums_up(last):
        return []
    if cells < width:
        raise InputError(
            f"{name}, row {row}: the file seems cut short, as its last row stops after {cells} of "
            f"{width} cells. Copy it again, or complete or delete that row."
        )
    if last[width - 1]:
        return []
    return [f"{name} ends with an empty cell and no line break, in row {row}. Was it cut short?"]


def _starts_with_units(frame: pd.DataFrame) -> bool:
    """Whether the first row only says what the others are measured in."""
    cells = {place: cell for place, cell in enumerate(frame.iloc[0]) if cell}
    plain_units = {place for place, cell in cells.items() if _is_unit(cell)}
    if 0 in cells and 0 not in plain_units:
        return False
    over_numbers = {
        place
        for place, cell in cells.items()
        if _are_numbers(frame.iloc[1:HEAD_ROWS, place])
        and (place in plain_units or not cell[0].isdigit())
    }
    return plain_units | over_numbers == cells.keys() and bool(over_numbers or len(cells) > 1)


def _is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell) or (_BRACKETED.fullmatch(cell) and not _OPTION.match(cell)))


def _are_numbers(cells: pd.Series) -> bool:
    values, unusable = parse_numbers(cells, lambda: ".")
    return not unusable.any() and bool(pd.notna(values).any())


def total_rows(frame: pd.DataFrame, column: str) -> pd.Index:
    """The rows that sum up others: ``Total`` anywhere, and ``Mean`` and the like at the foot."""
    cells = frame[column]
    totals = np.zeros(len(frame), dtype=bool)
    # Most tables have no such word, and a search of their bytes is far quicker than a pattern.
    if holds(cells, b"otal", b"OTAL"):
        # "Total maths" is no id, but "Total cost" may be a question.
        pattern = _SUBTOTAL if column == "question_id" else _ANYWHERE
        totals |= cells.isin(list(filter(pattern.fullmatch, cells.unique()))).to_numpy(bool)
    for place in range(len(frame) - 1, 0, -1):
        row = frame.iloc[place]
        if not _sums_up([row[column], *row]):
            break
        totals[place] = True
    return frame.index[totals]


def _sums_up(cells: Sequence[str]) -> bool:
    return bool(_AT_THE_FOOT.fullmatch(next(filter(None, cells), "")))
