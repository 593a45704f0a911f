"""The one reader of replies, for live rooms, tables and histories."""

from hivekit.core.answers.finding import (
    Extract,
    Found,
    check_extract,
    find_answer,
    read_answer,
    unparsed_note,
)
from hivekit.core.answers.forms import canonical, canonical_number, canonical_text
from hivekit.core.answers.reasoning import without_reasoning

__all__ = [
    "Extract",
    "Found",
    "canonical",
    "canonical_number",
    "canonical_text",
    "check_extract",
    "find_answer",
    "read_answer",
    "unparsed_note",
    "without_reasoning",
]
