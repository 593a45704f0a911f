import pytest
from pydantic import TypeAdapter

from hivekit.core import deliberation as core
from hivekit.core.errors import InputError
from hivekit.core.routing import DeskSet, DuplicateRosterMemberId, Roster, UnknownDesk
from hivekit.core.values import PolicyError
from tests.core.deliberation.fixture import (
    FOUR,
    OPENED,
    A,
    desk_of,
    row,
    rows,
    speakers,
    step,
)

AGREED = ["ana !propose #oak", "bo !propose #oak", "cy Hm.", "di Hm."]


def state(**changes):
    return OPENED.model_copy(update=changes)


@pytest.mark.parametrize(
    ("members", "budget", "width", "threshold", "half_life"),
    [(0, 6, 1, 2, 20), (3, 9, 3, 2, 20), (4, 12, 4, 3, 20), (32, 96, 32, 17, 32)],
)
def test_for_room(members, budget, width, threshold, half_life):
    assert core.EpisodePolicy.for_room(members) == core.EpisodePolicy(
        turn_budget=budget,
        round_width=width,
        quorum={"threshold": threshold, "window": budget},
        weights={"half_life": half_life},
    )


@pytest.mark.parametrize(
    ("field", "error"),
    [
        ("defer_cap", core.ZeroDeferCap),
        ("round_width", core.ZeroRoundWidth),
        ("revealed_width", core.ZeroRoundWidth),
        ("directory.half_life", core.ZeroDirectoryHalfLife),
        ("directory.window", core.ZeroDirectoryWindow),
        ("weights.half_life", core.ZeroHalfLife),
        ("quorum.threshold", core.ZeroQuorumThreshold),
        ("quorum.window", core.ZeroQuorumWindow),
        ("quorum.refutation_cap", core.ZeroRefutationCap),
    ],
)
def test_a_meaningless_zero_has_its_own_error(field, error):
    with pytest.raises(error, match=f"{field.split('.')[-1]} is 0"):
        core.EpisodePolicy().replace({field: 0})


def test_a_policy_that_skipped_validation_is_refused_when_used():
    quorum = core.QuorumPolicy().model_copy(update={"window": 0})
    policy = core.EpisodePolicy().model_copy(update={"quorum": quorum})
    with pytest.raises(core.ZeroQuorumWindow):
        core.step(OPENED, [], *desk_of(FOUR), policy)
    with pytest.raises(core.ZeroQuorumWindow):
        core.standings([], 1, quorum)


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"turn_budgt": 3}, "Did you mean 'turn_budget'"),
        ({"threshold": 3}, "Did you mean 'quorum.threshold'"),
        ({"quorum": {"window": -1}}, "quorum.window is -1"),
        ({"quorum": {"threshold": 0}}, "quorum.threshold is 0"),
    ],
)
def test_a_bad_policy_names_the_field(fields, advice):
    with pytest.raises(PolicyError, match=advice):
        core.EpisodePolicy(**fields)


def test_the_roster_desk_and_thresholds_are_checked():
    roster, desks = desk_of(FOUR)
    policy = core.EpisodePolicy()
    with pytest.raises(DuplicateRosterMemberId):
        core.step(OPENED, [], Roster.of(["ana", "ana"]), desks, policy)
    with pytest.raises(UnknownDesk):
        core.step(OPENED, [], roster, DeskSet(), policy)
    with pytest.raises(core.UnknownThresholdMember) as caught:
        step([], state=state(thresholds=(core.AgentThreshold(agent_id="zed"),)), turn_budget=0)
    assert (caught.value.agent_id, caught.value.desk_id) == ("zed", "lab")
    with pytest.raises(core.DuplicateAgentThreshold):
        step([], state=state(thresholds=(core.AgentThreshold(agent_id="bo"),) * 2))


def test_a_retired_member_neither_counts_nor_speaks():
    roster, desks = desk_of(FOUR)
    roster = Roster(members=roster.members, retired=("di",))
    why = core.explain(OPENED, rows(*A), roster, desks, core.EpisodePolicy())
    assert (why.at, why.consensus.topics, why.visibility) == (4, ("oak",), "full")


def test_a_zero_budget_is_exhausted_at_once():
    assert step([], turn_budget=0) == core.Exhausted(spent=0, standings=(), visibility="blind")


def test_a_commit_counts_only_after_the_boundary_and_within_the_budget():
    lines = [*AGREED, "operator !commit #oak"]
    assert step(lines).step == "speak"
    assert step(lines, state=state(phase="commit", commit_boundary=6)).step == "speak"
    assert step(lines, state=state(phase="commit", commit_boundary=5)).topic == "oak"
    assert step(lines, state=state(phase="commit", commit_boundary=5, spent=12)).step == "exhausted"


def test_the_commit_phase_outlasts_its_quorum():
    spoken = step([*AGREED, "cy !object >2 ^1"], state=state(phase="commit", commit_boundary=5))
    assert (spoken.turns[0].phase, spoken.next_state.commit_boundary) == ("commit", 5)


def test_at_width_one_a_blind_round_may_call_on_someone_heard():
    assert speakers(step(["ana !question"], round_width=1)) == ["ana"]
    assert speakers(step(["ana !question"], round_width=2)) == ["bo", "cy"]


def test_a_round_is_cut_to_the_budget_and_listed_in_desk_order():
    lines = ["di !question", "cy !question ^2"]
    assert speakers(step(lines, blind_round=False, revealed_width=4, turn_budget=2)) == [
        "ana",
        "di",
    ]


def test_a_room_in_which_nobody_bids_is_idle():
    reluctant = tuple(core.AgentThreshold(agent_id=name, threshold=1) for name in FOUR)
    assert step([], state=state(thresholds=reluctant)) == step([], members=()) == core.Idle()


def test_rows_before_the_watermark_do_not_count():
    assert step(A, state=state(watermark=5)).turns[0].round_start == 5


def test_steps_and_states_round_trip_through_json():
    steps = TypeAdapter(core.HiveStep)
    for result in (step([]), step(A), step(A, turn_budget=0), core.Idle()):
        assert steps.validate_json(result.model_dump_json()) == result
    assert '"commit_boundary":null' in OPENED.model_dump_json()


def test_a_blind_view_hides_peers_asides_and_standings():
    transcript = [*rows(*A[:2]), row(4, "ana Psst.", aside=("bo",)), row(5, "operator Hurry.")]
    room = core.Deliberation(FOUR, core.EpisodePolicy(), 1, transcript)
    turn = room.step(OPENED).turns[0].model_copy(update={"agent_id": "bo"})
    view = room.view(turn)
    assert [message.sequence for message in view.messages] == [1, 3, 5]
    assert [standing.topic for standing in view.standings] == ["elm"]


def test_a_full_view_shows_a_stub_for_others_asides():
    transcript = [*rows(*A[:2]), row(4, "bo Psst.", aside=("ana",)), row(5, "bo Hm.")]
    room = core.Deliberation(FOUR, core.EpisodePolicy(blind_round=False), 1, transcript)
    view = room.view(room.step(OPENED).turns[0])
    assert [message.readable() is None for message in view.messages].count(True) == 1


def test_a_deliberation_refuses_rows_out_of_order_and_a_foreign_state():
    room = core.Deliberation(FOUR, core.EpisodePolicy(), 1, rows(*A))
    with pytest.raises(InputError, match="rising order"):
        room.append(row(5, "ana Again."))
    with pytest.raises(InputError, match="watermark"):
        room.step(state(watermark=0))
