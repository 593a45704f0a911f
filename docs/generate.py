"""Writes the reference pages that come from the code: ``python docs/generate.py``.

They are committed, so that they can be read on a git host. A test keeps them current.
"""

import inspect
from pathlib import Path

import typer.main
from pydantic_core import PydanticUndefined

import hivekit as hk
from hivekit.cli import app
from hivekit.core.asides import AsidePolicy
from hivekit.core.briefing import BrevityPolicy
from hivekit.core.routing import ApprovalPolicy, DispatchPolicy, ReferralPolicy, RoutingPolicy
from hivekit.core.settings import Setting
from hivekit.core.transcript import DigestPolicy
from hivekit.core.values import Policy
from hivekit.host.workspace import WorkspacePolicy

REFERENCE = Path(__file__).with_name("reference")
NOTICE = "<!-- Written by docs/generate.py. Edit the code, and run that. -->"


def policies_in(module):
    named = (getattr(module, name) for name in sorted(module.__all__))
    kinds = (kind for kind in named if isinstance(kind, type) and issubclass(kind, Policy))
    return [kind for kind in kinds if any(field.repr for field in kind.model_fields.values())]


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cell.replace('|', 'or') for cell in row)} |" for row in lines)


def setting_rows(policy):
    for name, field in policy.model_fields.items():
        if field.repr:
            default = field.get_default(call_default_factory=True)
            meaning = Setting(name, default, field).description.replace("``", "`")
            assert meaning, f"{policy.__name__}.{name} needs a docstring"
            yield f"`{name}`", shown_default(default), meaning


def shown_default(default):
    if default is PydanticUndefined:
        return "required"
    if isinstance(default, Policy):
        return f"`{type(default).__name__}({'' if default == type(default)() else '...'})`"
    return f"`{default!r}`"


def settings_page():
    groups = [
        ("Arms", "These are in `hk.arms`.", policies_in(hk.arms)),
        ("Participants", "These are in `hk.participants`.", policies_in(hk.participants)),
        (
            "Deliberation",
            "These are in `hk`. In an episode or a `Hive`, some unset values follow "
            "[the size of the room](deliberation.md#settings-that-follow-the-room) instead.",
            [hk.EpisodePolicy, hk.QuorumPolicy, hk.SalienceWeights, hk.DirectoryPolicy],
        ),
        ("Spending and completions", "These are in `hk`.", [hk.Limits, hk.CompletionPolicy]),
        (
            "Routing",
            "These are in `hivekit.core.routing`. A threshold is given as a fraction, and reads "
            "back in parts per million.",
            [RoutingPolicy, DispatchPolicy, ReferralPolicy, ApprovalPolicy],
        ),
        (
            "Workspaces",
            "Give these as a dict, or import them in this order from `hivekit.host.workspace`, "
            "`hivekit.core.asides`, `hivekit.core.transcript` and `hivekit.core.briefing`.",
            [WorkspacePolicy, AsidePolicy, DigestPolicy, BrevityPolicy],
        ),
    ]
    yield "# Settings"
    yield "Every setting of every arm and policy. In a notebook, Shift-Tab or `help()` shows them."
    for heading, note, policies in groups:
        yield from (f"## {heading}", note)
        for policy in policies:
            yield f"### {policy.__name__}"
            yield table(["Setting", "Default", "Meaning"], setting_rows(policy))


def parameter_row(parameter):
    if parameter.param_type_name == "argument":
        return f"`{argument_name(parameter)}`", parameter.help or ""
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return f"`{flags}`", parameter.help or ""
    default = f" Default: `{parameter.default}`." if parameter.default else ""
    value = parameter.metavar or parameter.name.upper()
    return f"`{flags} {value}`", f"{parameter.help or ''}{default}".strip()


def argument_name(parameter):
    return parameter.metavar or parameter.name.upper()


def command_sections(name, command):
    # A paragraph that starts with a backspace is one that the terminal does not wrap either.
    summary, _, verbatim = inspect.cleandoc(command.help).partition("\n\n\b\n")
    arguments = [argument_name(p) for p in command.params if p.param_type_name == "argument"]
    yield f"{'#' * len(name.split())} `{' '.join([name, *arguments])}`"
    yield summary
    if verbatim:
        yield f"```text\n{verbatim}\n```"
    if rows := [row for row in map(parameter_row, command.params) if row[1]]:
        yield table(["Option", "Meaning"], rows)
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_sections(f"{name} {word}", inner)


def command_line_page():
    yield "# Command line"
    yield "`--help` after any command prints the same. Misuse exits with 2."
    for word, command in typer.main.get_command(app).commands.items():
        yield from command_sections(f"hivekit {word}", command)


PAGES = {"settings.md": settings_page, "command-line.md": command_line_page}


def generated(name):
    title, *rest = PAGES[name]()
    return "\n\n".join([title, NOTICE, *rest]) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        (REFERENCE / name).write_text(generated(name), encoding="utf-8")
