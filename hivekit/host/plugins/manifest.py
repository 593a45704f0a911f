"""Reading plugin.json. Loading and validating share this one set of rules."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from hivekit.core.errors import suggest
from hivekit.core.values import Value
from hivekit.host.plugins.diagnostics import Diagnostic, found, shown, worded
from hivekit.host.plugins.entries import (
    Automation,
    Command,
    ManifestEntry,
    MessagePolicy,
    read_entries,
)
from hivekit.host.plugins.paths import NAME_RULE, contained_file, is_name
from hivekit.host.plugins.translations import Translations, read_translations

SCHEMA = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"
PROTOCOL = 1
MAX_MANIFEST_BYTES = 4 * 1024**2

_AT = "extensions.openagent"
_LISTS: dict[str, type[ManifestEntry]] = {
    "commands": Command,
    "automation": Automation,
    "message_policies": MessagePolicy,
}
_KEYS = (*_LISTS, "capabilities", "category", "compatibility", "i18n")
_CATEGORIES = (
    "development", "productivity", "communication", "automation", "data", "design", "other",
)  # fmt: skip
_FILES_NOT_RUN = ("skills/", "mcp.json")
_KEYS_NOT_RUN = (
    "sidebar", "daemon", "flows", "ui_components", "type", "theme", "configuration",
    "mcp_tool_mode", "mcp_tool_modes", "conversation_observations", "model_observations",
)  # fmt: skip
_FEATURES_NOT_RUN = (
    "configuration-v1", "plugin-oauth-v1", "theme-v1", "integration-v1", "context-sessions-v1",
    "conversation-observations-v1", "model-observations-v1",
)  # fmt: skip


class _Strict(Value):
    model_config = ConfigDict(strict=True)


class _Author(_Strict):
    name: str = ""
    email: str = ""
    url: str = ""


class _Metadata(_Strict):
    version: str = ""
    description: str = ""
    homepage: str = ""
    repository: str = ""
    license: str = ""
    keywords: list[str] = Field(default_factory=list)
    author: _Author = Field(default_factory=_Author)


class _Range(_Strict):
    min: int = Field(ge=1, lt=2**32)
    max: int = Field(ge=1, lt=2**32)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError("min must not be above max.")
        return self


class _Compatibility(_Strict):
    plugin_protocol: _Range
    features: list[str] = Field(default_factory=list)


class Validation(Value):
    """What a package declares, without the entries that were skipped, and what is wrong in it."""

    name: str | None = None
    version: str | None = None
    description: str | None = None
    commands: tuple[Command, ...] = ()
    automation: tuple[Automation, ...] = ()
    message_policies: tuple[MessagePolicy, ...] = ()
    i18n: Translations | None = None
    protocols: tuple[int, int] = (PROTOCOL, PROTOCOL)
    """The lowest and highest plugin protocol that the package works with."""
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether there is no error and no warning."""
        return all(diagnostic.level == "notice" for diagnostic in self.diagnostics)

    @property
    def components(self) -> dict[str, int]:
        """How many entries of each kind loaded."""
        return {key: len(getattr(self, key)) for key in _LISTS}

    def __repr__(self) -> str:
        title = " ".join(filter(None, (self.name or "(no name)", self.version)))
        counts = ", ".join(f"{key} {count}" for key, count in self.components.items())
        heading = f"{title}: {'valid' if self.ok else 'invalid'} ({counts})"
        return "\n  ".join([heading, *map(str, self.diagnostics)])

    __str__ = __repr__


def validate(
    folder: str | os.PathLike[str], *, require_i18n: bool = False, locales: Iterable[str] = ()
) -> Validation:
    """Check a package without running any of its code.

    ``require_i18n`` makes a package without translations invalid, and ``locales`` one that lacks
    any of those: a list, or a text such as ``"en,zh"``.

    >>> hk.plugins.validate("./lab").ok
    True
    """
    root = Path(folder).expanduser()
    locales = locales.replace(",", " ").split() if isinstance(locales, str) else list(locales)
    try:
        manifest = _read_json(root)
    except (OSError, ValueError, RecursionError) as error:
        return Validation(diagnostics=(found("bad_manifest", "plugin.json", str(error)),))
    diagnostics = [*_check_identity(manifest), *_check_metadata(manifest)]
    diagnostics += [_not_run(path, repr(path)) for path in _FILES_NOT_RUN if (root / path).exists()]
    fields: dict[str, Any] = {
        key: manifest[key]
        for key in ("name", "version", "description")
        if isinstance(manifest.get(key), str)
    }
    openagent = _object(_object(manifest, "extensions", diagnostics), _AT, diagnostics)
    diagnostics += _check_keys(openagent)
    for key, kind in _LISTS.items():
        fields[key], skipped = read_entries(
            kind, openagent.get(key, []), f"{_AT}.{key}", root=root, plugin=fields.get("name", "")
        )
        diagnostics += skipped
    if "compatibility" in openagent:
        fields["protocols"] = _read_protocols(openagent["compatibility"], diagnostics)
    if "i18n" in openagent:
        required = set(_translated_keys(manifest, openagent))
        fields["i18n"], faults = read_translations(openagent["i18n"], required)
        diagnostics += faults or _check_locales(fields["i18n"], locales)
    elif require_i18n or locales:
        diagnostics.append(found("bad_i18n", f"{_AT}.i18n", "'i18n' is missing, and is required."))
    return Validation(**fields, diagnostics=tuple(diagnostics))


def _read_json(root: Path) -> dict[str, Any]:
    file = contained_file(root, "plugin.json")
    if file is None:
        raise ValueError(f"{root} has no plugin.json inside it. Give the package's own folder.")
    if file.stat().st_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"It is larger than the limit of {MAX_MANIFEST_BYTES:,} bytes.")
    try:
        manifest = json.loads(file.read_bytes())
    except ValueError as error:
        raise ValueError(f"It is not JSON in UTF-8: {error}") from None
    if not isinstance(manifest, dict):
        raise ValueError(f"It holds {shown(manifest)}. Give a JSON object.")
    return manifest


def _check_identity(manifest: dict[str, Any]) -> Iterator[Diagnostic]:
    def stated(key: str) -> str:
        return f"{key!r} is {shown(manifest[key]) if key in manifest else 'missing'}."

    if manifest.get("$schema") != SCHEMA:
        yield found("bad_schema", "$schema", f"{stated('$schema')} It must be {SCHEMA}")
    if not is_name(manifest.get("name")):
        yield found("bad_name", "name", f"{stated('name')} {NAME_RULE}")


def _check_metadata(manifest: dict[str, Any]) -> Iterator[Diagnostic]:
    try:
        _Metadata.model_validate({k: v for k, v in manifest.items() if k in _Metadata.model_fields})
    except ValidationError as error:
        yield from (found("bad_manifest", *worded(problem, "")) for problem in error.errors())
    for key in manifest:
        if key not in ("$schema", "name", "extensions", *_Metadata.model_fields):
            advice = f" It belongs under {_AT}." if key in _KEYS else ""
            yield found("foreign_field", key, f"{key!r} is not read here.{advice}")


def _object(parent: dict[str, Any], at: str, diagnostics: list[Diagnostic]) -> dict[str, Any]:
    value = parent.get(key := at.rpartition(".")[2], {})
    if isinstance(value, dict):
        return value
    diagnostics.append(found("wrong_type", at, f"{key!r} is {shown(value)}. Give an object."))
    return {}


def _check_keys(openagent: dict[str, Any]) -> Iterator[Diagnostic]:
    for key, value in openagent.items():
        at = f"{_AT}.{key}"
        if key in _KEYS_NOT_RUN:
            yield _not_run(at, repr(key))
        elif key not in _KEYS:
            yield found("unknown_field", at, f"{key!r} is not known. {suggest(key, _KEYS)}")
        elif key == "category" and value not in _CATEGORIES:
            advice = suggest(value, _CATEGORIES)
            yield found("bad_category", at, f"'category' is {shown(value)}. {advice}")
        elif key == "capabilities" and not (
            isinstance(value, list) and all(isinstance(item, str) for item in value)
        ):
            yield found("wrong_type", at, f"{key!r} is {shown(value)}. Give an array of strings.")


def _read_protocols(given: object, diagnostics: list[Diagnostic]) -> tuple[int, int]:
    at = f"{_AT}.compatibility"
    try:
        compatibility = _Compatibility.model_validate(given)
    except ValidationError as error:
        diagnostics += [found("bad_compatibility", *worded(p, at)) for p in error.errors()]
        return PROTOCOL, PROTOCOL
    for feature in dict.fromkeys(compatibility.features):
        if feature in _FEATURES_NOT_RUN:
            diagnostics.append(_not_run(f"{at}.features", f"the feature {feature!r}"))
        else:
            message = f"{feature!r} is not a known feature. {suggest(feature, _FEATURES_NOT_RUN)}"
            diagnostics.append(found("bad_compatibility", f"{at}.features", message))
    return compatibility.plugin_protocol.min, compatibility.plugin_protocol.max


def _translated_keys(manifest: dict[str, Any], openagent: dict[str, Any]) -> Iterator[str]:
    """The keys that each locale needs. An entry that is declared counts, even if it is skipped."""
    yield "display_name"
    if "description" in manifest:
        yield "description"
    for key, texts in (("commands", ("label", "description")), ("sidebar", ("title",))):
        entries = openagent.get(key)
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and isinstance(entry.get("id"), str):
                yield from (f"{key}.{entry['id']}.{text}" for text in texts)


def _check_locales(translations: Translations, locales: Iterable[str]) -> list[Diagnostic]:
    return [
        found("bad_i18n", f"{_AT}.i18n.supported_locales", f"The locale {tag!r} is required.")
        for tag in locales
        if tag.lower() not in translations.supported_locales
    ]


def _not_run(at: str, what: str) -> Diagnostic:
    return found("not_run", at, f"hivekit runs commands and hooks only, and leaves {what} aside.")
