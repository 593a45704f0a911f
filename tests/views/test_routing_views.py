import pytest
from matplotlib.figure import Figure

import hivekit as hk
from hivekit.core.errors import InputError
from tests.lab.arms.routing.tables import PRICES, scores


def test_the_plot_draws_the_curve_between_its_baselines():
    train, test = hk.read_scores(scores(120), prices=PRICES).split()
    curve = hk.arms.Router().fit(train).curve(test)
    ax = hk.plots.cost_curve(curve, budget=8, label="mine", ax=Figure().subplots())
    drawn = {line.get_label().split(":")[0]: list(line.get_ydata()) for line in ax.lines}
    for label, column in {
        "mine": "accuracy",
        "chance mixing": "chance",
        "ceiling": "ceiling",
    }.items():
        assert drawn[label] == curve[column].tolist()
    assert "big" in [text.get_text() for text in ax.texts]
    with pytest.raises(InputError, match=r"curve\(rooms\)"):
        hk.plots.cost_curve(test)


@pytest.mark.slow
def test_the_budget_slider_in_a_browser(open_notebook):
    from playwright.sync_api import expect

    setup = (
        "import hivekit as hk\n"
        "table = hk.datasets.small_models().to_frame()\n"
        "prices = dict(zip(sorted(set(table.model)), [135, 362, 248, 77, 124]))\n"
        "rooms = hk.read_answers(table, prices=prices)"
    )
    nb = open_notebook(setup, "view = hk.view(rooms, arm=hk.arms.Router(max_cost=250)); view")
    expect(nb.view.get_by_alt_text("Accuracy against cost")).to_be_visible()
    assert nb.value("view.arm.max_cost") == 250
    nb.slide("max_cost", -10)
    nb.until("view.arm.max_cost < 250")
    row = nb.value("view.summary().iloc[0].to_dict()")
    assert row["cost"] <= nb.value("view.arm.max_cost")
    expect(nb.view).to_contain_text(f"{row['accuracy']:.1%}")
    nb.screenshot("budget-tuner")
