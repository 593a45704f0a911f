"""Recorded rooms with free answers, samples, absent members and scores."""

import numpy as np
import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab import arms
from hivekit.lab.arms import base
from hivekit.lab.arms.custom import HeldArm
from hivekit.lab.questions import Questions, Seen, question_codes
from hivekit.lab.rooms import RecordedRooms, TruthHidden
from tests.support.recorded import ballots, decide


def messy(seed, size=30, members=4, depth=3):
    """Choice and free rooms, mixed, with gaps, blanks, and for an odd seed, partial verdicts."""
    rng = np.random.default_rng(seed)
    shape, free = (size, members, depth), rng.random(size) < 0.6
    answers = np.where(free[:, None, None], rng.integers(3, 9, shape), rng.integers(3, size=shape))
    answers[rng.random(shape) < 0.15] = -1
    present = (rng.random(shape) < 0.7) & (rng.random((size, members, 1)) < 0.8)
    present[np.arange(size), rng.integers(members, size=size), 0] = True
    return RecordedRooms(
        ids=[f"q{seed}-{n}" for n in range(size)],
        members=[f"m{n}" for n in range(members)],
        labels=[*"ABC", *map(str, range(10, 17))],
        options=np.where(free[:, None], -1, np.arange(3)),
        truth=np.where(rng.random(size) < 0.1, -1, np.where(free, rng.integers(3, 10, size), 0)),
        answers=answers,
        present=present,
        scores=rng.choice([0, 0.5, 1, np.nan], shape) if seed % 2 else None,
        confidences=rng.choice([0, 0.4, 0.9, np.nan], shape),
        unparsed=(answers < 0) & (rng.random(shape) < 0.5),
        costs=rng.integers(1, 5, shape),
        tokens=rng.integers(10, 50, shape),
        subjects=rng.choice(["art", "law"], size),
    )


def free(*rooms, gold="7", **extra):
    """A room for each string such as "7 8 -": one free answer a member."""
    codes, labels = pd.factorize(np.array([gold, *" ".join(rooms).split()]))
    answers = np.where(labels[codes[1:]] == "-", -1, codes[1:]).reshape(len(rooms), -1)
    names = {"ids": range(len(rooms)), "members": [f"m{n}" for n in range(answers.shape[1])]}
    truth = [0] * len(rooms)
    return RecordedRooms(**names, labels=labels.tolist(), truth=truth, answers=answers, **extra)


@pytest.mark.parametrize("seed", range(4))
def test_both_engines_give_the_same_rows_on_any_record(seed):
    train, rooms = messy(seed + 10), messy(seed)
    every = [
        *(arms.Vote(), arms.Vote(["m0", "m2"]), arms.Runoff(), arms.Mean(), arms.Borda()),
        *(arms.Solo("m1"), arms.RandomResponder(), arms.Oracle(), arms.SelfConsistency(samples=2)),
        *(arms.Sequential(confidence=0.7), arms.Sequential(max_calls=5)),
        *(kind().fit(train) for kind in (arms.BestSolo, arms.Weighted, arms.Sequential)),
        arms.Sequential(max_calls=2).fit(train),
    ]
    named = dict(enumerate(every))
    assert {"absent", "decided", "unparsed"} <= set(decide(rooms, named).outcome)
    fast, readable = (hk.compare(rooms, named, engine=e) for e in ("compiled", "readable"))
    for name in fast.arms:
        np.testing.assert_allclose(fast.correct(name), readable.correct(name))


def test_nothing_that_an_arm_sees_depends_on_the_gold():
    def view(gold):
        (room,) = free("7 8 8", gold=gold)
        assert (room.options, room.chunk.key, room.gold) == ((), None, None)
        return room.ask("m1"), room.options, room.ask_all(), room.candidates

    assert view("7") == view("8") == view("9")
    assert view("9")[1] == ("8",)
    assert free("7 8 8").select(members=["m1"]).room(0).candidates == ("8",)


def test_a_fast_form_gets_no_key():
    class Cheat(arms.Vote):
        def decide_chunk(self, chunk):
            return chunk.truth

    with pytest.raises(TruthHidden):
        hk.compare(ballots("AB"), Cheat())


def test_an_arm_may_give_a_free_answer_that_no_member_gave():
    def own(room):
        return "$7.00"

    assert hk.compare(free("8 9"), own).to_frame().correct.tolist() == [True]


def test_the_frame_of_free_answers_has_no_column_for_each_answer():
    rooms = free(*(f"{n} {n + 1}" for n in range(50)), confidences=np.full((50, 2), 0.8))
    assert list(rooms.to_frame()) == ["question_id", "model", "gold", "answer", "confidence"]


def test_the_better_member_settles_free_answers_that_are_mostly_wrong():
    rng = np.random.default_rng(0)
    right = rng.random((600, 2)) < [0.2, 0.35]
    rooms = free(*(" ".join(np.where(row, "7", ["8", "9"])) for row in right))
    weights = arms.Weighted().fit(rooms).weights().overall
    assert weights["m1"] > weights["m0"] + 0.3


def test_a_question_never_asked_does_not_count_against_a_member():
    present = [[True, True], [True, False], [True, False]]
    rooms = ballots("AA", "BA", "AA", present=present, costs=np.ones((3, 2)))
    assert rooms.member_accuracy().tolist() == pytest.approx([2 / 3, 1])
    results = hk.compare(rooms, {"m1": arms.Solo("m1"), "vote": arms.Vote()})
    assert results.accuracy("m1").value == 1
    assert results.to_frame("m1").outcome.tolist() == ["decided", "absent", "absent"]
    assert results.to_frame("vote").cost.tolist() == [2, 1, 1]
    assert (len(rooms.to_frame()), len(rooms.select(members="m1"))) == (4, 1)


def test_each_ask_takes_the_next_sample_and_no_more_are_paid_for_than_exist():
    rooms = RecordedRooms(
        ids=["q"],
        members=["m"],
        labels=["7", "8"],
        truth=[0],
        answers=[[[1, 1, 0, 0]]],
        present=[[[True, False, True, True]]],
        costs=[[[1, 100, 2, 4]]],
    )
    room = rooms.room(0)
    assert (room.ask("m").favourite, room.samples_left("m")) == ("8", 2)
    row = decide(rooms, arms.SelfConsistency(samples=9)).iloc[0]
    assert (row.decision, row.calls, row.cost) == ("7", 3, 7)


def test_a_member_keeps_its_own_verdict_on_an_answer_that_two_gave():
    rooms = free("8 8", "7 9", scores=[[1, 0], [0.25, np.nan]])
    results = hk.compare(rooms, {m: arms.Solo(m) for m in rooms.members})
    assert [results.correct(m).tolist() for m in rooms.members] == [[1, 0.25], [0, 0]]


def test_rooms_of_scores_serve_arms_that_pick_and_refuse_those_that_pool():
    scores = [[1, 0.5], [0, 1], [np.nan, 1]]
    rooms = RecordedRooms.of_scores(ids=list("abc"), members=["small", "big"], scores=scores)
    assert arms.BestSolo().fit(rooms).member_for() == "big"
    assert hk.compare(rooms, arms.Oracle()).correct("Oracle").tolist() == [1, 1, 1]
    assert list(arms.baselines(rooms)) == ["best solo"]
    for refused in (lambda: hk.compare(rooms, arms.Vote()), lambda: arms.Weighted().fit(rooms)):
        with pytest.raises(InputError, match=r"needs answers that can be compared.*BestSolo"):
            refused()


@pytest.mark.parametrize("outcome", base.OUTCOMES)
def test_an_outcome_counts_unless_it_is_declared_unscored(outcome):
    results = hk.compare(ballots("A"), {"arm": lambda room: arms.Decision(None, outcome)})
    assert np.isnan(results.correct("arm")[0]) == (outcome in base.UNSCORED)


def test_rows_are_one_question_by_id_or_by_text_and_options():
    codes = question_codes([1, 1, 2, 3, 4, 5], ["Why?", "How?", " how? ", "", "", "Who?"])
    assert codes.tolist() == [0, 0, 0, 1, 2, 3]
    options = [["x", "y"], ["y", "x"], ["x", "z"]]
    rooms = ballots("A", "A", "A", options=2, tasks=["Which?"] * 3, option_texts=options)
    assert rooms.clusters.tolist() == [0, 0, 1]
    assert Seen().including(Questions.of_texts(["which?"])).share_of(rooms) == 1
    assert Seen().including(rooms.take([0])).share_of(rooms) == pytest.approx(2 / 3)


@pytest.mark.parametrize("seed", range(3))
def test_no_text_is_on_both_sides_of_a_split_or_a_fold(seed):
    rooms = ballots(*"A" * 36, tasks=[f"Text {n % 12}" for n in range(36)], subjects=[*"abc"] * 12)
    train, test = rooms.split(seed=seed)
    assert (len(train), set(train.texts) & set(test.texts)) == (18, set())
    assert len(set(zip(rooms.texts, rooms.fold_numbers(3, seed), strict=True))) == 12


def test_other_texts_under_the_same_ids_and_golds_were_not_seen():
    first, second = (ballots("A", "A", tasks=[f"{word} 1", f"{word} 2"]) for word in ("Sum", "Lot"))
    assert arms.BestSolo().fit(first).share_seen(second) == 0


class Twice(arms.Fittable, positional=("arm",)):
    arm: HeldArm

    def learn(self, rooms):
        return self.arm.fitted is not None

    def decide(self, room):
        return self.arm.decide(room)


def test_fitting_needs_and_what_was_seen_pass_to_a_held_arm(tmp_path):
    train, other = messy(0), messy(2)
    outer = Twice(arms.Weighted()).fit(train)
    assert (outer.fitted, outer.arm) == (True, arms.Weighted().fit(train))
    assert hk.load(hk.save(outer, tmp_path / "arm.json")) == outer
    assert Twice(outer.arm).fit(other).share_seen(train) == 1
    scores = RecordedRooms.of_scores(ids=["a"], members=train.members, scores=[[1, 0, 0, 0]])
    with pytest.raises(InputError, match="Weighted needs answers"):
        hk.compare(scores, outer)
    with pytest.raises(InputError, match="a ceiling"):
        hk.compare(other, outer.replace(arm=arms.Oracle()))


class Panel(arms.Arm):
    panel: dict[str, tuple[HeldArm, ...]]

    def decide(self, room):
        return self.panel["first"][0].decide(room)


def test_what_was_seen_passes_through_lists_and_dicts_of_arms():
    train = messy(0)
    with pytest.warns(UserWarning, match="fitted or chosen on 100%"):
        hk.compare(train, Panel(panel={"first": [arms.Weighted().fit(train)]}))
