"""Cleaning what a seat or model wrote. Every pass takes linear time."""

import re

from hivekit.core.answers import without_reasoning
from hivekit.core.sizes import MAX_MESSAGE_CHARS
from hivekit.core.transcript.text import storable

_COLOUR_CODE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~])?")


def clean_reply(raw: str | None) -> str:
    """What was said, without reasoning, terminal colour codes or outer whitespace.

    A reply past the size limit of a message is cut there.
    """
    return without_reasoning(_COLOUR_CODE.sub("", storable(raw or "")))[:MAX_MESSAGE_CHARS]
