"""A notebook's parameters, checked before a kernel starts."""

import ast
import json
import re
import typing
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hivekit.core.errors import InputError, suggest
from hivekit.scenarios.notebooks import Notebook, parse_cell, tags_of

_SECRET_NAME = re.compile(r"(^|_)(api_?key|secret|password|(access|api|auth)_token)$", re.I)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_TYPE_NAMES = {
    **{kind.__name__: kind for kind in (bool, int, float, str, list, dict, Path)},
    **{name: getattr(typing, name) for name in ("Any", "Literal", "Optional", "Union")},
}


@dataclass(frozen=True)
class Parameter:
    """One assignment in the cell tagged ``parameters``."""

    name: str
    default: Any
    """``None`` too where the default is computed."""
    kind: Any
    """The annotation, else the type of the default. A bare ``None`` admits anything."""

    def admits(self, value: object) -> bool:
        try:
            TypeAdapter(self.kind).validate_json(json.dumps(value), strict=True)
        except (ValidationError, TypeError):
            return False
        return True

    def parse(self, text: str) -> Any:
        """The value that ``text`` stands for on a command line."""
        readings = [_literal(text), text, [part.strip() for part in text.split(",")]]
        readings.append([_literal(part) for part in readings[-1]])
        if (
            self.kind is not Any
            and self.admits(text)
            and not (readings[0] is None and self.admits(None))
        ):
            return text
        return next(filter(self.admits, readings), readings[0])


def declared_parameters(notebook: Notebook) -> dict[str, Parameter] | None:
    """The notebook's parameters, or ``None`` if no cell is tagged ``parameters``."""
    for cell in notebook.code_cells():
        if "parameters" in tags_of(cell):
            if (code := parse_cell(cell)) is None:
                raise InputError(
                    f"The parameters cell of {notebook.path.name} has a syntax error. "
                    "Run it in Jupyter to see where."
                )
            return {each.name: each for line in code.body for each in _assigned(line)}
    return None


def check_parameters(notebook: Notebook, given: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse unknown names and wrong types, and return the values as the notebook gets them."""
    values = json.loads(json.dumps(dict(given), default=_plain))
    for name, value in values.items():
        parameter = _find(notebook, name)
        if _SECRET_NAME.search(name):
            raise InputError(
                f"The parameter {name!r} would be saved in the executed notebook. "
                "Read keys from an environment variable in the notebook instead."
            )
        if not parameter.admits(value):
            kind = parameter.kind.__name__ if type(parameter.kind) is type else parameter.kind
            raise InputError(
                f"The parameter {name!r} of {notebook.path.name} takes {kind}, and got {value!r}. "
                f"Its default is {parameter.default!r}."
            )
    return dict(values)


def parse_parameters(notebook: Notebook, texts: Mapping[str, str]) -> dict[str, Any]:
    """Values typed on a command line, each read as the type that the notebook declares."""
    return {name: _find(notebook, name).parse(text) for name, text in texts.items()}


def anchor_paths(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make paths that exist under ``folder`` absolute, since a notebook runs in its own folder.

    A bare word such as ``docs`` stays a word. ``./docs`` and ``answers.csv`` are paths.
    """

    def anchor(value: Any) -> Any:
        if isinstance(value, list):
            return [anchor(item) for item in value]
        if isinstance(value, str) and re.search(r"\w.*[./\\]|[./\\].*\w", value):
            with suppress(OSError, ValueError):
                return str((folder / value).resolve(strict=True))
        return value

    return {name: anchor(value) for name, value in values.items()}


def _find(notebook: Notebook, name: str) -> Parameter:
    declared = declared_parameters(notebook)
    if declared is None:
        raise InputError(
            f"{notebook.path.name} has no parameters cell, so {name!r} cannot be set. "
            "Add the tag 'parameters' to the cell that holds the defaults."
        )
    if name not in declared:
        raise InputError(
            f"{notebook.path.name} has no parameter {name!r}. {suggest(name, declared)}"
        )
    return declared[name]


def _assigned(statement: ast.stmt) -> Iterator[Parameter]:
    match statement:
        case ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value):
            yield _parameter(name, value, annotation)
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            for target, value in zip(targets, values, strict=False):
                yield from _assigned(ast.Assign([target], value))
        case ast.Assign(targets, value):
            yield from (_parameter(t.id, value) for t in targets if isinstance(t, ast.Name))


def _parameter(name: str, value: ast.expr, annotation: ast.expr | None = None) -> Parameter:
    default = None
    with suppress(ValueError, TypeError):
        default = ast.literal_eval(value)
    return Parameter(name, default, _annotated_type(annotation) or _type_like(default))


def _annotated_type(annotation: ast.expr | None) -> Any:
    if annotation is None:
        return None
    # Only plain type expressions are evaluated: the notebook's code runs in its kernel alone.
    if any(isinstance(node, ast.Call | ast.Attribute) for node in ast.walk(annotation)):
        return None
    with suppress(NameError, TypeError):
        return eval(ast.unparse(annotation), {"__builtins__": {}}, _TYPE_NAMES)
    return None


def _type_like(default: object) -> Any:
    if isinstance(default, list | tuple):
        kinds = {type(item) for item in default}
        return list[kinds.pop()] if len(kinds) == 1 and kinds <= {str, int, float} else list  # type: ignore[misc]
    return type(default) if isinstance(default, bool | int | float | str | dict) else Any


def _literal(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    with suppress(ValueError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError):
        value = ast.literal_eval(text)
        return list(value) if isinstance(value, tuple) else value
    return text


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value.resolve())
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"A parameter must be a number, text, list, dict, path or policy: {value!r}.")
