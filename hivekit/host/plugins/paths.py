"""Names and paths in a package, and where the plugin home is."""

import os
import re
from pathlib import Path

import platformdirs

NAME_RULE = (
    "Use 1 to 64 of a-z, 0-9, '.' and '-', with a letter or digit at each end and no '--' or '..'."
)


def is_name(text: object, also: str = "") -> bool:
    """Whether ``text`` follows the name rule. ``also`` is further punctuation to allow inside."""
    return (
        isinstance(text, str)
        and re.fullmatch(f"[a-z0-9]([a-z0-9.{also}-]{{0,62}}[a-z0-9])?", text) is not None
        and not any(mark * 2 in text for mark in f".-{also}")
    )


def is_relative(path: str) -> bool:
    """Whether a path stays in the package as far as its text shows, on any platform."""
    segments = path.replace("\\", "/").split("/")
    return bool(path.strip() and segments[0]) and ":" not in path and ".." not in segments


def contained_file(root: Path, path: str) -> Path | None:
    """The regular file that ``path`` resolves to, or None if that is not under ``root``."""
    try:
        file = (root / path.replace("\\", "/")).resolve(strict=True)
        return file if file.is_relative_to(root.resolve()) and file.is_file() else None
    except (OSError, RuntimeError, ValueError):  # Absent, a loop of links, a NUL.
        return None


def home() -> Path:
    """The folder of installed plugins and their data: HIVEKIT_HOME, else the user's data folder."""
    chosen = os.environ.get("HIVEKIT_HOME") or platformdirs.user_data_dir("hivekit", False)
    return Path(chosen).expanduser().absolute()
