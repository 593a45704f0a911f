"""Matching a truth, as someone wrote it down, to one of a question's options."""

from collections.abc import Mapping
from typing import Any

from hivekit.core.answers import canonical_text
from hivekit.lab.readers.options import options_in_question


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
    listed = options_in_question(episode["task"] or "")
    return listed if option_for(episode["truth"], listed) else {}
