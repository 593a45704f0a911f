"""Reads a file of messages that are labelled with who should answer them."""

from collections.abc import Iterable, Mapping

import pandas as pd

from hivekit.core.sizes import MAX_MESSAGE_CHARS
from hivekit.host.files import shipped
from hivekit.host.routers.examples import NOBODY_WORDS, agent_ids
from hivekit.lab.readers.files import PathLike
from hivekit.lab.readers.spellings import two_spellings
from hivekit.lab.readers.tables import read_table

_COLUMNS = {
    "text": ["message", "utterance", "query", "question", "content", "sentence"],
    "agent": ["expected", "responder", "label", "domain", "intent", "category", "team"],
    "split": [],
}


def read_messages(
    source: PathLike | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    nobody: Iterable[str] = NOBODY_WORDS,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet or JSON table into ``text``, ``agent`` and its other columns.

    Common headings such as ``message`` and ``label`` are understood; name others with
    ``columns={"agent": "Your heading"}``. The agent is None where its cell is empty or is one of
    the ``nobody`` words, in any case. Two spellings of one agent are refused.

    >>> messages = hk.read_messages("tickets.csv", columns={"agent": "Queue"})
    >>> ladder = hk.Ladder.from_examples(messages.text, messages.agent)
    """
    table = read_table(source, _COLUMNS, columns=columns, encoding=encoding, sheet=sheet)
    table.require("text", "agent")
    table.require_filled("text")
    frame = table.frame
    if (long := frame["text"].str.len() > MAX_MESSAGE_CHARS).any():
        raise table.error(long.idxmax(), f"text is over {MAX_MESSAGE_CHARS:,} characters. Cut it.")

    agents = pd.Series(agent_ids(frame["agent"], nobody), index=frame.index, dtype=object)
    if twins := two_spellings(agents.dropna().unique()):
        first, second = twins
        row = (frame["agent"] == second).idxmax()
        raise table.error(row, f"agent is {second!r}, but {first!r} above. Spell it one way.")
    others = [column for column in frame if column not in ("text", "agent")]
    return frame.assign(agent=agents)[["text", "agent", *others]].reset_index(drop=True)


def sample_messages() -> pd.DataFrame:
    """240 model-written messages to a shop's five support agents, 40 of them out of scope.

    >>> sample_messages()["agent"].value_counts()
    """
    return read_messages(shipped("data") / "messages" / "support.csv")
