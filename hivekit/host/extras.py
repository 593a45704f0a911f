"""Optional dependencies, with the line that installs a missing one."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from hivekit.core.errors import HivekitError


class MissingExtra(HivekitError, ImportError):
    """A feature needs an extra that is not installed."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the imports of what comes with one of hivekit's extras."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs {error.name}, which comes with hivekit's {extra!r} extra. "
            f'In a clone of hivekit, run: pip install ".[{extra}]"'
        ) from error


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of hivekit's extras."""
    with needing_extra(extra):
        return import_module(module)
