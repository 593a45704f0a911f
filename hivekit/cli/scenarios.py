"""``hivekit demo``, ``init``, ``run`` and ``check``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from hivekit.scenarios.runs import Run


class PairsCommand(TyperCommand):
    """Takes ``-p NAME VALUE`` as ``-p NAME=VALUE``: typer cannot repeat an option of two words."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for place in reversed(range(len(args) - 2)):
            if args[place] in ("-p", "--parameter") and "=" not in args[place + 1]:
                args[place + 1 : place + 3] = [f"{args[place + 1]}={args[place + 2]}"]
        return super().parse_args(ctx, args)


def demo(
    answers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your models' answers. Default: the bundled ones."),
    ] = None,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="The text encoding of FILE.")
    ] = "utf-8",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes.")] = Path(
        "hivekit-demo"
    ),
) -> None:
    """Tune a quorum, compare it with the baselines, and write DIR/report.html."""
    from hivekit.scenarios.course import demo_parameters, run_demo

    parameters = demo_parameters(answers, encoding)
    typer.echo("Running the notebook. The first time, this also compiles the engine.", err=True)
    result, summary = run_demo(parameters, out)
    typer.echo(summary)
    _print_files(result)
    raise typer.Exit(1 if result.error else 0)


def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Copy the course of notebooks, with its suite file, to work on."""
    from hivekit.scenarios.course import copy_course

    copied = copy_course(folder)
    typer.echo(f"Wrote {sum(path.suffix == '.ipynb' for path in copied)} notebooks to {folder}.")
    typer.echo(f"Open tune_quorum.ipynb first, or run them all: hivekit check {folder}")


def run(
    notebook: Annotated[Path, typer.Argument(metavar="NOTEBOOK")],
    parameter: Annotated[
        list[str] | None,
        typer.Option("--parameter", "-p", metavar="NAME VALUE", help="May be repeated."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: a folder in hivekit-runs.")
    ] = None,
    timeout: Annotated[
        int | None, typer.Option(min=1, metavar="SECONDS", help="For each cell.")
    ] = None,
    report: Annotated[bool, typer.Option(help="Write report.html.")] = True,
) -> None:
    """Run one scenario. Exit 0 pass, 1 fail, 2 misuse, 3 inconclusive or no claims."""
    from hivekit.scenarios.notebooks import Notebook
    from hivekit.scenarios.parameters import parse_parameters
    from hivekit.scenarios.runner import run_notebook

    if bare := [pair for pair in parameter or () if "=" not in pair]:
        raise typer.BadParameter(f"{bare[0]} has no value. Write -p {bare[0]} VALUE.")
    texts = dict(pair.split("=", 1) for pair in parameter or ())
    values = parse_parameters(Notebook.read(notebook), texts)
    result = run_notebook(
        notebook, values, out=out, timeout=timeout, report=report, paths_from=Path(), from_text=True
    )
    typer.echo("\n".join(result.explanation()))
    typer.echo(f"\n{result.notebook}: {result.verdict}")
    _print_files(result)
    raise typer.Exit(result.verdict.exit_code)


def check(
    suite: Annotated[Path, typer.Argument(metavar="SUITE", help="A TOML file, or its folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each run.")] = Path(
        "hivekit-runs"
    ),
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: DIR/junit.xml.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Notebooks run at once. Default: one a core."),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Store what was measured as the baselines.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Update also from a run whose other claims fail.")
    ] = False,
) -> None:
    """Run every scenario of a suite over its parameter sets. Exit codes are those of run."""
    from hivekit.host.files import write_atomically
    from hivekit.scenarios.claims import Verdict
    from hivekit.scenarios.junit import junit_xml
    from hivekit.scenarios.suite import Case, read_suite, run_cases, tally
    from hivekit.scenarios.updates import update_baselines

    if force and not update:
        raise typer.BadParameter("--force goes with --update.")
    cases = read_suite(suite)
    width = max(len("scenario"), *(len(case.name) for case in cases))

    def print_row(case: Case, result: "Run") -> None:
        held = f"{sum(map(bool, result.claims))}/{len(result.claims)}"
        typer.echo(f"{case.name:{width}}  {result.verdict:12}  {held:>6}  {result.seconds:7.1f}")

    typer.echo(f"{'scenario':{width}}  {'verdict':12}  claims  seconds")
    runs = run_cases(cases, out, workers=workers, on_run=print_row)
    if update:
        updates = update_baselines(cases, runs, force=force)
        typer.echo("\n".join(["", *map(str, updates)]) if updates else "\nNo baseline to update.")
        if changed := {each.case.name: each.case for each in updates if each.changes}:
            typer.echo("\nRunning again against the new baselines:")
            runs |= run_cases(list(changed.values()), out, workers=workers, on_run=print_row)
    for name, result in runs.items():
        if result.verdict is not Verdict.PASS:
            typer.echo("\n  ".join([f"\n{name}", *result.problems(), f"Report: {result.report}"]))
    junit = junit or out / "junit.xml"
    write_atomically(junit, junit_xml(cases[0].suite.stem, runs))
    typer.echo(f"\n{tally(runs)}. JUnit XML: {junit}")
    raise typer.Exit(Verdict.worst([result.verdict for result in runs.values()]).exit_code)


def _print_files(result: "Run") -> None:
    typer.echo(f"Notebook: {result.executed}")
    if result.report.exists():
        typer.echo(f"Report:   {result.report}")
