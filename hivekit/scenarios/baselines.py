"""Stored results that later runs are compared with, room by room."""

import hashlib
import json
import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import model_validator

from hivekit.core.errors import InputError
from hivekit.core.values import Value, explained
from hivekit.host.files import write_atomically

if TYPE_CHECKING:
    from hivekit.lab.verdicts import ScoreTable

BASELINES_FOLDER = Path("baselines")
CASE_VARIABLE = "HIVEKIT_CASE"
"""Tells a kernel its parameter set's name, since each set has baselines of its own."""

_ROOMS_A_LINE = 100


class Baseline(Value):
    """What one arm scored in each room."""

    format: Literal["hivekit.baseline", "hivekit.graded-baseline"] = "hivekit.baseline"
    version: Literal[1] = 1
    name: str
    arm: str
    accuracy: float | None
    rooms: int
    rooms_sha256: str
    """Of the rooms' ids and right answers, not of the members' answers, which may change."""
    right: tuple[str, ...]
    """A mark for each room in order of id: 1 right, 0 wrong, ? not run to an end. In a graded
    baseline the marks are numbers from 0 to 1, with spaces between them."""

    @model_validator(mode="after")
    def _has_a_mark_for_each_room(self) -> Self:
        marks = self._marks()
        if len(marks) != self.rooms or not all(m == "?" or 0 <= float(m) <= 1 for m in set(marks)):
            raise ValueError(f"right must hold a score or ? for each of {self.rooms} rooms")
        return self

    @classmethod
    def of(cls, results: Any, arm: str, name: str, metric: str = "accuracy") -> Self:
        """What ``results`` would store under ``name``, in the running parameter set."""
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError(f"baseline is {name!r}. Use a name of letters, digits, _, . and -.")
        table: ScoreTable = results.score_table(metric)
        if table.within != (0, 1):
            raise InputError("A baseline holds scores from 0 to 1. Scale yours to that range.")
        order, rooms = _order_by_id(table), _identities(results, table, arm)
        scores = table.scores(arm)[order].tolist()
        marks = ["?" if math.isnan(score) else repr(score).removesuffix(".0") for score in scores]
        graded = any(len(mark) > 1 for mark in marks)
        gap, line = (" ", _ROOMS_A_LINE // 10) if graded else ("", _ROOMS_A_LINE)
        return cls(
            format="hivekit.graded-baseline" if graded else "hivekit.baseline",
            name="--".join(filter(None, (name, os.environ.get(CASE_VARIABLE)))),
            arm=str(arm),
            accuracy=None if math.isnan(table.mean(arm)) else round(table.mean(arm), 6),
            rooms=len(marks),
            rooms_sha256=hashlib.sha256("\n".join(rooms[n] for n in order).encode()).hexdigest(),
            right=tuple(gap.join(marks[n : n + line]) for n in range(0, len(marks), line)),
        )

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """The baseline in a file, or ``None`` if there is no such file."""
        if not path.is_file():
            return None
        with explained(
            f"{path} is no baseline that this hivekit can read (delete it to store anew)"
        ):
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))

    def path(self, notebook_folder: Path = Path()) -> Path:
        return notebook_folder / BASELINES_FOLDER / f"{self.name}.json"

    def write(self, notebook_folder: Path) -> None:
        write_atomically(self.path(notebook_folder), json.dumps(self.model_dump(), indent=2) + "\n")

    @property
    def is_whole(self) -> bool:
        return "?" not in self._marks()

    def scores_for(self, table: "ScoreTable") -> list[float]:
        """The stored scores, in the order of a table of the same rooms."""
        by_place = sorted(zip(_order_by_id(table), self._marks(), strict=True))
        return [math.nan if mark == "?" else float(mark) for _, mark in by_place]

    def _marks(self) -> list[str]:
        if self.format == "hivekit.baseline":
            return list("".join(self.right))
        return " ".join(self.right).split()


def _order_by_id(table: "ScoreTable") -> list[int]:
    """The rooms' positions sorted by id, so that reordering a file of answers changes nothing."""
    ids = list(table.ids)
    keys = ids if len(set(map(type, ids))) == 1 else list(map(str, ids))
    return sorted(range(len(ids)), key=keys.__getitem__)


def _identities(results: Any, table: "ScoreTable", arm: str) -> list[str]:
    """What makes each room the same in a rerun: its id, and in a comparison its right answer."""
    from hivekit.lab.studies.results import Results

    if not isinstance(results, Results):
        return list(map(str, table.ids))
    golds = results.to_frame(arm).set_index("room")["truth"].to_dict()
    return [f"{room}\t{golds[room]}" for room in table.ids]
