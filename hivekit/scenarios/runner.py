"""Runs one notebook as a scenario, and writes what came of it."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.files import write_atomically
from hivekit.scenarios.baselines import CASE_VARIABLE
from hivekit.scenarios.journal import JOURNAL_VARIABLE, read_journal
from hivekit.scenarios.naming import case_name
from hivekit.scenarios.notebooks import Notebook
from hivekit.scenarios.parameters import anchor_paths, check_parameters, declared_parameters
from hivekit.scenarios.provenance import input_hashes, package_versions
from hivekit.scenarios.runs import REPORT_FILE, RESULT_FILE, Run
from hivekit.scenarios.verdicts import Verdict

RUNS_FOLDER = Path("hivekit-runs")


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
) -> Run:
    """:func:`run_scenario`, where parameters that are relative paths start at ``paths_from``."""
    source = Notebook.read(notebook)
    given = check_parameters(source, parameters)
    folder = Path(out or RUNS_FOLDER / case_name(given, source.path.stem)).resolve()
    _clear(folder, source)
    anchored = anchor_paths(given, paths_from)
    defaults = {name: each.default for name, each in (declared_parameters(source) or {}).items()}
    inputs = input_hashes(source, defaults | anchored)
    started_at, clock = datetime.now(UTC), time.perf_counter()

    # Imported only now, so that a misspelt parameter is refused at once.
    from hivekit.scenarios.kernel import execute
    from hivekit.scenarios.recording import as_json, recorded_in

    with TemporaryDirectory() as scratch:
        journal = Path(scratch, "claims.jsonl")
        journal.touch()
        # A default that is computed reads as None here, so a given None may differ from it.
        changed = {k: v for k, v in given.items() if v is None or v != defaults[k]}
        environment = {CASE_VARIABLE: case_name(changed), JOURNAL_VARIABLE: str(journal)}
        execution = execute(
            source, folder / source.path.name, anchored, environment=environment, timeout=timeout
        )
        entries = read_journal(journal)
    claims = tuple(entry.claim for entry in entries)
    run = Run(
        notebook=source.path.name,
        verdict=Verdict.ERROR if execution.error else Verdict.worst([c.verdict for c in claims]),
        claims=claims,
        error=execution.error,
        parameters=defaults | given,
        seed=(defaults | given).get("seed"),
        recorded={name: as_json(value) for name, value in recorded_in(execution.document).items()},
        versions=package_versions(),
        inputs=inputs,
        started_at=started_at.isoformat(timespec="seconds"),
        seconds=round(time.perf_counter() - clock, 2),
        folder=folder,
        baselines=tuple(entry.baseline for entry in entries if entry.baseline),
    )
    write_atomically(folder / RESULT_FILE, run.model_dump_json(indent=2) + "\n")
    if report:
        from hivekit.scenarios.report import report_html

        write_atomically(run.report, report_html(run, execution.document))
    return run


def _clear(folder: Path, source: Notebook) -> None:
    """Make the output folder, leaving no earlier verdict to be taken for this run's."""
    if folder == source.path.parent:
        raise InputError(
            f"The output folder {folder} holds the notebook itself, which would be overwritten. "
            "Choose another folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (RESULT_FILE, REPORT_FILE):
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another.") from error
