"""A suite of notebooks and parameter sets: reading it, and running its cases."""

import math
import os
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from hivekit.core.errors import InputError
from hivekit.core.sizes import check_size
from hivekit.core.values import Policy, explained
from hivekit.scenarios.claims import Verdict
from hivekit.scenarios.notebooks import Notebook
from hivekit.scenarios.parameters import case_name, check_parameters
from hivekit.scenarios.runner import run_notebook
from hivekit.scenarios.runs import Run

_SUITE_FILE = "suite.toml"
_MOST_CASES = 10_000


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


def tally(runs: Mapping[str, Run]) -> str:
    """Such as ``7 pass, 1 fail``."""
    counts = Counter(run.verdict for run in runs.values())
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
