"""Which modules a user does not edit, and which of those read nothing from outside."""

import os
import site
import sys
import sysconfig
from functools import lru_cache
from pathlib import Path

_LIBRARY_FOLDERS = (
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
    f"{Path(__file__).parents[2]}{os.sep}",
)
_PURE_PACKAGES = frozenset(
    {"asyncio", "bisect", "builtins", "collections", "copy", "decimal", "difflib", "fractions"}
    | {"functools", "hashlib", "heapq", "itertools", "json", "math", "operator", "random", "re"}
    | {"statistics", "string", "textwrap", "threading", "time", "typing", "unicodedata", "zlib"}
)
# The second sets up the private attributes of a user's policy.
_PURE_MODULES = ("hivekit.core", "pydantic._internal._model_construction")


@lru_cache(maxsize=1024)
def is_library(module: str | None) -> bool:
    """Whether a module is Python's, hivekit's or installed."""
    if module == "__main__":
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return module in sys.stdlib_module_names or file.startswith(_LIBRARY_FOLDERS)


def is_pure(module: str | None) -> bool:
    """Whether a module's answers rest on no file, setting or server."""
    name = module or ""
    return name.partition(".")[0].lstrip("_") in _PURE_PACKAGES or name.startswith(_PURE_MODULES)
