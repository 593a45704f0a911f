"""Short names for the policies that a store's runs and posts were under."""

from collections.abc import Mapping, Sequence
from typing import Any

Settings = dict[str, Any]


def flatten(settings: Mapping[str, Any]) -> Settings:
    """Nested settings under dotted names, such as ``quorum.threshold``."""
    flat: Settings = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{path}": inner for path, inner in flatten(value).items()}
        else:
            flat[name] = value
    return flat


def policy_names(policies: Sequence[Settings], defaults: Sequence[Settings]) -> list[str]:
    """A name for each policy, from the settings that any of them moved off its defaults."""
    moved = {
        name: None
        for settings, default in zip(policies, defaults, strict=True)
        for name, value in settings.items()
        if name not in default or value != default[name]
    }
    return [
        ", ".join(f"{name}={settings[name]}" for name in moved if name in settings) or "default"
        for settings in policies
    ]
