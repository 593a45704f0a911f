"""Stored results that later runs are compared with, room by room."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import model_validator

from hivekit.core.errors import InputError
from hivekit.core.values import Value, explained
from hivekit.host.files import write_atomically

if TYPE_CHECKING:
    from hivekit.lab.results import Results

BASELINES_FOLDER = Path("baselines")
CASE_VARIABLE = "HIVEKIT_CASE"
"""Tells a kernel its parameter set's name, since each set has baselines of its own."""

_ROOMS_A_LINE = 100
_MARKS = {1.0: "1", 0.0: "0"}


class Baseline(Value):
    """Which rooms one arm got right."""

    format: Literal["hivekit.baseline"] = "hivekit.baseline"
    version: Literal[1] = 1
    name: str
    arm: str
    accuracy: float | None
    rooms: int
    rooms_sha256: str
    """Of the rooms' ids and right answers, not of the members' answers, which may change."""
    right: tuple[str, ...]
    """A character for each room in order of id: 1 right, 0 wrong, ? not run to an end."""

    @model_validator(mode="after")
    def _has_a_mark_for_each_room(self) -> Self:
        if not re.fullmatch(f"[01?]{{{self.rooms}}}", "".join(self.right)):
            raise ValueError(f"right must hold a 0, 1 or ? for each of {self.rooms} rooms")
        return self

    @classmethod
    def of(cls, results: "Results", arm: str, name: str) -> Self:
        """What ``results`` would store under ``name``, in the running parameter set."""
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError(f"baseline is {name!r}. Use a name of letters, digits, _, . and -.")
        order = order_by_id(results)
        rooms = results.to_frame(arm).iloc[order]
        identity = "\n".join(rooms["room"].astype(str) + "\t" + rooms["truth"].astype(str))
        marks = "".join(_MARKS.get(score, "?") for score in results.correct(arm)[order].tolist())
        scored = len(marks) - marks.count("?")
        return cls(
            name="--".join(filter(None, (name, os.environ.get(CASE_VARIABLE)))),
            arm=arm,
            accuracy=round(marks.count("1") / scored, 6) if scored else None,
            rooms=len(marks),
            rooms_sha256=hashlib.sha256(identity.encode()).hexdigest(),
            right=tuple(marks[n : n + _ROOMS_A_LINE] for n in range(0, len(marks), _ROOMS_A_LINE)),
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

    def scores(self) -> list[float]:
        """1, 0 or NaN for each room, in order of id."""
        return [float("nan") if mark == "?" else float(mark) for mark in "".join(self.right)]


def order_by_id(results: "Results") -> list[int]:
    """The rooms' positions sorted by id, so that reordering a file of answers changes nothing."""
    positions: list[int] = results.rooms.ids.argsort(kind="stable").tolist()
    return positions
