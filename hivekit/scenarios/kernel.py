"""Executes a notebook with papermill, on a kernel of the current Python."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from hivekit.core.errors import HivekitError
from hivekit.host.progress import Aborted
from hivekit.scenarios.notebooks import Cell, Notebook, is_papermills, source_of, tags_of

_WIDGET = "application/vnd.jupyter.widget-view+json"
_running: set["_Kernel"] = set()


@dataclass(frozen=True)
class Execution:
    document: Any
    """The executed notebook, as far as it got."""
    error: str | None


class _ShellChannel(AsyncZMQSocketChannel):
    """nbclient answers an Output widget on the socket where it awaits the cell's reply.

    That send can use up the socket's one signal that the reply has come, and the run would hang.
    """

    def send(self, msg: dict[str, Any]) -> None:
        super().send(msg)
        self.socket.get(zmq.EVENTS)  # This wakes whoever waits for a message that is there.


class _Kernel:
    """One run's kernel: the current Python, which needs no registered kernelspec."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        self._spec = KernelSpec(argv=command, language="python", env=dict(environment))
        self._managers: list[AsyncKernelManager] = []
        self.killed = False

    def manager_class(self) -> type[AsyncKernelManager]:
        """papermill shuts down only a manager that it made itself, so it is given a class."""
        spec, made = self._spec, self._managers

        class Manager(AsyncKernelManager):
            @property
            def kernel_spec(self) -> KernelSpec:
                return spec

            def client(self, **options: Any) -> Any:
                return super().client(**options, shell_channel_class=_ShellChannel)

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                made.append(self)
                # Cells' output is in the notebook. The rest is noise on being shut down.
                await super().start_kernel(**options, stdout=DEVNULL, stderr=DEVNULL)

        return Manager

    def kill(self) -> None:
        """End the process and its children now, from any thread."""
        self.killed = True
        for manager in self._managers:
            if manager.provisioner is not None:
                with suppress(OSError):
                    run_sync(manager.provisioner.kill)()


def execute(
    notebook: Notebook,
    output: Path,
    injections: Mapping[int, str],
    *,
    environment: Mapping[str, str],
    timeout: int | None,
) -> Execution:
    """Run ``notebook`` in its own folder and save it to ``output``, also if a cell fails.

    ``injections`` holds code to run after the cells at some places. papermill would write it too,
    but after one cell only, and with every value turned into JSON's types.
    """
    written = notebook.path.read_text(encoding="utf-8-sig")
    prepared = nbformat.v4.upgrade(nbformat.reads(written, as_version=4))
    prepared.metadata.setdefault("papermill", {})  # Even if this run is cut off before it starts.
    for place in sorted(injections, reverse=True):
        cell = nbformat.v4.new_code_cell(
            injections[place], metadata={"tags": ["injected-parameters"]}
        )
        prepared.cells.insert(place + 1, cell)
    nbformat.write(prepared, output)
    kernel, cut_short = _Kernel({**environment, "HIVEKIT_HEADLESS": "1"}), None
    _running.add(kernel)
    try:
        papermill.execute_notebook(
            _without_fields(output),
            _without_fields(output),
            kernel_name="python3",
            language="python",
            progress_bar=False,
            start_timeout=300,
            execution_timeout=timeout,
            kernel_manager_class=kernel.manager_class(),
            resources={"metadata": {"path": str(notebook.path.parent)}},
        )
    except papermill.PapermillExecutionError:
        pass  # The cells' outputs tell of it, and also of sys.exit(0), which papermill lets by.
    except CellTimeoutError:
        cut_short = f"ran past the time-out of {timeout} s."
    except DeadKernelError:
        cut_short = "ended the kernel, perhaps for want of memory."
    except RuntimeError as error:
        raise HivekitError(f"No kernel could be started with {sys.executable}: {error}") from error
    except KeyboardInterrupt:
        kernel.kill()  # papermill ends only a kernel that has finished starting.
        raise
    finally:
        _running.discard(kernel)
    if kernel.killed:
        raise Aborted(f"The run of {notebook.path.name} was interrupted.")
    document = nbformat.read(output, as_version=4)
    _drop_widgets(document)
    document.metadata.papermill.input_path = str(notebook.path)
    own = [cell for cell in document.cells if not is_papermills(cell)]
    return Execution(document, f"{_last_started(own)} {cut_short}" if cut_short else _raised(own))


def save(document: Any, recorded: list[dict[str, Any]], path: Path) -> None:
    """Write an executed notebook, with the recorded values as outputs of its last code cell."""
    for last in [cell for cell in document.cells if cell.cell_type == "code"][-1:]:
        last.outputs += map(nbformat.from_dict, recorded)
    nbformat.write(document, path)


def kill_kernels() -> None:
    """End the kernels that other threads of this process are waiting on."""
    for kernel in list(_running):
        kernel.kill()


def _without_fields(path: Path) -> str:
    """papermill reads braces in a path as format fields."""
    return str(path).replace("{", "{{").replace("}", "}}")


def _drop_widgets(document: Any) -> None:
    """With no kernel behind it, a saved widget says "Loading widget..." for ever."""
    document.metadata.pop("widgets", None)
    for cell in document.cells:
        for output in cell.get("outputs", ()):
            output.get("data", {}).pop(_WIDGET, None)


def _raised(cells: list[Cell]) -> str | None:
    """The first error in a cell that is not tagged as meant to raise."""
    for place, cell in enumerate(cells):
        for output in () if "raises-exception" in tags_of(cell) else cell.get("outputs", ()):
            if output["output_type"] == "error":
                return f"{_named(cells, place)} raised {output['ename']}: {output['evalue']}"
        if cell["metadata"]["papermill"].get("exception"):
            return f"{_named(cells, place)} raised an error, and its output was captured."
    return None


def _last_started(cells: list[Cell]) -> str:
    started = [n for n, cell in enumerate(cells) if cell["metadata"]["papermill"].get("start_time")]
    return _named(cells, max(started, default=0))


def _named(cells: list[Cell], place: int) -> str:
    first_line = source_of(cells[place]).strip().partition("\n")[0]
    return f"Cell {place + 1} (`{first_line[:60]}`)"
