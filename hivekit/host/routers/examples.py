"""Checks messages that are labelled with who should answer them."""

import reprlib
from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple

from hivekit.core.errors import InputError
from hivekit.core.routing import NOBODY
from hivekit.core.sizes import MAX_MEMBERS, MAX_MESSAGE_CHARS, check_size
from hivekit.core.transcript.text import storable

NOBODY_WORDS = (NOBODY, "nobody", "null", "nan", "na", "n/a", "#n/a", "-", "oos", "out_of_scope")
"""The labels that mean, by default, that no agent should answer."""


class Examples(NamedTuple):
    """Messages, and for each the agent that should answer, or None for nobody."""

    texts: tuple[str, ...] = ()
    agents: tuple[str | None, ...] = ()

    @property
    def agent_ids(self) -> list[str]:
        """Each agent once, in order of first appearance."""
        return [agent for agent in dict.fromkeys(self.agents) if agent is not None]


def agent_ids(
    labels: Iterable[object], nobody: Iterable[str] = NOBODY_WORDS, known: Container[str] = ()
) -> list[str | None]:
    """The agent that each label names.

    A label that is missing, blank, or one of the ``nobody`` words in any case, gives None, unless
    it is a ``known`` agent's id.
    """
    import pandas as pd

    words = {"", NOBODY, *map(_folded, [nobody] if isinstance(nobody, str) else nobody)}
    column = pd.Series(list(labels), dtype=object)
    names = ["" if gap else _name(label) for label, gap in zip(column, column.isna(), strict=True)]
    return [name if name in known or _folded(name) not in words else None for name in names]


def check_examples(
    texts: Iterable[str],
    agents: Iterable[object],
    nobody: Iterable[str] = NOBODY_WORDS,
    known: Container[str] = (),
) -> Examples:
    """Pair two lists or columns, reading the labels as :func:`agent_ids` does."""
    messages, labels = _listed("texts", texts), _listed("agents", agents)
    if len(messages) != len(labels):
        raise InputError(
            f"There are {len(messages):,} texts and {len(labels):,} agents. "
            "Give one agent for each text, and None where nobody should answer."
        )
    if not messages:
        raise InputError("texts is empty. Give at least one message.")
    for position, text in enumerate(messages):
        check_message(text, f"texts[{position}]")
    ids = agent_ids(labels, nobody, known)
    examples = Examples(tuple(storable(str(text)) for text in messages), tuple(ids))
    swapped = "Are texts and agents swapped?"
    check_size("The number of agents", len(examples.agent_ids), MAX_MEMBERS, swapped)
    return examples


def check_message(text: object, name: str = "The message") -> None:
    if not isinstance(text, str):
        raise InputError(f"{name} is {reprlib.repr(text)}. A message must be a string.")
    check_size(f"The length of {name.lower()}", len(text), MAX_MESSAGE_CHARS, "Shorten it.")


def _listed(name: str, values: object) -> list[Any]:
    is_table = getattr(values, "ndim", 1) != 1
    if is_table or isinstance(values, str | Mapping | set) or not isinstance(values, Iterable):
        kind = type(values).__name__
        raise InputError(f"{name} is a {kind}. Give a list or a column, with one entry a message.")
    return list(values)


def _name(label: object) -> str:
    if isinstance(label, list | tuple | set | dict):
        raise InputError(f"agents holds {reprlib.repr(label)}. Give one agent for each message.")
    # A column of numbered agents turns into floats once it has a gap.
    whole = isinstance(label, float) and label.is_integer()
    return f"{label:.0f}" if whole else str(label).strip()


def _folded(word: str) -> str:
    return word.lower().replace(" ", "_").replace("-", "_")
