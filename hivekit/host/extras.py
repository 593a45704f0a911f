"""Optional dependencies, with the line that installs a missing one."""

from importlib import import_module
from types import ModuleType

from hivekit.core.errors import HivekitError


class MissingExtra(HivekitError, ImportError):
    """A feature needs an extra that is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of hivekit's extras."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs {module}, which comes with hivekit's {extra!r} extra. "
            f'In a clone of hivekit, run: pip install ".[{extra}]"'
        ) from error
