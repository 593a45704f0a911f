"""A notebook file, read without the cost of importing nbformat."""

import ast
import json
from contextlib import suppress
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
    is_a_runs_copy: bool
    """Whether papermill wrote it, so that the next run may replace it."""

    @classmethod
    def read(cls, path: str | Path) -> Self:
        path = Path(path)
        if not path.is_file():
            others = [other.name for other in path.parent.glob("*.ipynb")]
            hint = suggest(path.name, others) if others else "Check the path."
            raise InputError(f"There is no notebook at {path}. {hint}")
        check_size(f"The size of {path}", path.stat().st_size, MAX_FILE_BYTES, "Clear its outputs.")
        try:
            document = json.loads(path.read_bytes())
        except (ValueError, RecursionError):
            document = None
        match document:
            case {"metadata": {"kernelspec": {"language": str(name)}}} if name.lower() != "python":
                raise InputError(f"{path} is written in {name}. A scenario must be in Python.")
            case {"nbformat": 4, "metadata": {}, "cells": [*cells]} if all(map(_is_cell, cells)):
                return cls(path.resolve(), cells, "papermill" in document["metadata"])
        raise InputError(
            f"{path} is not a Jupyter notebook of format 4. Open it in Jupyter and save it again."
        )

    def code_cells(self) -> list[Cell]:
        return [cell for cell in self.cells if cell["cell_type"] == "code"]


def source_of(cell: Cell) -> str:
    return "".join(cell["source"])


def tags_of(cell: Cell) -> set[str]:
    return set(cell["metadata"].get("tags", ()))


def is_papermills(cell: Cell) -> bool:
    """Whether papermill added this cell to the executed notebook."""
    return bool(tags_of(cell) & {"injected-parameters", "papermill-error-cell-tag"})


def parse_cell(cell: Cell) -> ast.Module | None:
    """A cell's Python, with its magics as calls, or ``None`` if it has a syntax error."""
    with suppress(SyntaxError):
        return ast.parse(source_of(cell))
    from IPython.core.inputtransformer2 import TransformerManager

    with suppress(SyntaxError):
        python: str = TransformerManager().transform_cell(source_of(cell))
        return ast.parse(python)
    return None


def _is_cell(cell: object) -> bool:
    match cell:
        case {"cell_type": str(), "metadata": {}, "source": str() | list()}:
            return True
    return False
