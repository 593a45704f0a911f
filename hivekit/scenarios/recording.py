"""What a notebook hands to its runner: recorded values, claims, and the stores that it asks for.

Under a runner they go through files, since a cell's outputs can be captured or cleared. In the
executed notebook a value is an output in scrapbook's format, which other tools read.
"""

import base64
import io
import itertools
import json
import math
import os
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import PydanticSerializationError, to_jsonable_python

from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.scenarios.baselines import Baseline
from hivekit.scenarios.claims import Claim, kernel_shell

JOURNAL_VARIABLE = "HIVEKIT_JOURNAL"
STORES_VARIABLE = "HIVEKIT_FRESH_STORES"

_SCRAP = "application/scrapbook.scrap."
_MOST_CELLS_IN_JSON = 2_000
_MOST_ROOM_ROWS = 200_000
_writing = threading.Lock()


class JournalLine(Value):
    """A claim, or a recorded value."""

    claim: Claim | None = None
    baseline: Baseline | None = None
    """What ``--update`` would store for the claim."""
    output: dict[str, Any] | None = None
    """The value, as a cell's output."""


def record(name: str, value: Any) -> None:
    """Keep a number, text, list, dict, policy, frame or ``Results`` in the executed notebook.

    ``Results`` are kept as their summary frame and, up to 200,000 rows, as their rows room by room
    under ``NAME.rooms``. Recording a name again replaces it. Outside a kernel nothing is kept.

    >>> hk.record("accuracy", 0.82)
    """
    if not isinstance(name, str) or not name:
        raise InputError(f"record takes a name first, and got {name!r}. Write record('x', x).")
    for key, scrap in _scraps(name, value).items():
        output = _as_output(key, scrap)
        if not _enter(JournalLine(output=output)) and kernel_shell() is not None:
            from IPython.display import display

            display(output["data"], metadata=output["metadata"], raw=True)


def fresh_store() -> Path:
    """The path of a new, empty store, so that a rerun does not add to the last run's rows.

    In a scenario it lies in the run's folder until the next run. Elsewhere it is a temporary file.

    >>> store = hk.fresh_store()
    >>> hk.Episode("Ship it?", {"ana": lambda turn: "!propose #yes"}, store=store).run()
    """
    folder = Path(os.environ.get(STORES_VARIABLE) or tempfile.mkdtemp(prefix="hivekit-"))
    numbered = (folder / str(number) for number in itertools.count(1))
    while True:
        with suppress(FileExistsError):
            (own := next(numbered)).mkdir(parents=True)
            return own / "store.db"


def enter_claim(claim: Claim, baseline: Baseline | None) -> None:
    """Tell the runner of a claim, if there is a runner."""
    _enter(JournalLine(claim=claim, baseline=baseline))


def read_journal(path: Path) -> list[JournalLine]:
    """The lines in order, less a last one that a dying kernel left unfinished."""
    *lines, _ = path.read_bytes().split(b"\n")
    return [JournalLine.model_validate_json(line) for line in lines]


def recorded_in(document: Any) -> dict[str, Any]:
    """The values in an executed notebook."""
    outputs = (output for cell in document["cells"] for output in cell.get("outputs", ()))
    return {
        scrap["name"]: _decoded(scrap["encoder"], scrap["data"])
        for output in outputs
        for kind, scrap in output.get("data", {}).items()
        if kind.startswith(_SCRAP)
    }


def _enter(line: JournalLine) -> bool:
    if path := os.environ.get(JOURNAL_VARIABLE):
        with _writing, Path(path).open("a", encoding="utf-8") as journal:
            journal.write(line.model_dump_json() + "\n")
    return bool(path)


def _as_output(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, pd.DataFrame):
        encoder, data = "pandas", base64.b64encode(value.to_parquet()).decode()
    elif isinstance(value, str):
        encoder, data = "text", value
    else:
        # A scrap cannot be null, but text under this encoder is read as JSON.
        encoder, data = "json", "null" if value is None else value
    scrap = {"name": name, "data": data, "encoder": encoder, "version": 1}
    return {
        "output_type": "display_data",
        "data": {f"{_SCRAP}{encoder}+json": scrap},
        "metadata": {"scrapbook": {"name": name, "data": True, "display": False}},
    }


def _decoded(encoder: str, data: Any) -> Any:
    if encoder == "pandas":
        return pd.read_parquet(io.BytesIO(base64.b64decode(data)))
    if encoder == "json" and isinstance(data, str):
        with suppress(ValueError):
            return json.loads(data)
    return data


def as_json(value: Any) -> Any:
    """A recorded value for the JSON result: a frame by row label, or just its shape if large."""
    if not isinstance(value, pd.DataFrame):
        return value
    if value.size > _MOST_CELLS_IN_JSON:
        return {"rows": len(value), "columns": value.shape[1]}
    labels = value.index.map(str)
    labelled = value.set_axis(labels if labels.is_unique else range(len(value)))
    form: dict[str, Any] = {"date_format": "iso", "double_precision": 15, "default_handler": str}
    return json.loads(labelled.to_json(orient="index", **form))


def _scraps(name: str, value: Any) -> dict[str, Any]:
    from hivekit.lab.studies.results import Results

    if isinstance(value, Results):
        scraps = {name: _storable(value.summary())}
        if len(value.rooms) * len(value.arms) <= _MOST_ROOM_ROWS:
            scraps[f"{name}.rooms"] = _storable(value.to_frame())
        return scraps
    if isinstance(value, pd.DataFrame | pd.Series):
        return {name: _storable(pd.DataFrame(value))}
    try:
        plain = to_jsonable_python(value, inf_nan_mode="null", fallback=lambda v: v.tolist())
    except (AttributeError, ValueError, PydanticSerializationError):
        raise InputError(
            f"Cannot record {name!r}, a {type(value).__name__}. "
            "Record a number, text, list, dict, policy, frame or Results."
        ) from None
    return {name: None if isinstance(plain, float) and not math.isfinite(plain) else plain}


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet wants distinct column names and one plain type in each, so the rest becomes text."""
    names = pd.Series([str(name) for name in frame.columns], dtype=str)
    repeats = names.groupby(names).cumcount()
    distinct = [f"{name}.{n}" if n else name for name, n in zip(names, repeats, strict=True)]
    frame = frame.set_axis(distinct, axis="columns")
    if _fits_parquet(frame):
        return frame
    if not _fits_parquet(frame[[]]):
        frame = frame.set_axis(frame.index.map(str))
    awkward = [name for name in distinct if not _fits_parquet(frame[[name]], index=False)]
    return frame.assign(**{name: frame[name].astype(object).map(str) for name in awkward})


def _fits_parquet(frame: pd.DataFrame, *, index: bool | None = None) -> bool:
    """Whether it can be written, and read back."""
    try:
        pd.read_parquet(io.BytesIO(frame.to_parquet(index=index)))
    except (ValueError, TypeError, NotImplementedError, OverflowError):
        return False
    return True
