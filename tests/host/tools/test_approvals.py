from pathlib import Path

import pytest

from hivekit import Completion, Store, Tool
from hivekit.core.errors import InputError
from hivekit.core.routing import (
    Action,
    ApprovalPolicy,
    DeskSet,
    Person,
    ResourceTarget,
    Roster,
    RosterMember,
)
from hivekit.core.transcript import GENERAL
from hivekit.host.tools.approvals import Approvals

ROSTER = Roster(members=[RosterMember(id="pia")], people=[Person(id="u1", label="Noor")])
ASK = ApprovalPolicy(enabled=True, default="ask", approver={"kind": "person", "id": "u1"})


def write(path="/data/a"):
    return Action(verb="write", target=ResourceTarget(path=path), effect="mutating")


def attempt(approvals, call_id="c1", path="/data/a"):
    decision = approvals.request(
        actor_id="pia",
        call_id=call_id,
        conversation=GENERAL,
        action=write(path),
        roster=ROSTER,
        desks=DeskSet(),
        detail={"text": "hi"},
    )
    return getattr(decision, "reason", decision.decision)


@pytest.fixture
def approvals():
    return Approvals(Store(), "log", ASK)


def test_an_ask_is_stored_once_and_another_opening_of_the_file_can_answer(tmp_path):
    here = Approvals(Store(tmp_path / "a.db"), "log", ASK)
    assert [attempt(here), attempt(here)] == ["ask", "ask"]
    there = Approvals(Store(tmp_path / "a.db"), "log", ASK)
    (waiting,) = there.pending()
    assert (waiting.who, waiting.action, waiting.detail) == ("u1", write(), {"text": "hi"})
    assert Approvals(Store(tmp_path / "a.db"), "another log", ASK).pending() == []

    assert there.answer(there.to_frame()["id"][0], True, by="u1").status == "granted"
    assert (attempt(here), here.pending()) == ("allow", [])


def test_a_yes_covers_that_call_and_target_only(approvals):
    attempt(approvals)
    approvals.answer(approvals.pending()[0], True)
    assert (attempt(approvals, "c2"), attempt(approvals, path="/data/b")) == ("ask", "ask")


def test_a_no_holds_from_when_it_is_given_until_new_direction(approvals):
    attempt(approvals)
    approvals.new_direction()
    approvals.answer(approvals.pending()[0], False)
    assert attempt(approvals) == "remembered_refusal"
    approvals.new_direction()
    assert attempt(approvals) == "ask"
    assert [a.status for a in approvals.all("pia")] == ["refused", "pending"]


def test_only_the_first_answer_of_the_person_asked_counts(approvals):
    attempt(approvals)
    (waiting,) = approvals.pending()
    with pytest.raises(InputError, match="for 'u1' to answer"):
        approvals.answer(waiting, True, by="u2")
    with pytest.raises(InputError, match="True or False"):
        approvals.answer(waiting, "no")
    with pytest.raises(InputError, match=f"Pending: {waiting.id}"):
        approvals.answer(99, True)
    assert approvals.answer(waiting, False) == approvals.answer(waiting, False)
    with pytest.raises(InputError, match="already refused"):
        approvals.answer(waiting, True)


def test_a_standing_grant_lasts_until_it_expires_or_is_revoked():
    now = [0.0]
    approvals = Approvals(Store(), "log", ASK.replace(max_grant_ttl=1000), clock=lambda: now[0])
    approvals.grant("pia", write(), within="/data")
    assert (attempt(approvals, path="/data/x/y"), attempt(approvals, path="/etc")) == (
        "allow",
        "ask",
    )
    now[0] = 1.0
    assert attempt(approvals) == "ask"
    grant = approvals.grant("pia", write())
    assert attempt(approvals, "c2") == "allow"
    approvals.revoke(grant)
    assert attempt(approvals, "c3") == "ask"


def test_a_grant_that_could_never_apply_is_refused():
    approvals = Approvals(Store(), "log", ASK.replace(max_grant_ttl=1000))
    with pytest.raises(InputError, match="at most 1000"):
        approvals.grant("pia", write(), ttl=1001)
    with pytest.raises(InputError, match="within"):
        approvals.grant("pia", write(), within="/other")


@pytest.mark.parametrize("verdict", ["deny", "ask"])
@pytest.mark.parametrize(
    ("kind", "ruled", "spelt", "other"),
    [
        ("target", "payroll", " Payroll", "payroll2"),
        ("path", "data", "{here}/data/a", "{here}/database"),
        ("path", "{here}/data", "data/a", "~$data.docx"),
    ],
)
def test_a_rule_holds_however_its_target_is_spelt(verdict, kind, ruled, spelt, other):
    opened, here = [], Path.cwd().as_posix()
    ruled, spelt, other = (text.format(here=here) for text in (ruled, spelt, other))
    target = {"kind": "named", "name": ruled}
    if kind == "path":
        target = {"kind": "resource", "root": ruled}

    def seat(turn):
        for place in (other, spelt):
            turn.tools.call("open", place=place)
        turn.tools.complete_episode("Done.")

    tool = Tool(
        lambda place: opened.append(place), name="open", effect="mutating", **{kind: "place"}
    )
    rules = [{"verdict": "allow"}, {"target": target, "verdict": verdict}]
    Completion("Open.", {"ana": seat}, tools=[tool], approval={"rules": rules}).run()
    assert opened == [other]
