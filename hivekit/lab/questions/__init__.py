"""Questions apart from who answers them: their identity, what has seen them, and their keys."""

from hivekit.lab.questions.identity import (
    Questions,
    fold_numbers,
    held_out,
    question_codes,
    text_keys,
)
from hivekit.lab.questions.seen import Seen

__all__ = ["Questions", "Seen", "fold_numbers", "held_out", "question_codes", "text_keys"]
