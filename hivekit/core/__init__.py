"""Pure decisions: no I/O, clock or global randomness. Embed these in any host."""

from importlib import import_module
from types import ModuleType

_PARTS = (
    "answers",
    "asides",
    "briefing",
    "completion",
    "debate",
    "deliberation",
    "routing",
    "transcript",
)


def __getattr__(name: str) -> ModuleType:
    # So that ``hk.core.routing`` works whatever has been imported so far.
    if name not in _PARTS:
        raise AttributeError(f"hivekit.core has no {name!r}. Look in: {', '.join(_PARTS)}.")
    return import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return list(_PARTS)
