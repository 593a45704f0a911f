"""Keeps values in the executed notebook, as scrapbook scraps."""

import json
import math
from typing import Any

import pandas as pd
from pydantic_core import PydanticSerializationError, to_jsonable_python

from hivekit.core.errors import InputError
from hivekit.scenarios.outputs import current_kernel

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
    if current_kernel() is not None:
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
    labelled = value if value.index.is_unique else value.reset_index()
    return json.loads(labelled.to_json(orient="index", date_format="iso", double_precision=15))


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
    except (AttributeError, PydanticSerializationError):
        raise InputError(
            f"Cannot record {name!r}, a {type(value).__name__}. "
            "Record a number, text, list, dict, policy, frame or Results."
        ) from None
    return {name: None if isinstance(plain, float) and not math.isfinite(plain) else plain}


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet wants named columns of one type each, so mixed ones become text."""
    frame = frame.set_axis([str(column) for column in frame.columns], axis="columns")
    kinds = {name: pd.api.types.infer_dtype(column, skipna=True) for name, column in frame.items()}
    return frame.astype({name: str for name, kind in kinds.items() if kind.startswith("mixed")})
