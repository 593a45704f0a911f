import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivekit.core import routing as r
from tests.core.routing.fixture import BROKEN_DESKS, DESKS, ROSTER, changed, where

POLICY = r.ApprovalPolicy(enabled=True, default="ask", approver=r.PersonApprover(id="u1"))
DATA = r.ResourceScope(root="/data")


def writing(path="/data/a", verb="write", effect="mutating", **fields):
    action = r.Action(verb=verb, target=r.ResourceTarget(path=path), effect=effect)
    defaults = {"call_id": "c1", "actor_id": "pia", "conversation": where("ops/-")}
    return r.ApprovalRequest(epoch=4, sequence=30, action=action, **defaults | fields)


def rule(verdict, root=None, **fields):
    return r.ApprovalRule(verdict=verdict, target=root and r.ResourceScope(root=root), **fields)


def grant(at=(3, 99), **fields):
    defaults = {"scope": r.ActionScope(), "key": writing(call_id="c0").key, "granted_at": 100}
    return r.Grant(granted_at_epoch=at[0], granted_at_sequence=at[1], **defaults | fields)


def refusal(epoch):
    return r.Refusal(key=writing().key, scope=r.CallScope(), epoch=epoch)


def decide(request=None, grants=(), refusals=(), desks=DESKS, **policy):
    return r.approve(
        request or writing(), POLICY.replace(policy), grants, refusals, ROSTER, desks, 900
    )


def outcome(*args, **options):
    decision = decide(*args, **options)
    if decision.decision == "allow":
        return decision.basis.kind
    return decision.reason if decision.decision == "deny" else f"ask {decision.who}"


@pytest.mark.parametrize(
    ("path", "rules", "expected"),
    [
        ("/data/raw/a", [rule("allow", "/data"), rule("deny", "/data/raw")], "policy_denied"),
        ("/data/./raw//a", [rule("allow", "/data"), rule("deny", "/data/raw")], "policy_denied"),
        ("/database/a", [rule("allow", "/data")], "ask u1"),
        ("/data/a", [rule("ask"), rule("allow", "/data")], "policy"),
        ("/data/a", [rule("allow", verb="read"), rule("allow", effect="read_only")], "ask u1"),
        ("a", [r.ApprovalRule(verdict="allow", target=r.NamedTarget(name="a"))], "ask u1"),
    ],
)
def test_rules(path, rules, expected):
    assert outcome(writing(path), rules=rules) == expected


@pytest.mark.parametrize(
    ("held", "policy", "expected"),
    [
        (grant(expires_at=901), {}, "grant"),
        (grant(at=(4, 30), granted_at=900), {}, "grant"),
        (grant(at=(4, 31)), {}, "ask u1"),
        (grant(expires_at=900), {}, "ask u1"),
        (grant(granted_at=901), {}, "ask u1"),
        (grant(revoked=True), {}, "ask u1"),
        (grant(), {"allow_grants": False}, "ask u1"),
        (grant(), {"max_grant_ttl": 10**9}, "ask u1"),
        (grant(expires_at=1_000), {"max_grant_ttl": 900}, "grant"),
        (grant(expires_at=1_000), {"max_grant_ttl": 899}, "ask u1"),
        (grant(), {"rules": [rule("deny")]}, "policy_denied"),
        (grant(), {"rules": [rule("allow")]}, "grant"),
        (grant(scope=r.CallScope()), {}, "ask u1"),
        (grant(key=writing("/data/b").key), {}, "ask u1"),
        (grant(key=writing("/data/b").key, scope=DATA), {}, "grant"),
        (grant(key=writing("/etc/b").key, scope=DATA), {}, "ask u1"),
        (grant(key=writing(actor_id="quin").key), {}, "ask u1"),
        (grant(key=writing(effect="read_only").key), {}, "ask u1"),
    ],
)
def test_grants(held, policy, expected):
    assert outcome(grants=[held], **policy) == expected


def test_a_refusal_beats_a_grant_for_its_own_epoch_only():
    assert outcome(grants=[grant(expires_at=901)], refusals=[refusal(4)]) == "remembered_refusal"
    assert outcome(grants=[grant()], refusals=[refusal(3), refusal(5)]) == "grant"


def test_the_narrowest_then_earliest_grant_then_lowest_token_is_cited():
    def keyed(call_id, **fields):
        return grant(key=writing(call_id=call_id).key, **fields)

    best_first = [
        keyed("c1", scope=r.CallScope(), at=(4, 30)),
        keyed("c9", at=(1, 1)),
        keyed("c2", at=(2, 2)),
        keyed("c3", at=(2, 2)),
        keyed("c0", scope=DATA, at=(0, 0)),
    ]
    for start, best in enumerate(best_first):
        assert decide(grants=best_first[start:][::-1]).basis.key == best.key


@pytest.mark.parametrize(
    ("asked", "options", "reason"),
    [
        (writing(actor_id=" "), {"enabled": False}, "disabled"),
        (writing(actor_id=" "), {}, "malformed_request"),
        (writing(call_id=""), {}, "malformed_request"),
        (writing(verb=""), {}, "malformed_request"),
        (writing(" "), {}, "malformed_request"),
        (writing("/data/../etc"), {}, "malformed_request"),
        (writing(), {"desks": BROKEN_DESKS}, "malformed_request"),
        (writing(actor_id="rex", effect="unclassified"), {}, "unknown_actor"),
        (writing(effect="unclassified"), {"rules": [rule("allow")]}, "unclassified_action"),
        (writing(), {"default": "deny"}, "no_rule"),
        (writing(), {"approver": r.AbsentApprover()}, "no_approver"),
        (writing(), {"approver": r.PersonApprover(id="pia")}, "no_approver"),
    ],
)
def test_denials(asked, options, reason):
    assert outcome(asked, **options) == reason


@pytest.mark.parametrize(
    ("at", "expected"),
    [("Operations/3", "ask u1"), ("lab/-", "no_approver"), ("main/-", "unresolvable_approver")],
)
def test_each_desk_may_have_its_own_approver(at, expected):
    overrides = [r.DeskApprover(desk_id="ops", person_id=person) for person in ("u1", "u2")]
    approver = r.PerDeskApprover(default="u3", overrides=overrides)
    assert outcome(writing(conversation=where(at)), approver=approver) == expected


def test_a_yes_to_an_ask_allows_the_retry_under_a_new_sequence():
    ask = decide(default="deny", rules=[rule("ask")])
    assert ask == r.Ask(who="u1", scope=r.CallScope(), key=writing().key, epoch=4)
    yes = grant(at=(4, 31), scope=ask.scope, key=ask.key)
    assert outcome(changed(writing(), sequence=32), grants=[yes]) == "grant"


def test_a_token_states_each_length_in_bytes():
    key = changed(writing(verb="send").key, target=r.NamedTarget(name="list"))
    assert key.token == "a3:piac2:c1v4:sende8:mutatingn4:list"
    assert writing("/é").key.token.endswith("r3:/é")


@pytest.mark.parametrize(
    ("path", "root", "inside"),
    [
        ("/data", "/data/", True),
        ("/a", "/", True),
        ("./a/b", "a", True),
        ("a", "/a", False),
        ("/a", "", False),
        ("/a/../a", "/a", False),
        ("/a/b", "/a/../a", False),
        ("/a/..b", "/a", True),
    ],
)
def test_within(path, root, inside):
    assert r.within(path, root) == inside


paths = st.text("/.ab ", max_size=8)
rules = st.lists(st.builds(rule, st.sampled_from(["allow", "ask", "deny"]), paths.filter(bool)))


@given(paths, rules)
def test_rule_order_is_irrelevant_and_only_an_allow_rule_allows(path, held):
    decision = decide(writing(path), rules=held)
    assert decision == decide(writing(path), rules=held[::-1])
    without_allows = [one for one in held if one.verdict != "allow"]
    assert decide(writing(path), rules=without_allows).decision != "allow"
