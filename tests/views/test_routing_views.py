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
