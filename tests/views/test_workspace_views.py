import threading
from contextlib import ExitStack, closing

import pytest

import hivekit as hk
from hivekit import Tool
from hivekit.core.transcript import OPERATOR
from hivekit.views.common.catalogue import static_html
from tests.host.tasks.work import PATIENCE, Gate
from tests.host.workspace.office import ASIDES, REFERRALS, Script, office
from tests.support.browser import HOSTILE
from tests.views.headless import control, descendants, page

ASK = {"enabled": True, "default": "ask", "approver": {"kind": "person", "id": "u1"}}


def post(view, text):
    control(view, "Message").value = text
    control(view, "Post").click()


def test_hostile_text_stays_text_in_every_static_view():
    def send(to: str):
        return to

    def hook(event):
        event.notice(HOSTILE)

    call = '!call send {"to": "<script>"}'
    workspace = office(
        {"mira": Script(f"{HOSTILE}\n!pin #<script> {HOSTILE}\n{call}", RuntimeError(HOSTILE))},
        desks={"lab": {"name": HOSTILE, "members": ["mira"]}},
        tools=[Tool(send, effect="mutating", target="to")],
        policy={"approval": ASK},
        hooks=hook,
    )
    exchanges = [workspace.post("lab", HOSTILE), workspace.post("lab", HOSTILE, thread=1)]
    projection = workspace.projection("lab")
    subjects = [workspace, *exchanges, projection, workspace.transcript(), workspace.approvals]
    pages = [*map(static_html, subjects), page(hk.view(workspace)), page(hk.view(projection))]
    for shown in [*pages, hk.view(projection).snapshot()]:
        assert "&lt;script&gt;" in shown
        assert "<script" not in shown and "<img" not in shown


def test_a_post_that_is_refused_shows_why_and_keeps_the_text():
    workspace = office()
    view = hk.view(workspace)
    control(view, "To").value = "otto"
    workspace.team.retire("otto")
    post(view, "for otto")
    assert "active agents" in str(view.error)
    assert control(view, "Message").value == "for otto"


def test_a_failed_turn_shows_and_resume_repeats_it():
    view = hk.view(office({"pia": Script(RuntimeError("down"), "back")}), desk="Operations")
    post(view, "hello")
    assert "pia failed: RuntimeError: down" in page(view)
    control(view, "Resume").click()
    assert (view.exchange.reply, "pia failed" in page(view)) == ("back", False)


def test_a_long_desk_is_paged_and_a_notice_stays_by_its_row():
    def hook(event):
        if event.name == "stop":
            event.notice("a notice")

    workspace = office(hooks=hook)
    for n in range(30):
        workspace.log.append(OPERATOR, f"old row {n}.", chat_id="lab")
    view = hk.view(workspace)
    post(view, "newest")
    assert "old row 29." in page(view) and "old row 19." not in page(view)
    assert "a notice" in page(view)
    control(view, "Older").click()
    assert "old row 19." in page(view) and "a notice" not in page(view)


def test_the_viewer_goes_back_in_time_and_follows_the_desk():
    workspace = office({"mira": Script("ok", "!aside @otto hush")}, policy={"asides": ASIDES})
    workspace.post("lab", "one")
    workspace.post("lab", "two")
    view = hk.view(workspace.projection("lab", "cy"), beside="otto")
    assert (view.left.messages[-1].readable(), view.prompt) == (None, workspace.prompt(2))
    assert "hush" in view.right.messages[-1].content
    control(view, "Up to row").value = 2
    assert (len(view.left.messages), view.prompt) == (2, workspace.prompt(1))
    control(view, "Desk").value = "ops"
    assert (view.right.messages, view.prompt, view.error) == ((), None, None)


def test_a_workspace_with_broken_desks_still_shows_its_findings():
    store = hk.Store()
    office(store=store).team.add_member("ops", "cy")
    assert "No mention resolves" in static_html(office(desks={"lab": ["cy"]}, store=store))


def test_an_aside_with_no_mention_is_not_explained_by_one():
    view = hk.view(office(policy={"asides": ASIDES}))
    control(view, "To").value = "otto"
    post(view, "Between us.")
    assert view.exchange.responder_id == "otto"
    assert "turn 1, addressed in an aside" in page(view) and "It is an aside to otto." in page(view)
    assert "explicit mention" not in page(view) and "mentions otto" not in page(view)


def test_a_child_turn_of_a_post_in_the_chat_is_a_task():
    tasks = hk.tasks.configure(policy={}, history=False)
    before, seats = tasks.registry.size(), {"mira": Script("@quin when?", "Thanks.")}
    view = hk.view(office(seats, policy={"referrals": REFERRALS}, child_mode="background"))
    post(view, "Go.")
    assert tasks.wait_all(PATIENCE)
    assert [state.agent for state in tasks.registry.list()[before:]] == ["quin"]
    view.refresh()
    assert [turn.seat for turn in view.exchange.turns] == ["mira", "quin", "mira"]


@pytest.fixture
def live(monkeypatch):
    """Opens views that work on threads, as in an open notebook, and closes them afterwards."""
    monkeypatch.setenv("HIVEKIT_HEADLESS", "0")
    with ExitStack() as views:
        yield lambda subject: views.enter_context(closing(hk.view(subject)))


def shows(view, words):
    """Wait until a view's own threads have drawn these words."""
    drawn = threading.Event()
    for part in descendants(view):
        part.observe(lambda _: words in page(view) and drawn.set())
    return words in page(view) or drawn.wait(PATIENCE)


def test_the_chat_follows_a_turn_that_fails_elsewhere(live):
    def fails_once_seen(turn):
        assert shows(view, "From a cell.")
        raise RuntimeError("down")

    workspace = office({"mira": fails_once_seen})
    view = live(workspace)
    workspace.post("lab", "From a cell.")
    assert shows(view, "mira failed: RuntimeError: down")
    assert "^1 From a cell." in dict(control(view, "Thread").options)


def test_a_post_that_waits_or_is_refused_is_never_out_of_sight(live):
    gate = Gate()
    view = live(office({"mira": lambda turn: gate() or "Done."}))
    post(view, "First.")
    gate.await_arrival()
    post(view, "/hlep me")
    assert "To be posted" in page(view) and "/hlep me" in page(view)
    control(view, "Message").value = "Third."
    gate.opened.set()
    view.wait()
    assert "Not posted" in page(view) and "/hlep me" in page(view)
    assert "To be posted" not in page(view) and control(view, "Message").value == "Third."


def test_a_double_click_on_resume_pays_for_one_turn(live):
    asked = []
    workspace = office({"mira": lambda turn: asked.append(1) or 1 / 0})
    workspace.post("lab", "Go.")
    view = live(workspace)
    for _ in range(2):
        control(view, "Resume").click()
        view.wait()
    assert len(asked) == 2


def test_the_viewer_follows_new_rows_unless_it_was_moved_back(live):
    workspace = office()
    workspace.post("lab", "one")
    view = live(workspace.projection("lab", "cy"))
    workspace.post("lab", "two")
    assert shows(view, "Write your reply to ^3.")
    view.wait()
    assert (len(view.left.messages), view.prompt) == (4, workspace.prompt(2))
    control(view, "Up to row").value = 2
    workspace.post("lab", "three")
    view.refresh()
    view.wait()
    assert (control(view, "Up to row").max, len(view.left.messages)) == (6, 2)


def test_a_refresh_follows_the_roster():
    workspace = office()
    view = hk.view(workspace)
    workspace.team.retire("otto")
    view.refresh()
    assert "5 agents" in page(view)


def press_twice(page, gap_ms=350):
    """A double click where the pointer is, whatever comes to lie there."""
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        page.wait_for_timeout(gap_ms)


PAYMENTS = """
import hivekit as hk
paid = []
def pay(to: str):
    paid.append(to)
    return "Paid " + to
tools = [hk.Tool(pay, effect="mutating", target="to")]
calls = "\\n".join('!call pay {"to": "%s"}' % to for to in "abcdefg")
seats = {"ana": lambda turn: calls if turn.conversation.is_general else "Noted.",
         "cy": lambda turn: str("SECRET" in turn.prompt)}
workspace = hk.Workspace(seats, {"lab": ["ana", "cy"]}, tools=tools)
workspace.post("General", "Pay them all.")
def payer(turn):
    turn.tools.complete_episode(turn.tools.call("pay", to=turn.seat).text)
completion = hk.Completion("Pay.", dict.fromkeys("xyz", payer), starters=list("xyz"), tools=tools)
completion.run()
"""
ENDLESS = """
import threading
go_on = threading.Event()
def passes_on(turn):
    if turn.number == 3:
        go_on.wait()
    turn.tools.broadcast("Yours.")
relay = hk.Completion("Count.", {"ada": passes_on, "bo": passes_on})
view.close(); view = hk.view(relay); view
"""


@pytest.mark.slow
def test_nothing_is_allowed_or_published_by_accident(open_notebook):
    from playwright.sync_api import expect

    notebook = open_notebook(PAYMENTS, "view = hk.view(workspace); view")

    def allow_twice(gap_ms):
        allow = notebook.view.get_by_role("button", name="Allow").first
        expect(allow).to_be_enabled()
        allow.hover()
        press_twice(notebook.page, gap_ms)
        expect(notebook.view).to_contain_text("granted")

    for gap_ms, paid in ((40, ["a"]), (250, ["a", "b"]), (450, ["a", "b", "c"])):
        allow_twice(gap_ms)
        notebook.until(f"view.wait() or len(paid) >= {len(paid)}")
        assert notebook.value("paid") == paid
    notebook.control("Message").locator("textarea").fill("!aside @ana SECRET")
    notebook.view.get_by_role("button", name="Post").dblclick()
    expect(notebook.view).to_contain_text("It is an aside to ana.")
    assert notebook.value("view.error, workspace.post('lab', '@cy seen?').reply") == [None, "False"]
    expect(notebook.view).to_contain_text("@cy seen?")
    notebook.run(f"workspace.post('lab', {HOSTILE!r});")
    notebook.assert_shows_hostile_text()
    notebook.screenshot("workspace-approvals")

    notebook.run("paid.clear(); view.close(); view = hk.view(completion); view")
    notebook.page.set_viewport_size({"width": 620, "height": 1800})
    allow_twice(350)
    assert notebook.value("[a.status for a in completion.approvals.all()].count('granted')") == 1
    notebook.click("Run")
    notebook.until("view.wait() or paid")
    expect(notebook.view).to_contain_text("Paid ")
    notebook.screenshot("completion-approvals")

    notebook.run(ENDLESS)
    notebook.click("Run")
    expect(notebook.view).to_contain_text("Turns of wave 2")
    expect(notebook.view).to_contain_text("running")
    notebook.click("Stop")
    notebook.until("relay.events.lifecycle(relay.id).cancelled")
    notebook.run("go_on.set()")
    expect(notebook.view).to_contain_text("The completion was cancelled.")
    expect(notebook.view).to_contain_text("Turns of wave 3")
    assert notebook.value("relay.status, relay.report.turns, view.wave") == ["cancelled", 3, 3]
