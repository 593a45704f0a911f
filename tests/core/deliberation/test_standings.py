import pytest

from hivekit.core import deliberation as core
from tests.core.deliberation.fixture import A, row, rows, standings, supporters


def test_a_support_needs_grounds_and_a_proposal_does_not():
    lines = ["ana !propose #oak", "bo !support #oak", "operator !propose #elm"]
    assert supporters(lines) == {"oak": ["ana"]}
    assert supporters(lines, require_grounded=False) == {"oak": ["ana", "bo"]}


def test_repeats_add_to_support_and_not_to_the_head_count():
    oak = standings(["ana !propose #oak", "ana !support #oak ^2"])["oak"]
    assert (oak.supporters, oak.support) == (("ana",), 1400)
    assert not oak.carries(core.QuorumPolicy())


def test_a_refuter_backs_nothing_it_refuted_before_or_after():
    lines = [
        "ana !propose #oak",
        "ana !refute #oak ^1",
        "ana !support #oak ^2",
        "bo !refute #elm ^1",
    ]
    assert standings(lines) == {}


def test_an_objection_silences_every_topic_of_its_target_and_later_backing():
    lines = ["ana !propose #oak\n!propose #elm", "bo !object #ash >2 ^1", "ana !support #oak ^2"]
    assert [(s.supporters, s.silenced, s.support) for s in standings(lines).values()] == [
        ((), ("ana",), 0)
    ] * 2


@pytest.mark.parametrize(
    ("objection", "quorum", "silences"),
    [
        ("ana !object >2 ^1", {}, False),
        ("bo !object >2", {}, False),
        ("bo !object >2", {"require_grounded": False}, True),
        ("operator !object >2 ^1", {}, True),
        ("bo !object >2 ^1", {"require_evidential": True}, False),
        ("bo !object >2 ^1\n!evidence", {"require_evidential": True}, True),
        (
            "bo !object >2\n!evidence",
            {"require_evidential": True, "require_grounded": False},
            False,
        ),
        ("operator !object >2 ^1\n!evidence", {"require_evidential": True}, False),
    ],
)
def test_which_objections_count(objection, quorum, silences):
    assert standings(["ana !propose #oak", objection], **quorum)["oak"].silenced == (
        ("ana",) if silences else ()
    )


def test_silence_ends_when_the_target_leaves_the_window():
    lines = ["ana !propose #oak", "bo !object >2 ^1", "ana !support #oak ^2"]
    assert supporters(lines, window=2) == {"oak": []}
    assert supporters(lines, window=1) == {"oak": ["ana"]}


def test_a_chain_of_cites_must_reach_evidence_inside_the_window():
    lines = ["operator !evidence", "ana !question ^2", "bo !support #oak ^3"]
    assert supporters(lines, require_evidential=True) == {"oak": ["bo"]}
    assert supporters(lines, require_evidential=True, window=1) == {}
    assert (
        supporters(["ana !support #oak ^3", "bo !support #oak ^2"], require_evidential=True) == {}
    )


def test_later_traces_are_outside_the_window():
    found = core.standings(core.read(rows(*A)), 2, core.QuorumPolicy())
    assert [(s.topic, s.supporters) for s in found] == [("oak", ("ana",))]


def test_the_live_basis_counts_only_live_rows():
    traces = core.read([row(2, "ana !propose #oak"), row(90, "bo !propose #elm")])

    def topics(**basis):
        return [s.topic for s in core.standings(traces, 90, core.QuorumPolicy(window=1), **basis)]

    assert topics() == topics(live=[2, 50, 90]) == ["elm"]
    assert topics(live=[90, 2]) == ["oak", "elm"]


@pytest.mark.parametrize(
    ("heard", "state"), [(2, "deliberating"), (3, "quorum"), (4, "deadlocked")]
)
def test_consensus_counts_the_options_that_carry(heard, state):
    found = core.consensus(standings(A[:heard]).values(), core.QuorumPolicy())
    assert (found.state, found.topics) == (state, ("oak", "elm")[: heard - 2])
