"""Where the policy and the history are kept."""

import os
import sys
from pathlib import Path

PathLike = str | os.PathLike[str]


def policy_paths() -> list[Path]:
    """The files that may hold the policy: hivekit's own, then that of bg-subagents."""
    config = _folder("XDG_CONFIG_HOME", "APPDATA", ".config")
    return [config / program / "policy.jsonc" for program in ("hivekit", "bg-subagents")]


def resolve_history_path(override: PathLike | None = None) -> Path:
    """``override`` with ``~`` expanded, or else the history file in the user's state folder."""
    if override:
        return Path(override).expanduser()
    return _folder("XDG_STATE_HOME", "LOCALAPPDATA", ".local/state") / "hivekit" / "history.jsonl"


def _folder(variable: str, on_windows: str, under_home: str) -> Path:
    chosen = os.environ.get(variable)
    if not chosen and sys.platform == "win32":
        chosen = os.environ.get(on_windows)
    return Path(chosen) if chosen else Path.home() / under_home
