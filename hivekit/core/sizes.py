"""The largest inputs that hivekit accepts. Past one, it refuses before doing the work."""

from hivekit.core.errors import InputError

MAX_MESSAGE_CHARS = 1_000_000
MAX_MEMBERS = 1_000
MAX_OPTIONS = 1_000
MAX_NESTING = 200
MAX_FILE_BYTES = 2 * 1024**3
"""For one file, also after unzipping."""


class TooLarge(InputError):
    """An input is past a stated limit."""


def check_size(what: str, actual: int, limit: int, remedy: str) -> None:
    """Refuse ``what`` (such as "The number of members") when it is above ``limit``."""
    if actual > limit:
        raise TooLarge(f"{what} is {actual:,}, above the limit of {limit:,}. {remedy}")


def check_text(name: str, text: object, remedy: str) -> str:
    """Refuse what cannot be a message: no text, a blank one, or one that is too long."""
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{name} is {text!r:.80}. {remedy}")
    check_size(f"The {name}'s length", len(text), MAX_MESSAGE_CHARS, "Shorten it.")
    return text
