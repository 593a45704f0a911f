import pickle

import pytest

from hivekit.core import routing as r
from tests.core.routing.fixture import DESKS, LAB, OPS, ROSTER, changed


def people(*ids):
    return [r.Person(id=person, label="Someone") for person in ids]


def order(*agents, desk="lab"):
    return r.DeskOrder(desk_id=desk, ordered=agents)


def joins(agent, desk="lab"):
    return r.DeskMember(desk_id=desk, agent_id=agent)


def test_only_registered_agents_in_neither_list_are_active():
    roster = changed(ROSTER, tombstoned=["solo", "u1"])
    assert [member.id for member in roster.active] == ["hub", "mira", "otto", "pia", "quin"]
    assert not any(map(roster.is_active, ["rex", "solo", "ghost", "Mira", "u1"]))
    assert roster.is_person("u1")


@pytest.mark.parametrize(
    ("agents", "persons", "fault", "details"),
    [
        (["a", " "], [""], r.EmptyRosterMemberId, {"member_id": " "}),
        (["a", "a", ""], [], r.DuplicateRosterMemberId, {"member_id": "a"}),
        (["a"], ["\t"], r.EmptyPersonId, {"person_id": "\t"}),
        (["a"], ["a", "a"], r.DuplicatePersonId, {"person_id": "a"}),
    ],
)
def test_a_roster_raises_its_first_fault_every_time(agents, persons, fault, details):
    roster = changed(r.Roster.of(agents), people=people(*persons))
    for _ in range(2):
        with pytest.raises(fault) as raised:
            roster.check()
    assert vars(pickle.loads(pickle.dumps(raised.value))) == details


def test_additions_follow_founders_without_repeats_or_the_retired():
    desks = changed(DESKS, additions=[joins("quin"), joins("mira")])
    assert desks.members("lab", ROSTER) == ("mira", "otto", "quin")
    assert desks.lead("lab", ROSTER) == "mira"


def test_an_order_may_still_list_a_retired_member():
    desks = changed(DESKS, orders=[order("otto", "rex", "mira")])
    assert desks.members("lab", ROSTER) == ("otto", "mira")


def test_unregistered_members_stay_listed_but_are_not_active():
    desks = changed(
        DESKS, added=[r.Desk(id="x", name="X", members=["ghost"]), r.Desk(id="y", name="Y")]
    )
    assert (desks.lead("x", ROSTER), desks.active_members("x", ROSTER)) == ("ghost", ())
    assert desks.lead("y", ROSTER) is None


def test_a_desk_resolves_by_exact_id_and_then_exact_name():
    assert DESKS.resolve_id("Assays", ROSTER) == "lab"
    with pytest.raises(r.UnknownDesk):
        DESKS.resolve_id("assays", ROSTER)
    twins = changed(DESKS, added=[r.Desk(id="x", name="Assays"), r.Desk(id="y", name="ops")])
    assert twins.resolve_id("ops", ROSTER) == "ops"
    with pytest.raises(r.AmbiguousDesk) as raised:
        twins.resolve_id("Assays", ROSTER)
    assert raised.value.desk_ids == ("lab", "x")


@pytest.mark.parametrize(
    ("overlay", "fault"),
    [
        ({"added": [r.Desk(id=" ", name="")]}, r.EmptyDeskId),
        ({"added": [r.Desk(id="lab", name=" ")]}, r.EmptyDeskName),
        ({"added": [r.Desk(id="lab", name="main")]}, r.DuplicateDeskId),
        ({"added": [r.Desk(id="x", name="MAIN")]}, r.ReservedDeskIdentity),
        ({"added": [r.Desk(id="general", name="General")]}, r.ReservedDeskIdentity),
        ({"additions": [joins("quin", "Assays")], "orders": [order()]}, r.UnknownMemberDesk),
        ({"orders": [order(desk="Assays")]}, r.UnknownOrderDesk),
        ({"orders": [order("mira", "otto"), order()]}, r.DuplicateDeskOrder),
        ({"orders": [order("mira", "mira", "pia")]}, r.DuplicateOrderMember),
        ({"orders": [order("mira", "pia")]}, r.UnknownOrderMember),
        ({"orders": [order("pia", "quin", "rex", desk="ops")]}, r.UnknownOrderMember),
        ({"orders": [order("otto")]}, r.IncompleteOrder),
    ],
)
def test_any_query_raises_the_first_fault_of_the_whole_set(overlay, fault):
    with pytest.raises(fault):
        changed(DESKS, **overlay).lead("ops", ROSTER)


def test_an_incomplete_order_names_the_first_member_left_out():
    desks = changed(DESKS, orders=[order("otto")])
    desks.check(changed(ROSTER, retired=["rex", "mira"]))
    with pytest.raises(r.IncompleteOrder) as raised:
        desks.check(ROSTER)
    assert raised.value.agent_id == "mira"


def test_general_may_be_declared_in_its_exact_spelling():
    desks = r.DeskSet(declared=[r.Desk(id="General", name="General", members=["hub"])])
    assert desks.lead("General", ROSTER) == "hub"


def test_cached_checks_do_not_leak_into_copies_equality_or_json():
    assert ROSTER.is_active("mira")
    DESKS.check(ROSTER)
    assert not ROSTER.model_copy(update={"retired": ("mira",)}).is_active("mira")
    assert DESKS.model_copy(update={"declared": (OPS,)}).matching("lab", ROSTER) == ()
    fresh = r.DeskSet.model_validate_json(DESKS.model_dump_json())
    assert (fresh, hash(fresh)) == (DESKS, hash(DESKS))


def test_lead_mode_is_left_out_of_json():
    assert "responder_mode" not in OPS.model_dump()
    assert LAB.model_dump()["responder_mode"] == "auto"
