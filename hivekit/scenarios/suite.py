"""A suite of notebooks and parameter sets: reading it, running it, and updating its baselines."""

import math
import os
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal
from xml.etree import ElementTree

from pydantic import Field, PositiveInt

from hivekit.core.errors import InputError
from hivekit.core.sizes import check_size
from hivekit.core.values import Policy, explained
from hivekit.scenarios.baselines import Baseline
from hivekit.scenarios.claims import Verdict
from hivekit.scenarios.notebooks import Notebook
from hivekit.scenarios.parameters import case_name, check_parameters
from hivekit.scenarios.runner import run_notebook
from hivekit.scenarios.runs import Run

_SUITE_FILE = "suite.toml"
_MOST_CASES = 10_000
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Scenario(Policy):
    notebook: str
    parameters: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    timeout: PositiveInt | None = None


class _Suite(Policy):
    version: Literal[1] = 1
    timeout: PositiveInt | None = None
    scenario: Annotated[list[_Scenario], Field(min_length=1)]


@dataclass(frozen=True)
class Case:
    """One notebook with one set of parameters."""

    name: str
    notebook: Path
    parameters: dict[str, Any]
    timeout: int | None
    suite: Path

    def run(self, runs_folder: Path) -> Run:
        return run_notebook(
            self.notebook,
            self.parameters,
            out=runs_folder / self.name,
            timeout=self.timeout,
            report=True,
            paths_from=self.suite.parent,
            from_text=True,
        )


def read_suite(path: str | Path) -> list[Case]:
    """Every case of a suite, with its parameters checked. A folder means its ``suite.toml``."""
    path = Path(path) / _SUITE_FILE if Path(path).is_dir() else Path(path)
    suite = _parse(path)
    size = sum(math.prod(map(len, scenario.grid.values())) for scenario in suite.scenario)
    check_size(f"The number of cases in {path}", size, _MOST_CASES, "Use smaller grids.")
    cases = [case for each in suite.scenario for case in _expand(each, suite, path.resolve())]
    name, count = Counter(case.name for case in cases).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} lists {name} {count} times. Remove or rename the repeats.")
    return cases


def _parse(path: Path) -> _Suite:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the suite {path}: {error.strerror}. `hivekit init DIR` writes an example."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    with explained(str(path)):
        return _Suite.model_validate(written)


def _expand(scenario: _Scenario, suite: _Suite, path: Path) -> list[Case]:
    notebook = Notebook.read(path.parent / scenario.notebook)
    points = (dict(zip(scenario.grid, v, strict=True)) for v in product(*scenario.grid.values()))
    sets = (check_parameters(notebook, scenario.parameters | point) for point in points)
    timeout = scenario.timeout or suite.timeout
    return [
        Case(case_name(values, notebook.path.stem), notebook.path, values, timeout, path)
        for values in sets
    ]


def run_cases(
    cases: Sequence[Case],
    out: Path,
    *,
    workers: int | None = None,
    on_run: Callable[[Case, Run], object] = lambda case, run: None,
) -> dict[str, Run]:
    """Each case's run by its name, in the suite's order. Every case gets a kernel of its own."""
    from hivekit.scenarios.kernel import kill_kernels

    started: dict[Future[Run], Case] = {}
    with ThreadPoolExecutor(workers or min(os.cpu_count() or 1, 8)) as pool:
        try:
            for case in cases:
                started[pool.submit(case.run, out)] = case
            waiting = set(started)
            while waiting:
                # A wait with no time-out can sleep through Ctrl+C.
                ended, waiting = wait(waiting, timeout=0.5, return_when=FIRST_COMPLETED)
                for future in ended:
                    on_run(started[future], future.result())
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            # A case that has begun may start its kernel only after the first round of killing.
            while running := [future for future in started if not future.done()]:
                kill_kernels()
                wait(running, timeout=0.1)
            raise
    return {case.name: future.result() for future, case in started.items()}


def junit_xml(suite_name: str, runs: Mapping[str, Run]) -> str:
    """One test case for each run. Whatever is neither a pass nor an error is a failure."""
    tags = {name: _problem_tag(run) for name, run in runs.items()}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=suite_name,
        tests=str(len(runs)),
        failures=str(list(tags.values()).count("failure")),
        errors=str(list(tags.values()).count("error")),
        time=f"{sum(run.seconds for run in runs.values()):.2f}",
    )
    for name, run in runs.items():
        test = ElementTree.SubElement(
            suite, "testcase", classname=suite_name, name=name, time=str(run.seconds)
        )
        if tag := tags[name]:
            problem = ElementTree.SubElement(
                test, tag, type=run.verdict, message=run.problems()[-1]
            )
            problem.text = "\n".join(run.problems())
        ElementTree.SubElement(test, "system-out").text = "\n".join(run.explanation())
    ElementTree.indent(root)
    return _NOT_IN_XML.sub("?", ElementTree.tostring(root, encoding="unicode")) + "\n"


def tally(runs: Mapping[str, Run]) -> str:
    """Such as ``7 pass, 1 fail``."""
    counts = Counter(run.verdict for run in runs.values())
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])


def _problem_tag(run: Run) -> str | None:
    return {Verdict.PASS: None, Verdict.ERROR: "error"}.get(run.verdict, "failure")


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
