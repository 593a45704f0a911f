from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from hivekit.core import routing as r
from tests.core.routing.fixture import (
    BROKEN_DESKS,
    BROKEN_ROSTER,
    DESKS,
    ROSTER,
    changed,
    mentions_in,
    record,
    where,
)

KEY = r.DispatchKey(trigger_sequence=40)
DISPATCH = r.DispatchPolicy(enabled=True, max_hops=2)
REFER = r.ReferralPolicy(enabled=True, max_hops=2, reach="desks", returns=True)
ASKED = r.ReferralOrigin(conversation=where("lab/12"), asker_id="mira")


def reply(content="", at="lab/-", author="mira", **fields):
    fields.setdefault("mentions", mentions_in(content, author))
    return r.ReferralInput(
        key=KEY, conversation=where(at), author_id=author, content=content, **fields
    )


def desk_record(desk):
    return r.Mention(target=r.DeskTarget(id=desk), text=f"@#{desk}", offset=0)


def test_the_first_mentioned_agent_gets_the_child_turn():
    decision = r.mention_dispatch(DISPATCH, reply("@here @pia @otto", "lab/12", hop=1), ROSTER)
    assert decision.request == r.DispatchRequest(
        key=KEY,
        source_id="mira",
        target_id="pia",
        content="@here @pia @otto",
        conversation=where("lab/12"),
        child_hop=2,
    )


@pytest.mark.parametrize(
    ("committed", "reason"),
    [
        (reply("@pia", hop=2), "hop_limit_reached"),
        (reply("@pia", author="rex"), "source_inactive"),
        (reply("@ops"), "no_direct_agent_mention"),
        (reply(mentions=[record("otto", quiet=True)]), "no_direct_agent_mention"),
        (reply(mentions=[record("otto", 6), record("mira")]), "self_mention"),
        (reply(mentions=[record("rex"), record("otto", 5)]), "target_inactive"),
    ],
)
def test_why_nothing_is_dispatched(committed, reason):
    assert r.mention_dispatch(DISPATCH, committed, ROSTER).model_dump() == {
        "kind": "none",
        "reason": reason,
    }


def test_both_are_off_by_default_and_validate_only_when_on():
    assert r.mention_dispatch(r.DispatchPolicy(), reply("@pia"), BROKEN_ROSTER).reason == "disabled"
    assert r.referral(r.ReferralPolicy(), reply("@pia"), ROSTER, BROKEN_DESKS).reason == "disabled"
    with pytest.raises(r.DuplicateRosterMemberId):
        r.mention_dispatch(DISPATCH, reply("@pia"), BROKEN_ROSTER)
    with pytest.raises(r.DuplicateDeskId):
        r.referral(REFER, reply("@pia"), ROSTER, BROKEN_DESKS)


@pytest.mark.parametrize(
    ("committed", "kind", "target", "to", "origin"),
    [
        (reply("@otto", "lab/12"), "forward", "otto", "lab/12", None),
        (reply("@quin", "lab/12"), "forward", "quin", "ops/-", ASKED),
        (reply("Done.", "ops/-", "quin", hop=1, origin=ASKED), "return", "mira", "lab/12", None),
        (reply("@#ops"), "forward", "pia", "ops/-", changed(ASKED, conversation=where("lab/-"))),
        (reply("@solo", "main/3"), "forward", "solo", "main/3", None),
        (reply("@pia", "ops/-", "quin", hop=1, origin=ASKED), "forward", "pia", "ops/-", None),
    ],
)
def test_referrals(committed, kind, target, to, origin):
    made = r.referral(REFER, committed, ROSTER, DESKS).referral
    assert (made.kind, made.target_id, made.to, made.origin) == (kind, target, where(to), origin)
    assert (made.from_, made.child_hop) == (committed.conversation, committed.hop + 1)
    assert made.crosses == (where(to) != committed.conversation)


@pytest.mark.parametrize(
    ("committed", "reason"),
    [
        (reply("@#lab @pia"), "self_desk"),
        (reply("@solo"), "target_deskless"),
        (reply(mentions=[desk_record("gone")]), "unknown_desk"),
        (reply(mentions=[desk_record("own")]), "empty_desk"),
        (reply("@here"), "no_referral_target"),
        (reply(at="lab/12", author="otto", origin=ASKED), "no_referral_target"),
        (reply(origin=ASKED), "self_mention"),
        (reply(origin=changed(ASKED, asker_id="rex")), "target_inactive"),
    ],
)
def test_why_nothing_is_referred(committed, reason):
    desks = changed(DESKS, added=[r.Desk(id="own", name="Own", members=["rex", "mira"])])
    assert r.referral(REFER, committed, ROSTER, desks).reason == reason


def test_a_narrower_policy_passes_over_desks_and_keeps_no_origin():
    policy = REFER.replace(reach="channels", returns=False)
    desks = changed(DESKS, added=[r.Desk(id="later", name="Later", members=["quin"])])
    made = r.referral(policy, reply("@#ops @quin"), ROSTER, desks).referral
    assert (made.target_id, made.to, made.origin) == ("quin", where("ops/-"), None)
    answer = reply("Done.", "ops/-", "quin", origin=ASKED)
    assert r.referral(policy, answer, ROSTER, desks).reason == "no_referral_target"


def test_the_wire_form_of_a_referral():
    decision = r.referral(REFER, reply("@otto"), ROSTER, DESKS)
    assert {"from", "origin"} & decision.model_dump()["referral"].keys() == {"from"}
    assert TypeAdapter(r.ReferralDecision).validate_json(decision.model_dump_json()) == decision


agents = st.sampled_from(["mira", "otto", "pia", "solo", "rex", "ghost"])


@given(
    st.lists(st.builds(record, agents, st.integers(0, 9), quiet=st.booleans()), max_size=3),
    agents,
    st.integers(0, 2),
)
def test_a_local_referral_is_a_dispatch(mentions, author, hop):
    committed = reply(at="lab/12", author=author, mentions=mentions, hop=hop)
    dispatched = r.mention_dispatch(DISPATCH, committed, ROSTER)
    referred = r.referral(r.ReferralPolicy(**dict(DISPATCH)), committed, ROSTER, DESKS)
    if dispatched.kind == "none":
        renamed = dispatched.reason.replace("no_direct_agent_mention", "no_referral_target")
        assert referred.reason == renamed
    else:
        request, made = dispatched.request, referred.referral
        assert (made.target_id, made.to) == (request.target_id, request.conversation)


def test_every_spelling_of_general_has_one_key():
    keys = {r.idempotency_key(where(f"{desk}/-"), KEY) for desk in ["main", "GENERAL", ""]}
    assert keys == {("General", None, 40)}
    assert r.idempotency_key(where("lab/12"), KEY) == ("lab", 12, 40)


def test_wording_does_not_reveal_who_exists():
    reasons = {*get_args(r.NoTurnReason), *get_args(r.EnqueueRefusal), *get_args(r.DenyReason)}
    sharing = {}
    for reason in reasons:
        sharing.setdefault(r.agent_wording(reason), set()).add(reason)
    assert all(sentence.islower() and "_" not in sentence for sentence in sharing)
    assert sorted(sorted(group) for group in sharing.values() if len(group) > 1) == [
        ["disabled", "feature_disabled"],
        [
            "empty_desk",
            "no_direct_agent_mention",
            "no_referral_target",
            "target_deskless",
            "target_inactive",
            "target_unavailable",
            "unauthorized",
        ],
        ["hop_limit_reached", "hop_overflow"],
        ["no_approver", "unresolvable_approver"],
    ]
