"""The sheets of an Excel workbook as grids of trimmed text."""

import io
import posixpath
import re
import warnings
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.readers.files import open_zip
from hivekit.lab.readers.grids import TEXT, cell_text, check_cells

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')


def sheet_grids(data: bytes, name: str) -> dict[str, pd.DataFrame]:
    """Each sheet, header and all, by its title."""
    with open_zip(data, name) as archive:
        if "[Content_Types].xml" not in archive.namelist():
            raise InputError(f"{name} is a zip archive but no .xlsx workbook. Unzip or convert it.")
        try:
            sheets = _read_sheets(data)
            # A read-only sheet does not tell of its merged cells, and any other is far slower.
            parts = _sheet_parts(archive)
            for title, rows in sheets.items():
                _fill_merged(rows, archive.read(parts[title]))
        except Exception as error:  # openpyxl has no error type of its own for a damaged part.
            raise InputError(f"{name} is a damaged workbook ({error}). Save it again.") from None
    return {title: _grid(rows, name) for title, rows in sheets.items()}


def _read_sheets(data: bytes) -> dict[str, list[list[str]]]:
    import openpyxl

    sheets = {}
    # openpyxl warns of styles and extensions that it skips, which hold no values.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
            sheets[sheet.title] = [list(map(_excel_text, row)) for row in sheet.iter_rows()]
    return sheets


def _sheet_parts(archive: Any) -> dict[str, str]:
    """The member of the archive that holds each sheet, by the sheet's title."""

    def links(part: str) -> dict[str, tuple[str, str]]:
        folder, file = posixpath.split(part)
        listed = ElementTree.fromstring(archive.read(posixpath.join(folder, f"_rels/{file}.rels")))
        return {
            link["Id"]: (link["Type"], posixpath.join(folder, link["Target"]).lstrip("/"))
            for link in (element.attrib for element in listed)
        }

    book = next(part for kind, part in links("").values() if kind.endswith("/officeDocument"))
    parts = links(book)
    return {
        sheet.attrib["name"]: posixpath.normpath(parts[link][1])
        for sheet in ElementTree.fromstring(archive.read(book)).iterfind(".//{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id") and link
    }


def _grid(rows: list[list[str]], name: str) -> pd.DataFrame:
    width = max(map(len, rows), default=0)
    check_cells(name, len(rows), width)
    padded = [row + [""] * (width - len(row)) for row in rows]
    return pd.DataFrame(padded, index=pd.RangeIndex(1, len(rows) + 1), dtype=TEXT)


def _fill_merged(rows: list[list[str]], xml: bytes) -> None:
    """Repeat a cell down the rows that it is merged over, as pandas writes a repeated index."""
    from openpyxl.utils import column_index_from_string

    for letters, first, last in _MERGED.findall(xml):
        place = column_index_from_string(letters.decode()) - 1
        top, *below = rows[int(first) - 1 : int(last)] or [[]]
        for row in below if place < len(top) else ():
            row += [""] * (place + 1 - len(row))
            row[place] = top[place]


def _excel_text(cell: Any) -> str:
    text = cell_text(cell.value)
    # An id shown as 007 is stored as 7 with the format 000.
    if text.isdecimal() and not cell.number_format.strip("0"):
        return text.zfill(len(cell.number_format))
    return text
