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
# It sets up the private attributes of a user's policy.
_PYDANTIC_CONSTRUCTION = "pydantic._internal._model_construction"


@lru_cache(maxsize=1024)
def is_library(module: str | None) -> bool:
    """Whether a module is Python's, hivekit's or installed."""
    if module == "__main__":
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return module in sys.stdlib_module_names or file.startswith(_LIBRARY_FOLDERS)


def is_core(module: str | None) -> bool:
    return (module or "").startswith("hivekit.core")


def is_pure(module: str | None) -> bool:
    """Whether a module's answers rest on no file, setting or server."""
    package = (module or "").partition(".")[0].lstrip("_")
    return package in _PURE_PACKAGES or is_core(module) or module == _PYDANTIC_CONSTRUCTION
