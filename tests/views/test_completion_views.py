from contextlib import closing

import ipywidgets as widgets
import pytest
from markupsafe import escape
from matplotlib.figure import Figure

import hivekit as hk
from hivekit.views.common.catalogue import static_html
from hivekit.views.completion.plots import timeline, timeline_size
from tests.host.tasks.work import Gate
from tests.support.browser import HOSTILE
from tests.views.headless import control, page
from tests.views.test_workspace_views import shows

TEAM = f"""
import hivekit as hk

def ada(turn):
    if turn.number == 1:
        turn.tools.ask("cy", {HOSTILE!r})
        turn.tools.complete_episode("Too early.")
    elif turn.answers:
        turn.tools.broadcast("Order the jars.")
        turn.tools.broadcast("Label the jars.")

def bo(turn):
    if turn.work.startswith("Order"):
        turn.tools.call("order", item="jars", count=12)
    turn.tools.complete_episode("Done: " + turn.work)

def cy(turn):
    if turn.brief.turns_ended:
        turn.tools.complete_episode("The top shelf.")
    return "Let me think."

def order(item: str, count: int):
    return "ordered"

completion = hk.Completion(
    "Restock the jars.", dict(ada=ada, bo=bo, cy=cy), tools=[hk.Tool(order, effect="mutating")],
    id="restock",
)
"""


@pytest.fixture
def completion():
    names = {}
    exec(TEAM, names)
    return names["completion"]


def click(view, label):
    control(view, label).click()
    assert view.error is None


def test_the_plot_has_a_lane_for_each_seat_and_a_key_for_what_it_shows(completion):
    def keys(**options):
        ax = timeline(completion, ax=Figure().add_subplot(), **options)
        assert [label.get_text() for label in ax.get_yticklabels()] == ["ada", "bo", "cy"]
        return {text.get_text() for text in ax.get_legend().get_texts()}

    assert keys() == {"open work"}
    completion.run()
    assert keys() >= {"parked", "hand-over", "question", "answer", "nudge", "refused or failed"}
    assert keys(waves=(1, 1)) == {"open work", "turn", "question", "answering", "refused or failed"}


def test_the_key_stays_inside_the_picture_beside_long_names():
    seats = dict.fromkeys(["a_translator_with_a_long_name", "bo"], lambda turn: 1 / 0)
    completion = hk.Completion("Count.", seats)
    completion.run()
    figure = Figure(figsize=timeline_size(completion), layout="constrained")
    key = timeline(completion, ax=figure.add_subplot()).get_legend()
    figure.draw_without_rendering()
    assert all(figure.bbox.contains(*corner) for corner in key.get_window_extent().corners())


def test_static_views_keep_text_as_text(completion):
    assert "Turns: ada." in static_html(completion.step())
    assert "<b>bo</b>" in static_html(completion.run().report)
    shown = static_html(completion)
    assert "wants <b>order</b>" in shown
    assert "<script>" not in shown
    assert "&lt;script&gt;" in shown

    def echo(turn):
        turn.tools.complete_episode(turn.work)

    results = hk.compare_completions(
        [HOSTILE, "Go."], {"ada": echo}, {HOSTILE: {}, "b": {}}, score=lambda done: len(done.task)
    )
    tool = hk.Tool(lambda item: 1, name="order", description=HOSTILE, effect="mutating")
    for subject in (results, results.episode("b", 0).outcome, tool):
        assert "<script>" not in static_html(subject)
        assert "&lt;script&gt;" in static_html(subject)


def test_a_person_steps_approves_and_looks_into_a_wave(completion):
    view = hk.view(completion)
    click(view, "Step")
    assert (view.wave, completion.report.turns) == (1, 1)
    assert "complete_episode refused" in page(view)
    click(view, "Run")
    click(view, "Allow")
    assert "Run it to go on" in page(view)
    click(view, "Run")
    assert (completion.status, view.wave) == ("completed", completion.report.waves)
    assert control(view, "Run").disabled

    control(view, "Wave").value = 1
    assert "&lt;script&gt;" in page(view)
    control(view, "Seat").value = "bo"
    assert (view.wave, view.seat) == (1, "bo")
    assert "&lt;script&gt;" not in page(view)


def test_a_hooks_notice_shows():
    def hook(event):
        if event.name == "after_tool":
            event.notice(HOSTILE)

    seats = {"ada": lambda turn: turn.tools.complete_episode("Done.")}
    completion = hk.Completion("Count.", seats, hooks=hook)
    completion.run()
    assert escape(HOSTILE) in page(hk.view(completion))
    assert escape(HOSTILE) in static_html(completion)


def test_an_allowed_call_shows_its_result_and_no_longer_that_it_waits(completion):
    completion.run()
    view = hk.view(completion)
    wave = view.wave
    assert "waits for" in page(view)
    click(view, "Allow")
    assert "waits for" not in page(view)
    click(view, "Run")
    control(view, "Wave").value = wave
    assert "ordered" in page(view) and "waits for" not in page(view)


def test_the_timeline_shows_and_stops_a_run_that_a_task_plays():
    gate = Gate(at=2)
    seats = dict.fromkeys(["ada", "bo"], lambda turn: gate() or turn.tools.broadcast("Yours."))
    completion = hk.Completion("Count.", seats)
    view = hk.view(completion)
    click(view, "Stop")  # With nothing to stop, it must not cancel the next run.
    task = hk.tasks.Dispatcher(policy={}, history=False).run(completion.run, mode="background")
    gate.await_arrival()
    view.refresh()
    usable = [label for label in ("Step", "Run", "Stop") if not control(view, label).disabled]
    assert usable == ["Stop"] and ">running<" in page(view)
    click(view, "Stop")
    gate.opened.set()
    assert (task.wait().step, completion.report.turns) == ("cancelled", 2)


def test_the_timeline_follows_a_run_and_stops_it(monkeypatch):
    monkeypatch.setenv("HIVEKIT_HEADLESS", "0")
    gate, before = Gate(), len(widgets.widgets.widget._instances)

    def passes_on(turn):
        if turn.number == 3:
            gate()
        turn.tools.broadcast("Yours.")

    completion = hk.Completion("Count.", {"ada": passes_on, "bo": passes_on})
    view = hk.view(completion)
    click(view, "Run")
    click(view, "Run")
    assert shows(view, "Turns of wave 2")
    gate.await_arrival()
    click(view, "Stop")
    gate.opened.set()
    view.wait()
    assert (completion.status, completion.report.turns) == ("cancelled", 3)
    view.close()
    assert len(widgets.widgets.widget._instances) == before


def test_a_run_that_ends_while_the_timeline_opens_is_shown(completion, monkeypatch):
    monkeypatch.setenv("HIVEKIT_HEADLESS", "0")
    transcript = completion.transcript

    def read_as_the_run_ends(*viewer):
        monkeypatch.setattr(completion, "transcript", transcript)
        completion.run()
        return transcript(*viewer)

    monkeypatch.setattr(completion, "transcript", read_as_the_run_ends)
    with closing(hk.view(completion)) as view:
        assert shows(view, "Waiting for approval")


def test_a_closed_timeline_draws_no_late_approval():
    pay = hk.Tool(lambda: "Paid.", name="pay", effect="mutating")
    completion = hk.Completion("Pay.", {"ada": lambda turn: turn.tools.call("pay")}, tools=[pay])
    before = set(widgets.widgets.widget._instances)
    view = hk.view(completion)
    view.close()
    assert completion.run().step == "parked"
    view.refresh()
    assert set(widgets.widgets.widget._instances) <= before
