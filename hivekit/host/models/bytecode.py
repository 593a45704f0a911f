"""What a function's code reads and changes. A notebook may keep no source, so this is bytecode."""

import dis
import hashlib
import re
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

_ADDING_METHODS = {"add", "append", "appendleft", "extend", "insert", "update"}
_TAKING_METHODS = {"pop", "popleft", "popitem", "setdefault"}


class CodeFacts(NamedTuple):
    """Of some code and of the functions defined inside it. An item is named as ``name[key]``."""

    digest: str
    """Of its instructions and constants, but not of where it stands in a file or cell."""
    globals: frozenset[str]
    imports: frozenset[str]
    changed: frozenset[str]
    """The globals, captured names, parameters, attributes and items that it assigns or adds to."""
    read: frozenset[str]
    """Those that it uses for anything else."""


@lru_cache(maxsize=1024)
def read_code(code: CodeType) -> CodeFacts:
    """The facts of a function's ``__code__``."""
    inner = [read_code(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    steps = list(dis.get_instructions(code))
    body = (code.co_code, code.co_names, [*map(_constant, code.co_consts)])
    named = [
        {step.argval for step in steps if step.opname in operations}
        for operations in (("LOAD_GLOBAL", "LOAD_NAME"), ("IMPORT_NAME",))
    ]
    facts = zip([*named, *_changed_and_read(code, steps)], *(f[1:] for f in inner), strict=True)
    digest = hashlib.sha256(ascii(body).encode()).hexdigest()
    return CodeFacts(digest, *(frozenset[str]().union(*sets) for sets in facts))


@lru_cache(maxsize=1024)
def without_example(code: CodeType) -> CodeType:
    """The code less the example that ends its docstring, so that better help changes no key."""
    docstring, *others = code.co_consts or (None,)
    example = re.search(r"\n\n( *)>>> ", docstring) if isinstance(docstring, str) else None
    if example is None:
        return code
    prose = example.string[: example.start()]
    closing_line = f"\n{example[1]}" if "\n" in prose else ""
    return code.replace(co_consts=(prose + closing_line, *others))


def _constant(constant: object) -> object:
    if isinstance(constant, CodeType):
        return read_code(constant).digest
    return sorted(map(ascii, constant)) if isinstance(constant, frozenset) else constant


def _changed_and_read(code: CodeType, steps: list[dis.Instruction]) -> tuple[set[str], set[str]]:
    """In ``a.b[k] += v`` and ``a.b.append(v)``, every step from ``a`` on starts at one column."""
    locals_ = code.co_varnames[code.co_argcount + code.co_kwonlyargcount :]
    loaded: dict[object, list[str]] = {}
    changed: set[str] = set()
    for at, step in enumerate(steps):
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        operation, name = step.opname, step.argval
        method = name if operation in ("LOAD_ATTR", "LOAD_METHOD") else None
        if (
            operation == "STORE_GLOBAL"
            or (operation == "STORE_ATTR" and start in loaded)
            or (operation == "STORE_DEREF" and name in code.co_freevars)
        ):
            changed.add(name)
            loaded.pop(start, None)
        elif method in _ADDING_METHODS or operation == "STORE_SUBSCR":
            changed.update(loaded.pop(start, [])[-1:])
        elif method in _TAKING_METHODS:
            changed.update(loaded.get(start, [])[-1:])
        elif _loads_a_name(step) and not (operation.startswith("LOAD_FAST") and name in locals_):
            loaded.setdefault(start, []).append(name + _text_key(steps[at + 1 : at + 3]))
    return changed, {name for names in loaded.values() for name in names}


def _loads_a_name(step: dis.Instruction) -> bool:
    is_load = step.opname.startswith("LOAD_") and step.opname != "LOAD_CONST"
    return is_load and isinstance(step.argval, str)


def _text_key(following: list[dis.Instruction]) -> str:
    """``[key]``, if these steps are the ``["key"]`` after a name."""
    match [(step.opname, step.argval) for step in following]:
        case [("LOAD_CONST", str(key)), ("BINARY_SUBSCR" | "STORE_SUBSCR" | "COPY", _)]:
            return f"[{key}]"
    return ""
