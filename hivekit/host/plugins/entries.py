"""The entries that a manifest lists: commands, hooks and message policies."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import AfterValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from hivekit.core.errors import suggest
from hivekit.core.values import Value
from hivekit.host.events import EVENT_NAMES
from hivekit.host.plugins.diagnostics import Diagnostic, found, shown, worded
from hivekit.host.plugins.paths import NAME_RULE, contained_file, is_name, is_relative

_OWN_CODES = ("bad_path", "unknown_event", "no_audience")


def _name(text: str) -> str:
    if not is_name(text):
        raise ValueError(NAME_RULE)
    return text


def _tag(text: str) -> str:
    if not is_name(text, also="_"):
        raise ValueError(f"{NAME_RULE} A tag may also have single '_' inside.")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("It must not be blank.")
    return text


def _relative(path: str) -> str:
    if not is_relative(path):
        raise PydanticCustomError(
            "bad_path", "Give a path inside the package, with no ':', leading slash or '..'."
        )
    return path


def _event(name: str) -> str:
    if name not in EVENT_NAMES:
        raise PydanticCustomError(
            "unknown_event", "No event has that name. {hint}", {"hint": suggest(name, EVENT_NAMES)}
        )
    return name


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"It is not a regular expression: {error}") from None
    return pattern


Text = Annotated[str, AfterValidator(_not_blank)]


class ManifestEntry(Value):
    """One item of a manifest's list. Nothing is coerced, and null means omitted."""

    model_config = ConfigDict(strict=True)
    key: ClassVar[str] = "id"
    """The field that names it. Once loaded, this is ``plugin:<name>:<what the manifest says>``."""

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        return {k: value for k, value in given.items() if value is not None or k not in optional}


class Script(ManifestEntry):
    """An entry that starts a process."""

    command: Annotated[str, AfterValidator(_relative)]
    """The file to run, relative to the package."""
    timeout_secs: int = Field(default=30, ge=1, le=300)


class Command(Script):
    """A slash command."""

    id: Annotated[str, AfterValidator(_name)]
    label: Text
    description: Text
    argument: Literal["none", "required_text", "optional_text"] = "none"


class Automation(Script):
    """A hook."""

    id: Text
    event: Annotated[str, AfterValidator(_event)]
    matcher: Annotated[str, AfterValidator(_regex)] = ""
    """Searched for in the tool's name. Events without a tool ignore it."""

    def fires_on(self, event: str, tool_name: str | None) -> bool:
        return event == self.event and (
            tool_name is None or re.search(self.matcher, tool_name) is not None
        )


class MessagePolicy(ManifestEntry):
    """Who sees the messages that carry a tag."""

    key: ClassVar[str] = "tag"

    tag: Annotated[str, AfterValidator(_tag)]
    user_visible: bool
    model_visible: bool

    @model_validator(mode="after")
    def _has_audience(self) -> Self:
        if not (self.user_visible or self.model_visible):
            raise PydanticCustomError("no_audience", "Set user_visible or model_visible to true.")
        return self


E = TypeVar("E", bound=ManifestEntry)


def read_entries(
    kind: type[E], listed: object, at: str, *, root: Path, plugin: str
) -> tuple[tuple[E, ...], list[Diagnostic]]:
    """The usable entries of one list, with their names qualified, and why the rest are skipped."""
    if not isinstance(listed, list):
        return (), [found("wrong_type", at, f"It is {shown(listed)}. Give an array.")]
    entries: dict[str, E] = {}
    diagnostics = []
    for index, given in enumerate(listed):
        place = f"{at}[{index}]"
        try:
            entry = kind.model_validate(given)
        except ValidationError as error:
            diagnostics += [found(_code(p), *worded(p, place)) for p in error.errors()]
            continue
        name = getattr(entry, kind.key)
        if isinstance(entry, Script) and not contained_file(root, entry.command):
            message = f"{entry.command!r} is not a file inside the package. Put the script there."
            diagnostics.append(found("missing_file", f"{place}.command", message))
        elif name in entries:
            message = f"An earlier entry has the {kind.key} {name!r}. Rename this one."
            diagnostics.append(found("duplicate_id", f"{place}.{kind.key}", message))
        else:
            entries[name] = entry.model_copy(update={kind.key: f"plugin:{plugin}:{name}"})
    return tuple(entries.values()), diagnostics


def _code(problem: Mapping[str, Any]) -> str:
    kind: str = problem["type"]
    if kind in _OWN_CODES:
        return kind
    if kind == "extra_forbidden":
        return "unknown_field"
    wrong_literal = kind == "literal_error" and not isinstance(problem["input"], str)
    return "wrong_type" if kind.endswith("_type") or wrong_literal else "bad_value"
