"""The files that a run depends on, so that its result can say which versions it saw."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hivekit.scenarios.notebooks import Notebook, parse_cell


def input_hashes(notebook: Notebook, parameters: Mapping[str, Any]) -> dict[str, str]:
    """SHA-256 of the notebook, and of each file that a parameter or a string in its code names."""
    from hivekit.host.store.files import file_digest, is_side_file

    files = {notebook.path.name: notebook.path}
    for name in _texts(list(parameters.values())):
        files |= _named_files(notebook.path.parent, name, whole_folders=True)
    for code in filter(None, map(parse_cell, notebook.code_cells())):
        for node in ast.walk(code):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                files |= _named_files(notebook.path.parent, node.value, whole_folders=False)
    return {name: file_digest(path) for name, path in files.items() if not is_side_file(path)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str | Path) and str(value).strip("./\\"):
        yield str(value)


def _named_files(folder: Path, name: str, *, whole_folders: bool) -> dict[str, Path]:
    with suppress(OSError, ValueError):
        path = folder / name
        if path.is_file():
            return {name: path}
        if whole_folders and path.is_dir():
            return {f"{name}/{one.name}": one for one in sorted(path.iterdir()) if one.is_file()}
    return {}
