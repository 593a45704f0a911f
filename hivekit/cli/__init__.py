"""Thin commands over the floors below. Each imports what it needs only when it runs."""

import sys

import typer

from hivekit.cli import plugin, scenarios, task
from hivekit.core.errors import HivekitError

MISUSE = 2

app = typer.Typer(
    help="Tune who answers and when a room of LLM agents has decided.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(scenarios.demo)
app.command()(scenarios.init)
app.command(cls=scenarios.PairsCommand)(scenarios.run)
app.command()(scenarios.check)
app.command(context_settings=task.SETTINGS)(task.task)
app.add_typer(plugin.app, name="plugin")


def main() -> None:
    try:
        app(prog_name="hivekit")
    except (HivekitError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(MISUSE)
