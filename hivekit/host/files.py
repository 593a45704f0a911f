"""Finding the files that ship with hivekit, and writing files whole."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).parents[1]


def shipped(folder: Literal["data", "notebooks"]) -> Path:
    """A folder that a wheel holds inside the package, and a checkout beside it."""
    packaged = _PACKAGE / "_shipped" / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that becomes ``path`` once whole, so that nobody ever finds half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    draft.touch()
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    """Write ``text`` through :func:`replacing`."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
