"""An edit to a function that stands in for a model never brings back its old replies."""

import os
import subprocess
import sys

import pytest

import hivekit as hk
from hivekit.host.models import Meter, as_model
from tests.support.mock_openai import MockOpenAI, says

EDITED = {
    "global": "WORD = '{word}'\ndef model(m): return WORD",
    "whole number": "N = {number}\ndef model(m): return ['old', 'new'][N]",
    "list": "LINES = ['{word}']\ndef model(m): return LINES[0]",
    "nested dict": "CFG = dict(a=dict(n={number}))\n"
    "model = lambda m: ['old', 'new'][CFG['a']['n']]",
    "set in the code": "def model(m): return 'new' if 'new' in {{'{word}', 'x'}} else 'old'",
    "helper": "def helper(): return '{word}'\ndef model(m): return [helper() for _ in m][0]",
    "cached helper": "from functools import cache\n@cache\ndef h(): return '{word}'\n"
    "def model(m): return h()",
    "captured list": "model = (lambda lines: lambda m: lines[0])(['{word}'])",
    "default": "def model(m, lines=['{word}']): return lines[0]",
    "iterator": "lines = iter(['{word}', 'x'])\ndef model(m): return next(lines)",
    "used-up list": "lines = ['{word}']\ndef model(m): return lines.pop(0)",
    "namespace": "from argparse import Namespace\nargs = Namespace(n={number})\n"
    "def model(m): return ['old', 'new'][args.n]",
    "own module": "import types\nconfig = types.ModuleType('config')\nconfig.WORD = '{word}'\n"
    "def model(m): return config.WORD",
    "method": "class M:\n @staticmethod\n def word(): return '{word}'\n"
    " def __call__(self, m): return self.word()\nmodel = M()",
    "attribute": "class M:\n def __init__(self, n): self.n = n\n"
    " def __call__(self, m): return ['old', 'new'][self.n]\nmodel = M({number})",
    "set by a method": "class M:\n def __init__(self, w): self.load(w)\n"
    " def load(self, w): self.w = w\n def __call__(self, m): return self.w\nmodel = M('{word}')",
    "slot": "from dataclasses import dataclass\n@dataclass(slots=True)\nclass M:\n w: str\n"
    " def __call__(self, m): return self.w\nmodel = M('{word}')",
    "beside a tally": "cfg = dict(w='{word}', calls=0)\n"
    "def model(m):\n cfg['calls'] += 1; return cfg['w']",
    "named like a local's": "from argparse import Namespace\ncfg = Namespace(w='{word}')\n"
    "def model(m):\n own = Namespace(); own.w = cfg.w; return own.w",
    "special method": "class C:\n def __getitem__(self, k): return '{word}'\nc = C()\n"
    "def model(m): return c[0]",
}
TALLYING = {
    "in a method": "class M:\n n = 0\n def count(self): self.n += 1\n"
    " def __call__(self, m):\n  self.count(); return str(self.n)\nmodel = M()",
    "list in a dict": "d = dict(seen=[])\n"
    "def model(m):\n d['seen'].append(m); return str(len(d['seen']))",
    "global": "n = 0\ndef model(m):\n global n; n += 1; return str(n)",
    "list": "seen = []\ndef model(m):\n seen.append(m); return str(len(seen))",
    "dict": "n = dict(calls=0)\ndef model(m):\n n['calls'] += 1; return str(n['calls'])",
    "in a helper": "seen = []\ndef note(m): seen.append(m)\n"
    "def model(m):\n note(m); return str(len(seen))",
    "attributes": "class M:\n def __init__(self): self.cost, self.seen = 0.0, []\n"
    " def __call__(self, m):\n  self.cost += 0.5; self.seen.append(m); return str(len(self.seen))\n"
    "model = M()",
    "its own model": "import hivekit as hk\n"
    "model = hk.ScriptedModel(lambda m: str(len(model.requests)))",
}


def cell(source, namespace=None):
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    exec(source, namespace)
    return namespace


def ask(meter, model):
    with meter.charging():
        return as_model(model)("Which?")


@pytest.fixture
def meter():
    return Meter(hk.Store(), account="a")


@pytest.mark.parametrize("source", EDITED.values(), ids=EDITED)
def test_an_edit_is_asked_again_and_a_rerun_is_not(meter, source):
    old, new = source.format(word="old", number=0), source.format(word="new", number=1)
    replies = [ask(meter, cell(text)["model"]) for text in (old, new, f"\n\n{old}")]
    assert (replies, meter.spent.calls) == (["old", "new", "old"], 2)


@pytest.mark.parametrize("source", TALLYING.values(), ids=TALLYING)
def test_a_function_that_keeps_a_tally_meets_its_own_cache(meter, source):
    model = cell(source)["model"]
    assert [ask(meter, model) for _ in range(3)] == ["1"] * 3


def test_an_edit_after_the_rooms_were_made_is_seen(tmp_path):
    notebook = cell("WORD = 'A'\ndef model(m): return 'Answer: ' + WORD")
    task = {"question": "Which?", "options": ["oak", "elm"], "gold": "oak"}
    rooms = hk.live_rooms([task], [hk.ScriptedModel(notebook["model"])])

    def decision():
        results = hk.compare(rooms, {"vote": hk.arms.Vote()}, store=tmp_path / "runs.db")
        return results.to_frame().decision[0]

    assert decision() == "A"
    cell("WORD = 'B'", notebook)
    assert decision() == "B"


def test_a_fingerprint_is_the_same_in_every_process():
    source = (
        "from hivekit.host.models.identity import fingerprint\n"
        "WORDS, THING = {'a', 'b', 'c', 'd'}, object()\n"
        "print(fingerprint(lambda m: (m in {'e', 'f', 'g'}, WORDS, THING, fingerprint)))"
    )
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", source], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(printed) == 1


def test_a_servers_replies_are_kept_under_a_key_that_no_release_may_change(meter):
    with MockOpenAI(says("Hi")) as server:
        model = hk.ChatModel("m", base_url=server.url, temperature=0)
        model.server = "http://127.0.0.1:8080/v1"  # The mock's port varies. Calls still go there.
        ask(meter, model)
    assert meter.store.query("SELECT key FROM responses") == [("b0daa3bc0cf21a036d56844c67ad793c",)]
