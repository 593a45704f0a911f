"""Opening what a user passes: frames, files, folders, sheets and other tools' logs."""

import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.readers.answer_rows import Source
from hivekit.lab.readers.files import (
    PathLike,
    files_in,
    format_suffix,
    parse_json,
    parse_json_lines,
    read_text,
)
from hivekit.lab.readers.headers import Headings
from hivekit.lab.readers.inspect_logs import (
    current_layout,
    inspect_source,
    is_inspect_log,
    read_inspect_log,
)
from hivekit.lab.readers.lm_eval_logs import is_lm_eval_sample, is_lm_eval_summary, lm_eval_source
from hivekit.lab.readers.tables import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    Table,
    counted,
    read_tables,
    which_sheet,
)

Readable = PathLike | pd.DataFrame

_SUFFIXES = (*TABLE_SUFFIXES, ".eval")


@dataclass(frozen=True)
class TableKind:
    """What a reader takes from a table."""

    known: Mapping[str, Sequence[str]]
    values: tuple[str, ...]
    """The columns of which a long table has one."""
    source: Callable[[Table, str | None], Source]
    """From a table, and the model whose own file or sheet it is."""


def open_sources(
    source: Readable | Iterable[Readable],
    kind: TableKind,
    *,
    columns: Mapping[str, str | None] | None,
    encoding: str | None,
    sheet: str | None,
) -> tuple[list[Source], str]:
    """The rows of each table and log, and a name for them all."""
    given = _as_list(source)
    items = [item for entry in given for item in _expand(entry)]
    headings, sources = Headings(kind.known, columns or {}), []
    for item in items:
        logs = None if isinstance(item, pd.DataFrame) else _read_log(item, encoding)
        if logs is not None:
            sources += logs
            continue
        tables = read_tables(item, headings, encoding, sheet, only_best=False)
        # With a file for each model, the files' names are the models'.
        owner = _stem(item) if len(items) > 1 and isinstance(item, Path) else None
        sources += [kind.source(t, t.sheet or owner) for t in _of_models(item, tables, kind)]
    if all(source.frame.empty for source in sources):
        raise InputError(f"{_origin(given)} holds no samples. Run the evaluation with them logged.")
    return sources, _origin(given)


def model_names(models: Iterable[str] | None) -> list[str] | None:
    """The argument ``models=``, checked."""
    if models is None:
        return None
    several = isinstance(models, Iterable) and not isinstance(models, str)
    if not (names := [str(name) for name in models] if several else [str(models)]):
        raise InputError("models is empty. Name at least one, or leave it out to keep all.")
    return names


def _of_models(book: object, tables: list[Table], kind: TableKind) -> list[Table]:
    """A workbook's one table, or its sheet for each model."""
    if len(tables) == 1:
        return tables
    long = [table for table in tables if any(name in table.frame for name in kind.values)]
    named = [t.frame["model"].unique().tolist() if "model" in t.frame else [t.sheet] for t in long]
    names = [name for listed in named for name in listed]
    if not long or len(set(names)) < len(names):
        raise which_sheet(book, tables)
    others = [table.sheet for table in tables if all(table is not one for one in long)]
    notes = [f"{book}: skipped the sheets {others}."] if others else []
    return [long[0].changed(long[0].frame, *notes), *long[1:]]


def _as_list(source: Readable | Iterable[Readable]) -> list[Path | pd.DataFrame]:
    readable = (str, os.PathLike, pd.DataFrame)
    several = isinstance(source, Iterable) and not isinstance(source, (*readable, Mapping))
    given = list(source) if several else [source]  # type: ignore[arg-type]
    unnamed = any(isinstance(entry, str) and not entry for entry in given)
    if not given or unnamed or not all(isinstance(entry, readable) for entry in given):
        remedy = "Pass a path, a folder, a DataFrame, or a list of them."
        raise InputError(f"Cannot read answers from {reprlib.repr(source)}. {remedy}")
    return [e if isinstance(e, pd.DataFrame) else Path(e).expanduser() for e in given]  # type: ignore[arg-type]


def _expand(entry: Path | pd.DataFrame) -> Sequence[Path | pd.DataFrame]:
    return files_in(entry, _SUFFIXES) if isinstance(entry, Path) and entry.is_dir() else [entry]


def _read_log(path: Path, encoding: str | None) -> list[Source] | None:
    """The answers in another tool's log, or None if the file is no log."""
    suffix = format_suffix(path)
    if suffix == ".eval":
        with _expecting("an Inspect log", path):
            return [inspect_source(read_inspect_log(path), str(path))]
    if suffix not in JSON_SUFFIXES:
        return None
    text = read_text(path, encoding=encoding)
    opening = text.lstrip().partition("\n")[0].rstrip()
    records: Iterator[tuple[int, Any]]
    if opening.startswith("[") and '"filtered_resps"' in text:  # As early harnesses wrote it.
        records = enumerate(parse_json(text, path), 1)
    elif not opening.startswith("{"):
        return None
    elif suffix != ".json" or opening.endswith("}"):
        records = parse_json_lines(text, path)
    else:
        records = iter([(1, parse_json(text, path))])
    number, first = next(records)
    if is_lm_eval_sample(first):
        with _expecting("lm-evaluation-harness's samples", path):
            return [lm_eval_source([(number, first), *records], path)]
    if is_inspect_log(first):
        with _expecting("an Inspect log", path):
            return [inspect_source(current_layout(first), str(path))]
    return [] if is_lm_eval_summary(first) else None


@contextmanager
def _expecting(layout: str, path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"{path} looks like {layout}, but a part is missing or misshapen ({error!r}). "
            "Use the file as the tool wrote it, or pass its answers as a table."
        ) from error


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _origin(given: Sequence[Path | pd.DataFrame]) -> str:
    if len(given) > 1:
        return counted(len(given), "source")
    return "a DataFrame" if isinstance(given[0], pd.DataFrame) else given[0].resolve().name
