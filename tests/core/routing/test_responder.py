import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from hivekit.core import routing as r
from tests.core.routing.fixture import (
    BROKEN_DESKS,
    BROKEN_ROSTER,
    DESKS,
    ROSTER,
    asking,
    changed,
    entries,
)


def details(agent, role="Chemist"):
    return r.SelectorCandidate(id=agent, label=agent.title(), role=role)


def decision(request, roster=ROSTER, desks=DESKS):
    return tuple(r.responder_plan(request, roster, desks).decision.model_dump().values())


CANDIDATES = [details("mira"), details("otto")]
MORE_DESKS = changed(
    DESKS,
    added=[
        r.Desk(id="General", name="General", members=["solo"]),
        r.Desk(id="twin", name="Assays", members=["solo", "ghost"], responder_mode="auto"),
        r.Desk(id="quin", name="Empty", members=["rex"]),
    ],
)


@pytest.mark.parametrize(
    ("chat", "message", "responder", "rung"),
    [
        ("lab", "@quin look", "quin", "explicit_mention"),
        ("Operations", "@everyone", "pia", "desk_default"),
        ("dm:Pia Ek", "", "pia", "direct_agent"),
        ("otto", "", "otto", "direct_agent"),
        *((c, "", "hub", "orchestrator") for c in ["main", "dm:rex", "nowhere", None, "dm:dm:pia"]),
    ],
)
def test_rungs(chat, message, responder, rung):
    assert decision(asking(message, chat)) == (responder, rung, "not_applicable")


@pytest.mark.parametrize(
    ("chat", "responder"),
    [("General", "hub"), ("Assays", "hub"), ("quin", "hub"), ("twin", "solo")],
)
def test_declared_general_ambiguous_empty_and_one_member_desks(chat, responder):
    assert decision(asking(chat=chat), desks=MORE_DESKS)[0] == responder


def test_a_shared_name_is_no_direct_chat():
    roster = changed(ROSTER, members=[*ROSTER.members, r.RosterMember(id="p2", name="Pia Ek")])
    assert decision(asking(chat="dm:Pia Ek"), roster)[0] == "hub"


def test_an_auto_desk_asks_a_selector_about_its_active_members():
    given = [details("otto"), details("pia"), details("pia")]
    plan = r.responder_plan(
        asking(chat="Assays", minimum_selection_confidence=5), ROSTER, DESKS, given
    )
    teammate = r.SelectorCandidate(id="mira", label="mira", role="Teammate")
    assert plan.request == r.SelectionRequest(
        message="Hello", desk_id="lab", candidates=[teammate, given[0]], minimum_confidence=5
    )
    assert tuple(plan.fallback.model_dump().values()) == ("mira", "desk_default", "unavailable")


def test_disabled_selection_leaves_the_first_member():
    assert decision(asking(selection_policy="disabled")) == ("mira", "desk_default", "disabled")


def test_repeated_details_matter_only_when_selecting():
    twice = [details("otto"), details("otto", "Other")]
    assert r.responder_plan(asking("@otto"), ROSTER, DESKS, twice).kind == "decided"
    with pytest.raises(r.DuplicateSelectorCandidate):
        r.responder_plan(asking(), ROSTER, DESKS, twice)


def test_faults_raise_even_with_a_mention():
    with pytest.raises(r.DuplicateRosterMemberId):
        r.responder_plan(asking("@mira"), BROKEN_ROSTER, BROKEN_DESKS)
    with pytest.raises(r.DuplicateDeskId):
        r.responder_plan(asking("@mira"), ROSTER, BROKEN_DESKS)
    with pytest.raises(r.NoActiveResponder):
        r.responder_plan(asking(chat=None), changed(ROSTER, retired=["hub"]), DESKS)


def test_a_plan_says_why_each_rung_was_passed():
    plan = r.responder_plan(asking("@ops", "dm:rex"), ROSTER, DESKS)
    assert [step.reason for step in plan.passed] == [
        "The message mentions no single agent.",
        "No desk is called 'dm:rex'.",
        "No desk is called 'dm:rex'.",
        "No active agent is called 'rex'.",
    ]


@given(
    st.sampled_from(["", "@otto", "@rex", "@ops"]),
    st.sampled_from([None, "lab", "ops", "twin", "quin", "Assays", "dm:otto"]) | st.text(),
    st.sets(st.sampled_from(["mira", "otto", "pia", "quin", "solo"])),
)
def test_one_active_agent_answers_and_every_higher_rung_is_accounted_for(message, chat, retired):
    roster = changed(ROSTER, retired=["rex", *retired])
    plan = r.responder_plan(asking(message, chat), roster, MORE_DESKS)
    decided = plan.decision if plan.kind == "decided" else plan.fallback
    rung = decided.rung if plan.kind == "decided" else "auto_selection"
    assert roster.is_active(decided.responder_id)
    assert tuple(step.rung for step in plan.passed) == r.RUNGS[: r.RUNGS.index(rung)]
    assert TypeAdapter(r.ResponderPlan).validate_json(plan.model_dump_json()) == plan


@pytest.mark.parametrize("text", [' "OTTO". ', "otto", "` otto `", "'otto' ."])
def test_a_selection_may_be_dressed_a_little(text):
    assert r.accept_selection(text, CANDIDATES) == "otto"


@pytest.mark.parametrize(
    "text", ["otto..", "@otto", "otto is best", "", '"', "'otto\"", '"otto."', "''otto''", "mİra"]
)
def test_anything_else_is_no_selection(text):
    assert r.accept_selection(text, CANDIDATES) is None


def test_a_selection_that_fits_two_ids_is_none():
    assert r.accept_selection("otto", [details("otto"), details("Otto")]) is None


@pytest.mark.parametrize(
    ("shares", "minimum", "accepted"),
    [
        (entries(mira=350_000, otto=650_000), 500_000, "otto"),
        (entries(mira=350_000, otto=650_000), 500_001, None),
        (entries(mira=500_000, otto=500_000), 0, "otto"),
        (entries(mira=650_000, otto=350_000), 0, None),
        (entries(mira=350_000, otto=649_999), 0, None),
        (entries(otto=1_000_000), 0, None),
        (entries(Mira=0, otto=1_000_000), 0, None),
        (entries(mira=0, otto=1_000_000, pia=0), 0, None),
        (entries(mira=0, otto=1_000_000) + entries(mira=0), 0, None),
    ],
)
def test_accept_evaluation(shares, minimum, accepted):
    evaluation = r.SelectionEvaluation(choice="otto", probabilities=shares, confidence=500_000)
    assert r.accept_evaluation(evaluation, CANDIDATES, minimum) == accepted


@pytest.mark.parametrize("value", [-1, 1_000_001, 0.6, 1.0, True, "5", None])
def test_a_probability_is_whole_parts_per_million(value):
    with pytest.raises(r.InvalidProbability, match="minimum_selection_confidence is"):
        asking(minimum_selection_confidence=value)


@pytest.mark.parametrize(
    ("value", "field"),
    [
        (asking(chat=None), "chat"),
        (details("a"), "description"),
        (r.Surface(id="a"), "thread_root"),
    ],
)
def test_some_nulls_must_be_spelt_out_in_json(value, field):
    assert type(value).model_validate_json(value.model_dump_json()) == value
    with pytest.raises(ValidationError, match=field):
        type(value).model_validate_json(value.model_dump_json(exclude={field}))


def test_a_decided_plan_loads_without_its_explanation():
    written = '{"kind": "decided", "decision": {"responder_id": "hub", "rung": "orchestrator"}}'
    assert r.Decided.model_validate_json(written).decision.responder_id == "hub"
