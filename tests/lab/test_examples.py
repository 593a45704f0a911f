"""Every example in a docstring of the lab runs, and gives what it says."""

import ast
import asyncio
import doctest
import importlib
import inspect
import pkgutil
import re

import pandas as pd
import pytest

import hivekit as hk
import hivekit.lab
from hivekit.lab.ladder import sample_messages

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

DOWNLOADS = re.compile(r"datasets\.(?!small_)")
MODULES = [found.name for found in pkgutil.walk_packages(hivekit.lab.__path__, "hivekit.lab.")]


def stored_history(store):
    """Episodes and a desk, with every label that an example names."""
    for number, truth in enumerate(["red", "blue", "red"]):
        for arm, threshold in {"strict": 2, "lenient": 1}.items():
            model = hk.ScriptedModel("!propose #red\n!commit #red ^2", price=(1, 1))
            seats = {name: hk.ChatSeat(model) for name in ("ana", "bo")}
            labels = {"arm": arm, "truth": truth, "subject": "art", "team": arm, "day": 1}
            policy = hk.EpisodePolicy.for_room(2).replace({"quorum.threshold": threshold})
            hk.Episode(f"Colour {number}?", seats, policy=policy, store=store, labels=labels).run()
    return hk.read_history(store)


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """The names and files that examples take for granted."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("examples"))
        rooms, debates = hk.datasets.small_models(), hk.datasets.small_debates()
        train, test = rooms.split()
        debates.to_frame().to_csv("teams.csv", index=False)
        sample_messages().rename(columns={"agent": "Queue"}).to_csv("tickets.csv", index=False)
        hk.save(hk.arms.Vote(), "policy.json")
        described = {"cards": "Lost or blocked cards", "loans": "Loans and mortgages"}
        agents = {id: hk.Agent(lambda turn: "Done.", description=d) for id, d in described.items()}
        desks = {"help": {"members": [*agents], "responder_mode": "auto"}}
        hk.Workspace(agents, desks, router="lexical", store="desk.db").post("help", "Lost card")
        arms = {"vote": hk.arms.Vote(), "hive": hk.arms.Hive()}
        yield {
            "hk": hk,
            "pd": pd,
            "rooms": rooms,
            "train": train,
            "test": test,
            "debates": debates,
            "results": hk.compare(hk.simulate(500), arms),
            "tasks": [{"question": "Six sevens?", "gold": "42"}],
            "model": hk.ScriptedModel("Answer: A"),
            "models": {name: hk.ScriptedModel("Answer: 42") for name in ("small", "big")},
            "history": stored_history("runs.db"),
            "ladder": hk.Ladder(described),
            "texts": ["My card is lost", "A loan, please", "Tell me a joke"],
            "agents": ["cards", "loans", None],
        }


def run(example, names):
    is_expression = isinstance(ast.parse(example.source).body[0], ast.Expr)
    mode = "eval" if is_expression else "exec"
    value = eval(compile(example.source, "example", mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    value = asyncio.run(value) if inspect.iscoroutine(value) else value
    assert example.want.strip() in ("", repr(value))


@pytest.mark.parametrize("module", MODULES)
def test_examples(module, given):
    for found in doctest.DocTestFinder().find(importlib.import_module(module)):
        if not any(DOWNLOADS.search(example.source) for example in found.examples):
            names = found.globs | given
            for example in found.examples:
                run(example, names)
