"""What ``help()`` shows of the core, the host, the adapters and the scenarios."""

import doctest
import inspect
import sys
from importlib import import_module

import pytest

import hivekit as hk
from hivekit.core.values import Value

CORE = ("answers", "asides", "briefing", "completion", "deliberation", "routing", "transcript")
HOST = ("completion", "episode", "plugins", "routers", "tasks", "workspace")
MODULES = [
    *(f"hivekit.core.{name}" for name in CORE),
    *(f"hivekit.host.{name}" for name in HOST),
    *("hivekit", "hivekit.hooks", "hivekit.testing"),
    *("hivekit.adapters.autogen", "hivekit.adapters.langgraph"),
]
FLOORS = ("core", "host", "hooks", "adapters", "scenarios", "testing")
OURS = tuple(f"hivekit.{name}" for name in FLOORS)
NEEDS_MORE = {"ChatModel", "read_runs", "run_scenario", "run_episode", "resume_episode"}
NEEDS_MORE |= {"call_host", "translate"}
"""A server, a kernel or a host of one's own."""


def public(module):
    values = {name: getattr(module, name) for name in module.__all__}
    return {n: v for n, v in values.items() if str(getattr(v, "__module__", "")).startswith(OURS)}


def run_examples(thing, names):
    """An example that shows no result need only run."""
    test = doctest.DocTestParser().get_doctest(thing.__doc__ or "", names, str(thing), None, 0)

    class Checker(doctest.OutputChecker):
        def check_output(self, want, got, flags):
            return not want or super().check_output(want, got, flags)

    runner = doctest.DocTestRunner(Checker(), verbose=False)
    assert not runner.run(test, out=sys.stderr.write, clear_globs=False).failed
    return test.globs


@pytest.mark.parametrize("name", MODULES)
def test_each_function_has_an_example_and_each_class_a_docstring(name):
    for short, value in public(import_module(name)).items():
        if inspect.isfunction(value):
            assert ">>> " in (value.__doc__ or ""), short
        elif inspect.isclass(value):
            assert value.__doc__, short


@pytest.mark.filterwarnings("ignore::hivekit.host.plugins.HookWarning")
@pytest.mark.parametrize(
    "name", [n for n in (*MODULES, "hivekit.host.tasks") if "adapters" not in n]
)
def test_the_examples_are_true(name, tmp_path, monkeypatch):
    module, model = import_module(name), hk.ScriptedModel("Answer: A")
    given = {"hk": hk, "model": model, "models": {"ana": model}, "agents": {"ana": model}}
    given |= {"tasks": [{"question": "Six sevens?"}], **public(module)}
    names = run_examples(
        module, {short: getattr(module, short) for short in module.__all__} | given
    )
    for short, value in public(module).items():
        if short not in NEEDS_MORE and ">>> " in (value.__doc__ or ""):
            (folder := tmp_path / f"{short}-{len(list(tmp_path.iterdir()))}").mkdir()
            monkeypatch.chdir(folder)
            monkeypatch.setenv("HIVEKIT_HOME", str(folder / "home"))
            hk.Store("runs.db").close()
            if module is hk.plugins and short != "new":
                hk.plugins.install(hk.plugins.new("lab"))
            run_examples(value, names)


def test_a_value_shows_its_fields_before_its_first_use():
    class Mine(Value):
        name: str
        size: int = 2

    assert str(inspect.signature(Mine)) == "(*, name, size=2)"
