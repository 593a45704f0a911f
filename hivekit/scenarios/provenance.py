"""What a run depended on: package versions and input files."""

import ast
import hashlib
import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from hivekit.scenarios.notebooks import Notebook, parse_cell

_PACKAGES = (
    *("hivekit-lab", "numpy", "pandas", "scipy", "scikit-learn", "numba", "optuna", "pydantic"),
    *("papermill", "ipykernel", "openai", "fastembed"),
)


def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def input_hashes(notebook: Notebook, parameters: Mapping[str, Any]) -> dict[str, str]:
    """SHA-256 of the notebook, and of each file that a parameter or a string in its code names."""
    files = {notebook.path.name: notebook.path}
    for name in _texts(list(parameters.values())):
        files |= _named_files(notebook.path.parent, name, whole_folders=True)
    for code in filter(None, map(parse_cell, notebook.code_cells())):
        for node in ast.walk(code):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                files |= _named_files(notebook.path.parent, node.value, whole_folders=False)
    return {name: _sha256(path) for name, path in files.items()}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str) and value.strip("./\\"):
        yield value


def _named_files(folder: Path, name: str, *, whole_folders: bool) -> dict[str, Path]:
    with suppress(OSError, ValueError):
        path = folder / name
        if path.is_file():
            return {name: path}
        if whole_folders and path.is_dir():
            return {f"{name}/{one.name}": one for one in sorted(path.iterdir()) if one.is_file()}
    return {}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
