"""What validating a package can find."""

import json
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from hivekit.core.errors import InputError
from hivekit.core.transcript.text import storable
from hivekit.core.values import Value

Level: TypeAlias = Literal["error", "warning", "notice"]

_LEVELS: dict[str, Level] = {
    "bad_manifest": "error",
    "bad_schema": "error",
    "bad_name": "error",
    "bad_i18n": "error",
    "bad_category": "error",
    "bad_compatibility": "error",
    "unknown_field": "warning",
    "wrong_type": "warning",
    "bad_value": "warning",
    "unknown_event": "warning",
    "bad_path": "warning",
    "missing_file": "warning",
    "no_audience": "warning",
    "duplicate_id": "warning",
    "foreign_field": "notice",
    "not_run": "notice",
}


class PluginError(InputError):
    """A plugin cannot be found, loaded, made or installed. ``code`` says why in one word."""

    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code


class Diagnostic(Value):
    """One thing found in a package."""

    level: Level
    """An error rejects the package, a warning skips one entry or key, a notice changes nothing."""
    code: str
    path: str
    """The place in the manifest, such as ``extensions.openagent.commands[0].id``, or a file."""
    message: str

    def __str__(self) -> str:
        return f"{self.level} {self.code} at {self.path}: {self.message}"


def found(code: str, path: str, message: str) -> Diagnostic:
    """A diagnostic at the level that its code has."""
    # A key in a manifest may hold a lone surrogate, which nothing can print.
    return Diagnostic(
        level=_LEVELS[code], code=code, path=storable(path), message=storable(message)
    )


def shown(value: object) -> str:
    """A manifest's value as its author wrote it, cut short if it is long."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."


def worded(problem: Mapping[str, Any], at: str) -> tuple[str, str]:
    """The path and message for one of pydantic's errors in the object ``at``."""
    path = ".".join(part for part in (at, *map(str, problem["loc"])) if part)
    field = repr(str(problem["loc"][-1]) if problem["loc"] else at.rpartition(".")[2])
    if problem["type"] == "missing":
        return path, f"{field} is missing. Add it."
    if problem["type"] == "extra_forbidden":
        return path, f"{field} is not a known field. Remove it, or mend its spelling."
    advice = "Input should be an object" if problem["type"] == "model_type" else problem["msg"]
    advice = advice.removeprefix("Value error, ").rstrip(".")
    return path, f"{field} is {shown(problem['input'])}. {advice}{'' if advice[-1] == '?' else '.'}"
