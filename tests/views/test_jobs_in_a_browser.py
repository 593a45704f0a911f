"""Whole jobs, done by clicks and typing in JupyterLab, with the screen compared to Python."""

import pytest

from tests.lab.history.samples import debate, mixed_store, scripted, write
from tests.support.browser import HOSTILE, NARROW
from tests.support.model_server import live_url  # noqa: F401
from tests.views.test_debate_views import TABLE

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow


@pytest.fixture
def nb(notebook):
    notebook.run("import hivekit as hk, pandas as pd")
    return notebook


def test_tuning_a_quorum(nb):
    nb.run("view = hk.view(hk.simulate(2000)); view")
    tuner = nb.page.locator(".hk-view").first
    nb.click("Pin")
    expect(nb.pickable("pin 1")).to_be_visible()
    nb.slide("quorum.threshold", -1)
    nb.type("turn_budget", "77")
    nb.until("(view.policy.quorum.threshold, view.policy.turn_budget) == (2, 77)")
    accuracy = nb.value("view.summary().accuracy['current']")
    expect(tuner.locator(".hk-facts")).to_contain_text(f"accuracy{accuracy:.1%}")
    expect(nb.box("quorum.threshold")).to_have_value("2")

    nb.click("Show code")
    nb.click("Held-out score")
    expect(tuner).to_contain_text("On 1,000 held-out rooms")
    expect(tuner.locator(".hk-code").last).to_contain_text("compare(tuner_test")
    nb.screenshot("tuner")
    nb.run(tuner.locator(".hk-code").last.inner_text())
    assert nb.value("hk.compare(tuner_train, tuner_arms).accuracy('current').value") == accuracy

    nb.pick("pin 1")
    expect(nb.box("quorum.threshold")).to_have_value("3")
    nb.click("Remove pin")
    expect(nb.pickable("pin 1")).to_have_count(0)
    nb.choose("Arm", "Hive")
    expect(nb.box("turn_budget")).to_have_value("77")
    nb.click("Open room")
    expect(nb.view).to_contain_text("got turn")
    assert nb.value("view.opened.episode.policy == view.policy")
    nb.screenshot("tuner-room", of=tuner)


def test_setting_a_budget(nb):
    nb.run(
        "table = hk.datasets.small_models().to_frame()\n"
        "prices = dict(zip(sorted(set(table.model)), [135, 362, 248, 77, 124]))\n"
        "view = hk.view(hk.read_answers(table, prices=prices), arm=hk.arms.Router()); view"
    )
    expect(nb.box("max_cost")).to_have_value("no limit")
    nb.slide("max_cost", -1)
    nb.until("view.arm.max_cost")
    nb.type("max_cost", "150")
    nb.until("view.arm.max_cost == 150")
    row = nb.value("view.summary().iloc[0].to_dict()")
    assert row["cost"] <= 150
    expect(nb.view.locator(".hk-facts")).to_contain_text(f"{row['accuracy']:.1%}")
    nb.screenshot("budget-tuner")


def test_picking_from_a_sweep_and_a_search(nb):
    nb.run(
        'grid = {"turn_budget": range(5, 30), "quorum.threshold": range(1, 6)}\n'
        "view = hk.view(hk.sweep(hk.simulate(200), hk.arms.Hive(), grid)); view"
    )
    corner = "turn_budget=29, quorum.threshold=5"
    nb.pick(corner)
    expect(nb.view.locator(".hk-chosen")).to_have_attribute("data-pick", corner)
    expect(nb.view.locator(".hk-code")).to_contain_text("turn_budget=29")
    assert nb.value("view.picked") == corner
    nb.screenshot("sweep")
    row = nb.view.locator("tr[data-pick]:not(.hk-marked)").first
    name = row.get_attribute("data-pick")
    row.press("Enter")
    expect(nb.view.locator(".hk-chosen")).to_have_attribute("data-pick", name)
    assert nb.value("view.picked") == name

    nb.run("view = hk.view(hk.tune(hk.simulate(400), hk.arms.Sequential(), trials=6)); view")
    expect(nb.view).to_contain_text("unseen rooms")
    other = nb.value("(view.picked + 1) % 6")
    nb.pick(other)
    nb.until(f"view.picked == {other}")
    expect(nb.view.locator(".hk-code")).to_contain_text(nb.value("view.code"))
    nb.screenshot("search")


def test_playing_an_episode_and_trying_another_policy(nb):
    nb.run(
        "policy = hk.EpisodePolicy.for_room(5).replace(round_width=1)\n"
        "results = hk.compare(hk.simulate(20, seed=1), {'hive': hk.arms.Hive(policy)})\n"
        "view = hk.view(results.episode('hive', room=19)); view"
    )
    expect(nb.view).to_contain_text("Converged on #revert")
    last = nb.value("view.turn")
    nb.click("Back")
    expect(nb.view).to_contain_text(f"got turn {last - 1}")
    assert nb.value("view.turn") == last - 1
    nb.view.locator(".widget-play button").first.click()
    nb.until(f"view.turn == {last}")

    nb.view.get_by_text("Try another policy").click()
    nb.control("blind_round").locator("input").click()
    expect(nb.view).to_contain_text("Diverged. At turn")
    nb.until("view.turn == view.replay.diverged_at")
    nb.screenshot("player")

    # The error of a control at the foot of a view shows without scrolling back to its head.
    nb.page.set_viewport_size(NARROW | {"height": 600})
    nb.type("quorum.window", "many")
    expect(nb.view.locator(".hk-problem .hk-bad")).to_be_in_viewport(ratio=0.9)
    expect(nb.view.locator(".hk-title")).not_to_be_in_viewport()


def test_watching_an_episode_that_a_cell_runs(nb):
    nb.run(
        "seats = dict.fromkeys(['ana', 'bo'], lambda turn: '!question Why?')\n"
        "policy = {'turn_budget': 6, 'blind_round': False}\n"
        "episode = hk.Episode('Talk.', seats, policy=policy); view = hk.view(episode); view"
    )
    expect(nb.view).to_contain_text("has not decided yet")
    nb.run("episode.step();")
    expect(nb.view).to_contain_text("got turn 1")
    nb.run("episode.run();")
    expect(nb.view).to_contain_text("all 6 turns were spent")
    expect(nb.view).to_contain_text("got turn 6")
    nb.settle()
    assert nb.value("view.turn") == 6


def test_driving_an_episode_of_a_model_server(nb, live_url):  # noqa: F811
    nb.run(
        f"model = hk.ChatModel('smollm2', base_url={live_url!r}, max_tokens=16)\n"
        f"seats = {{'ana': hk.ChatSeat(model), 'bo': lambda turn: {HOSTILE!r}}}\n"
        "episode = hk.Episode('Oak or elm?', seats, options=['oak', 'elm'])\n"
        "view = hk.view(episode); view"
    )
    nb.click("Run one more round")
    nb.until("view.turn == episode.turns_taken == 2")
    nb.assert_shows_hostile_text()
    nb.click("Back")
    expect(nb.view).to_contain_text("Why ana got turn 1")
    nb.view.get_by_text("The exact prompt").click()
    prompt, said, read = nb.value(
        "[getattr(episode.why(1), n) for n in ('prompt', 'text', 'read')]"
    )
    expect(nb.view.locator(".hk-code").first).to_have_text(prompt)
    expect(nb.view.locator(".hk-message.hk-marked")).to_contain_text(said)
    expect(nb.view).to_contain_text(read)
    assert nb.value("view.error") is None
    nb.screenshot("player-live")


def test_setting_a_ladders_threshold(nb):
    nb.run(
        "from hivekit.lab.ladder import sample_messages\n"
        "messages = sample_messages()\n"
        "ladder = hk.Ladder.from_examples(messages.text, messages.agent)\n"
        "view = hk.view(ladder.replace(clarification_threshold=696_273)); view"
    )
    expect(nb.view).to_contain_text("On 240 examples")
    expect(nb.box("clarification_threshold")).to_have_value("69.6273%")
    nb.control("Message").locator("input").fill("I was charged for a parcel that never came")
    expect(nb.view).to_contain_text("The router picks")
    nb.slide("clarification_threshold", -1)
    nb.until("view.results.policy.clarification_threshold == 690_000")
    for typed, parts in (("40%", 400_000), ("33.3", 333_000)):
        nb.type("clarification_threshold", typed)
        nb.until(f"view.results.policy.clarification_threshold == {parts}")
        expect(nb.view).to_contain_text(f"{nb.value('view.results.in_scope_accuracy'):.1%}")

    nb.view.get_by_text("Rungs and mistakes").click()
    mistake = nb.view.locator("tr[data-pick]").first
    mistake.click()
    expect(nb.control("Message").locator("input")).to_have_value(mistake.get_attribute("data-pick"))
    nb.screenshot("ladder-explorer")
    nb.choose("Desk", "dm:returns")
    expect(nb.view).to_contain_text("This is a direct chat with returns.")
    assert nb.value("view.response.rung") == "direct_agent"


def test_finding_where_an_episode_went_wrong(nb, tmp_path):
    mixed_store(tmp_path / "runs.db")
    scripted(tmp_path / "runs.db", "quiet", labels={"truth": "red"})
    write(tmp_path / "talks.json", {HOSTILE: debate("A", "ABBB", "BBBB", "BBAA")})
    nb.run(f"view = hk.view(hk.read_history({str(tmp_path)!r})); view")
    browser = nb.page.locator(".hk-view").first

    def choose(label, option):
        browser.get_by_label(label, exact=True).first.select_option(label=option)

    nb.pick("runs.db#models")
    nb.until("view.player.episode.id == 'models'")
    expect(nb.view).to_contain_text(nb.value("view.player.episode.task"))
    nb.screenshot("history-player", of=browser)
    choose("Result", "wrong")
    choose("Cause", "outvoted")
    nb.until("view.episode == 'talks.json#1'")
    expect(browser).to_contain_text("gave it up at turn 4")
    nb.assert_shows_hostile_text()
    nb.screenshot("history-transcript", of=browser)
    nb.click("Next page")
    expect(browser).to_contain_text("round 4")


def test_reading_a_debate_and_stopping_debates_early(nb):
    nb.run(
        f"rooms = hk.read_debates(pd.DataFrame({TABLE!r}))\n"
        "results = hk.compare(rooms, {'d': hk.arms.Debate(rounds=2)})\n"
        "view = hk.view(results.episode('d', 'q')); view"
    )
    expect(nb.view).to_contain_text("bo in 2.")
    nb.view.get_by_text("42 ✓").first.click()
    expect(nb.view).to_contain_text("ana in 1.")
    assert nb.value("view.selected.member") == "ana"
    nb.assert_shows_hostile_text()
    nb.screenshot("debate")

    nb.run("view = hk.view(hk.datasets.small_debates()); view")
    expect(nb.box("rounds")).to_have_value("3")
    nb.slide("rounds", -1)
    nb.until("view.arm.rounds == 2")
    calls = nb.value("view.summary().calls['current']")
    expect(nb.view.locator(".hk-facts")).to_contain_text(f"calls{calls:.2f}")
    nb.screenshot("debate-tuner")
