"""hivekit task: read the history of background tasks."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

# The subcommands and their flags are read by the same code as for %task and /task.
SETTINGS = {"ignore_unknown_options": True}


def task(
    words: Annotated[list[str] | None, typer.Argument(metavar="SUBCOMMAND [ID] [FLAGS]")] = None,
    history: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            metavar="FILE",
            help="A history file, in place of your own.",
        ),
    ] = None,
) -> None:
    """List and inspect background tasks, from their history.

    \b
    list [--status=S] [--agent=A] [--since=T] [--no-color]
    show ID
    logs ID [--tail=N]
    kill ID    (only the process that runs a task can kill it)
    """
    from hivekit.host.tasks import HistoryStore, task_command

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(record=True) as caught:
        result = task_command(words or [], None, HistoryStore(history), sys.stdout)
    for warning in caught:
        typer.echo(f"Warning: {warning.message}", err=True)
    raise typer.Exit(result.exit_code)
