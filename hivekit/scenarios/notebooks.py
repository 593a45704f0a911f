"""A notebook file, read without the cost of importing nbformat."""

import ast
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import MAX_FILE_BYTES, check_size

Cell = dict[str, Any]


@dataclass(frozen=True)
class Notebook:
    path: Path
    cells: list[Cell]

    @classmethod
    def read(cls, path: str | Path) -> Self:
        path = Path(path)
        if not path.is_file():
            others = [other.name for other in path.parent.glob("*.ipynb")]
            hint = suggest(path.name, others) if others else "Check the path."
            raise InputError(f"There is no notebook at {path}. {hint}")
        check_size(f"The size of {path}", path.stat().st_size, MAX_FILE_BYTES, "Clear its outputs.")
        try:
            return cls(path.resolve(), list(json.loads(path.read_bytes())["cells"]))
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path} is not a Jupyter notebook ({error!r}). Save it from Jupyter as .ipynb."
            ) from error

    def code_cells(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.get("cell_type") == "code"]


def source_of(cell: Cell) -> str:
    return "".join(cell.get("source", ""))


def parse_cell(cell: Cell) -> ast.Module:
    """A cell's Python, less its magics. A syntax error is left for the kernel to report."""
    try:
        return ast.parse(re.sub(r"(?m)^[%!].*", "", source_of(cell)))
    except SyntaxError:
        return ast.Module([], [])
