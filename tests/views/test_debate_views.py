"""The views of debates."""

import pandas as pd
import pytest

import hivekit as hk
from hivekit.views.common.catalogue import static_html
from tests.support.browser import HOSTILE
from tests.views.headless import pick

SAID = {"ana": ["42", "42"], "bo": ["42", "40"], "cy": ["40", "40"]}
TABLE = [
    {"question_id": "q", "question": "Six sevens?", "gold": "42", "model": name, "round": number}
    | {"reply": f"{HOSTILE}\n{name} in {number}. Answer: {answer}"}
    for name, answers in SAID.items()
    for number, answer in enumerate(answers, 1)
]


@pytest.fixture
def debates():
    return hk.read_debates(pd.DataFrame(TABLE))


def test_a_debate_opens_where_a_right_answer_was_given_up(debates):
    debate = hk.compare(debates, {"d": hk.arms.Debate(rounds=2)}).episode("d", "q")
    shown = static_html(debate)
    assert all(part in shown for part in ("Six sevens?", "42 ✓", "40 ✗", ">wrong<"))
    assert HOSTILE not in shown
    view = hk.view(debate)
    assert (view.selected.member, view.selected.round) == ("bo", 2)
    pick(view, 2)
    assert view.selected.text.endswith("cy in 1. Answer: 40")


def test_debates_by_round(debates):
    assert "66.7%" in static_html(debates)
    accuracy, agreement = hk.plots.by_round(debates).lines
    assert accuracy.get_ydata().tolist() == [1, 0]
    assert agreement.get_ydata() == pytest.approx([2 / 3, 2 / 3])


def test_a_saved_pdf_embeds_real_fonts(debates, tmp_path):
    hk.plots.by_round(debates).figure.savefig(tmp_path / "rounds.pdf")
    written = (tmp_path / "rounds.pdf").read_bytes()
    assert b"/FontFile2" in written and b"/Type3" not in written
