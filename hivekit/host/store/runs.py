"""One run in a store: how it was set up, its checkpoint, and its turns."""

import json
import reprlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from hivekit.core.errors import HivekitError, InputError
from hivekit.core.transcript.text import storable
from hivekit.core.values import Value
from hivekit.host.store.database import Database
from hivekit.host.store.log import StoredLog
from hivekit.host.store.pieces import keep_text

if TYPE_CHECKING:
    import pandas as pd


class RunMismatch(InputError):
    """An id was opened again with another set-up."""


class Conflict(HivekitError):
    """Another object or process saved this run first."""


class Checkpoint(NamedTuple):
    """Where a run stands."""

    state: Any
    outcome: str | None
    decision: str | None
    revision: int
    """How many times the run has been saved."""


@dataclass(frozen=True, kw_only=True, slots=True)
class TurnRecord:
    """What one seat was asked, why, and what came back."""

    number: int
    """From 1 within the run."""
    round: int
    seat: str
    phase: str = ""
    visibility: str | None = None
    reason: str | None = None
    status: str = "replied"
    error: str | None = None
    sequence: int | None = None
    """The row that the reply became, if any."""
    seconds: float | None = None
    text: str = ""
    """The reply after cleaning."""
    raw: str | None = None
    prompt: str = ""
    detail: Any = None
    """Whatever else the driver keeps, as JSON."""


_OUTAGE_IN_VERSION_1 = "The provider failed while it replied."
_PLAIN_COLUMNS = [field.name for field in fields(TurnRecord) if field.name != "detail"]
_plain_values = attrgetter(*_PLAIN_COLUMNS)
_SEQUENCE = _PLAIN_COLUMNS.index("sequence")
_COLUMN_LIST = ", ".join(_PLAIN_COLUMNS)
_WITH_PROMPT = _COLUMN_LIST.replace("prompt", "full_text(prompt) AS prompt")
_SOME_TURNS = (
    "FROM turns WHERE run = ? AND number > ? AND number <= coalesce(?, 1 << 62) ORDER BY number"
)
_RECORD_TURN = (
    f"INSERT OR REPLACE INTO turns (run, detail, {_COLUMN_LIST})"
    f" VALUES (?, ?{', ?' * len(_PLAIN_COLUMNS)})"
)


class RunEntry:
    """An episode, workspace or completion as the store holds it."""

    def __init__(
        self, database: Database, id: str, kind: str, log: str, setup: str, labels: str
    ) -> None:
        self._database = database
        self.id = id
        self.kind = kind
        self.log = StoredLog(database, log)
        self.setup: dict[str, Any] = json.loads(setup)
        self.labels: dict[str, Any] = json.loads(labels)

    def load(self) -> Checkpoint:
        """The latest checkpoint. Its state is None until the first :meth:`save`."""
        sql = "SELECT state, outcome, decision, revision FROM runs WHERE id = ?"
        ((state, *rest),) = self._database.query(sql, (self.id,))
        return Checkpoint(_from_json(state), *rest)

    def save(
        self,
        state: Any,
        *,
        outcome: str | None = None,
        decision: str | None = None,
        after: int | None = None,
    ) -> int:
        """Replace the checkpoint, and give its revision.

        With ``after``, raise :class:`Conflict` unless that is still the latest revision.
        """
        with self._database.transaction() as db:
            revision = self.check_revision(None) if after is None else after
            saved = db.execute(
                "UPDATE runs SET state = ?, outcome = ?, decision = ?, revision = revision + 1,"
                " updated_at = ? WHERE id = ? AND revision = ?",
                (_to_json(state), outcome, decision, time.time(), self.id, revision),
            )
            if not saved.rowcount:
                self.check_revision(revision)
            if outcome is not None:
                self._database.finish_work()
        return revision + 1

    def check_revision(self, expected: int | None) -> int:
        """The latest revision. Raises :class:`Conflict` if another one was expected."""
        ((revision,),) = self._database.query("SELECT revision FROM runs WHERE id = ?", (self.id,))
        if expected is not None and revision != expected:
            raise Conflict(
                f"Another object or process has moved the {self.kind} {self.id!r} on. "
                "Run again to continue from where it now stands."
            )
        return int(revision)

    def record_turn(self, turn: TurnRecord, *, sequence: int | None = None) -> None:
        """Keep a turn, in place of any with its number. ``sequence`` is the row that it became."""
        *values, prompt = [storable(v) if isinstance(v, str) else v for v in _plain_values(turn)]
        values[_SEQUENCE] = sequence or turn.sequence
        with self._database.transaction() as db:
            row = (self.id, _to_json(turn.detail), *values, keep_text(db, prompt))
            db.execute(_RECORD_TURN, row)

    def prompt(self, number: int) -> str | None:
        """The prompt of one turn, if there is such a turn."""
        sql = "SELECT full_text(prompt) FROM turns WHERE run = ? AND number = ?"
        return next((text for (text,) in self._database.query(sql, (self.id, number))), None)

    def turns(
        self, after: int = 0, through: int | None = None, *, prompts: bool = True
    ) -> list[TurnRecord]:
        """The turns above ``after``, up to ``through``. Leaving out ``prompts`` reads far less."""
        columns = _WITH_PROMPT if prompts else _COLUMN_LIST.replace("prompt", "''")
        sql = f"SELECT detail, {columns} {_SOME_TURNS}"
        found = self._database.query(sql, (self.id, after, through))
        return [
            TurnRecord(detail=_from_json(detail), **dict(zip(_PLAIN_COLUMNS, plain, strict=True)))
            for detail, *plain in found
        ]

    def last_turn(self) -> int:
        """The highest turn number, or 0."""
        sql = "SELECT max(number) FROM turns WHERE run = ?"
        return self._database.query(sql, (self.id,))[0][0] or 0

    def turns_frame(self, through: int | None = None, *, prompts: bool = True) -> "pd.DataFrame":
        """One row a turn, with the fields of :class:`TurnRecord`; ``number`` is called ``turn``."""
        columns = _WITH_PROMPT if prompts else _COLUMN_LIST.removesuffix(", raw, prompt")
        frame = self._database.frame(f"SELECT {columns} {_SOME_TURNS}", (self.id, 0, through))
        return frame.rename(columns={"number": "turn"}).astype(
            {"turn": "int64", "round": "int64", "sequence": "Int64", "seconds": "float64"}
        )

    def calls_frame(self) -> "pd.DataFrame":
        """One row a model call. Usage or a price that is not known is missing, not zero."""
        frame = self._database.frame(
            "SELECT turn, seat, role, model, cached, status, error, input_tokens, output_tokens,"
            " cost, seconds FROM calls WHERE run = ? ORDER BY turn, id",
            (self.id,),
        )
        counts = dict.fromkeys(("turn", "input_tokens", "output_tokens"), "Int64")
        return frame.astype({**counts, "cached": "bool", "cost": "float64", "seconds": "float64"})

    def copy_calls(self, source: "RunEntry", through: int) -> None:
        """Take another run's replies up to a turn as this one's, cached, as a fork does."""
        self._database.query(
            "INSERT INTO calls SELECT NULL, ?1, ?1, turn, seat, role, model, request_key, 1,"
            " status, error, input_tokens, output_tokens, cost, 0, ?2 FROM calls"
            " WHERE run = ?3 AND turn <= ?4 AND status != 'error' ORDER BY id",
            (self.id, time.time(), source.id, through),
        )

    def scored_an_outage(self) -> bool:
        """Whether version 1 took a provider's failure for one of this run's replies."""
        sql = "SELECT 1 FROM calls WHERE run = ? AND error = ? LIMIT 1"
        return bool(self._database.query(sql, (self.id, _OUTAGE_IN_VERSION_1)))

    def check_same(self, kind: str, setup: Mapping[str, Any]) -> None:
        """Raise :class:`RunMismatch`, naming each difference, unless this is the same run."""
        if kind != self.kind:
            differences = [f"it is of kind {self.kind!r}, not {kind!r}"]
        else:
            differences = list(_differences(self.setup, json.loads(json.dumps(setup))))
        if differences:
            raise RunMismatch(
                f"{self._database!r} already holds {self.id!r}, and {'; '.join(differences[:5])}. "
                "Give the same values to resume it, or another id to start afresh."
            )

    def __repr__(self) -> str:
        return f"<RunEntry {self.id!r} ({self.kind}) in {self._database!r}>"


def _to_json(value: Any) -> str | None:
    if isinstance(value, Value):
        return value.model_dump_json()
    return None if value is None else json.dumps(value)


def _from_json(text: str | None) -> Any:
    return None if text is None else json.loads(text)


_brief = reprlib.Repr()
_brief.maxstring = 160
_brief.maxlist = 12


def _differences(stored: Any, given: Any, path: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(given, dict):
        for name in stored | given:
            yield from _differences(stored.get(name), given.get(name), f"{path}.{name}")
    elif stored != given:
        yield f"its {path[1:]} is {_brief.repr(stored)}, not {_brief.repr(given)}"
