"""Matching a truth, as someone wrote it down, to one of a question's options."""

import re
from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any

from hivekit.core.answers import canonical_text

_LETTER_MARK = re.compile(r"(?<!\S)\(?([A-Z])[).:]\s")


def option_for(truth: str, options: Mapping[str, str]) -> str | None:
    """The id of the one option that has this id or this text, whatever its case."""
    if truth in options:
        return truth
    wanted = canonical_text(truth.removeprefix("#"))
    for names in ({id: id for id in options}, options):
        fitting = [id for id, name in names.items() if wanted and canonical_text(name) == wanted]
        if len(fitting) == 1:
            return fitting[0]
    return None


def options_of(episode: Mapping[str, Any]) -> dict[str, str]:
    """An episode's own options, or else those in its task, if its truth is one of them."""
    if episode["options"] or episode["truth"] is None:
        return dict(episode["options"])
    listed = _lettered_options(episode["task"] or "")
    return listed if option_for(episode["truth"], listed) else {}


def _lettered_options(task: str) -> dict[str, str]:
    """The options that a question lists as ``A) ... B) ...``, each to the end of its line."""
    marks: list[re.Match[str]] = []
    for mark in _LETTER_MARK.finditer(task):
        if ascii_uppercase.index(mark[1]) == len(marks):
            marks.append(mark)
    ends = [*(mark.start() for mark in marks[1:]), len(task)]
    texts = (task[mark.end() : end] for mark, end in zip(marks, ends, strict=False))
    lines = [text.strip().partition("\n")[0].rstrip(" ,;") for text in texts]
    return dict(zip(ascii_uppercase, lines, strict=False)) if len(lines) > 1 else {}
