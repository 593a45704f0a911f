"""An edit to a function that stands in for a model never brings back its old replies."""

import collections
import os
import re
import subprocess
import sys

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.models import as_model
from hivekit.host.models.identity import CannotTell, identify, versioned
from hivekit.host.spending import meter_for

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
    "beside a tally": "cfg = dict(w='{word}', calls=0)\n"
    "def model(m):\n cfg['calls'] += 1; return cfg['w']",
    "pure modules": "import json, re\nfrom time import sleep\nW = '{word}'\n"
    "def model(m):\n import math; sleep(0); return re.sub('x', '', json.loads(json.dumps(W)))",
}
UNSEEN = {
    "iterator": "lines = iter(['{word}', 'x'])\ndef model(m): return next(lines)",
    "used-up list": "lines = ['{word}']\ndef model(m): return lines.pop(0)",
    "namespace": "from argparse import Namespace\nargs = Namespace(n={number})\n"
    "def model(m): return ['old', 'new'][args.n]",
    "own module": "import types\nconfig = types.ModuleType('config')\nconfig.WORD = '{word}'\n"
    "def model(m): return config.WORD",
    "global through a class": "W = '{word}'\nclass C:\n def __init__(self): self.w = W\n"
    "def model(m): return C().w",
    "object": "class model:\n def __init__(self, n): self.n = n\n"
    " def __call__(self, m): return ['old', 'new'][self.n]\nmodel = model({number})",
    "array": "import numpy\nA = numpy.array(['{word}'])\ndef model(m): return str(A[0])",
    "file": "with open('w', 'w') as f: f.write('{word}')\n"
    "def model(m):\n with open('w') as f: return f.read()",
    "path": "from pathlib import Path\nP = Path('w')\nP.write_text('{word}')\n"
    "def model(m): return P.read_text()",
    "imported inside": "import pathlib\npathlib.Path('w').write_text('{word}')\n"
    "def model(m):\n import pathlib; return pathlib.Path('w').read_text()",
    "globals()": "W = '{word}'\ndef model(m): return globals()['W']",
    "own attribute": "def model(m): return model.w\nmodel.w = '{word}'",
    "renamed built-in": "from math import ceil, floor\nf = [floor, ceil][{number}]\n"
    "def model(m): return ['old', 'new'][f(0.5)]",
    "a count that it reads": "n = {number} - 1\n"
    "def model(m):\n global n; n += 1; return ['old', 'new'][n]",
    "an item that it reads": "d = dict(w=['{word}'])\n"
    "def model(m):\n d['w'].append(m); return d['w'][0]",
}
TALLYING = {
    "list in a dict": "d = dict(seen=[])\ndef model(m):\n d['seen'].append(m); return 'x'",
    "global": "n = 0\ndef model(m):\n global n; n += 1; return 'x'",
    "list": "seen = []\nmodel = lambda m: seen.append(m) or 'x'",
    "dict": "n = dict(calls=0)\ndef model(m):\n n['calls'] += 1; return 'x'",
    "under a lock": "import threading\nlock, n = threading.Lock(), [0]\n"
    "def model(m):\n with lock: n[0] += 1\n return 'x'",
    "in a helper": "seen = []\ndef note(m): seen.append(m)\ndef model(m):\n note(m); return 'x'",
}


def cell(source, namespace=None):
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    exec(source, namespace)
    return namespace


def ask(meter, model):
    with meter.running(), meter.charging(seat="ana"):
        return as_model(model)("Which?")


@pytest.fixture
def meter():
    return meter_for(None, None, id="a")


@pytest.mark.parametrize("source", EDITED.values(), ids=EDITED)
def test_an_edit_is_asked_again_and_a_rerun_is_not(meter, source):
    old, new = source.format(word="old", number=0), source.format(word="new", number=1)
    replies = [ask(meter, cell(text)["model"]) for text in (old, new, f"\n\n{old}")]
    assert (replies, meter.spent.calls) == (["old", "new", "old"], 2)


@pytest.mark.parametrize("source", TALLYING.values(), ids=TALLYING)
def test_a_function_that_keeps_a_tally_meets_its_own_cache(meter, source):
    model = cell(source)["model"]
    assert ([ask(meter, model) for _ in range(3)], meter.spent.calls) == (["x"] * 3, 1)


@pytest.mark.parametrize("source", UNSEEN.values(), ids=UNSEEN)
def test_a_rerun_stops_where_an_edit_could_go_unseen(meter, source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old = cell(source.format(word="old", number=0))["model"]
    with meter.running() as sitting:
        assert [ask(meter, old), ask(meter, old)] == ["old", "old"]
    with meter.running(sitting):
        assert ask(meter, old) == "old"
    new = cell(source.format(word="new", number=1))["model"]
    with pytest.raises(CannotTell, match=r"model.* version=0.* version=1"):
        ask(meter, new)
    with pytest.raises(CannotTell):
        meter.check_reusable({"ana": as_model(new)})
    assert meter.spent.calls == 1
    assert ask(meter, versioned(new, version=0)) == "old"
    assert ask(meter, versioned(new, version=1, name="model")) == "new"


def test_two_unchecked_functions_of_one_name_share_nothing_even_in_one_run(meter):
    old, new = (cell(UNSEEN["object"].format(number=number))["model"] for number in (0, 1))
    with meter.running(), pytest.raises(CannotTell):
        ask(meter, old), ask(meter, new)


def test_a_users_policy_is_plain_down_to_its_private_values():
    source = "from hivekit.core.values import Policy\nclass P(Policy):\n _n: int = {}\np = P()"
    old, same, new = (identify(cell(source.format(number))["p"]) for number in (1, 1, 2))
    assert old == same != new and old.doubt is None


def test_a_policy_has_the_digest_that_released_stores_hold():
    assert identify(hk.QuorumPolicy()).digest == "46512a09fc8673ea"


@pytest.mark.parametrize("prose", ["Quotes.", "Quotes.\n\n    On one line.\n    "])
def test_an_example_in_the_help_of_a_core_function_changes_no_key(prose):
    def digest(docstring, module):
        source = f'def quote(text):\n    """{docstring}"""\n    return repr(text)'
        return identify(cell(source, {"__name__": module})["quote"]).digest

    fuller = f"{prose.rstrip()}\n\n    >>> quote(1)\n    '1'\n    "
    assert digest(prose, "hivekit.core.values") == digest(fuller, "hivekit.core.values")
    assert digest(prose, "__main__") != digest(fuller, "__main__")


def test_a_name_and_version_are_the_whole_identity(meter):
    def says(word, version, name="m"):
        return ask(meter, versioned(lambda messages: word, version, name))

    assert [says("a", 1), says("b", 1), says("c", 2), says("d", 2, "other")] == [*"aacd"]

    @versioned(version="2026-01")
    async def later(messages):
        return os.linesep and "e"

    assert [ask(meter, later), ask(meter, later), meter.spent.calls] == ["e", "e", 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((cell, None), "version is None"), ((lambda m: "", 1), "name is None"), ((3, 1), "not 3")],
)
def test_a_bad_version_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        versioned(*arguments)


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


@pytest.mark.parametrize(
    ("value", "is_doubtful"),
    [
        (re.compile("a" * 300), True),
        (re.compile(r"Answer: (\w)"), False),
        (collections.defaultdict(lambda: "A"), True),
        (collections.defaultdict(list), False),
    ],
)
def test_a_value_that_shows_only_part_of_itself_is_a_doubt(value, is_doubtful):
    assert bool(identify(lambda messages: str(value)).doubt) == is_doubtful
