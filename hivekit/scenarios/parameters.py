"""A notebook's parameters: checked before a kernel starts, and written as code for it."""

import ast
import hashlib
import json
import math
import pickle
import re
import typing
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hivekit.core.errors import InputError, suggest
from hivekit.scenarios.notebooks import Cell, Notebook, parse_cell, tags_of

_SECRET_NAME = re.compile(r"(^|_)(api_?key|secret|password|(access|api|auth)_token)$", re.I)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_TYPE_NAMES = {
    **{kind.__name__: kind for kind in (bool, int, float, str, list, tuple, set, dict, Path)},
    **{name: getattr(typing, name) for name in ("Any", "Literal", "Optional", "Union")},
}
_CELL_TAGS = {"parameters", "injected-parameters"}
_LONGEST_NAME = 60
_BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")"), set: ("{", "}")}
_PATH_EXPRESSION = re.compile(r"(\w+\.)?Path(\(.*\)|(\(.*\)|\.\w+\(\)) / .+)")


@dataclass(frozen=True)
class Parameter:
    """One assignment in a cell tagged ``parameters``."""

    name: str
    default: Any
    """``None`` too where the default is computed."""
    kind: Any
    """The annotation, else the type of the default. A bare ``None`` admits anything."""
    is_annotated: bool = False
    is_path: bool = False

    def admits(self, value: object) -> bool:
        try:
            TypeAdapter(self.kind).validate_json(json.dumps(_plain(value)), strict=True)
        except (ValidationError, InputError):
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

    def typed(self, value: Any, *, from_text: bool) -> Any:
        """``value`` as the notebook gets it. Text has no tuples or paths, so the default tells."""
        if self.is_annotated:
            adapter = TypeAdapter(self.kind)
            with suppress(ValidationError):
                return adapter.validate_python(value, strict=True)
            return adapter.validate_json(json.dumps(_plain(value)), strict=True)
        if self.is_path and isinstance(value, str):
            return Path(value)
        if self.kind is not Any and (hasattr(value, "model_dump") or hasattr(value, "tolist")):
            return _plain(value)
        return _shaped_like(value, self.default) if from_text else value


def declared_parameters(notebook: Notebook) -> dict[str, Parameter] | None:
    """The notebook's parameters, or ``None`` if no cell is tagged ``parameters``."""
    cells = [cell for cell in notebook.code_cells() if tags_of(cell) & _CELL_TAGS]
    found = {one.name: one for cell in cells for one in _declared_in(cell, notebook)}
    return found if cells else None


def check_parameters(notebook: Notebook, given: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse unknown names and wrong types, and return the values in their JSON form."""
    values = _plain(dict(given))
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
        if type(value) in (list, tuple):
            return type(value)(map(anchor, value))
        if isinstance(value, Path):
            return (folder / value).resolve()
        if isinstance(value, str) and re.search(r"\w.*[./\\]|[./\\].*\w", value):
            with suppress(OSError, ValueError):
                return str((folder / value).resolve(strict=True))
        return value

    return {name: anchor(value) for name, value in values.items()}


def injections(notebook: Notebook, values: Mapping[str, Any]) -> dict[int, str]:
    """By the place of each parameters cell, the code that overrides what it assigns."""
    code = {}
    for place, cell in enumerate(notebook.cells):
        if cell["cell_type"] == "code" and tags_of(cell) & _CELL_TAGS:
            assigned, modules = {one.name for one in _declared_in(cell, notebook)}, set[str]()
            lines = [f"{n} = {_source(v, modules)}" for n, v in values.items() if n in assigned]
            if lines:
                imports = (f"import {module}" for module in sorted(modules))
                code[place] = "\n".join(["# Parameters", *imports, *lines])
    return code


def case_name(parameters: Mapping[str, Any], prefix: str = "") -> str:
    """A file name such as ``tune_quorum-seed=1``, the same for the same parameters in any order."""
    words = "-".join(f"{name}={parameters[name]}" for name in sorted(parameters))
    safe = re.sub(r"[^a-z0-9_=.+-]+", "_", words.lower())[:_LONGEST_NAME]
    if safe != words:
        # Two sets must not share a name once case, punctuation and length are gone.
        digest = hashlib.sha256(json.dumps(parameters, sort_keys=True, default=str).encode())
        safe = f"{safe.rstrip('_.')}-{digest.hexdigest()[:6]}"
    return "-".join(filter(None, (prefix, safe)))


def _declared_in(cell: Cell, notebook: Notebook) -> list[Parameter]:
    if (code := parse_cell(cell)) is None:
        raise InputError(
            f"A parameters cell of {notebook.path.name} has a syntax error. "
            "Run it in Jupyter to see where."
        )
    return [parameter for line in code.body for parameter in _assigned(line)]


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
    stated, is_path = _annotated_type(annotation), _PATH_EXPRESSION.fullmatch(ast.unparse(value))
    return Parameter(name, default, stated or _type_like(default), bool(stated), bool(is_path))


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
    if isinstance(default, list | tuple | set):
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
        # `3,4` is a list, and only `(3, 4)` a tuple.
        return list(value) if isinstance(value, tuple) and text[0] != "(" else value
    return text


def _shaped_like(value: Any, default: Any) -> Any:
    """A value from a suite or a command line, with tuples, keys and floats like its default's."""
    if type(value) is int and type(default) is float:
        return float(value)  # To `tune`, (0, 2) is a range of whole numbers.
    if isinstance(value, list | tuple) and type(default) is tuple and len(value) == len(default):
        return tuple(map(_shaped_like, value, default))
    if isinstance(value, list) and isinstance(default, list | tuple | set):
        example = next(iter(default), None)
        return type(default)(_shaped_like(item, example) for item in value)
    if isinstance(value, dict) and isinstance(default, dict) and default:
        numbered = not any(isinstance(key, str) for key in default)
        keys = [_literal(key) if numbered and isinstance(key, str) else key for key in value]
        items = zip(keys, value.values(), strict=True)
        return {key: _shaped_like(item, default.get(key)) for key, item in items}
    return value


def _source(value: Any, modules: set[str]) -> str:
    """Python that gives ``value``. The modules that it needs are added to ``modules``."""
    if type(value) in (list, tuple) or (type(value) is set and value):
        opening, closing = _BRACKETS[type(value)]
        comma = "," if opening == "(" and len(value) == 1 else ""
        return opening + ", ".join(_source(item, modules) for item in value) + comma + closing
    if type(value) is dict:
        pairs = (f"{_source(k, modules)}: {_source(v, modules)}" for k, v in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, Path):
        modules.add("pathlib")
        return f"pathlib.Path({str(value)!r})"
    plain = _plain(value)
    if isinstance(plain, list | dict):
        modules.add("pickle")
        return f"pickle.loads({pickle.dumps(value)!r})"
    has_no_literal = isinstance(plain, float) and not math.isfinite(plain)
    return f"float('{plain}')" if has_no_literal else repr(plain)


def _plain(value: Any) -> Any:
    """A value's JSON form, which names a run and stands in its result."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return list(map(_plain, sorted(value, key=str) if isinstance(value, set) else value))
    if isinstance(value, str | int | float | None):
        return json.loads(json.dumps(value))
    if isinstance(value, Path):
        return str(value.resolve())
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    raise InputError(f"A parameter must be a number, text, list, dict, path or policy: {value!r}.")
