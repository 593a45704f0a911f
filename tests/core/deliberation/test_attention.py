"""Bids, and the directory that feeds them."""

import pytest

from hivekit.core import deliberation as core
from tests.core.deliberation.fixture import FOUR, B, rows


def bids(lines, thresholds=(), **policy):
    traces = core.read(rows(*lines))
    placed = core.bids(traces, len(lines) + 1, FOUR, core.EpisodePolicy(**policy), thresholds)
    return {bid.agent_id: bid for bid in placed}


def directory(lines, thresholds=(), **policy):
    traces = core.read(rows(*lines))
    return core.directory(traces, len(lines) + 1, core.DirectoryPolicy(**policy), thresholds)


def record(agent, threshold=0, affinity=()):
    return core.AgentThreshold(agent_id=agent, threshold=threshold, affinity=affinity)


def test_a_member_bids_once_its_urge_reaches_its_threshold():
    placed = bids(["ana !propose #oak"], [record("ana", 4200), record("bo", 4201)])
    assert {name: bid.urge for name, bid in placed.items()} == {"ana": 0, "cy": 4200, "di": 4200}


def test_the_first_affinity_counts_up_to_100():
    placed = bids(["ana !propose #oak"], [record("bo", affinity=[("oak", 255), ("oak", 0)])])
    assert placed["bo"].urge - placed["cy"].urge == 1000


def test_supports_stop_urging_at_the_repetition_cap():
    lines = ["ana !propose #oak", "bo !support #oak ^2"]
    urge = {cap: bids(lines, repetition_cap=cap)["di"].urge for cap in (0, 2, 3)}
    assert urge[0] == urge[3] == urge[2] + 3000


def test_the_first_of_the_quietest_is_called_on_when_someone_dominates():
    placed = bids(["ana !propose #oak ^1"])
    assert [(bid.urge, bid.reason) for bid in placed.values()][:3] == [
        (1200, "salience"),
        (5200, "quiet"),
        (4200, "salience"),
    ]


def test_citing_ones_own_row_addresses_nobody():
    assert bids(["ana !question", "ana !question ^2"])["ana"].reason == "salience"
    assert bids(["ana !question", "operator !question >2"])["ana"].reason == "addressed"
    assert bids(["ana Plain prose.", "bo !question >2"])["ana"].reason == "salience"


@pytest.mark.parametrize(("cap", "expert"), [(None, "di"), (2, "di"), (1, "cy")])
def test_a_deferral_moves_the_contested_topic_until_the_cap(cap, expert):
    lines = ["cy !evidence #oak", "di !evidence #elm", "ana !propose #oak", "bo !defer #elm"]
    placed = bids(lines, directory={}, defer_cap=cap)
    assert [name for name, bid in placed.items() if bid.reason == "knows"] == [expert]


def test_an_expert_who_has_taken_a_side_is_not_called_on():
    assert (
        bids([*B, "cy !propose #oak"], directory={}, quorum={"threshold": 4})["cy"].reason
        != "knows"
    )


def test_a_cite_credits_once_and_an_objection_debits_every_topic_of_the_row():
    lines = ["ana !evidence", "ana !evidence", "bo !question #oak ^2 ^3"]
    assert [(e.agent_id, e.topic, e.credibility) for e in directory(lines).entries] == [
        ("ana", "oak", 1000)
    ]
    assert directory([*lines, "cy !object >2"], discredit=5).entries[0].credibility == 975 - 500
    assert directory([*lines, "cy !object >2"]).entries == ()


def test_a_deferral_zeroes_the_weight_and_keeps_the_entry():
    known = directory(["ana !evidence #oak", "ana !defer #oak"])
    assert known.weight("ana", "oak") == 0
    assert known.top_among("oak", ["bo", "ana"]) == "ana"
    assert known.top_among("oak", ["bo"]) is None
    assert known.top("elm") is None


def test_declared_affinities_are_a_prior_and_ties_have_an_order():
    known = directory(
        [], [record(name, affinity=[("oak", 200), ("elm", 0)]) for name in ("cy", "bo")]
    )
    assert [(e.agent_id, e.topic, e.weight) for e in known.entries] == [
        ("bo", "oak", 1000),
        ("cy", "oak", 1000),
    ]
    assert (known.top("oak"), known.top_among("oak", ["cy", "bo"])) == ("bo", "cy")
    assert known.knows("bo", "oak", core.DirectoryPolicy())
    assert not known.knows("bo", "oak", core.DirectoryPolicy(floor=1001))


def test_two_records_for_one_member_are_refused():
    for fold in (bids, directory):
        with pytest.raises(core.DuplicateAgentThreshold):
            fold([], [record("bo"), record("bo")])
