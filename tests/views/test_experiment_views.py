import pandas as pd
import pytest
from matplotlib.figure import Figure

import hivekit as hk
from hivekit.views.dispatch import static_html
from tests.support.browser import HOSTILE

GRID = {"quorum.threshold": [2, 3, 4], "blind_round": [True, False]}


@pytest.fixture(scope="module")
def rooms():
    return hk.simulate(600, seed=1)


@pytest.fixture(scope="module")
def sweep(rooms):
    return hk.sweep(rooms, hk.arms.Hive(), GRID, baselines={"vote": hk.arms.Vote()})


def test_the_tuner_shows_what_compare_gives_on_the_training_rooms(rooms):
    tuner = hk.view(rooms)
    tuner.pin()
    tuner.form.controls["quorum.threshold"].value = 5
    assert tuner.policy == hk.EpisodePolicy.for_room(5).replace({"quorum.threshold": 5})
    direct = hk.compare(
        tuner.train, {"current": hk.arms.Hive(tuner.policy), "pin 1": hk.arms.Hive()}
    )
    pd.testing.assert_frame_equal(tuner.summary().loc[["current", "pin 1"]], direct.summary())
    assert hk.lint(tuner.policy, members=5)[0].remedy in tuner.snapshot().unescape()
    assert tuner.held_out is None
    tuner.score_held_out()
    assert tuner.held_out.rooms is tuner.test
    assert tuner.error is None


@pytest.mark.parametrize(
    "arm",
    [
        hk.arms.Hive(hk.EpisodePolicy(directory={"floor": 5}), participant="sharer"),
        hk.arms.Sequential(margin=0.5),
    ],
    ids=["hive", "sequential"],
)
def test_the_tuners_code_builds_its_arm(rooms, arm):
    tuner = hk.view(rooms.take(slice(60)), arm=arm)
    assert eval(tuner.code, {"hk": hk, "train": tuner.train}) == tuner.arm


def test_a_sweep_gives_the_arm_of_the_picked_point(sweep):
    explorer = hk.view(sweep)
    assert explorer.picked == sweep.best_name()
    explorer.picked = "quorum.threshold=4, blind_round=False"
    assert (explorer.arm.policy.quorum.threshold, explorer.arm.policy.blind_round) == (4, False)
    assert explorer.error is None


def test_plots_draw_the_summary_on_the_axes_they_are_given(sweep):
    left, right = Figure().subplots(1, 2)
    assert hk.plots.heatmap(sweep, ax=left) is left
    cell = sweep.summary()["accuracy"]["quorum.threshold=4, blind_round=True"]
    assert left.images[0].get_array()[0, 2] == cell
    assert hk.plots.tradeoff(sweep, ax=right).get_legend_handles_labels()[1] == ["frontier", "vote"]
    with pytest.raises(hk.HivekitError, match="Did you mean 'blind_round'"):
        hk.plots.heatmap(sweep, "blind", ax=left)


def test_results_say_what_to_pick_and_when_deliberation_loses():
    arms = {"vote": hk.arms.Vote(), "mean": hk.arms.Mean(), "hive": hk.arms.Hive()}
    pick, against_vote, deliberation = hk.compare(hk.simulate(2000, seed=1), arms).advice()
    assert pick.startswith("Pick 'mean'")
    assert against_vote.startswith("Against 'vote'") and "it wins by" in against_vote
    assert "loses by" in deliberation and deliberation.endswith("against 'mean'.")


def test_names_from_a_file_stay_text():
    answers = pd.DataFrame({"question_id": ["q1", "q2"], "gold": "A", HOSTILE: "A", "$": "B"})
    rooms = hk.read_answers(answers)
    results = hk.compare(rooms, {HOSTILE: hk.arms.Solo(member=HOSTILE), "$^$": hk.arms.Vote()})
    for subject in (rooms, results, results.episode(HOSTILE, "q1"), results.arms[HOSTILE]):
        shown = static_html(subject)
        assert "&lt;script&gt;" in shown
        assert "<script>" not in shown


@pytest.mark.slow
def test_the_tuner_in_a_browser(open_notebook):
    from playwright.sync_api import expect

    notebook = open_notebook("import hivekit as hk", "view = hk.view(hk.simulate(20_000)); view")
    tuner = notebook.page.locator(".hk-view").first
    expect(tuner.locator(".hk-facts")).to_contain_text("accuracy")
    notebook.click("Pin")
    expect(tuner).to_contain_text("pin 1")
    notebook.slide("quorum.threshold", -1)
    notebook.until("view.policy.quorum.threshold == 2")
    accuracy = notebook.value("view.summary().accuracy['current']")
    expect(tuner.locator(".hk-facts")).to_contain_text(f"accuracy{accuracy:.1%}")
    expect(tuner).to_contain_text("deadlocked")
    notebook.screenshot("tuner")

    notebook.click("Show code")
    expect(tuner.locator(".hk-code")).to_contain_text("pin_1 = hk.arms.Hive(")
    expect(tuner).not_to_contain_text("On 10,000 held-out rooms")
    notebook.click("Held-out score")
    expect(tuner).to_contain_text("On 10,000 held-out rooms")
    notebook.choose("Arm", "Sequential")
    expect(notebook.control("margin")).to_be_visible()
    notebook.screenshot("tuner-held-out")
    notebook.choose("Arm", "Hive")
    notebook.click("Open room")
    expect(tuner).to_contain_text("where the right answer is")
    assert notebook.value("view.opened.episode.turns_taken") > 0


@pytest.mark.slow
def test_the_sweep_and_search_views_in_a_browser(open_notebook):
    from playwright.sync_api import expect

    notebook = open_notebook(
        "import hivekit as hk; rooms = hk.simulate(4000)",
        'grid = {"quorum.threshold": [2, 3, 4, 5], "turn_budget": [6, 8, 10, 15]}\n'
        "view = hk.view(hk.sweep(rooms, hk.arms.Hive(), grid, baselines=[hk.arms.Vote()])); view",
    )
    notebook.control("Point").locator("select").select_option(index=1)
    notebook.until("view.picked != view.subject.best_name()")
    expect(notebook.view.locator(".hk-marked")).to_contain_text(notebook.value("view.picked"))
    notebook.screenshot("sweep")
    notebook.choose("Colour", "calls")
    expect(
        notebook.view.get_by_alt_text("calls by quorum.threshold and turn_budget")
    ).to_be_visible()

    notebook.run("view = hk.view(hk.tune(rooms, hk.arms.Sequential(), trials=12)); view")
    expect(notebook.view).to_contain_text("unseen rooms")
    first = notebook.value("view.picked")
    notebook.control("Point").locator("select").select_option(index=1)
    notebook.until(f"view.picked != {first}")
    expect(notebook.view.locator(".hk-code")).to_contain_text(notebook.value("view.code"))
    notebook.screenshot("search")

    notebook.run("hk.compare(rooms, [hk.arms.Vote(), hk.arms.Mean(), hk.arms.Oracle()])")
    results = notebook.page.locator(".hk-card").last
    expect(results).to_contain_text("Pick 'mean'")
    notebook.screenshot("results", of=results)
