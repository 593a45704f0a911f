import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.rooms import Reading, RecordedRooms, TruthHidden
from tests.support.recorded import ballots, drawn


def test_an_answer_reads_forty_plus_the_gap_and_a_blank_reads_forty():
    room = ballots("B-", gap=25).room(0)
    assert room.ask("m0") == Reading("m0", "B", {"A": 40, "B": 65, "C": 40, "D": 40})
    assert room.ask("m1") == Reading("m1", None, dict.fromkeys("ABCD", 40))


def test_probabilities_set_the_scores_and_the_stated_answer_stays_the_favourite():
    stated = [[[0.7, 0.3], [np.nan, np.nan], [0.9, 0.1]]]
    room = ballots("BB-", options=2, probabilities=stated).room(0)
    assert (room.ask("m0").favourite, room.ask("m0").scores) == ("B", {"A": 82, "B": 58})
    assert room.ask("m0") == Reading("m0", "B", {"A": 82, "B": 58}, False, {"A": 0.7, "B": 0.3})
    assert room.ask("m1").scores == {"A": 40, "B": 100}
    assert (room.ask("m2").favourite, room.ask("m2").scores) == (None, {"A": 40, "B": 40})


def test_a_room_counts_calls_rounds_and_cost():
    room = ballots("ABC", costs=[[1, 10, np.nan]]).room(0)
    room.ask_all(["m0", "m1"])
    room.ask("m0")
    room.ask_all([])
    assert (room.calls, room.rounds, room.cost) == (3, 2, 12)
    room.ask("m2")
    assert room.cost is None


def test_the_truth_is_hidden():
    with pytest.raises(TruthHidden, match="ceiling"):
        hk.compare(ballots("AB"), lambda room: room.truth)


def test_option_texts_follow_their_options_through_the_shuffle():
    rooms = ballots("A", "B", options=2, option_texts=[["yes", "no"], None], tasks=["Well?", None])
    first, second = rooms
    assert (first.task, first.option_texts) == ("Well?", {"A": "yes", "B": "no"})
    assert (second.task, second.option_texts) == ("", {})


def test_no_model_is_always_first_and_no_option_always_wins_a_tie():
    rooms = list(ballots(*["ABCD"] * 400))
    for firsts in (
        Counter(room.members[0] for room in rooms),
        Counter(room.options[0] for room in rooms),
        Counter(room.break_tie("ABCD") for room in rooms),
        Counter(room.options.index(room.break_tie("ABCD")) for room in rooms),
    ):
        assert len(firsts) == 4
        assert all(70 < count < 130 for count in firsts.values())


@given(st.permutations(range(4)), st.permutations(range(3)), st.permutations(range(6)))
def test_the_order_of_members_options_and_questions_changes_no_room(members, options, questions):
    answers = np.random.default_rng(0).integers(3, size=(6, 4))

    def seen(members, options, questions):
        slot_of = np.argsort(options)
        rooms = RecordedRooms(
            ids=[f"q{number}" for number in questions],
            members=[f"m{number}" for number in members],
            labels="ABC",
            options=[options] * 6,
            truth=[slot_of[0]] * 6,
            answers=slot_of[answers[np.ix_(questions, members)]],
        )
        read = {r.id: (r.members, r.options, r.ask_all(), r.break_tie("ABC")) for r in rooms}
        return read, set(rooms.split()[1].ids), set(rooms.keys)

    assert seen(members, options, questions) == seen(*(list(range(n)) for n in (4, 3, 6)))


@given(st.integers(0, 99), st.sampled_from([0.2, 0.5, 0.75]))
def test_a_split_is_a_partition_that_is_even_in_every_subject(seed, share):
    rooms = drawn(101)
    train, test = rooms.split(share, seed)
    assert sorted([*train.ids, *test.ids]) == sorted(rooms.ids)
    assert abs(len(test) - 101 * share) <= 0.5
    for subject, size in Counter(rooms.room_subjects).items():
        assert abs(Counter(test.room_subjects)[subject] - size * share) <= 1


def test_a_split_follows_its_seed_and_keeps_repeats_together():
    rooms = ballots(*["AB"] * 40, questions=np.arange(40) // 4)
    train, test = rooms.split(seed=1)
    assert len(test) == 20
    assert not set(train.questions) & set(test.questions)
    assert set(test.ids) == set(rooms.split(seed=1)[1].ids) != set(rooms.split(seed=2)[1].ids)


def test_select_narrows_and_leaves_the_original():
    rooms = drawn()
    law = rooms.select(members=["m3", "m1"], subjects="law")
    assert (law.members, law.subjects, len(rooms.members)) == (("m3", "m1"), ("law",), 5)
    whole = rooms.to_frame().query("subject == 'law' and model == 'm3'")
    assert law.to_frame().query("model == 'm3'").to_csv(index=False) == whole.to_csv(index=False)
    assert list(rooms.select(questions=["q0-7"]).ids) == ["q0-7"]


def test_the_fingerprint_follows_the_content():
    rooms = ballots("AB", "BB")
    assert rooms.fingerprint == ballots("AB", "BB").fingerprint
    assert rooms.fingerprint == pickle.loads(pickle.dumps(rooms)).fingerprint
    others = [
        ballots("AB", "BC"),
        rooms.replace(gap=30),
        rooms.select(members="m0"),
        *rooms.split(),
    ]
    assert len({rooms.fingerprint, *(other.fingerprint for other in others)}) == 6


def test_the_frame_reads_back_as_the_same_rooms():
    stated = [[[0.7, 0.3], [0.4, 0.6], [0.45, 0.55]], [[0.9, 0.1], [np.nan] * 2, [np.nan] * 2]]
    present = [[True] * 3, [True, True, False]]
    known = {"probabilities": stated, "present": present, "costs": [[1, 2, 3]] * 2}
    rooms = ballots("ABB", "A-B", options=2, subjects=["art", "law"], **known)
    arms = [hk.arms.Vote(), hk.arms.Mean()]
    again = hk.read_answers(rooms.to_frame())
    pd.testing.assert_frame_equal(*(hk.compare(r, arms).to_frame() for r in (rooms, again)))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda rooms: rooms.select(members=["M1"]), "Did you mean 'm1'"),
        (lambda rooms: rooms.select(members=[]), "members is empty"),
        (lambda rooms: rooms.select(subjects=["math"]), "Did you mean 'maths'"),
        (lambda rooms: rooms.split(test=50), "between 0 and 1"),
        (lambda rooms: rooms.take([0]).split(), "one side empty"),
        (lambda rooms: rooms.replace(gaps=1), "Did you mean 'gap'"),
        (lambda rooms: rooms.replace(gap=0), "gap is 0"),
        (lambda rooms: rooms.position("q9"), "no room 'q9'"),
        (lambda rooms: rooms.room(0).ask("nobody"), "no member 'nobody'"),
        (lambda rooms: ballots("AB", costs=[[1]]), "costs has the shape"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(drawn())


def test_a_number_is_never_a_position_among_numbered_questions():
    rooms = hk.read_answers(pd.DataFrame({"id": [5, 6, 7], "gold": "A", "ana": "B"}))
    assert rooms.position(6) == 1
    with pytest.raises(InputError, match="no room 1"):
        rooms.position(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rooms: rooms.split(test="half"), "test is 'half'"),
        (lambda rooms: rooms.split(seed=None), "seed is None"),
        (lambda rooms: rooms.select(members=5), "no member 5"),
        (hk.EpisodePolicy.for_room, "Give the number of members"),
        (lambda rooms: rooms.position([1, 2]), "no room"),
        (lambda rooms: hk.arms.baselines(rooms.to_frame()), "rooms is of type DataFrame"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(hk.simulate(10))
