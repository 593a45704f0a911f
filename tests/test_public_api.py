"""Pins the documented names and signatures. Run this file to pin additions.

A line of the pinned file may gain optional arguments. Nothing in it may go, or change its meaning.
"""

import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

PINNED = Path(__file__).with_name("public_api.txt")
MODULES = [
    "hivekit",
    *(f"hivekit.lab.{name}" for name in ("arms", "participants", "datasets")),
    *(f"hivekit.host.{name}" for name in ("plugins", "tasks")),
    *(f"hivekit.core.{name}" for name in ("transcript", "routing", "deliberation", "completion")),
    *("hivekit.views.plots", "hivekit.hooks", "hivekit.testing"),
    *(f"hivekit.adapters.{name}" for name in ("autogen", "langgraph")),
]


def signature(function):
    """Names, order, kinds and plain defaults: what a caller can depend on."""

    def bare(parameter):
        plain = isinstance(parameter.default, int | float | str | None)
        default = parameter.default if plain or parameter.default is parameter.empty else "..."
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([bare(p) for p in parameters if p.name != "self"]))


def class_lines(name, kind):
    if issubclass(kind, BaseModel):
        yield f"{name}{{{', '.join(kind.model_fields)}}}"
    else:
        yield name if issubclass(kind, BaseException) else name + signature(kind.__init__)
    for member in dir(kind):
        home = next((base for base in kind.__mro__ if member in vars(base)), object)
        own = home is kind or (name.count(".") == 1 and home.__module__.startswith("hivekit"))
        if own and not member.startswith("_"):
            value = getattr(kind, member, None)
            if inspect.isroutine(value) and callable(value):
                yield f"{name}.{member}{signature(value)}"
            elif not member.startswith("model_") and member != "template":
                yield f"{name}.{member}"


def public_lines():
    for module in map(import_module, MODULES):
        for short in sorted(module.__all__):
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            if inspect.isclass(value) and value.__module__.startswith("hivekit"):
                yield from class_lines(name, value)
            else:
                yield name + signature(value) if inspect.isfunction(value) else name


def test_the_public_names_and_signatures_are_the_pinned_ones():
    assert list(public_lines()) == PINNED.read_text(encoding="utf-8").splitlines()


def test_imports_stay_light():
    program = (
        "import sys, hivekit, hivekit.cli\n"
        "import hivekit.core.deliberation, hivekit.core.completion, hivekit.core.briefing\n"
        "assert not {'pandas', 'numpy', 'sqlite3'} & {*sys.modules}\n"
        "hivekit.compare, hivekit.Episode, hivekit.arms, hivekit.tune, hivekit.ChatModel\n"
        "heavy = {'numba', 'matplotlib', 'papermill', 'optuna', 'openai', 'sklearn'}\n"
        "assert not heavy & {*sys.modules}, heavy & {*sys.modules}\n"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    PINNED.write_text("\n".join(public_lines()) + "\n", encoding="utf-8")
