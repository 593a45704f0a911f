"""Readers for the files that researchers already hold."""

from hivekit.lab.readers.answers import read_answers
from hivekit.lab.readers.scores import read_scores

__all__ = ["read_answers", "read_scores"]
