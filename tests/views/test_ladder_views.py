import pytest
from matplotlib.figure import Figure

import hivekit as hk
from hivekit.lab.ladder import sample_messages
from hivekit.views.common.catalogue import static_html
from hivekit.views.ladder import plots
from tests.lab.ladder.scripted import Reads
from tests.support.browser import HOSTILE
from tests.views.headless import pick


@pytest.fixture(scope="module")
def ladder():
    messages = sample_messages()
    return hk.Ladder.from_examples(messages.text, messages.agent)


def test_static_views_keep_names_and_replies_as_text():
    ladder = hk.Ladder([HOSTILE, "bo"], router=lambda request: "<script>")
    results = ladder.evaluate([HOSTILE], ["bo"])
    pages = [static_html(one) for one in (ladder, ladder.respond(HOSTILE), results)]
    for page in [*pages, hk.view(results, message=HOSTILE).snapshot()]:
        assert "&lt;script&gt;" in page
        assert "<script" not in page
        assert "<img src=x" not in page


def test_the_explorer_follows_its_controls(ladder):
    view = hk.view(ladder)
    before = view.results
    view.message.value = "Where is my parcel now?"
    assert view.response.responder_id == "shipping"
    view.sliders["clarification_threshold"].value = 0.05
    assert (view.policy.clarification_threshold, view.response.declined) == (50_000, True)
    assert view.results.in_scope_accuracy < before.in_scope_accuracy
    view.desk.value = "dm:billing"
    assert (view.response.rung, view.error) == ("direct_agent", None)
    assert ladder.policy.clarification_threshold == 700_000


def test_a_click_on_a_mistake_tries_its_message(ladder):
    view = hk.view(ladder, texts=["Where is my parcel now?"], agents=["billing"])
    pick(view, "Where is my parcel now?")
    assert view.response.responder_id == "shipping"


def test_the_explorer_asks_a_paid_router_only_what_it_is_told_to():
    router = Reads()
    ladder = hk.Ladder.from_examples(["ana 90 0 0", "bo 90 0 0"], ["ana", "bo"], router=router)
    assert (hk.view(ladder).results, router.asked) == (None, [])
    view = hk.view(ladder, texts=["bo 70 0 0"], agents=["bo"])
    view.sliders["minimum_confidence"].value = 0.8
    assert (view.results.fallback_rate, router.asked) == (1, ["bo 70 0 0"])


@pytest.mark.parametrize(
    ("typed", "parts"),
    [("40%", 400_000), ("45", 450_000), ("0.3", 300_000), ("0,5 %", 5_000), ("140", 564_273)],
)
def test_a_typed_threshold_means_what_it_says(typed, parts):
    view = hk.view(hk.Ladder(["ana", "bo"], policy={"clarification_threshold": 564_273}))
    control = view.sliders["clarification_threshold"]
    control.box.value = typed
    assert view.policy.clarification_threshold == parts
    assert control.box.value == f"{parts / 10_000:g}%"
    assert (view.error is not None) == (typed == "140")


def test_the_plots_draw_the_results(ladder):
    results = ladder.cross_validate()
    left, right = Figure().subplots(1, 2)
    assert plots.threshold_tradeoff(results, ax=left) is left
    curve = next(line for line in left.lines if line.get_label() == "in scope, right")
    assert curve.get_ydata()[70] == results.in_scope_accuracy
    assert sum(int(count.get_text()) for count in plots.confusion(results, ax=right).texts) == 240


def test_a_wide_confusion_matrix_keeps_the_most_confused():
    agents = [f"a{number}" for number in range(40)]
    results = hk.Ladder(agents, router=lambda request: "a38").evaluate(["x"], ["a39"])
    ax = plots.confusion(results, ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()][-2:] == ["a38  11", "a39  12"]
