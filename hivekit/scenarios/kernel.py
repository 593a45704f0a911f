"""Executes a notebook with papermill, on a kernel of the current Python."""

import logging
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from hivekit.core.errors import HivekitError
from hivekit.scenarios.notebooks import Cell, Notebook, source_of

_ADDED_BY_PAPERMILL = {"injected-parameters", "papermill-error-cell-tag"}
_WIDGET = "application/vnd.jupyter.widget-view+json"
_running: set[AsyncKernelManager] = set()

# Names were checked already, and papermill's own check misreads annotations such as `str | None`.
logging.getLogger("papermill").addFilter(
    lambda record: not record.getMessage().startswith(("Passed unknown param", "Unable to parse"))
)


@dataclass(frozen=True)
class Execution:
    document: Any
    """The executed notebook, as far as it got."""
    error: str | None


def execute(
    notebook: Notebook,
    output: Path,
    parameters: Mapping[str, Any],
    *,
    environment: Mapping[str, str],
    timeout: int | None,
) -> Execution:
    """Run ``notebook`` in its own folder and save it to ``output``, also if a cell fails."""
    problem = None
    try:
        papermill.execute_notebook(
            _without_fields(notebook.path),
            _without_fields(output),
            parameters=dict(parameters),
            kernel_name="python3",
            language="python",
            progress_bar=False,
            start_timeout=300,
            execution_timeout=timeout,
            kernel_manager_class=_manager_for({**environment, "HIVEKIT_HEADLESS": "1"}),
            resources={"metadata": {"path": str(notebook.path.parent)}},
            store_widget_state=False,
        )
    except papermill.PapermillExecutionError as error:
        problem = f"raised {error.ename}: {error.evalue}"
    except CellTimeoutError:
        problem = f"ran past the time-out of {timeout} s."
    except DeadKernelError:
        problem = "ended the kernel, perhaps for want of memory."
    except RuntimeError as error:
        raise HivekitError(f"No kernel could be started with {sys.executable}: {error}") from error
    document = nbformat.read(output, as_version=4)
    _drop_widgets(document)
    nbformat.write(document, output)
    return Execution(document, problem and f"{_last_started(document)} {problem}")


def kill_kernels() -> None:
    """End the kernels that other threads of this process are waiting on."""
    for manager in list(_running):
        if pid := getattr(manager.provisioner, "pid", None):
            with suppress(OSError):
                os.kill(pid, signal.SIGTERM)


def _manager_for(environment: dict[str, str]) -> type[AsyncKernelManager]:
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = KernelSpec(argv=command, language="python", env=environment)

    class CurrentPython(AsyncKernelManager):
        @property
        def kernel_spec(self) -> KernelSpec:
            return spec

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            _running.add(self)
            # Cells' output is in the notebook. The rest is the kernel's noise on being shut down.
            await super().start_kernel(**options, stdout=DEVNULL, stderr=DEVNULL)

        async def cleanup_resources(self, restart: bool = False) -> None:  # type: ignore[override]
            _running.discard(self)
            await super().cleanup_resources(restart)

    return CurrentPython


def _without_fields(path: Path) -> str:
    """papermill reads braces in a path as format fields."""
    return str(path).replace("{", "{{").replace("}", "}}")


def _drop_widgets(document: Any) -> None:
    """With no kernel behind it, a saved widget says "Loading widget..." for ever."""
    for cell in document.cells:
        for output in cell.get("outputs", ()):
            output.get("data", {}).pop(_WIDGET, None)


def _last_started(document: Any) -> str:
    own: list[Cell] = [
        cell
        for cell in document.cells
        if not _ADDED_BY_PAPERMILL & {*cell.metadata.get("tags", ())}
    ]
    started = [n for n, cell in enumerate(own) if cell["metadata"]["papermill"].get("start_time")]
    first_line = source_of(own[started[-1]]).strip().partition("\n")[0]
    return f"Cell {started[-1] + 1} (`{first_line[:60]}`)"
