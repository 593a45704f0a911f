"""From the answers that a researcher holds to recorded rooms."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.readers.answer_rows import Source, counted
from hivekit.lab.readers.answer_tables import KNOWN_COLUMNS, table_source
from hivekit.lab.readers.assembly import Invalid, assemble
from hivekit.lab.readers.files import (
    PathLike,
    format_suffix,
    parse_json,
    parse_json_lines,
    read_text,
)
from hivekit.lab.readers.inspect_logs import inspect_source, is_inspect_log, read_inspect_log
from hivekit.lab.readers.lm_eval_logs import is_lm_eval_sample, is_lm_eval_summary, lm_eval_source
from hivekit.lab.readers.normalisers import Normaliser, choose_normaliser
from hivekit.lab.readers.tables import JSON_SUFFIXES, TABLE_SUFFIXES, read_table
from hivekit.lab.rooms import RecordedRooms
from hivekit.lab.rooms.room import DEFAULT_GAP

Readable = PathLike | pd.DataFrame

_SUFFIXES = (*TABLE_SUFFIXES, ".eval")
_INSPECT_LISTINGS = ("logs.json", "listing.json", "eval-set.json")


def read_answers(
    source: Readable | Iterable[Readable],
    *,
    columns: Mapping[str, str | None] | None = None,
    models: Sequence[str] | None = None,
    normalise: str | Normaliser | None = None,
    invalid: Invalid = "error",
    encoding: str | None = None,
    sheet: str | None = None,
    gap: int = DEFAULT_GAP,
    seed: int = 0,
) -> RecordedRooms:
    """Read models' answers to the same questions as rooms, one for each question.

    A long table has the columns question_id, model, gold and answer. A wide one has question_id,
    gold and a column for each model. A blank answer abstains, and so does a model that lacks a
    question. ``rooms.notes`` says what was read, blanked and dropped. What looks like a mistake in
    the table, such as a model that is never right, also warns.

    Args:
        source: A DataFrame, a file, a folder, or a list of them. Files are tables (CSV, TSV, Excel,
            Parquet, JSON Lines; gzipped or not), lm-evaluation-harness samples or Inspect logs.
        columns: Your headings by our names, such as ``{"gold": "Solution"}``. None hides a column.
        models: The models to keep. In a wide table, these are the columns to read.
        normalise: For free answers, what makes two of them one option: ``"exact"``, ``"text"``,
            ``"numeric"``, or a function from an answer to its option's name or None. Left out,
            numbers are compared by value, and other answers that are not letters as ``"text"``.
        invalid: Whether a table's answer that is no option is an ``"error"`` or ``"blank"``.
            In a log, and under a normaliser, it is always blanked.
        encoding: That of text files.
        sheet: The sheet to read, in a workbook with several tables.
        gap: How far a member's answer stands above its other options: its firmness.
        seed: Seeds each room's seat order, option order and tie draws.
    """
    if invalid not in ("error", "blank"):
        raise InputError(f"invalid is {invalid!r}. Pass 'error' or 'blank'.")
    normaliser = None if normalise is None else choose_normaliser(normalise)
    if models is not None:
        several = isinstance(models, Iterable) and not isinstance(models, str)
        models = [str(name) for name in models] if several else [str(models)]
    if models == []:
        raise InputError("models is empty. Name at least one, or leave it out to keep all.")
    given = _as_list(source)
    items = [item for entry in given for item in _expand(entry)]
    sources = []
    for item in items:
        logs = None if isinstance(item, pd.DataFrame) else _read_log(item, encoding)
        if logs is None:
            table = read_table(item, KNOWN_COLUMNS, columns=columns, encoding=encoding, sheet=sheet)
            # With a file for each model, the files' names are the models'.
            own_file = len(items) > 1 and isinstance(item, Path)
            logs = [
                table_source(table, model=_stem(table.name) if own_file else None, models=models)
            ]
        sources += logs
    if all(source.frame.empty for source in sources):
        raise InputError(f"{_origin(given)} holds no samples. Run the evaluation with them logged.")
    return assemble(
        sources,
        origin=_origin(given),
        models=models,
        normalise=normaliser,
        invalid=invalid,
        gap=gap,
        seed=seed,
    )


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
    if isinstance(entry, pd.DataFrame) or not entry.is_dir():
        return [entry]
    files = [
        file
        for file in sorted(entry.rglob("*"))
        if format_suffix(file) in _SUFFIXES
        and file.is_file()
        and file.name not in _INSPECT_LISTINGS
        # Hidden files, Jupyter's checkpoints and Excel's locks.
        and not any(part.startswith((".", "~$")) for part in file.relative_to(entry).parts)
    ]
    if not files:
        raise InputError(f"The folder {entry} has no file that ends in {', '.join(_SUFFIXES)}.")
    return files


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
    if not opening.startswith("{"):
        return None
    by_line = suffix != ".json" or opening.endswith("}")
    first = next(parse_json_lines(text, path))[1] if by_line else parse_json(text, path)
    if is_lm_eval_sample(first):
        with _expecting("lm-evaluation-harness's samples", path):
            return [lm_eval_source(list(parse_json_lines(text, path)), path)]
    if is_inspect_log(first):
        with _expecting("an Inspect log", path):
            return [inspect_source(first, str(path))]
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


def _stem(path: str) -> str:
    return Path(Path(path).name.removesuffix(".gz")).stem


def _origin(given: Sequence[Path | pd.DataFrame]) -> str:
    if len(given) > 1:
        return counted(len(given), "source")
    return "a DataFrame" if isinstance(given[0], pd.DataFrame) else given[0].resolve().name
