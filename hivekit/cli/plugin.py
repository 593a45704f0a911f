"""hivekit plugin: make, check and manage plugins."""

import json
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Make, check and manage plugins. They run with your own rights: there is no sandbox.",
    no_args_is_help=True,
)

Name = Annotated[str, typer.Argument(help="The name of an installed plugin.")]

_MISUSES = ("bad_name", "bad_template")


@app.command()
def new(
    name: Annotated[str | None, typer.Argument(help="Lower-case letters, digits, . and -")] = None,
    template: Annotated[
        str, typer.Option(metavar="NAME", help="What to start from. --list names the choices.")
    ] = "slash-commands",
    parent: Annotated[Path, typer.Option("--dir", help="Where to make its folder.")] = Path(),
    description: Annotated[str | None, typer.Option(help="One line on what it does.")] = None,
    list_templates: Annotated[bool, typer.Option("--list", help="List the templates.")] = False,
) -> None:
    """Write a new Python plugin from a template, and validate it."""
    from hivekit.host import plugins
    from hivekit.host.plugins.scaffold import TEMPLATES

    if list_templates:
        for listed, about in TEMPLATES.items():
            typer.echo(f"{listed:<18}{about}")
        return
    if name is None:
        raise typer.BadParameter("Give a name, or --list.", param_hint="NAME")
    try:
        folder = plugins.new(name, template=template, parent=parent, description=description)
    except plugins.PluginError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2 if error.code in _MISUSES else 1) from None
    report = plugins.validate(folder)
    typer.echo(f"Wrote {folder}\n{report}")
    raise typer.Exit(0 if report.ok else 1)


@app.command()
def validate(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Packages to check.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the reports as JSON.")] = False,
    require_i18n: Annotated[
        bool, typer.Option("--require-i18n", help="Fail without translations.")
    ] = False,
    locales: Annotated[str, typer.Option(help="Locales that must be there, as en,zh.")] = "",
) -> None:
    """Check packages without running them. Exits 0 if all are valid, and 1 if not."""
    from hivekit.host import plugins

    reports = [plugins.validate(f, require_i18n=require_i18n, locales=locales) for f in folders]
    ok = all(report.ok for report in reports)
    if as_json:
        fields = ("name", "version", "ok", "components", "diagnostics")
        listed = [{field: getattr(report, field) for field in fields} for report in reports]
        typer.echo(json.dumps({"ok": ok, "reports": listed}, indent=2, default=dict))
    else:
        typer.echo("\n".join(map(str, reports)))
    raise typer.Exit(0 if ok else 1)


@app.command()
def install(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The package.")]) -> None:
    """Copy a package into the plugin home. Exits 1 if it is refused."""
    from hivekit.host import plugins

    try:
        plugin = plugins.install(folder)
    except plugins.PluginError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
    typer.echo(f"{plugin.report}\nInstalled in {plugin.root}")
    typer.echo(f'Use it with hooks="{plugin.name}". It runs with your own rights.')


@app.command("list")
def list_installed() -> None:
    """Show the installed plugins."""
    from hivekit.host import plugins
    from hivekit.host.plugins.paths import home

    installed = plugins.installed()
    if not installed:
        typer.echo(f"No plugin is installed in {home()}.")
    for name, is_enabled in installed.items():
        report = plugins.validate(home() / "plugins" / name)
        state = ("enabled" if is_enabled else "disabled") + ("" if report.ok else ", invalid")
        width = max(map(len, installed))
        typer.echo(
            f"{name:<{width}}  {report.version or '-':<8}  {state:<8}  {report.description or ''}"
        )


@app.command()
def enable(name: Name) -> None:
    """Let a plugin run again."""
    from hivekit.host import plugins

    plugins.enable(name)
    typer.echo(f"Enabled {name}.")


@app.command()
def disable(name: Name) -> None:
    """Keep a plugin from running, without removing it."""
    from hivekit.host import plugins

    plugins.disable(name)
    typer.echo(f"Disabled {name}.")


@app.command()
def remove(name: Name) -> None:
    """Uninstall a plugin. Its data stays."""
    from hivekit.host import plugins

    plugins.remove(name)
    typer.echo(f"Removed {name}. Its data is kept.")
