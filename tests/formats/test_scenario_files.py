"""What a scenario stores still opens: a released run's values, and a graded baseline."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

import hivekit as hk
from hivekit.lab.verdicts import ScoreTable
from hivekit.scenarios.runs import Run

FOLDER = Path(__file__).parent / "v2" / "scenario"


class Graded(SimpleNamespace):
    def score_table(self, metric):
        return ScoreTable({"judge": self.scores}, ids=range(len(self.scores)))


def test_the_values_of_a_released_run_open():
    values = Run.read(FOLDER / "run-of-release-1" / "result.json").values()
    assert values.pop("frame").loc["r", "x"] == 1.5
    assert values == {"size": 2, "text": "12", "gap": None}


def test_a_graded_baseline_opens(monkeypatch):
    monkeypatch.chdir(FOLDER)
    scores = np.arange(40) % 5 / 4
    same = hk.expect(Graded(scores=scores), baseline="graded", tolerance=0.1)
    assert (same.verdict, same.estimate) == ("pass", 0)
    assert hk.expect(Graded(scores=scores / 4), baseline="graded").verdict == "fail"
