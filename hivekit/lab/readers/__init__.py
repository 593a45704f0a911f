"""Readers for the files that researchers already hold."""

from hivekit.lab.readers.answers import read_answers
from hivekit.lab.readers.files import read_json, read_json_lines, read_text, read_zipped_json
from hivekit.lab.readers.scores import read_scores
from hivekit.lab.readers.tables import Table, read_table

__all__ = [
    "Table",
    "read_answers",
    "read_json",
    "read_json_lines",
    "read_scores",
    "read_table",
    "read_text",
    "read_zipped_json",
]
