"""Invariants of episodes whose agents and router act at random."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.host.completion.fixture import Crash, FullJournal, play, play_to_the_end, random_episode

seeds = st.integers(0, 10**6)


def unbroken(seed, **options):
    journal = FullJournal()
    return journal, play_to_the_end(journal, **random_episode(seed, **options))


@given(seeds)
def test_an_episode_ends_within_its_wall(seed):
    journal, ending = unbroken(seed)
    wall = random_episode(seed)["policy"]["turn_wall"]
    assert len(journal.turns) == journal.snapshot.turns <= wall
    assert journal.snapshot.finished == (ending == "finished")
    assert ending != "TurnWall" or len(journal.turns) == wall


@given(seeds)
def test_no_hand_over_is_lost(seed):
    journal, ending = unbroken(seed)
    made = [said.message for t in journal.turns for said in t.calls if said.kind == "broadcast"]
    fates = [e for e in journal.events if e.kind in ("broadcast", "unplaced", "discharged")]
    assert Counter(journal.log.rows[e.at - 1].content for e in fates) == Counter(made)

    taken = {(seat, e.at) for e in fates if e.kind == "broadcast" for seat in e.to}
    briefs = [turn.job.brief for turn in journal.turns]
    shown = {(brief.seat, brief.handed.origin) for brief in briefs if brief.handed}
    desk = journal.snapshot.desk
    queued = {(seat, work.origin) for seat, queue in desk.ledger.queues.items() for work in queue}
    handed = journal.snapshot.handed
    held = {(seat, handed[seat].origin) for seat in desk.episode.pending_ids if seat in handed}
    assert taken == shown | queued | held
    assert ending != "finished" or taken == shown


@given(seeds)
def test_private_rows_reach_only_their_readers(seed):
    journal, _ = unbroken(seed)
    rows = journal.log.rows
    for row in rows:
        root = rows[row.parent - 1] if row.parent else row
        if row.author.type == "agent" and root.audience.kind == "aside" and "says" in row.content:
            readers = {root.author.id, *root.audience.members}
            others = (t for t in journal.turns if t.job.brief.seat not in readers)
            assert not any(row.content in turn.end.prompt for turn in others)


@settings(max_examples=12)
@given(seeds)
def test_rows_do_not_depend_on_which_turn_finishes_first(seed):
    early, _ = unbroken(seed, delay=lambda turn: 0.002 * (turn.number % 5))
    late, _ = unbroken(seed, delay=lambda turn: 0.002 * (-turn.number % 5))
    assert early.log.rows == late.log.rows
    assert early.snapshot == late.snapshot


def check_every_crash(seed):
    expected, ending = unbroken(seed)
    for moment in range(1, expected.moments + 1):
        journal = FullJournal(crash_at=[moment])
        with pytest.raises(Crash):
            play(journal, **random_episode(seed))
        assert play_to_the_end(journal, **random_episode(seed)) == ending
        assert journal.log.rows == expected.log.rows
        assert journal.snapshot == expected.snapshot


@pytest.mark.parametrize("seed", [3, 4])
def test_a_crash_before_or_after_any_write_changes_nothing(seed):
    check_every_crash(seed)


@pytest.mark.slow
@settings(max_examples=20)
@given(seeds)
def test_a_crash_before_or_after_any_write_of_many_episodes_changes_nothing(seed):
    check_every_crash(seed)


@settings(max_examples=20)
@given(seeds, st.sets(st.integers(1, 200), min_size=10, max_size=60))
def test_crashes_while_resuming_change_nothing(seed, moments):
    journal = FullJournal(crash_at=moments)
    play_to_the_end(journal, **random_episode(seed))
    assert journal.log.rows == unbroken(seed)[0].log.rows


def test_random_episodes_reach_every_kind_of_event_and_ending():
    met = set()
    for seed in range(40):
        journal, ending = unbroken(seed)
        met |= {ending, *(event.kind for event in journal.events)}
    assert met == {
        *("finished", "Stalled", "TurnWall", "nudged", "parked", "resumed", "broadcast", "asked"),
        *("unplaced", "completed_by_broadcast", "discharged", "handoff", "refused", "concluded"),
    }
