"""A user's settings as plain JSON values."""

import json
from collections.abc import Mapping
from typing import Any

from hivekit.core.errors import InputError


def json_form(what: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy made of plain values. NumPy's, which any frame or range hands out, will do."""
    try:
        return dict(json.loads(json.dumps({**values}, default=_plain)))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a dict of JSON values: {error}.") from None


def _plain(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not one")
