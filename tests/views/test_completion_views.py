import threading

import ipywidgets as widgets
import pytest
from markupsafe import escape
from matplotlib.figure import Figure

import hivekit as hk
from hivekit.views.common.catalogue import static_html
from hivekit.views.completion.plots import timeline
from tests.host.tasks.work import PATIENCE, Gate
from tests.support.browser import HOSTILE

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


def descendants(widget, kind):
    found = [widget] if isinstance(widget, kind) else []
    return found + [
        d for child in getattr(widget, "children", ()) for d in descendants(child, kind)
    ]


def page(view):
    return "".join(part.value for part in descendants(view, widgets.HTML))


def click(view, label):
    next(b for b in descendants(view, widgets.Button) if b.description == label).click()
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
    assert all(b.disabled for b in descendants(view, widgets.Button) if b.description == "Run")

    descendants(view, widgets.IntSlider)[0].value = 1
    assert "&lt;script&gt;" in page(view)
    descendants(view, widgets.Dropdown)[0].value = "bo"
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


@pytest.mark.slow
def test_the_timeline_in_a_browser(open_notebook):
    from playwright.sync_api import expect

    nb = open_notebook(TEAM, "view = hk.view(completion); view")
    nb.click("Step")
    nb.until("completion.report.turns == 1")
    expect(nb.view).to_contain_text("complete_episode refused")
    nb.assert_shows_hostile_text()
    nb.click("Run")
    expect(nb.view).to_contain_text("Waiting for approval (1)")
    nb.until("view.wait() or True")
    nb.screenshot("completion-parked")
    nb.click("Allow")
    nb.until("not completion.approvals.pending()")
    nb.click("Run")
    expect(nb.view).to_contain_text("Last report")
    assert nb.value("completion.status") == "completed"
    last = nb.value("view.wait() or view.wave")
    nb.slide("Wave", 3 - last)
    nb.choose("Seat", "cy")
    expect(nb.view).to_contain_text("Turns of wave 3")
    expect(nb.view).to_contain_text("Rows that cy may read")
    assert nb.value("[view.wave, view.seat]") == [3, "cy"]
    nb.screenshot("completion-timeline")


def test_the_timeline_follows_a_run_and_stops_it(monkeypatch):
    monkeypatch.setenv("HIVEKIT_HEADLESS", "0")
    gate, before = Gate(), len(widgets.widgets.widget._instances)

    def passes_on(turn):
        if turn.number == 3:
            gate()
        turn.tools.broadcast("Yours.")

    completion = hk.Completion("Count.", {"ada": passes_on, "bo": passes_on})
    view, drawn = hk.view(completion), threading.Event()
    for part in descendants(view, widgets.HTML):
        part.observe(lambda change: "Turns of wave 2" in change.new and drawn.set(), "value")
    click(view, "Run")
    click(view, "Run")
    assert drawn.wait(PATIENCE)
    gate.await_arrival()
    click(view, "Stop")
    gate.opened.set()
    view.wait()
    assert (completion.status, completion.report.turns) == ("cancelled", 3)
    view.close()
    assert len(widgets.widgets.widget._instances) == before


def test_a_closed_timeline_draws_no_late_approval():
    pay = hk.Tool(lambda: "Paid.", name="pay", effect="mutating")
    completion = hk.Completion("Pay.", {"ada": lambda turn: turn.tools.call("pay")}, tools=[pay])
    before = set(widgets.widgets.widget._instances)
    view = hk.view(completion)
    view.close()
    assert completion.run().step == "parked"
    view.refresh()
    assert set(widgets.widgets.widget._instances) <= before
