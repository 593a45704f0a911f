import gc
import re
import sys
import weakref
from typing import Literal

import ipywidgets
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pydantic import Field, model_validator

import hivekit as hk
from hivekit.lab.statistics import Estimate
from hivekit.views.common.catalogue import static_html
from tests.support.browser import HOSTILE
from tests.support.recorded import ballots, drawn
from tests.views.headless import control, page, pick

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
    assert hk.plots.tradeoff(sweep, ax=right).get_legend_handles_labels()[1][1:] == [
        "frontier",
        "vote",
        "\n".join(["most accurate:", *sweep.best_name().split(", ")]),
    ]
    with pytest.raises(hk.HivekitError, match="Did you mean 'blind_round'"):
        hk.plots.heatmap(sweep, "blind", ax=left)


def test_results_say_what_to_pick_and_when_deliberation_loses():
    arms = {"vote": hk.arms.Vote(), "mean": hk.arms.Mean(), "hive": hk.arms.Hive()}
    pick, against_vote, deliberation = hk.compare(hk.simulate(2000, seed=1), arms).advice()
    assert pick.startswith("Pick 'mean'")
    assert against_vote.startswith("Against 'vote'") and "it wins by" in against_vote
    assert "loses by" in deliberation and deliberation.endswith("against 'mean'.")


def test_advice_says_when_a_match_is_unconfirmed():
    arms = {"vote": hk.arms.Vote(), "solo": hk.arms.Solo()}
    rooms = ["AAA"] * 400 + ["BAA", "ABB"] * 5 + ["BAA"]
    few, many = (hk.compare(ballots(*rooms * times), arms) for times in (1, 10))
    assert "too few to confirm" in few.advice()[0]
    assert many.advice()[0].startswith("Pick 'solo'") and "confirm" not in many.advice()[0]


def test_names_from_a_file_stay_text():
    answers = pd.DataFrame({"question_id": ["q1", "q2"], "gold": "A", HOSTILE: "A", "$": "B"})
    rooms = hk.read_answers(answers)
    results = hk.compare(rooms, {HOSTILE: hk.arms.Solo(member=HOSTILE), "$^$": hk.arms.Vote()})
    for subject in (rooms, results, results.episode(HOSTILE, "q1"), results.arms[HOSTILE]):
        shown = static_html(subject)
        assert "&lt;script&gt;" in shown
        assert "<script>" not in shown


class Mine(hk.arms.Arm):
    mode: Literal["off", "on"] = "on"
    chance: float | None = Field(None, ge=0, le=1)
    patience: int | None = Field(None, ge=0, le=10**9)
    low: int = Field(1, ge=0, le=9)
    high: int = Field(5, ge=0, le=9)

    @model_validator(mode="after")
    def _in_order(self):
        if self.low > self.high:
            raise ValueError("low is above high")
        return self

    def decide(self, room):
        return first_member(room)


def first_member(room):
    return room.ask(room.members[0]).favourite


@pytest.fixture(scope="module")
def few(rooms):
    return rooms.take(slice(40))


def test_the_form_offers_the_fields_of_a_users_own_arm(few):
    tuner = hk.view(few, arm=Mine())
    controls = tuner.form.controls
    assert controls["chance"].box.value == "off"
    controls["mode"].value, controls["chance"].value = "off", 0.25
    assert tuner.arm == Mine(mode="off", chance=0.25)

    controls["low"].value = 7
    assert "low is above high" in str(tuner.error)
    assert "low is above high" in tuner._repr_mimebundle_()["text/html"]
    tuner.pin()
    assert "Not applied: low." in page(tuner)
    controls["high"].value = 8
    assert "Not applied" not in page(tuner)
    assert (tuner.arm.low, tuner.arm.high, tuner.error) == (7, 8, None)


def test_an_optional_policy_is_switched_on_tuned_and_switched_off(few):
    tuner = hk.view(few)
    tuner.form.controls["directory"].value = True
    tuner.form.controls["directory.floor"].value = 5
    assert tuner.policy.directory.floor == 5
    tuner.form.controls["directory"].value = False
    assert (tuner.policy.directory, tuner.error) == (None, None)


def test_the_tuner_starts_from_the_arm_in_the_results_whatever_its_name(few):
    policy = hk.EpisodePolicy.for_room(5).replace(turn_budget=7)
    tuner = hk.view(hk.compare(few, {"Hive": hk.arms.Hive(policy), "current": first_member}))
    assert (tuner.policy, tuner.error) == (policy, None)
    assert {"current", "your current"} <= set(tuner.summary().index)
    assert hk.view(few, arm=first_member).code == "first_member"


def test_a_misspelt_option_is_named(few):
    with pytest.raises(hk.HivekitError, match=r"no option 'arms'\. Did you mean 'arm'"):
        hk.view(few, arms=[])


def test_none_or_one_of_a_thing_still_shows(few):
    assert "Rooms" in static_html(few.take([]))
    results = hk.compare(few.take([0]), [hk.arms.Vote(), hk.arms.Mean()])
    shown = re.sub(r'src="[^"]*"', "", hk.view(results).snapshot())
    assert "1 simulated room" in shown
    assert "nan" not in shown
    assert "nan" not in static_html(Estimate(float("nan")))


def test_a_cut_table_says_how_many_arms_there_are(few):
    results = hk.compare(few, {f"vote {n}": hk.arms.Vote() for n in range(50)})
    assert "The first 30 of 50 arms." in static_html(results)


def test_arms_of_equal_cost_stand_apart_and_within_the_axes(few):
    results = hk.compare(few, [hk.arms.Vote(), hk.arms.Mean()])
    ax = hk.plots.tradeoff(results, ax=Figure().add_subplot())
    boxes = [bar.lines[0].get_window_extent() for bar in ax.containers]
    assert boxes[1].x0 - boxes[0].x0 > 5
    assert ax.get_ylim()[0] < results.summary()["low"].min()
    assert ax.get_xlim()[1] > 5
    assert ax.get_title("left") == "40 simulated rooms"


def test_a_sweeps_plot_spans_the_interval_of_its_best_setting(few):
    swept = hk.sweep(few, hk.arms.Hive(), {"turn_budget": [20, 30]})
    low, high = hk.plots.tradeoff(swept, ax=Figure().add_subplot()).get_ylim()
    best = swept.summary().loc[swept.best_name()]
    assert low < best.low < best.high < high


def test_a_plot_in_a_papers_column_leaves_its_width_to_the_axes(few):
    figure = Figure(figsize=(3.3, 2.5), layout="constrained")
    results = hk.compare(few, {"a long name": hk.arms.Vote(), "another one": hk.arms.Mean()})
    ax = hk.plots.tradeoff(results, ax=figure.add_subplot())
    figure.draw_without_rendering()
    assert ax.get_position().width > 0.7


def test_a_search_opens_on_its_winner(rooms):
    tuned = hk.tune(rooms, hk.arms.Sequential(), trials=6, max_calls=3)
    explorer = hk.view(tuned)
    assert (explorer.arm, explorer.error) == (tuned.best, None)
    ax = hk.plots.tradeoff(tuned, ax=Figure().add_subplot())
    assert ax.get_legend_handles_labels()[1] == ["trials", "frontier", "winner"]
    pick(explorer, 4)
    assert explorer.arm == tuned.arm(4)
    with pytest.raises(hk.HivekitError, match="no point 99"):
        explorer.picked = 99


def test_a_point_of_a_sweep_over_the_rooms_says_which_rooms(few):
    explorer = hk.view(hk.sweep(few, hk.arms.Vote(), {"noise": [50, 90]}))
    explorer.picked = "noise=90"
    assert "rooms.replace(noise=90)" in explorer.children[-1].value


def test_a_held_out_score_goes_with_its_arm():
    tuner = hk.view(hk.simulate(60))
    tuner.score_held_out()
    tuner.score_held_out()
    assert tuner.held_out is not None and "look 2" not in page(tuner)
    tuner.form.controls["quorum.threshold"].value = 2
    assert tuner.held_out is None
    tuner.score_held_out()
    assert "look 2" in page(tuner)


def test_a_heat_map_names_the_axis_that_it_hides():
    swept = hk.sweep(hk.simulate(30), hk.arms.Hive(), GRID | {"turn_budget": [9, 15]})
    ax = hk.plots.heatmap(swept, ax=Figure().add_subplot())
    assert ax.get_title(loc="left").endswith("each at its most accurate turn_budget")


def test_a_weighted_poll_shows_the_weights_that_decided_it():
    train, test = hk.simulate(60).split()
    arm = hk.arms.Weighted().fit(train)
    polled = hk.compare(test, {"w": arm}).episode("w", test.ids[0]).to_frame()
    assert dict(polled.set_index("member")["weight"]) == dict(arm.weights()["overall"])


def test_the_outlined_square_shows_the_picked_cell():
    swept = hk.sweep(hk.simulate(200), hk.arms.Hive(), GRID | {"turn_budget": [6, 15]})
    name = "quorum.threshold=4, blind_round=True, turn_budget=6"
    accuracy = swept.summary()["accuracy"]
    assert accuracy[name] < accuracy[name.replace("=6", "=15")]
    ax = hk.plots.heatmap(swept, marked=name, ax=Figure().add_subplot())
    assert ax.images[0].get_array()[0, 2] == accuracy[name]
    explorer = hk.view(swept)
    explorer.picked = name
    assert re.findall(r'class="hk-chosen"[^>]*>([^<]*)', page(explorer)) == [
        f"{100 * accuracy[name]:.1f}"
    ]


def test_every_cell_of_a_large_sweep_is_picked_by_its_square_or_its_row(few):
    grid = {"turn_budget": range(5, 30), "quorum.threshold": range(1, 6)}
    explorer = hk.view(hk.sweep(few, hk.arms.Hive(), grid))
    assert page(explorer).count('<td class="" title') == 124
    pick(explorer, "turn_budget=29, quorum.threshold=1")
    assert (explorer.arm.policy.turn_budget, explorer.arm.policy.quorum.threshold) == (29, 1)
    (row,) = re.findall(r'<tr class="hk-marked" data-pick="([^"]*)', page(explorer))
    assert row == explorer.picked


def choose_arm(tuner, name):
    control(tuner, "Arm").value = name
    assert tuner.error is None


@pytest.mark.filterwarnings("ignore::hivekit.lab.studies.results.SeenRoomsWarning")
def test_the_shown_code_gives_the_figures_on_screen(monkeypatch):
    mine = hk.compare(drawn(200), {"first": first_member})
    monkeypatch.setattr(sys.modules["__main__"], "mine", mine, raising=False)
    tuner = hk.view(mine, test=0.3, seed=4)
    tuner.form.controls["quorum.threshold"].value = 2
    tuner.pin()
    choose_arm(tuner, "Selective")
    tuner.score_held_out()
    printed = []
    exec(tuner.script, {"mine": mine, "first_member": first_member, "print": printed.append})
    for shown, made in zip((tuner.summary(), tuner.held_out.summary()), printed, strict=True):
        figures = ["accuracy", "low", "calls", "cost"]
        pd.testing.assert_frame_equal(shown[figures], made[figures], check_like=True)


def test_settings_outlive_a_change_of_arm_and_a_pin_can_go(few):
    tuner = hk.view(few)
    tuner.form.controls["turn_budget"].value = 7
    tuner.pin(), tuner.pin()
    choose_arm(tuner, "Sequential")
    tuner.pin()
    choose_arm(tuner, "Hive")
    assert tuner.policy.turn_budget == tuner.form.controls["turn_budget"].value == 7
    tuner.unpin("pin 1")
    assert list(tuner.pinned) == ["pin 2"]
    assert "pin 1" not in tuner.summary().index


def test_a_click_on_a_row_starts_from_its_arm_and_loses_no_setting(few):
    tuner = hk.view(few)
    tuner.form.controls["turn_budget"].value = 7
    tuner.pin()
    tuner.form.controls["turn_budget"].value = 9
    pick(tuner, "pin 1")
    assert tuner.policy.turn_budget == 7
    pick(tuner, "best solo")
    accuracy = tuner.summary()["accuracy"]
    assert (type(tuner.arm), accuracy["current"]) == (hk.arms.BestSolo, accuracy["best solo"])
    choose_arm(tuner, "Hive")
    assert tuner.policy.turn_budget == 9


@pytest.mark.parametrize(
    ("typed", "chance"),
    [("0.123456", 0.123456), ("40%", 0.4), ("OFF", None), ("many", 0.5), ("nan", 0.5), ("7", 0.5)],
)
def test_a_typed_setting_is_taken_exactly_or_refused(few, typed, chance):
    tuner = hk.view(few, arm=Mine(chance=0.5))
    tuner.form.controls["chance"].box.value = typed
    assert tuner.arm.chance == chance
    assert (tuner.error is not None) == (chance == 0.5)


def test_a_setting_may_be_typed_past_the_end_of_its_slider(few):
    tuner = hk.view(few)
    budget = tuner.form.controls["turn_budget"]
    budget.box.value = "500"
    assert (tuner.policy.turn_budget, budget.slider.value) == (500, budget.slider.max)
    budget.slider.value -= 1
    assert budget.box.value == str(tuner.policy.turn_budget) == str(budget.stops[-2])


def test_settings_that_cannot_run_leave_no_figures_of_others(few):
    class Picky(Mine):
        def prepare(self, rooms):
            if self.low == 2:
                raise ValueError("Not two.")
            return self

    tuner = hk.view(few, arm=Picky())
    tuner.form.controls["low"].value = 2
    assert "Not two." in page(tuner) and "accuracy" not in page(tuner)
    tuner.form.controls["low"].value = 3
    assert "Not two." not in page(tuner) and "accuracy" in page(tuner)


def test_the_snapshot_has_the_settings_and_no_code_that_cannot_run(few):
    tuner = hk.view(few, arm=hk.arms.Sequential(margin=0.5))
    tuner.pin()
    assert "Sequential with margin=0.5" in tuner.snapshot()
    assert ".fit(" not in tuner.snapshot()


def test_every_wrong_room_can_be_found_and_opened():
    tuner = hk.view(drawn(600), arm=hk.arms.Solo("m4"))
    rows = hk.compare(tuner.train, hk.arms.Solo("m4")).to_frame().query("not correct")
    assert len(tuner.wrong.menu.options) < len(rows)
    last = rows.iloc[-1]
    tuner.wrong.search.value = f"{last['room']} · {last['subject'].upper()}"
    assert tuner.wrong.menu.value == last["room"]
    tuner.open_room(tuner.wrong.menu.value)
    assert tuner.opened.subject.truth == last["truth"]
    assert ">wrong<" in tuner.opened.snapshot()


def test_a_closed_tuner_keeps_no_widget_and_no_rooms():
    def count():
        return len(ipywidgets.widgets.widget._instances)

    before, tuner = count(), hk.view(hk.simulate(60))
    opened, train = count(), weakref.ref(tuner.train)
    tuner.open_room(tuner.wrong.menu.value)
    choose_arm(tuner, "Sequential")
    choose_arm(tuner, "Hive")
    assert count() == opened
    tuner.close()
    gc.collect()
    assert (count(), train()) == (before, None)
    assert tuner.arm.policy == tuner.policy == hk.EpisodePolicy.for_room(5)


def test_a_budget_has_a_slider_whose_every_stop_is_legal():
    tuner = hk.view(drawn(200))
    choose_arm(tuner, "Router")
    slider, unlimited = tuner.form.controls["max_cost"], tuner.summary()["cost"]["current"]
    slider.slider.value = 0
    assert tuner.error is None
    assert tuner.arm.max_cost == slider.value
    assert tuner.summary()["cost"]["current"] < unlimited / 2
    tuner.score_held_out()
    assert "which rules out &#39;vote&#39;" in page(tuner)


def test_free_answers_show_with_their_question_and_replies():
    replies = {"ana": "So it is 42.\nAnswer: 42", "bo": "Answer: 41", "cy": "Answer: 41"}
    rows = [
        {"question": f"Six sevens, take {n}?", "model": model, "gold": "42", "reply": reply}
        for n in range(24)
        for model, reply in replies.items()
    ]
    rooms = hk.read_answers(pd.DataFrame(rows))
    results = hk.compare(rooms, hk.arms.Vote())
    shown = static_html(results.episode("Vote", rooms.ids[0]))
    assert all(part in shown for part in ("Six sevens", "So it is 42.", ">wrong<"))
    tuner = hk.view(rooms)
    tuner.open_room(tuner.train.ids[0])
    assert tuner.error is None
    assert tuner.summary()["accuracy"][["vote", "best solo"]].tolist() == [0, 1]


def test_advice_says_whom_the_best_by_subject_asks():
    train, test = drawn(600).split()
    advice = hk.compare(test, {"experts": hk.arms.BestSolo(by_subject=True).fit(train)}).advice()
    assert "best on the question's subject" in advice[0]
    assert all(f"m{n} on" in advice[0] for n in range(3))


def test_the_tuner_works_on_debates():
    by_round = {"ana": "AAA", "bo": "AAA", "cy": "BBA"}
    rows = [
        {"id": n, "model": model, "gold": "AB"[n % 5 == 0], "round": number, "answer": answer}
        for n in range(40)
        for model, answers in by_round.items()
        for number, answer in enumerate(answers, 1)
    ]
    tuner = hk.view(hk.read_debates(pd.DataFrame(rows)))
    controls = tuner.form.controls
    assert (list(controls), controls["rounds"].stops[-1]) == (
        ["rounds", "quorum", "stable", "protocol"],
        3,
    )
    controls["quorum"].box.value = "2 of 3"
    assert tuner.summary()["calls"][["current", "whole debate"]].tolist() == [3, 9]
    tuner.open_room(tuner.wrong.menu.value)
    assert (type(tuner.opened).__name__, tuner.error) == ("DebateGrid", None)
