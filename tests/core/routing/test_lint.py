import pytest

from hivekit.core import routing as r
from tests.core.routing.fixture import DESKS, ROSTER, changed

PLAIN = r.Roster.of(["mira", "otto", "pia", "quin", "rex"])


def codes(findings):
    return {finding.code for finding in findings}


def test_a_plain_team_has_no_findings():
    assert r.lint_routing(PLAIN, DESKS) == []


def test_a_name_with_a_space_is_out_of_reach_but_a_person_has_a_slug():
    (finding,) = r.lint_routing(ROSTER, DESKS)
    assert "'Pia Ek'" in finding.message
    assert finding.remedy.startswith("Write @pia")


@pytest.mark.parametrize("agent", ["gpt-4.1", "here", "Ops"])
def test_ids_that_no_mention_reaches(agent):
    roster = changed(PLAIN, members=[*PLAIN.members, r.RosterMember(id=agent)])
    (finding,) = r.lint_routing(roster, DESKS)
    assert (finding.code, repr(agent) in finding.message) == ("unreachable_name", True)


@pytest.mark.parametrize(
    ("overlay", "expected"),
    [
        ({"added": [r.Desk(id="x", name="Assays")]}, {"desk_name_collision", "unreachable_name"}),
        ({"added": [r.Desk(id="x", name="Main")]}, {"desk_name_collision", "mentions_voided"}),
        ({"orders": [r.DeskOrder(desk_id="Assays", ordered=[])]}, {"mentions_voided"}),
        ({"additions": [r.DeskMember(desk_id="lab", agent_id="Mira")]}, {"unregistered_member"}),
    ],
)
def test_desk_findings(overlay, expected):
    assert codes(r.lint_routing(PLAIN, changed(DESKS, **overlay))) == expected


@pytest.mark.parametrize(
    ("allow", "shadows"),
    [
        ({}, True),
        ({"target": r.ResourceScope(root="/data")}, True),
        ({"target": r.ResourceScope(root="/data/raw/x")}, True),
        ({"target": r.ResourceScope(root="/database")}, False),
        ({"target": r.NamedTarget(name="/data/raw")}, False),
        ({"verb": "read"}, False),
    ],
)
def test_an_allow_rule_shadows_an_ask_rule_where_they_overlap(allow, shadows):
    ask = r.ApprovalRule(verdict="ask", verb="write", target=r.ResourceScope(root="/data/raw"))
    policy = r.ApprovalPolicy(rules=[ask, r.ApprovalRule(verdict="allow", **allow)])
    assert codes(r.lint_approval(policy)) == ({"shadowed_ask_rule"} if shadows else set())


def test_asking_is_pointless_without_grants():
    policy = r.ApprovalPolicy(default="ask", allow_grants=False)
    assert codes(r.lint_approval(policy)) == {"ask_without_grants"}
