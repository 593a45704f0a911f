"""Reading text, JSON and zip files within the size and nesting limits."""

import gzip
import io
import json
import math
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from hivekit.core import sizes
from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import TooLarge, check_size
from hivekit.host.store.files import is_database

# Inspect compresses its logs with Zstandard, which zipfile reads from Python 3.14.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

PathLike = str | os.PathLike[str]

_GZIP_MARK = b"\x1f\x8b"
_GZIP_BEST_RATIO = 1032
_CHUNK_BYTES = 1 << 16
_INSPECT_LISTINGS = ("logs.json", "listing.json", "eval-set.json")
_SPLIT_IT = "Split it into smaller files."


def read_bytes(path: PathLike) -> bytes:
    """A file's contents, unzipped if it is gzipped."""
    file = Path(path).expanduser()
    try:
        check_unzipped_size(path, file.stat().st_size)
        if is_database(file):  # Opening a live store as a file would drop this process's locks.
            raise InputError(f"{path} is a database. Read a store with hk.read_history.")
        data = file.read_bytes()
    except FileNotFoundError:
        nearby = [other.name for other in file.parent.glob("*")]
        hint = suggest(file.name, nearby) if nearby else "Check the path."
        raise InputError(f"{path} does not exist. {hint}") from None
    except IsADirectoryError:
        inside = suggest("", sorted(other.name for other in file.iterdir()))
        raise InputError(f"{path} is a folder. Give one file in it. {inside}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return _gunzip(data, path) if data.startswith(_GZIP_MARK) else data


def _gunzip(data: bytes, name: PathLike) -> bytes:
    # The last four bytes state the size, which spares unzipping a file that admits to too much.
    stated = int.from_bytes(data[-4:], "little")
    if stated <= len(data) * _GZIP_BEST_RATIO:
        check_unzipped_size(name, stated, f"{_SPLIT_IT} If it is not that large, it is cut short.")
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            if len(data) * _GZIP_BEST_RATIO > sizes.MAX_FILE_BYTES:
                while stream.read(_CHUNK_BYTES):  # Measure the contents before holding them.
                    check_unzipped_size(name, stream.tell())
                stream.rewind()
            return stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Copy it again.") from None


def check_unzipped_size(name: PathLike, size: int, remedy: str = _SPLIT_IT) -> None:
    check_size(f"The size of {name} in bytes, unzipped,", size, sizes.MAX_FILE_BYTES, remedy)


def files_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """The files in a folder, at any depth, that are in one of these formats."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if format_suffix(file) in suffixes
        and file.is_file()
        and file.name not in _INSPECT_LISTINGS
        # Hidden files, Jupyter's checkpoints and Excel's locks.
        and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(f"The folder {folder} has no file that ends in {', '.join(suffixes)}.")
    return files


def format_suffix(path: PathLike) -> str:
    """The suffix that names a file's format: ``.csv`` for ``Answers.CSV.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def decode(data: bytes, name: PathLike, encoding: str | None = None) -> str:
    """Bytes as text, without a byte-order mark. No ``encoding`` means UTF-8, UTF-16 or cp1252."""
    try:
        text = data.decode(encoding) if encoding else _detected(data)
    except UnicodeError:
        text = None
    except LookupError:
        raise InputError(f"encoding is {encoding!r}, which is no known encoding.") from None
    if text is None or "\0" in text:
        sign = "" if text is None else ": it holds NUL bytes"
        raise InputError(
            f"{name} is not {encoding or 'UTF-8, UTF-16 or cp1252'} text{sign}. Save it as plain "
            "UTF-8, or name its encoding, such as encoding='utf-16-le' or encoding='shift_jis'."
        )
    return text.removeprefix("\ufeff")


def _detected(data: bytes) -> str | None:
    # Tables and formulas are no prose, and judged as prose they are taken for other encodings.
    # With a sample of one byte and no threshold, the first candidate that fits every byte wins.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    return None if match is None else str(match)


def read_text(path: PathLike, *, encoding: str | None = None) -> str:
    """The text of a file, gzipped or not."""
    return decode(read_bytes(path), path, encoding)


def parse_json(text: str, where: PathLike) -> Any:
    """One JSON value. ``where`` names its source in errors."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON: {error}. Mend or export it again.") from None
    if text.count("[") + text.count("{") > sizes.MAX_NESTING and _is_too_deep(value):
        raise _too_deep(where)
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(sizes.MAX_NESTING):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
    return bool(level)


def _too_deep(where: PathLike) -> TooLarge:
    return TooLarge(f"{where} nests more than {sizes.MAX_NESTING} levels deep. Flatten it.")


def parse_json_lines(text: str, name: PathLike) -> Iterator[tuple[int, Any]]:
    """The number, from 1, and the value of each line that is not blank."""
    # Not splitlines(), which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            yield number, parse_json(line.rstrip(), f"{name}, line {number}")


def read_json(path: PathLike) -> Any:
    """The value in a JSON file, gzipped or not."""
    return parse_json(read_text(path), path)


def read_json_lines(path: PathLike) -> Iterator[tuple[int, Any]]:
    """The line numbers and values in a JSON Lines file, gzipped or not."""
    return parse_json_lines(read_text(path), path)


@contextmanager
def open_zip(data: bytes, name: PathLike) -> Iterator[zipfile.ZipFile]:
    """A zip archive whose members together are within the size limit."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # zipfile reads no member past its stated size, so the stated sizes can be trusted.
            check_unzipped_size(name, sum(member.file_size for member in archive.infolist()))
            yield archive
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is no readable zip archive ({error}). Copy it again.") from None


def read_zipped_json(
    path: PathLike, wanted: Callable[[str], bool] = lambda member: True
) -> Iterator[tuple[str, Any]]:
    """The name and value of each wanted ``.json`` member of a zip. Of namesakes, the last."""
    with open_zip(read_bytes(path), path) as archive:
        for member in dict.fromkeys(archive.namelist()):
            if member.endswith(".json") and not member.startswith("__MACOSX/") and wanted(member):
                where = f"{path}, member {member}"
                with archive.open(member) as stream:
                    data = stream.read(archive.getinfo(member).file_size)
                yield member, parse_json(decode(data, where), where)
