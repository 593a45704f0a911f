"""The keys that this process has been given, so that they can be kept from plugins."""

_SHORTEST = 8
"""A stand-in such as "none" or "ollama" is no key, and other variables may hold that word."""

_known: set[str] = set()


def note_keys(*keys: str | None) -> None:
    """Remember keys that go to a server."""
    _known.update(key for key in keys if key and len(key) >= _SHORTEST)


def is_key(text: str) -> bool:
    """Whether this is one of them, bare or after a word such as ``Bearer``."""
    return text.strip().rpartition(" ")[2] in _known or text.strip() in _known
