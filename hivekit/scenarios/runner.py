"""Runs one notebook as a scenario, and writes what came of it."""

import platform
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.files import write_atomically
from hivekit.scenarios.baselines import CASE_VARIABLE
from hivekit.scenarios.claims import Verdict
from hivekit.scenarios.inputs import input_hashes
from hivekit.scenarios.notebooks import Notebook
from hivekit.scenarios.parameters import (
    anchor_paths,
    case_name,
    check_parameters,
    declared_parameters,
    injections,
)
from hivekit.scenarios.runs import REPORT_FILE, RESULT_FILE, Run

RUNS_FOLDER = Path("hivekit-runs")
_STORES_FOLDER = "fresh-stores"
_PACKAGES = (
    *("hivekit-lab", "numpy", "pandas", "scipy", "scikit-learn", "numba", "optuna", "pydantic"),
    *("papermill", "ipykernel", "openai", "fastembed"),
)


def run_scenario(
    notebook: str | Path,
    parameters: Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    timeout: int | None = None,
    report: bool = True,
) -> Run:
    """Execute a notebook in the current environment and judge its claims.

    Parameters are checked first, and a bad one raises. A cell that fails, or takes more than
    ``timeout`` seconds, gives a run whose verdict is ``error``. The executed notebook,
    ``result.json`` and ``report.html`` go in ``out``, by default a folder in ``hivekit-runs``.

    >>> run = hk.run_scenario("study.ipynb", {"seed": 2})
    >>> run.verdict, run.claims, run.values()
    """
    if timeout is not None and (not isinstance(timeout, int) or timeout < 1):
        raise InputError(f"timeout is {timeout!r}. Give whole seconds for each cell, or None.")
    if not isinstance(parameters, Mapping | None):
        raise InputError(f"parameters is {parameters!r}. Give a dict such as {{'seed': 2}}.")
    return run_notebook(
        Path(notebook), parameters or {}, out=out, timeout=timeout, report=report, paths_from=Path()
    )


def run_notebook(
    notebook: Path,
    parameters: Mapping[str, Any],
    *,
    out: str | Path | None,
    timeout: int | None,
    report: bool,
    paths_from: Path,
    from_text: bool = False,
) -> Run:
    """:func:`run_scenario`, where parameters that are relative paths start at ``paths_from``.

    Parameters that come ``from_text``, as a suite's do, take the types of their defaults.
    """
    source = Notebook.read(notebook)
    given = check_parameters(source, parameters)
    folder = Path(out or RUNS_FOLDER / case_name(given, source.path.stem)).resolve()
    _clear(folder, source)
    declared = declared_parameters(source) or {}
    typed = {name: declared[name].typed(v, from_text=from_text) for name, v in parameters.items()}
    anchored = anchor_paths(typed, paths_from)
    defaults = {name: each.default for name, each in declared.items()}
    inputs = input_hashes(source, defaults | anchored)
    started_at, clock = datetime.now(UTC), time.perf_counter()

    # Imported only now, so that a misspelt parameter is refused at once.
    from hivekit.scenarios import kernel, recording

    with TemporaryDirectory() as scratch:
        journal = Path(scratch, "journal.jsonl")
        journal.touch()
        # A default that is computed reads as None here, so a given None may differ from it.
        changed = {k: v for k, v in given.items() if v is None or v != defaults[k]}
        environment = {
            CASE_VARIABLE: case_name(changed),
            recording.JOURNAL_VARIABLE: str(journal),
            recording.STORES_VARIABLE: str(folder / _STORES_FOLDER),
        }
        executed, code = folder / source.path.name, injections(source, anchored)
        execution = kernel.execute(source, executed, code, environment=environment, timeout=timeout)
        lines = recording.read_journal(journal)
    kernel.save(execution.document, [line.output for line in lines if line.output], executed)
    recorded = recording.recorded_in(execution.document)
    claims = tuple(line.claim for line in lines if line.claim is not None)
    plain = (line.claim for line in lines if line.claim is not None and not line.baseline)
    run = Run(
        notebook=source.path.name,
        verdict=Verdict.ERROR if execution.error else Verdict.worst([c.verdict for c in claims]),
        claims=claims,
        error=execution.error,
        parameters=defaults | given,
        seed=(defaults | given).get("seed"),
        recorded={name: recording.as_json(value) for name, value in recorded.items()},
        versions=_package_versions(),
        inputs=inputs,
        started_at=started_at.isoformat(timespec="seconds"),
        seconds=round(time.perf_counter() - clock, 2),
        folder=folder,
        baselines=tuple(line.baseline for line in lines if line.baseline),
        broken=tuple(claim for claim in plain if claim.verdict is Verdict.FAIL),
    )
    write_atomically(folder / RESULT_FILE, run.model_dump_json(indent=2) + "\n")
    if report:
        from hivekit.scenarios.report import report_html

        write_atomically(run.report, report_html(run, execution.document, source.path.parent))
    return run


def _clear(folder: Path, source: Notebook) -> None:
    """Make the output folder, leaving no earlier verdict to be taken for this run's."""
    if folder == source.path.parent or _is_somebodys_work(folder / source.path.name):
        raise InputError(
            f"The output folder {folder} holds the notebook {source.path.name}, which would be "
            "overwritten. Choose another folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (RESULT_FILE, REPORT_FILE):
            (folder / name).unlink(missing_ok=True)
        if (folder / _STORES_FOLDER).exists():
            shutil.rmtree(folder / _STORES_FOLDER)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another.") from error


def _is_somebodys_work(path: Path) -> bool:
    with suppress(InputError):  # There is none, or a killed run left half of one.
        return not Notebook.read(path).is_a_runs_copy
    return False


def _package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
