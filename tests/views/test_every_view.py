"""What holds for every widget view in JupyterLab."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import hivekit.views
from tests.support.browser import NARROW

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

SETUP = """
import threading, ipywidgets, pandas as pd, hivekit as hk
from hivekit.host.tasks.questions import Question
from hivekit.views.common import pause
from hivekit.views.tasks.picker import QuestionView

done, released, usual_pause = [], threading.Event(), pause._SECONDS
def pay(to: str):
    done.append(to)
    return "Paid."
tools = [hk.Tool(pay, effect="mutating", target="to")]

def talk(store=None):
    seats = dict.fromkeys(["ana", "bo"], lambda turn: "!question Why?")
    policy = {"turn_budget": 777, "blind_round": False}
    return hk.Episode("Talk.", seats, policy=policy, store=store)

def office():
    calls = "\\n".join('!call pay {"to": "%s"}' % to for to in "abc")
    seats = {"ana": lambda turn: "Noted." if done else calls, "cy": lambda turn: "Hm."}
    workspace = hk.Workspace(seats, tools=tools)
    workspace.post("General", "@ana Pay them all.")
    return workspace

def busy_tasks(count):
    tasks = hk.tasks.Dispatcher(history=False)
    for _ in range(count):
        tasks.run(lambda: released.wait(), mode="background")
    return tasks

def asking(question):
    view = QuestionView(question)
    threading.Thread(target=view.count_down, daemon=True).start()
    return view

def widgets():
    return set(ipywidgets.widgets.widget._instances)

def threads():
    of_the_host = ("hivekit-worker", "hivekit-loop", "hivekit-flusher")
    plain = (each for each in threading.enumerate() if type(each).__module__ == "threading")
    return {each for each in plain if not each.name.startswith(of_the_host)}

def outliving(threads):
    for thread in threads:
        thread.join(60)
    return [repr(thread) for thread in threads if thread.is_alive()]

def drawn(widget):
    return 1 + sum(map(drawn, getattr(widget, "children", ())))
"""
DEBATE = [
    {"question_id": "q", "gold": "A", "model": model, "round": number, "answer": answer}
    for model, answers in {"ana": "AB", "bo": "BB"}.items()
    for number, answer in enumerate(answers, 1)
]


@dataclass(frozen=True)
class Case:
    kind: str
    subject: str
    held: str
    """An expression for what Python holds, which is true while opening has changed nothing."""
    target: str
    """A selector for what is clicked twice."""
    once: str
    """An expression that is true if that acted once."""
    opening: str = "hk.view(subject)"
    folded_under: str | None = None


def button(label):
    return f"button:text-is('{label}') >> nth=0"


CASES = {
    "tuner": Case(
        "Tuner",
        "hk.simulate(100)",
        "view.arm.margin == 0.564273 and view.arm.max_calls == 9",
        button("Held-out score"),
        "view.held_out and view._bench.looks == 1",
        opening="hk.view(subject, arm=hk.arms.Sequential(margin=0.564273, max_calls=9))",
    ),
    "debate tuner": Case(
        "Tuner",
        "hk.datasets.small_debates()",
        "view.arm.quorum == 0.61",
        button("Pin"),
        "list(view.pinned) == ['pin 1']",
        opening="hk.view(subject, arm=hk.arms.Debate(quorum=0.61))",
    ),
    "router tuner": Case(
        "Tuner",
        "hk.read_scores(pd.DataFrame([{'question': f'Sum {n}', 'model': m, 'score': int(n % k > 0)}"
        " for n in range(40) for m, k in [('s', 2), ('b', 5)]]), prices={'s': 1, 'b': 20})",
        "view.arm.max_cost == 7.654321",
        "[data-pick='best solo']",
        "type(view.arm) is hk.arms.BestSolo",
        opening="hk.view(subject, arm=hk.arms.Router(max_cost=7.654321))",
    ),
    "sweep": Case(
        "SweepExplorer",
        "hk.sweep(hk.simulate(100), hk.arms.Hive(), {'turn_budget': [6, 15]})",
        "view.picked == subject.best_name()",
        "td[data-pick='turn_budget=6']",
        "view.picked == 'turn_budget=6'",
    ),
    "search": Case(
        "SearchExplorer",
        "hk.tune(hk.simulate(100), hk.arms.Sequential(), trials=3)",
        "view.arm == subject.best",
        "[data-pick='2']",
        "view.picked == 2",
    ),
    "player": Case(
        "Player",
        "talk()",
        "view.policy == subject.policy and (view.replay, subject.turns_taken) == (None, 0)",
        button("Run one more round"),
        "subject.turns_taken == view.turn == 1",
    ),
    "debate": Case(
        "DebateGrid",
        f"hk.compare(hk.read_debates(pd.DataFrame({DEBATE})), {{'d': hk.arms.Debate(rounds=2)}})"
        ".episode('d', 'q')",
        "(view.selected.member, view.selected.round) == ('ana', 2)",
        "[data-pick='0']",
        "view.selected == subject.speeches[0]",
    ),
    "ladder": Case(
        "LadderExplorer",
        "hk.Ladder.from_examples(['pay my bill', 'a bill', 'my parcel', 'a parcel'] * 3,"
        " ['ana', 'ana', 'bo', 'bo'] * 3).replace(clarification_threshold=564_273)",
        "view.policy == subject.policy",
        "[data-pick='my bill']",
        "view.response.message == 'my bill'",
        opening="hk.view(subject, texts=['my bill'], agents=['bo'])",
        folded_under="Rungs and mistakes",
    ),
    "history": Case(
        "HistoryBrowser",
        "hk.read_history(talk(talk().store).store)",
        "len(view.selection) == 2 and view.episode == subject.episodes()['episode'][0]",
        "tr[data-pick] >> nth=1",
        "view.episode == subject.episodes()['episode'][1]",
    ),
    "workspace": Case(
        "WorkspaceView",
        "office()",
        "(len(subject.approvals.pending()), done) == (3, [])",
        button("Allow"),
        "(len(subject.approvals.pending()), done) == (2, ['a'])",
    ),
    "projection": Case(
        "ProjectionViewer",
        "office().projection('General', 'ana')",
        "view.left.messages == subject.messages",
        ".noUi-base",
        "0 < len(view.left.messages) < len(subject.messages)",
    ),
    "timeline": Case(
        "CompletionTimeline",
        "hk.Completion('Think.', {'ana': lambda turn: done.append(turn.number)})",
        "not done",
        button("Step"),
        "subject.report.waves == 1",
    ),
    "task board": Case(
        "TaskBoard",
        "busy_tasks(2)",
        "[task.status for task in subject.registry.list()] == ['running'] * 2",
        button("Kill"),
        "[task.status for task in subject.registry.list()] == ['killed', 'running']",
    ),
    "picker": Case(
        "QuestionView",
        "Question('a sweep', 'foreground', timeout_ms=0)",
        "not subject.answer.done()",
        button("Background"),
        "subject.answer.result().mode == 'background'",
        opening="asking(subject)",
    ),
}


@pytest.fixture
def nb(notebook):
    notebook.run(SETUP)
    yield notebook
    notebook.run("released.set(); pause._SECONDS = usual_pause")


def show(nb, case):
    """Open the view, and wait until the page has all its widgets."""
    nb.run(f"view = {case.opening}; view.wait(); view")
    view = nb.page.locator(".jp-OutputArea-output > .hk-view").last
    expect(view.locator(".jupyter-widgets")).to_have_count(nb.value("drawn(view)") - 1)
    return view


def click_twice(nb, target):
    """The worst double click: the page has changed under the pointer before the second click."""
    expect(target).to_be_enabled()
    target.hover()
    # However slow this machine is, the clicks count as less than a pause apart.
    nb.value("setattr(pause, '_SECONDS', 3600)")
    for count in (1, 2):
        nb.page.mouse.down(click_count=count)
        nb.page.mouse.up(click_count=count)
        assert nb.settle() or count == 2, "the click never reached Python"
        nb.value("view.wait()")


def test_every_kind_of_view_has_a_case():
    sources = (path.read_text() for path in Path(hivekit.views.__file__).parent.rglob("*.py"))
    kinds = re.findall(r"^class (\w+)\((?:View|Explorer)\b", "\n".join(sources), re.MULTILINE)
    assert set(kinds) - {"Explorer", "StaticView"} == {case.kind for case in CASES.values()}


@pytest.mark.parametrize("name", CASES)
def test_opening_changes_nothing_a_double_click_acts_once_and_closing_frees_all(nb, name):
    case = CASES[name]
    nb.page.set_viewport_size(NARROW)
    nb.run(f"subject = {case.subject}; widgets_before, threads_before = widgets(), threads()")
    nb.settle()
    view = show(nb, case)
    assert nb.settle() == [], "the browser wrote something back"
    assert nb.value(f"type(view).__name__, bool({case.held})") == [case.kind, True]
    expect(nb.page.locator(".hk-stand-in")).to_be_hidden()
    assert view.evaluate("view => view.scrollWidth <= view.clientWidth + 1")
    assert view.evaluate("view => view.getBoundingClientRect().right <= innerWidth")

    if case.folded_under:
        view.get_by_text(case.folded_under).click()
    click_twice(nb, view.locator(case.target))
    nb.until(case.once)
    assert nb.value("view.error") is None
    nb.screenshot(f"every-{name}", of=view)

    nb.value("view.close()")
    expect(nb.page.locator(".hk-view")).to_have_count(0)
    assert (
        nb.value(
            "[type(ipywidgets.widgets.widget._instances[id]) for id in widgets() - widgets_before]"
        )
        == []
    )
    assert nb.value("outliving(threads() - threads_before)") == []


def test_a_view_without_its_kernel_says_so_and_has_no_controls(nb):
    page, names = nb.page, ("tuner", "player", "workspace", "task board")
    for name in names:
        nb.run(f"subject = {CASES[name].subject}")
        show(nb, CASES[name])
    accuracy = page.locator(".hk-view .hk-facts").first.inner_text()
    stopped = page.get_by_text("Run the cell again").filter(visible=True)
    controls = page.locator(".jp-OutputArea :is(button, .noUi-handle)").filter(visible=True)
    expect(stopped).to_have_count(0)

    nb.value("released.set()")
    nb.restart_kernel()
    expect(stopped).to_have_count(len(names))
    expect(controls).to_have_count(0)
    expect(page.locator(".hk-view .hk-facts").first).to_have_text(accuracy, use_inner_text=True)
    nb.screenshot("restarted", of=page.locator(".hk-view").first)

    for trusted in (True, False):
        nb.reopen(trusted=trusted)
        expect(stopped).to_have_count(len(names))
        expect(page.locator(".hk-card").filter(visible=True)).to_have_count(len(names))
        lost = page.get_by_text(re.compile("model not found|Loading widget"))
        expect(lost.filter(visible=True)).to_have_count(0)
        assert (page.locator(".jp-OutputArea style").count() > 0) == trusted
        nb.screenshot(f"reopened-{trusted}", of=page.locator(".hk-stand-in").nth(1))
    nb.run(SETUP)
