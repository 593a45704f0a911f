"""Replaces stored baselines with what a suite's runs just measured."""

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

    def __str__(self) -> str:
        change = "unchanged" if self.old == self.new else f"now {_describe(self.new)}"
        return f"{self.new.path()}: was {_describe(self.old)}; {change}"


def update_baselines(cases: Sequence[Case], runs: Mapping[str, Run]) -> list[Update]:
    """Write each baseline that a run measured. A run that ended in an error changes none."""
    updates: dict[Path, Update] = {}
    for case in cases:
        run = runs[case.name]
        for new in () if run.error else run.baselines:
            path = new.path(case.notebook.parent)
            earlier = updates.setdefault(path, Update(case, Baseline.read(path), new))
            if earlier.new != new:
                raise InputError(
                    f"{earlier.case.name} and {case.name} give different results for the baseline "
                    f"{new.name!r}. Give each its own name. No baseline was written."
                )
    for update in updates.values():
        if update.old != update.new:
            update.new.write(update.case.notebook.parent)
    return list(updates.values())


def _describe(baseline: Baseline | None) -> str:
    if baseline is None or baseline.accuracy is None:
        return "missing"
    return f"{baseline.accuracy:.2%} of {baseline.rooms:,} rooms"
