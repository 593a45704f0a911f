"""Keeping keys out of the errors that are stored, or shown to an agent."""

import os
import re

_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SHORTEST_KEY = 12
_IN_A_REQUEST = re.compile(
    rf"(?i:([?&][\w-]{{0,20}}(?:key|token)=|Bearer )|\bsk-)[\w.%+/=~-]{{{_SHORTEST_KEY},}}"
)


def without_keys(text: str) -> str:
    """A user's own client may quote its address or headers in an error, key and all."""
    for name, value in os.environ.copy().items():
        if len(key := value.strip()) >= _SHORTEST_KEY and _VARIABLE.search(name):
            text = text.replace(key, "***")
    return _IN_A_REQUEST.sub(r"\1***", text)
