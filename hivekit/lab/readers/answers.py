"""From the answers that a researcher holds to recorded rooms."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Literal

from hivekit.core.answers import Extract
from hivekit.core.errors import InputError
from hivekit.lab.questions.keys import Judge
from hivekit.lab.readers.answer_tables import KNOWN_COLUMNS, table_source, with_aliases
from hivekit.lab.readers.assembly import assemble
from hivekit.lab.readers.grading import Grading
from hivekit.lab.readers.normalisers import Normaliser, choose_normaliser
from hivekit.lab.readers.numbers import DecimalMark
from hivekit.lab.readers.prices import Prices, read_prices
from hivekit.lab.readers.sources import Readable, TableKind, model_names, open_sources
from hivekit.lab.rooms import RecordedRooms
from hivekit.lab.rooms.room import DEFAULT_GAP


def read_answers(
    source: Readable | Iterable[Readable],
    *,
    columns: Mapping[str, str | None] | None = None,
    models: Sequence[str] | None = None,
    prices: Prices | None = None,
    extract: Extract = None,
    score: Judge | None = None,
    normalise: str | Normaliser | None = None,
    regrade: bool = False,
    invalid: Literal["error", "blank"] = "error",
    skip_unusable: bool = False,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    gap: int = DEFAULT_GAP,
    seed: int = 0,
) -> RecordedRooms:
    """Read models' answers to the same questions as rooms, one for each question.

    >>> table = pd.DataFrame({"id": [1, 2], "gold": ["B", "A"], "ana": "B", "bo": "A"})
    >>> hk.read_answers(table).members
    ('ana', 'bo')

    A long table has the columns question_id, model, gold, and answer or a whole reply; a sample
    column numbers a model's tries. A wide one has question_id, gold and a column for each model. A
    blank answer abstains, and a model that lacks a question is absent there. ``rooms.notes`` says
    what was read, blanked and dropped.

    :param source: A DataFrame, a file, a folder, or a list of them. Files are tables (CSV, TSV,
        Excel, Parquet, JSON Lines; gzipped or not), lm-evaluation-harness samples or Inspect logs.
    :param columns: Your headings by our names, such as ``{"gold": "Solution"}``. None hides a
        column.
    :param models: The models to keep. In a wide table, these are the columns to read.
    :param prices: Each model's cost for one call: a dict, or a table of model and price.
    :param extract: Finds the answer in a reply: a function, or a regular expression.
    :param score: Judges an answer against its gold, both spelt as ``find_answer`` spells them. It
        gives True, False or a number from 0 to 1, as ``hk.equal_formulas`` does.
    :param normalise: What makes two free answers the same: ``"exact"``, ``"text"``, ``"numeric"``,
        or a function from an answer to its one spelling or None. Left out, as ``find_answer``.
    :param regrade: Ignore a log's own verdicts. ``extract``, ``score`` and ``normalise`` do so too.
    :param invalid: Whether a table's answer that is no option is an ``"error"`` or ``"blank"``. In
        a log or a reply, and under a normaliser, it is always blanked.
    :param skip_unusable: Leave out the questions that would be refused, and count them in the
        notes.
    :param decimal: The decimal mark of golds and answers, where the file does not show it.
    :param encoding: That of text files, unless it is UTF-8, UTF-16 or cp1252.
    :param sheet: The sheet to read, in a workbook with several tables.
    :param gap: How far a member's answer stands above its other options: its firmness.
    :param seed: Seeds each room's seat order, option order and tie draws.
    """
    if invalid not in ("error", "blank"):
        raise InputError(f"invalid is {invalid!r}. Pass 'error' or 'blank'.")
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal is {decimal!r}. Pass '.' or ','.")
    how = Grading(
        extract, score, choose_normaliser(normalise), decimal, regrade, invalid == "blank"
    )
    names, priced = model_names(models), read_prices(prices)
    to_source = partial(table_source, models=names, trust_scores="score" in (columns or ()))
    kind = TableKind(KNOWN_COLUMNS, ("answer", "reply"), to_source)
    sources, origin = open_sources(source, kind, columns=columns, encoding=encoding, sheet=sheet)
    if score is None and normalise is None:
        sources = list(map(with_aliases, sources))
    arguments = assemble(sources, how, models=names, prices=priced, skip_unusable=skip_unusable)
    return RecordedRooms(**arguments, source=origin, gap=gap, seed=seed)
