"""Reading a policy from a JSONC file."""

import re
import reprlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from hivekit.core.errors import suggest
from hivekit.core.sizes import check_size
from hivekit.host.tasks.errors import PolicyValidationError
from hivekit.host.tasks.paths import PathLike, policy_paths
from hivekit.host.tasks.policy import LoadedPolicy, TaskPolicy

MAX_POLICY_BYTES = 256 * 1024

_VERSION = re.compile(r"policy-v(\d{1,9})(?:\.(\d{1,9}))?\.json(?:[?#]|$)")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+")
_SYNTAX = re.compile(r":(?P<line>\d+) Unexpected (?P<got>.+) at column (?P<column>\d+)", re.DOTALL)
_IN_JSON_TERMS = {"model_type": "an object", "dict_type": "an object", "tuple_type": "an array"}


def load_policy(path: PathLike | None = None) -> LoadedPolicy:
    """The policy in ``path``, or by default in hivekit's file, else in that of bg-subagents.

    A missing or unreadable file gives the defaults and one warning. Bad syntax or a bad value
    raises :class:`PolicyValidationError`. Nothing is written or fetched.
    """
    candidates = policy_paths() if path is None else [Path(path).expanduser()]
    file = candidates[0]
    try:
        file = next(filter(Path.exists, candidates), file)
        check_size(f"The size of {file}", file.stat().st_size, MAX_POLICY_BYTES, "Shorten it.")
        content = file.read_bytes()
    except OSError as error:
        warning = f"The task policy {file} was not read ({error.strerror}), so defaults apply."
        return LoadedPolicy(policy=TaskPolicy(), source="default", warnings=(warning,))
    return check_policy(_parse(content, file), str(file))


def check_policy(fields: Any, origin: str = "The task policy") -> LoadedPolicy:
    """The policy that has these fields. Messages call it ``origin``."""

    def refuse(path: str, expected: str, value: object) -> PolicyValidationError:
        place, got = f"{origin}, at {path}", reprlib.repr(value)
        return PolicyValidationError(place=place, path=path, expected=expected, got=got)

    if not isinstance(fields, Mapping):
        raise refuse("<root>", "an object", fields)
    fields = dict(fields)
    schema = fields.pop("$schema", "about:blank")
    if not isinstance(schema, str) or not _URL.fullmatch(schema):
        raise refuse("$schema", "a URL", schema)
    version = _VERSION.search(schema)
    if version and int(version[1]) != 1:
        raise refuse("$schema", "policy-v1.json, since only v1 is supported", version[0])
    try:
        policy = TaskPolicy.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        expected = _IN_JSON_TERMS.get(first["type"], first["msg"].removeprefix("Input should be "))
        raise refuse(".".join(map(str, first["loc"])), expected, first["input"]) from None

    warnings = [f"{origin}: {unknown}" for unknown in _unknown_keys(fields, policy)]
    minor = int(version[2] or 0) if version else 0
    if minor:
        warnings.append(f"{origin} is written for v1.{minor}, and was read as v1.")
    return LoadedPolicy(policy=policy, source="file", warnings=tuple(warnings), migrated=minor > 0)


def _parse(content: bytes, file: Path) -> Any:
    import json5

    def refuse(expected: str, got: str, line: int = 1, column: int = 1) -> PolicyValidationError:
        return PolicyValidationError(
            place=f"{file}, line {line}, column {column}",
            path=str(file),
            expected=expected,
            got=got,
            approx_line=line,
            approx_col=column,
        )

    try:
        return json5.loads(content.decode("utf-8-sig") or " ")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise refuse("a file saved as UTF-8", "another encoding", line) from None
    except RecursionError:
        raise refuse("a policy", "values nested too deeply") from None
    except ValueError as error:
        if found := _SYNTAX.search(str(error)):
            raise refuse("JSONC", found["got"], int(found["line"]), int(found["column"])) from None
        raise refuse("JSONC", str(error)) from None


def _unknown_keys(given: Mapping[str, Any], read: BaseModel, within: str = "") -> Iterator[str]:
    known = type(read).model_fields
    for key, value in given.items():
        if key not in known:
            yield f"the unknown key '{within}{key}' was ignored. {suggest(key, known)}"
        elif isinstance(section := getattr(read, key), BaseModel) and isinstance(value, Mapping):
            yield from _unknown_keys(value, section, f"{key}.")
