"""Keeps values in the executed notebook, as scrapbook scraps."""

import io
import json
import math
from typing import Any

import pandas as pd
from pydantic_core import PydanticSerializationError, to_jsonable_python

from hivekit.core.errors import InputError
from hivekit.scenarios.showing import kernel_shell

_MOST_CELLS_IN_JSON = 2_000
_MOST_ROOM_ROWS = 200_000


def record(name: str, value: Any) -> None:
    """Keep a number, text, list, dict, policy, frame or ``Results`` in the executed notebook.

    ``Results`` are kept as their summary frame and, up to 200,000 rows, as their rows room by room
    under ``NAME.rooms``. Recording a name again replaces it. Outside a kernel nothing is kept.
    """
    if not isinstance(name, str) or not name:
        raise InputError(f"record takes a name first, and got {name!r}. Write record('x', x).")
    scraps = _scraps(name, value)
    if kernel_shell() is not None:
        import scrapbook

        for key, scrap in scraps.items():
            if scrap is None:
                # A scrap cannot be null, but the JSON encoder unwraps text on the way in and out.
                scrapbook.glue(key, json.dumps("null"), "json")
            else:
                scrapbook.glue(key, scrap)


def recorded_in(notebook: Any) -> dict[str, Any]:
    """The values in an executed notebook, given as a path or a document."""
    import scrapbook

    scraps = scrapbook.read_notebook(notebook).scraps
    return {name: scrap.data for name, scrap in scraps.items() if scrap.encoder != "display"}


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
    from hivekit.lab.results import Results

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
