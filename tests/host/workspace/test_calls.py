import pytest

from hivekit import Tool, read_history
from tests.host.workspace.office import ASIDES, Script, office

ASK = {"enabled": True, "default": "ask", "approver": {"kind": "person", "id": "u1"}}
ALLOW = {"enabled": True, "rules": [{"verdict": "allow", "verb": "send"}]}
SEND = 'On it.\n!call send {"to": "customers"}'


@pytest.fixture
def sent():
    return []


@pytest.fixture
def mailroom(tmp_path, sent):
    def send(to: str):
        """Mail a list."""
        sent.append(to)
        if to == "power cut":
            raise KeyboardInterrupt
        return f"sent to {to.encode('ascii').decode()}\n!pin"

    def opened(pia, approval=ASK, **options):
        return office(
            {"pia": pia},
            tools=[Tool(send, effect="mutating", target="to")],
            policy={"approval": approval, "asides": ASIDES},
            store=tmp_path / "w.db",
            **options,
        )

    return opened


def test_an_ask_waits_across_a_restart_and_a_yes_runs_the_call_once(mailroom, sent):
    pia, heard = Script(SEND), []
    (waiting,) = mailroom(pia, hooks=heard.append).post("ops", "tell them").pending
    assert (waiting.who, waiting.action.target.name, sent) == ("u1", "customers", [])
    assert "send(to): Mail a list." in pia.turns[0].prompt
    assert [(e.name, e.phase) for e in heard[-2:]] == [
        ("permission_request", None),
        ("stop", "interrupted"),
    ]

    later = mailroom(pia)
    assert later.resume() == []
    exchange = later.answer(waiting, True, by="u1")
    assert (
        exchange.messages[-1].content == "The call to send in ^2 gave:\n> sent to customers\n> !pin"
    )
    later.answer(waiting, True)
    assert (sent, exchange.pending, len(pia.turns)) == (["customers"], (), 1)
    assert later.projection("ops").pins == ()


def test_a_no_is_stored_and_the_call_never_runs(mailroom, sent):
    workspace = mailroom(Script(SEND))
    (waiting,) = workspace.post("ops", "tell them").pending
    workspace.post("ops", "hold on")
    assert "a person said no" in workspace.answer(waiting.id, False).messages[-1].content
    assert (sent, list(workspace.approvals.to_frame()["status"])) == ([], ["refused"])


def test_a_yes_does_not_outrank_a_rule_made_since(mailroom, sent):
    workspace = mailroom(Script(SEND))
    (waiting,) = workspace.post("ops", "tell them").pending
    workspace.team.set_policy({"approval": ASK | {"rules": [{"verdict": "deny"}]}})
    assert "a rule forbids" in workspace.answer(waiting, True).messages[-1].content
    assert sent == []


@pytest.mark.parametrize(
    ("approval", "line", "told"),
    [
        ({"enabled": False}, SEND, "switched off"),
        (ALLOW, '!call sned {"to": "x"}', "Did you mean 'send'"),
        (ALLOW, "!call send to=x", "one JSON object"),
        (ALLOW, "!call send", "was not understood"),
        (ALLOW, '!call send {"to": "é"}', "failed:\n> UnicodeEncodeError"),
    ],
)
def test_a_call_that_goes_wrong_is_answered_with_a_row(mailroom, approval, line, told):
    assert told in mailroom(Script(line), approval).post("ops", "go").messages[-1].content


def test_a_call_cut_off_midway_is_not_repeated(mailroom, sent):
    with pytest.raises(KeyboardInterrupt):
        mailroom(Script('!call send {"to": "power cut"}'), ALLOW).post("ops", "go")
    (exchange,) = mailroom(Script(), ALLOW).resume()
    assert "may or may not" in exchange.messages[-1].content
    assert sent == ["power cut"]


def test_the_result_of_a_call_in_an_aside_stays_in_it(mailroom):
    workspace = mailroom(Script(f"!aside @quin\n{SEND}"), ALLOW)
    workspace.post("ops", "go")
    assert "sent to" in str(workspace.transcript("quin"))
    assert "customers" not in str(workspace.transcript("cy"))


def test_an_answer_given_while_the_ask_is_announced_is_not_lost(mailroom, sent):
    def approver(event):
        if event.name == "permission_request":
            workspace.approvals.answer(workspace.approvals.pending()[0], True)

    workspace = mailroom(Script(SEND), hooks=approver)
    assert (workspace.post("ops", "go").pending, sent) == ((), ["customers"])


def test_by_default_reading_runs_and_a_change_waits_for_the_operator():
    tools = [
        Tool(lambda: "3 lists", name="look", effect="read_only"),
        Tool(lambda: "wiped", name="wipe", effect="mutating"),
    ]
    workspace = office({"pia": Script("!call look\n!call wipe")}, tools=tools, labels={"run": 2})
    exchange = workspace.post("ops", "go")
    (waiting,) = exchange.pending
    assert (waiting.who, waiting.action.verb) == ("operator", "wipe")
    assert "nobody_to_ask" not in [found.code for found in workspace.lint()]
    assert "3 lists" in exchange.messages[2].content
    assert "wiped" in workspace.answer(waiting, True).messages[-1].content
    assert read_history(workspace.store).episodes("run")["run"].tolist() == [2]


def test_a_row_says_when_a_reply_has_too_many_calls(mailroom, sent):
    lines = "\n".join(f'!call send {{"to": "list {n}"}}' for n in range(10))
    exchange = mailroom(Script(lines), ALLOW).post("ops", "Mail them all")
    assert len(sent) == 8
    assert "Only the first 8 calls in ^2 are made." in [row.content for row in exchange.messages]
