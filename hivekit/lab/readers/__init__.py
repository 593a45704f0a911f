"""Readers for the files that researchers already hold."""

from hivekit.lab.readers.answers import read_answers
from hivekit.lab.readers.scores import read_scores
from hivekit.lab.readers.tables import read_table as read_table

__all__ = ["read_answers", "read_scores"]
