import ipywidgets as widgets
import pytest

import hivekit as hk
from hivekit import Tool
from hivekit.core.transcript import OPERATOR
from hivekit.views.common.catalogue import static_html
from tests.host.workspace.office import ASIDES, Script, office
from tests.support.browser import HOSTILE

ASK = {"enabled": True, "default": "ask", "approver": {"kind": "person", "id": "u1"}}


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def control(view, label):
    return next(w for w in descendants(view) if getattr(w, "description", None) == label)


def page(view):
    return "".join(w.value for w in descendants(view) if isinstance(w, widgets.HTML))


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


LIVE = f"""
import hivekit as hk
from hivekit.host.files import shipped
from hivekit import Tool

sent = []

def send(to: str, subject: str):
    "Mail a list."
    sent.append(to)
    return "Sent to 212 addresses."

def hook(event):
    if event.name == "subagent_start" and event.role_id == "di":
        event.notice("Operations was paged.")

def ana(turn):
    if "answers" in turn.messages[-1].content:
        return 'Then we go.\\n!call send {{"to": "customers", "subject": "Thursday"}}'
    return "@di is the rollback ready?"

workspace = hk.Workspace.from_file(
    shipped("data") / "workspaces" / "launch.toml",
    seats={{"ana": ana, "bo": lambda t: "ok", "cy": lambda t: "ok", "di": lambda t: {HOSTILE!r}}},
    tools=[Tool(send, effect="mutating", target="to")],
    policy={{
        "referrals": {{"enabled": True, "max_hops": 2, "reach": "desks", "returns": True}},
        "approval.enabled": True,
        "approval.default": "ask",
        "approval.approver": {{"kind": "person", "id": "noor"}},
    }},
    hooks=hook,
)
workspace.commands["shout"] = str.upper
"""


@pytest.mark.slow
def test_a_person_posts_approves_and_compares_viewers_in_jupyterlab(open_notebook):
    from playwright.sync_api import expect

    notebook = open_notebook(LIVE, "view = hk.view(workspace); view")

    def type_and_post(text):
        notebook.control("Message").locator("textarea").fill(text)
        notebook.click("Post")

    expect(notebook.control("To").locator("option:checked")).to_have_text("the desk")
    type_and_post("Are we ready?")
    expect(notebook.view).to_contain_text("Waiting for approval (1)")
    notebook.assert_shows_hostile_text()
    assert notebook.value("[turn.seat for turn in view.exchange.turns], sent") == [
        ["ana", "di", "ana"],
        [],
    ]
    notebook.screenshot("workspace")
    notebook.click("Allow")
    expect(notebook.view).to_contain_text("Sent to 212 addresses.")
    assert notebook.value("sent") == ["customers"]

    notebook.choose("Desk", "Operations")
    expect(notebook.view).to_contain_text("Operations was paged.")
    type_and_post("/shout quietly")
    expect(notebook.view).to_contain_text("QUIETLY")
    assert notebook.value("view.conversation.desk_id, view.exchange.output") == ["ops", "QUIETLY"]
    notebook.screenshot("workspace-notice")

    notebook.run('viewer = hk.view(workspace.projection("launch", "cy")); viewer')
    expect(notebook.view).to_contain_text("Hidden from this viewer")
    notebook.assert_shows_hostile_text()
    notebook.screenshot("projections")
    notebook.choose("Left", "bo")
    expect(notebook.view).not_to_contain_text("Hidden from this viewer")
    notebook.slide("Up to row", -1)
    notebook.until("viewer.left.viewer.id == 'bo' and viewer.left.before == workspace.log.head()")
    notebook.choose("Prompt of", "turn 1: ana, answering row 11")
    expect(notebook.view).to_contain_text("Write your reply to ^11.")
    assert notebook.value("viewer.prompt == workspace.prompt(1)")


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
    notebook.screenshot("workspace-approvals")

    notebook.run("paid.clear(); view.close(); view = hk.view(completion); view")
    notebook.page.set_viewport_size({"width": 620, "height": 1800})
    allow_twice(350)
    assert notebook.value("[a.status for a in completion.approvals.all()].count('granted')") == 1
    notebook.click("Run")
    notebook.until("view.wait() or paid")
    expect(notebook.view).to_contain_text("Paid ")
    notebook.screenshot("completion-narrow")
