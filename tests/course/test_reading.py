"""Each notebook of the course, worked through in JupyterLab as its prose says."""

import secrets
from contextlib import ExitStack

import pytest

from hivekit.scenarios.course import copy_course
from tests.course.reader import reading
from tests.support.browser import PATIENCE_MS, WIDE, chromium, lab_server  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def page(lab_server):  # noqa: F811
    """Loading JupyterLab costs more than most notebooks do, so they share one page."""
    address, token, _ = lab_server
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{address}/lab/workspaces/{secrets.token_hex(4)}?token={token}")
        page.wait_for_function("window.jupyterapp", timeout=PATIENCE_MS)
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        yield page


@pytest.fixture
def course(page, lab_server):  # noqa: F811
    """Call it with a notebook's name to open a fresh copy, as `hivekit init` makes it."""
    folder = secrets.token_hex(4)
    copy_course(lab_server[2] / folder)
    page.set_viewport_size(WIDE)
    with ExitStack() as opened:
        yield lambda name: opened.enter_context(reading(page, f"{folder}/{name}.ipynb"))


def steps_back(reader, turns):
    """Go back in a player, and find the turn that Python says is on show."""
    expected = reader.value("player.turn") - turns
    for turn in range(expected + turns - 1, expected - 1, -1):
        reader.click("Back")
        reader.sees(f"got turn {turn}")
    assert reader.value("player.turn") == expected
    seat = reader.value(f"player.episode.turns().set_index('turn').seat[{expected}]")
    reader.sees(f"Why {seat} got turn {expected}")


def test_tune_quorum(course):
    reader = course("tune_quorum")
    reader.read_to("hk.view(sweep)")
    reader.sees(reader.value("explorer.code"))
    assert reader.value("explorer.arm == sweep.best()")
    setting = "quorum.threshold=2, blind_round=True"
    reader.pick(setting)
    reader.until(f"explorer.picked == {setting!r}")
    reader.sees_summary(f"sweep.summary().loc[[{setting!r}, 'vote']]")
    reader.sees(reader.value("explorer.code"))
    reader.screenshot("course-sweep")

    reader.read_to("results = hk.compare(test, arms)")
    reader.sees_summary("results.summary().drop(index=list(results.ceilings))")
    reader.sees(*reader.value("results.advice()"))
    reader.read_to("member_for")
    reader.sees("grammar: ask " + reader.value("by_subject.member_for('grammar')"))
    reader.read_to("player =")
    reader.sees(reader.value("player.episode.task"))
    steps_back(reader, 2)
    reader.read_to("small_debates()")
    reader.sees_summary("hk.compare(debates, stops).summary()")
    reader.finish()


def test_reference_benchmark(course):
    reader = course("reference_benchmark")
    reader.set_parameters(large_rooms=10_000)
    reader.read_to("published =")
    reader.sees_frame("pd.DataFrame({'right': published})", right="d")
    reader.read_to("player =")
    reader.sees("Converged on #" + reader.value("player.episode.outcome.topic"))
    steps_back(reader, 1)
    reader.read_to("large =")
    assert reader.value("len(large.rooms)") == 10_000
    reader.sees_frame("large.summary()", accuracy=".4f", calls=".4f")
    reader.finish()


def test_live_room(course):
    reader = course("live_room")
    reader.read_to('valley("valley", calls=2)')
    reader.sees("The limit on calls is 2")
    reader.read_to("player =")
    reader.sees("Converged on #W", "The north road is shut.")
    steps_back(reader, 2)
    calls = reader.value("len(model.requests)")
    reader.view.get_by_text("Try another policy").click()
    reader.type("quorum.threshold", "3")
    reader.until("player.replay and player.policy.quorum.threshold == 3")
    note = reader.value("episode.replay({'quorum.threshold': 3}).note")
    reader.sees(note)
    reader.screenshot("course-replay")
    reader.read_to("episode.replay(")
    reader.sees(note)
    assert reader.value("len(model.requests), episode.policy.quorum.threshold") == [calls, 2]
    reader.read_to("results.summary()")
    reader.sees_frame("results.summary()", accuracy=".1f", calls=".1f")
    reader.finish()


def test_tune_responder(course):
    def sees_the_scores():
        shares = "[explorer.results.in_scope_accuracy, explorer.results.out_of_scope_declined]"
        right, declined = reader.value(f"explorer.wait() or {shares}")
        reader.sees(f"In scope, right{right:.1%}", f"Out of scope, declined{declined:.1%}")
        return declined

    reader = course("tune_responder")
    reader.read_to("untuned =")
    reader.sees_frame("results.summary()", value=".3f")
    reader.read_to("explorer =")
    as_tuned = sees_the_scores()
    assert reader.value("explorer.policy == tuned.policy")

    reader.control("Message").locator("input").fill("@billing where is my parcel?")
    reader.sees("The message mentions billing.")
    reader.control("Message").locator("input").fill("Where is my parcel?")
    reader.until("explorer.response.message == 'Where is my parcel?'")
    reader.sees(reader.value("tuned.respond('Where is my parcel?').reason"))
    reader.type("clarification_threshold", "95%")
    reader.until("explorer.policy.clarification_threshold == 950_000")
    assert sees_the_scores() < as_tuned
    reader.screenshot("course-ladder")
    reader.finish()


def test_projections(course):
    secret, stub = "dropped 3 test invoices", "Hidden from this viewer"
    reader = course("projections")
    viewer = reader.read_to("viewer =")
    reader.sees("Messages for cy", stub, secret)
    reader.choose("Right", "di")
    reader.sees("Messages for di", absent=[secret])
    reader.choose("Right", "bo")
    reader.sees("Messages for bo", secret)
    reader.slide("Up to row", -4)
    reader.until("viewer.left.before == 7")
    reader.sees(absent=[stub, secret])
    reader.control("Up to row").locator(".noUi-handle").press("End")
    reader.sees(stub)

    reader.read_to("first =")
    reader.sees(reader.value("workspace.prompt(1)"), absent=[secret])
    reader.read_to("chat =")
    reader.post("/help")
    reader.sees("/task List, show or kill background tasks.")
    reader.choose("To", "bo (aside)")
    reader.post("The auditors come on Friday.")
    reader.sees("It is an aside to bo.", "turn 3, addressed in an aside")
    reader.choose("To", "the desk")
    reader.post("!aside @ana Noor is away that day.")
    reader.sees("It is an aside to ana.")
    reader.post("@cy what have you heard?")
    reader.sees("The message mentions cy.")
    reader.sees(reader.value("chat.exchange.reply"))
    reader.screenshot("course-chat")

    reader.output = viewer
    head = reader.value("workspace.log.head()")
    reader.sees(f"Write your reply to ^{head - 1}.", "The auditors", absent=["away that day"])
    assert reader.value("viewer.left.messages == workspace.projection(desk, 'cy').messages")
    assert "auditors" not in reader.value("viewer.prompt")
    reader.screenshot("course-projections")
    reader.finish()
    assert reader.value("len(secrets)") == 6


def test_team_task(course):
    reader = course("team_task")
    reader.set_parameters(people=20, approve=False)
    timeline = reader.read_to("timeline =")
    reader.sees("Waiting for approval (1)", '{"vans": 4}')
    reader.screenshot("course-parked")
    reader.click("Allow")
    reader.sees("granted", "Run it to go on", absent=["Waiting for approval"])
    reader.click("Run")
    reader.sees("completed", "Last report", "Vans hired: 4.")
    assert reader.value("completion.answer") == "Vans hired: 4."
    reader.read_to("ask_the_reader")

    reader.output = timeline
    reader.sees(f"Turns of wave {reader.value('completion.report.waves')}")
    reader.control("Wave").locator(".noUi-handle").press("Home")
    reader.sees("Turns of wave 1", "How many people fit in a van?")
    reader.screenshot("course-timeline")
    reader.choose("Seat", "guide")
    reader.sees("Rows that guide may read", absent=["How many people fit in a van?"])
    assert reader.value("timeline.wave, timeline.seat") == [1, "guide"]
    reader.finish()
    assert reader.value("hires") == ["ran"]


def test_team_task_asks_a_reader_who_pressed_nothing(course):
    reader = course("team_task")
    timeline = reader.read_to("timeline =")
    reader.read_to("ask_the_reader", typing="n")
    reader.finish()
    assert reader.value("approve, hires") == [True, ["denied"]]
    reader.output = timeline
    reader.sees("refused", "denied", absent=["Waiting for approval"])


def test_analyse_history(course):
    reader = course("analyse_history")
    reader.read_to("by_round = history.by_round()")
    reader.sees_frame("by_round", accuracy=".3f", agreement=".6f")
    reader.read_to("browser =")
    reader.choose("Result", "wrong")
    reader.until("set(browser.selection.episodes()['episode']) == set(losses['episode'])")
    reader.choose("Cause", "given up")
    loss = reader.value("losses[losses['cause'] == 'given up'].to_dict('records')[1]")
    reader.until("len(browser.selection.episodes()) < len(losses)")
    reader.pick(loss["episode"])
    reader.until(f"browser.episode == {loss['episode']!r}")
    row = f"(episode == {loss['episode']!r}) & (sequence == {loss['sequence']})"
    said = reader.value(f"history.messages().query({row!r})['text'].item()")
    reader.sees(said[:200])
    assert said[:40] in reader.view.locator(".hk-message.hk-marked").inner_text()
    reader.screenshot("course-history")
    reader.read_to('routed.compare("eager"')
    reader.sees_frame(
        "routed.routes().groupby('episode').agg(accuracy=('correct', 'mean'))", accuracy=".1%"
    )
    reader.finish()


def test_background_sweep(course):
    reader = course("background_sweep")
    reader.set_parameters(room_count=30)
    board = reader.read_to("hk.view(tasks)")
    reader.read_to("so_far =")
    reader.sees_summary("so_far.summary()")
    reader.output = board
    reader.sees("1 running, 0 ended", "60%", "Finished quorum.threshold=4")
    reader.click("Kill")
    reader.sees("0 running, 1 stopping, 0 ended")
    assert reader.value("task.status, task.is_stopping, tasks.wait_all(0)") == [
        "killed",
        True,
        False,
    ]
    reader.screenshot("course-stopping")

    reader.read_to("gate.set()")
    reader.output = board
    reader.sees("0 running, 1 ended", "killed")
    reader.read_to("results = resumed.wait()")
    reader.sees_summary("results.summary()")
    reader.output = board
    reader.sees("0 running, 2 ended", "completed", "100%")
    reader.finish()


def test_plugins(course):
    reader = course("plugins")
    reader.read_to("hooks=wants_a_source")
    reader.sees("Decided without a source.", "Source: the 1998 survey.")
    reader.read_to("chat =")
    reader.post("/help")
    reader.until("chat.exchange")
    reader.sees(reader.value("office.commands['help']('')"), "/lab:word-count TEXT")
    reader.post("/lab:word-count")
    reader.sees("needs text after it")
    assert reader.control("Message").locator("textarea").input_value() == "/lab:word-count"
    reader.post("/lab:word-count ash, oak, elm, yew")
    reader.sees("The word count of this text is 4")
    reader.post("What does oak cost?")
    reader.until("len(office.events.notices()) == 2 and not chat.wait()")
    reader.view.locator(".hk-log").get_by_text("di called price").nth(1).wait_for()
    reader.screenshot("course-commands")
    reader.finish()


def test_route_and_cascade(course):
    reader = course("route_and_cascade")
    reader.read_to("results = hk.compare")
    reader.sees_frame("results.summary()", accuracy=".3f", cost=".3f")
    reader.read_to("tuner =")
    reader.sees_summary("tuner.summary()")
    before = reader.value("tuner.summary().loc['current', 'cost']")
    reader.type("max_cost", "150")
    reader.until("tuner.arm.max_cost == 150")
    reader.sees_summary("tuner.summary()")
    assert reader.value("tuner.summary().loc['current', 'cost']") < before
    reader.click("Held-out score")
    reader.until("tuner.held_out")
    reader.sees_summary("hk.compare(test, {'current': tuner.arm}).summary()")
    reader.screenshot("course-budget")
    reader.finish()


def test_tune_debate(course):
    reader = course("tune_debate")
    reader.read_to("tuner =")
    reader.sees_summary("hk.compare(train, {'current': whole}).summary()")
    reader.click("Pin")
    reader.until("tuner.pinned")
    reader.slide("rounds", -1)
    reader.until("tuner.arm.rounds == 2")
    arms = "{'current': whole.replace(rounds=2), 'pin 1': whole}"
    reader.sees_summary(f"hk.compare(train, {arms}).summary()")
    reader.screenshot("course-debate-tuner")
    reader.read_to("results = hk.compare")
    reader.sees_summary("results.summary()")

    reader.read_to("debate = hk.view(")
    reader.view.get_by_text("✓").last.click()
    reader.until("debate.selected.round == 3")
    member, text = reader.value("debate.selected.member, debate.selected.text")
    reader.sees(f"{member}, round 3", text[:200])
    reader.finish()
