import pytest

from hivekit.core import completion as c
from hivekit.core.routing import Desk, RoutingPolicy
from tests.core.completion.fixture import (
    DONE,
    LAB,
    SEATS,
    Picks,
    ask,
    candidates,
    hand_on,
    make_driver,
    routed_to,
)


class Channel:
    """A bare driver, whose rows are numbered from 2."""

    def __init__(self, starters=("ada",), seats=SEATS, **settings):
        self.driver = make_driver(seats, **settings)
        episode = c.CompletionState.opened(LAB, 1, seats).started_by(starters)
        self.state = self.driver.start(episode)

    def say(self, seat, utterance, routing=None, at=None):
        at = at or self.state.freshness_floor + 1
        row = c.CommittedUtterance(author_id=seat, sequence=at, utterance=utterance)
        routing = routing or c.BroadcastRouting()
        self.state, actions = self.driver.apply_committed(self.state, row, routing)
        return actions


@pytest.mark.parametrize(
    ("members", "known", "bound", "fault"),
    [
        ([], [], [], c.EmptyHive),
        (["ada", " "], ["ada"], ["ada"], c.InvalidHiveId),
        (["none"], ["none"], ["none"], c.InvalidHiveId),
        (["ada", "ada"], ["ada"], ["ada"], c.DuplicateHiveId),
        (["ada"], ["ada"], ["ada", "ada"], c.DuplicateHiveId),
        (["ada"], ["ada"], [], c.MembershipMismatch),
    ],
)
def test_a_hive_refuses(members, known, bound, fault):
    desk = Desk(id="lab", name="Lab", members=members)
    with pytest.raises(fault):
        c.BoundHive(desk, candidates(known), [(seat, None) for seat in bound])


def test_a_mismatch_names_both_sides_and_a_handle_may_be_shared():
    desk, agent = Desk(id="lab", name="Lab", members=["ada", "bo"]), object()
    with pytest.raises(c.MembershipMismatch) as caught:
        c.BoundHive(desk, candidates(["ada", "zed"]), {"ada": agent, "bo": agent})
    assert (caught.value.missing, caught.value.outsiders) == (["bo"], ["zed"])
    hive = c.BoundHive(desk, candidates(["bo", "ada"]), {"ada": agent, "bo": agent})
    assert hive.binding("bo") is agent
    assert [candidate.id for candidate in hive.candidates] == ["ada", "bo"]


@pytest.mark.parametrize(
    ("setting", "fault"), [("round_width", c.ZeroRoundWidth), ("queue_depth", c.ZeroQueueDepth)]
)
def test_zero_is_refused(setting, fault):
    with pytest.raises(fault):
        make_driver(**{setting: 0})


def test_a_row_is_folded_once():
    desk = Channel()
    desk.say("ada", hand_on(), at=5)
    before = desk.state
    assert desk.say("ada", hand_on(), at=5) == ()
    assert desk.state == before
    with pytest.raises(c.DuplicateCommittedSequence):
        desk.say("ada", DONE, at=5)
    with pytest.raises(c.StaleCommittedEvent):
        desk.say("bo", DONE, at=4)
    with pytest.raises(c.OutOfHiveParticipant):
        desk.say("zed", DONE)
    assert (desk.state.revision, desk.state.freshness_floor) == (1, 5)


@pytest.mark.parametrize(
    ("to", "fault"),
    [
        ((), c.EmptyDmRecipients),
        (("zed",), c.UnknownDmRecipient),
        (("bo", "bo"), c.DuplicateDmRecipient),
        (("bo", "cy"), c.DmTooWide),
    ],
)
@pytest.mark.parametrize("kind", [c.Ask, c.Dm])
def test_recipients_are_checked(kind, to, fault):
    with pytest.raises(fault):
        Channel(round_width=1).say("ada", kind(to=to, message="hello"))


def test_only_a_dm_from_the_askee_to_the_asker_lifts_a_hold():
    desk = Channel()
    assert desk.say("ada", ask("cy", "bo")) == (c.DeliverDm(to=["cy", "bo"], message="which one?"),)
    desk.say("bo", c.Post(message="the red one"))
    desk.say("bo", c.Dm(to=["cy"], message="the red one"))
    desk.say("bo", DONE)
    with pytest.raises(c.AwaitingReply) as caught:
        desk.say("ada", DONE)
    assert caught.value.waiting_on == ["bo", "cy"]
    for askee in ("bo", "cy"):
        desk.say(askee, c.Dm(to=["ada"], message="red"))
    desk.say("ada", DONE)
    assert desk.state.quiescent


def test_work_that_was_not_shown_cannot_be_completed():
    desk = Channel()
    desk.state = desk.state.delivered("bo", 1)
    desk.say("ada", hand_on())
    with pytest.raises(c.UndeliveredAssignment):
        desk.say("bo", DONE)
    desk.state = desk.state.delivered("bo", 2).delivered("bo", 1)
    desk.say("bo", DONE)
    assert desk.state.quiescent


def test_any_accepted_row_wakes_a_stalled_seat():
    desk = Channel()
    desk.state = desk.state.delivered("ada", 1).ran("ada")
    assert (desk.state.due, desk.state.stalled) == ((), ("ada",))
    assert desk.state.owing_turn("ada").due == ("ada",)
    desk.say("ada", c.Post(message="thinking"))
    assert (desk.state.due, desk.state.stalled) == (("ada",), ())


def test_a_broadcast_needs_routing_inputs():
    desk = Channel()
    row = c.CommittedUtterance(author_id="ada", sequence=2, utterance=hand_on())
    with pytest.raises(c.MissingBroadcastRouting):
        desk.driver.apply_committed(desk.state, row)


@pytest.mark.parametrize("router", [None, Picks(lambda request: 1 / 0)])
def test_the_fallback_wraps_round_the_seat_order(router):
    desk = Channel(["cy"])
    (run,) = desk.say("cy", hand_on(), c.BroadcastRouting(primary=router))
    assert (run.agent_ids, run.plan.reason) == (("ada",), "provider_unavailable")


def test_seats_that_were_handed_work_come_first_in_the_order():
    desk = Channel()
    desk.say("ada", hand_on(), routed_to("cy"))
    assert desk.state.seat_order == ("cy", "ada", "bo")
    (run,) = desk.say("cy", hand_on())
    assert run.agent_ids == ("ada",)
    assert desk.state.pending_order == ("ada",)


def test_the_router_sees_the_others_and_the_narrower_width():
    router = Picks(lambda request: ["cy", "bo"])
    routing = c.BroadcastRouting(primary=router, policy=RoutingPolicy(round_width=3))
    (wide,) = Channel().say("ada", hand_on(), routing)
    (narrow,) = Channel(round_width=1).say("ada", hand_on(), routing)
    assert (wide.agent_ids, narrow.agent_ids) == (("cy", "bo"), ("cy",))
    assert [candidate.id for candidate in router.requests[0].candidates] == ["bo", "cy"]
    assert c.starters(wide.plan, "ada") == ["cy", "bo"]


def test_a_lone_seat_keeps_its_work_and_is_owed_a_turn():
    desk = Channel(seats=("ada",))
    assert desk.say("ada", hand_on()) == ()
    assert desk.state.delivered("ada", 2).due == ("ada",)


def test_a_full_queue_is_skipped_and_a_queue_empties_oldest_first():
    desk = Channel(SEATS, queue_depth=2)
    for work in ("first", "second"):
        assert desk.say("ada", hand_on(work), routed_to("bo"))
    assert desk.say("cy", hand_on("third"), routed_to("bo")) == ()
    assert desk.state.episode.pending_ids == ("bo", "cy")
    (first,) = desk.say("bo", DONE)
    _, second = desk.say("bo", hand_on(), routed_to("ada"))
    assert (first.handoff.body, second.handoff.body) == ("first", "second")
    assert first.handoff.model_dump() == {"from": "ada", "body": "first", "origin": 2}
    assert desk.state.episode.open_at("bo") == 6


def test_an_author_who_awaits_an_answer_keeps_its_work():
    desk = Channel()
    desk.say("ada", ask("cy"))
    desk.say("ada", hand_on())
    assert desk.state.episode.pending_ids == ("ada", "bo")


def test_the_budget_outlasts_the_assignment_and_a_new_one_resets_it():
    desk, routing = Channel(broadcast_budget=1), routed_to("bo")
    desk.say("ada", hand_on(), routing)
    with pytest.raises(c.BudgetSpent):
        desk.say("ada", hand_on(), routing)
    assert len(routing.primary.requests) == 1
    desk.say("bo", hand_on(), routed_to("ada"))
    assert desk.say("ada", hand_on(), routing)
