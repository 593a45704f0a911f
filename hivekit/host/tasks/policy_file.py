"""Reading a policy from a JSONC file."""

import re
import reprlib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import check_size
from hivekit.host.tasks.errors import PolicyValidationError
from hivekit.host.tasks.paths import PathLike, policy_paths
from hivekit.host.tasks.policy import LoadedPolicy, SecurityPolicy, TaskPolicy

MAX_POLICY_BYTES = 256 * 1024

_VERSION = re.compile(r"policy-v(\d{1,9})(?:\.(\d{1,9}))?\.json(?:[?#]|$)")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+")
_SYNTAX = re.compile(r":(?P<line>\d+) Unexpected (?P<got>.+) at column (?P<column>\d+)", re.DOTALL)
_IN_JSON_TERMS = {"model_type": "an object", "dict_type": "an object", "tuple_type": "an array"}


def load_policy(path: PathLike | None = None) -> LoadedPolicy:
    """The policy in ``path``, or by default in hivekit's file, else in that of bg-subagents.

    With neither of those the defaults apply. A named file that is missing, any that cannot be read,
    bad syntax and a bad value all raise. Nothing is written or fetched.

    >>> load_policy().policy.security.max_concurrent_bg_tasks
    """
    try:
        file = (
            Path(path).expanduser()
            if path is not None
            else next(filter(Path.exists, policy_paths()), None)
        )
        if file is None:
            return LoadedPolicy(policy=TaskPolicy(), source="default")
        check_size(f"The size of {file}", file.stat().st_size, MAX_POLICY_BYTES, "Shorten it.")
        content = file.read_bytes()
    except OSError as error:
        raise InputError(
            f"The task policy {error.filename} cannot be read ({error.strerror}). Check the path."
        ) from None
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

    warnings = []
    for path, key, known in _unknown_keys(fields, policy):
        if limit := _limit_meant(path, key):
            raise refuse(f"{path}{key}", f"a known key, such as {limit}", key)
        warnings.append(
            f"{origin}: the unknown key '{path}{key}' was ignored. {suggest(key, known)}"
        )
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


def _unknown_keys(
    given: Mapping[str, Any], read: BaseModel, within: str = ""
) -> Iterator[tuple[str, str, list[str]]]:
    """Each one's section, itself, and the keys that the section does have."""
    known = list(type(read).model_fields)
    for key, value in given.items():
        if key not in known:
            yield within, str(key), known
        elif isinstance(section := getattr(read, key), BaseModel) and isinstance(value, Mapping):
            yield from _unknown_keys(value, section, f"{key}.")


def _limit_meant(section: str, key: str) -> str | None:
    """The part of ``security`` that an unknown key stands for. Ignored, it would forbid nothing."""
    cutoff = 0 if section == "security." else 0.8
    names = ["security"] * (not section) + list(SecurityPolicy.model_fields)
    for name in get_close_matches(key.lower().removeprefix("security."), names, 1, cutoff):
        return name if name == "security" else f"security.{name}"
    return None
