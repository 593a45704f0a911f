"""Worked examples, with the reference system's exact figures."""

import pytest

from hivekit.core import deliberation as core
from tests.core.deliberation.fixture import (
    FIVE,
    A,
    B,
    explain,
    rows,
    speakers,
    standings,
    step,
    supporters,
)


def urges(why):
    return [bid.urge for bid in why.bids]


def reasons(why):
    return [bid.reason for bid in why.bids]


@pytest.mark.parametrize(
    ("distance", "left"), [(0, 1000), (7, 825), (20, 500), (45, 219), (200, 0)]
)
def test_decay(distance, left):
    assert core.decay(distance, 20) == left


def test_salience():
    assert core.salience("propose", 0, core.SalienceWeights()) == 4200
    assert core.salience("support", 7, core.SalienceWeights(), relevance=80) == 3512


def test_the_blind_opening_reaches_a_fifth_member_in_a_second_round():
    first = step([], FIVE)
    assert speakers(first) == ["ana", "bo", "cy", "di"]
    assert {(turn.visibility, turn.round_start) for turn in first.turns} == {("blind", 1)}
    assert first.next_state.spent == 4
    assert [t.threshold for t in first.next_state.thresholds] == [500, 500, 500, 500, -250]

    second = step([f"{name} Hm." for name in speakers(first)], FIVE, first.next_state)
    assert [(t.agent_id, t.visibility, t.round_start) for t in second.turns] == [("ed", "blind", 5)]
    assert [t.threshold for t in second.next_state.thresholds] == [250] * 5


def test_two_camps_that_take_in_everyone_deadlock():
    assert supporters(A) == {"oak": ["ana", "cy"], "elm": ["bo", "di"]}
    assert [standing.support for standing in standings(A).values()] == [1400, 1400]
    assert step(A) == core.Deadlocked(topics=("oak", "elm"))


def test_a_member_in_neither_camp_keeps_the_episode_going():
    why = explain(A, FIVE)
    assert why.consensus == core.Deadlock(topics=("oak", "elm"))
    assert urges(why) == [16324, 16324, 14324, 14324, 15824]
    assert reasons(why) == ["addressed", "addressed", "salience", "salience", "dissent"]
    assert [(turn.agent_id, turn.visibility) for turn in why.step.turns] == [("ed", "blind")]


def test_an_objection_breaks_the_deadlock_and_a_commit_ends_it():
    lines = [*A, "ana !object >5 ^2"]
    why = explain(lines)
    assert why.standings[1] == core.TopicStanding(
        topic="elm", supporters=("bo",), silenced=("di",), support=900
    )
    assert urges(why) == [20174, 20174, 18174, 20174]
    [turn] = why.step.turns
    assert (turn.agent_id, turn.phase, turn.visibility) == ("ana", "commit", "full")
    assert why.step.next_state.commit_boundary == 6

    outcome = step([*lines, "ana !commit #oak"], state=why.step.next_state)
    assert (outcome.step, outcome.topic) == ("converged", "oak")
    assert outcome.standing.supporters == ("ana", "cy")


def test_a_refutation_counts_only_under_a_cap():
    lines = [*A, "cy !refute #elm ^2"]
    assert standings(lines)["elm"].refuted_by == ("cy",)
    assert step(lines).step == "deadlocked"

    why = explain(lines, quorum={"refutation_cap": 1})
    assert urges(why) == [20324, 20324, 15324, 18324]
    assert why.dominant == ("cy",)
    assert [(turn.agent_id, turn.phase) for turn in why.step.turns] == [("ana", "commit")]


def test_supports_without_evidence_do_not_count_when_it_is_required():
    assert supporters(A, require_evidential=True) == {"oak": ["ana"], "elm": ["bo"]}
    why = explain(A, quorum={"require_evidential": True})
    assert urges(why) == [16324, 16324, 15824, 15824]
    assert reasons(why)[2:] == ["dissent", "dissent"]
    assert [(turn.agent_id, turn.phase) for turn in why.step.turns] == [("ana", "deliberate")]


def test_the_directory_calls_on_whoever_knows():
    policy = {"quorum": {"threshold": 3}, "directory": {}}
    why = explain(B, **policy)
    assert [(e.agent_id, e.specialisation, e.weight) for e in why.directory.entries] == [
        ("bo", 585, 1755),
        ("cy", 925, 2775),
    ]
    assert urges(why) == [14824, 9824, 14074, 12824]
    assert (reasons(why)[0], reasons(why)[2]) == ("addressed", "knows")

    cy = explain([*B, "di !support #oak ^2"], **policy).directory.entries[1]
    assert (cy.agent_id, cy.specialisation, cy.credibility, cy.weight) == ("cy", 900, 1000, 4700)


@pytest.mark.parametrize(
    ("seat", "visibility", "seen"), [("bo", "blind", [1, 3]), ("di", "full", [1, 2, 3, 5])]
)
def test_project_for(seat, visibility, seen):
    turn = core.HiveTurn(
        agent_id=seat,
        phase="deliberate",
        visibility=visibility,
        reason="salience",
        watermark=1,
        round_start=3,
    )
    assert [row.sequence for row in core.project_for(turn, rows(*A))] == seen
