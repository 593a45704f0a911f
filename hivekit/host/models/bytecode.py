"""What a function's code reads and changes. A notebook may keep no source, so this is bytecode."""

import dis
import hashlib
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

# Not `pop`: a list that is used up is a script, and the replies depend on it.
_ADDING_METHODS = {"add", "append", "appendleft", "extend", "insert", "setdefault", "update"}


class CodeFacts(NamedTuple):
    """Of some code and of the functions defined inside it."""

    digest: str
    """Of its instructions and constants, but not of where it stands in a file or cell."""
    globals: frozenset[str]
    attributes: frozenset[str]
    changed: frozenset[str]
    """The globals, captured names, parameters, attributes and items that it assigns or adds to."""


@lru_cache(maxsize=1024)
def read_code(code: CodeType) -> CodeFacts:
    """The facts of a function's ``__code__``."""
    inner = [read_code(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    steps = list(dis.get_instructions(code))
    body = (code.co_code, code.co_names, [*map(_constant, code.co_consts)])

    def named_by(*operations: str) -> frozenset[str]:
        return frozenset(step.argval for step in steps if step.opname in operations)

    return CodeFacts(
        digest=hashlib.sha256(ascii(body).encode()).hexdigest(),
        globals=named_by("LOAD_GLOBAL").union(*(facts.globals for facts in inner)),
        attributes=named_by("LOAD_ATTR", "LOAD_METHOD").union(*(f.attributes for f in inner)),
        changed=frozenset(_changed(code, steps)).union(*(facts.changed for facts in inner)),
    )


def _constant(constant: object) -> object:
    if isinstance(constant, CodeType):
        return read_code(constant).digest
    return sorted(map(ascii, constant)) if isinstance(constant, frozenset) else constant


def _changed(code: CodeType, steps: list[dis.Instruction]) -> Iterator[str]:
    """In ``a.b[k] = v`` and ``a.b.append(v)``, every step from ``a`` on starts at one column."""
    locals_ = code.co_varnames[code.co_argcount + code.co_kwonlyargcount :]

    def loads_a_local(step: dis.Instruction) -> bool:
        name = step.argval[-1] if isinstance(step.argval, tuple) and step.argval else step.argval
        return step.opname.startswith("LOAD_FAST") and name in locals_

    last_loaded: dict[object, str] = {}
    for at, step in enumerate(steps):
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        name = step.argval
        adds = step.opname in ("LOAD_ATTR", "LOAD_METHOD") and name in _ADDING_METHODS
        if (
            step.opname == "STORE_GLOBAL"
            or (step.opname == "STORE_ATTR" and not loads_a_local(steps[at - 1]))
            or (step.opname == "STORE_DEREF" and name in code.co_freevars)
        ):
            yield name
        elif adds or step.opname == "STORE_SUBSCR":
            if start in last_loaded:
                yield last_loaded[start]
        elif _loads_a_name(step) and not loads_a_local(step):
            key = _text_key(steps[at + 1 : at + 3])
            last_loaded[start] = name if key is None else item_name(name, key)


def item_name(name: str, key: object) -> str:
    """How :attr:`CodeFacts.changed` names one item of a dict."""
    return f"{name}[{key}]"


def _loads_a_name(step: dis.Instruction) -> bool:
    is_load = step.opname.startswith("LOAD_") and step.opname != "LOAD_CONST"
    return is_load and isinstance(step.argval, str)


def _text_key(following: list[dis.Instruction]) -> str | None:
    """The key, if these steps are the ``["key"]`` after a name."""
    match [(step.opname, step.argval) for step in following]:
        case [("LOAD_CONST", str(key)), ("BINARY_SUBSCR" | "STORE_SUBSCR" | "COPY", _)]:
            return key
    return None
