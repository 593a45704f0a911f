"""Saved routers, cascades, bounds and ladders still load, and decide as they did when saved."""

import json
from pathlib import Path

import pytest

import hivekit as hk
from tests.lab.arms.routing.tables import PRICES, answers

FOLDER = Path(__file__).parent / "v2" / "routing"
MESSAGES = ["is my card lost?", "a loan, please", "zebras", "@bo my card"]


def decided(arm):
    rooms = hk.read_answers(answers(30, seed=1).assign(subject="sums"), prices=PRICES)
    frame = hk.compare(rooms, arm).to_frame()
    return [f"{row.decision} {row.cost:g}".replace("nan", "None") for row in frame.itertuples()]


def responded(ladder):
    return [
        [one.responder_id, round(one.confidence or 0, 2)] for one in map(ladder.respond, MESSAGES)
    ]


@pytest.mark.parametrize("name", ["router", "cascade", "selective", "ladder"])
def test_a_saved_file_decides_as_it_did(name):
    loaded = hk.load(FOLDER / f"{name}.json")
    outcome = responded(loaded) if name == "ladder" else decided(loaded)
    assert outcome == json.loads((FOLDER / "expected.json").read_text())[name]
