"""Storing what a suite measured as its baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hivekit.core.errors import InputError
from hivekit.scenarios.baselines import Baseline
from hivekit.scenarios.runs import Run
from hivekit.scenarios.suite import Case


@dataclass(frozen=True)
class Update:
    """One baseline file, before and after."""

    case: Case
    old: Baseline | None
    new: Baseline
    held_back: str = ""
    """Why the file was left as it was, if it was."""

    @property
    def changes(self) -> bool:
        return self.old != self.new and not self.held_back

    def __str__(self) -> str:
        change = f"now {_describe(self.new)}" if self.changes else "unchanged"
        if self.held_back and self.old != self.new:
            change = f"kept, since {self.held_back}. --force stores {_describe(self.new)}"
        return f"{self.new.path()}: was {_describe(self.old)}; {change}"


def update_baselines(
    cases: Sequence[Case], runs: Mapping[str, Run], *, force: bool = False
) -> list[Update]:
    """Write each baseline that a sound run measured. A run that ended in an error changes none."""
    updates: dict[Path, Update] = {}
    for case in cases:
        run = runs[case.name]
        for new in () if run.error else run.baselines:
            path = new.path(case.notebook.parent)
            update = Update(case, Baseline.read(path), new, "" if force else _unsound(run, new))
            if (earlier := updates.setdefault(path, update)).new != new:
                raise InputError(
                    f"{earlier.case.name} and {case.name} give different results for the baseline "
                    f"{new.name!r}. Give each its own name. No baseline was written."
                )
            if update.held_back:
                updates[path] = update
    for update in updates.values():
        if update.changes:
            update.new.write(update.case.notebook.parent)
    return list(updates.values())


def _unsound(run: Run, measured: Baseline) -> str:
    if run.broken:
        return f"another claim of this run fails ({run.broken[0].statement})"
    return "" if measured.is_whole else "some rooms of this run have no score"


def _describe(baseline: Baseline | None) -> str:
    if baseline is None or baseline.accuracy is None:
        return "missing"
    return f"{baseline.accuracy:.2%} of {baseline.rooms:,} rooms"
