"""Arms and participants that a user wrote: swept, saved and sent to other processes."""

import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.arms import Hive, Vote
from hivekit.lab.participants import Advocate, Sharer
from tests.support.recorded import ballots

TRAIN, TEST = hk.simulate(80).split()


class Committee(hk.arms.Fittable):
    size: int = 2
    patient: bool = True

    def learn(self, rooms):
        return list(rooms.member_accuracy().nlargest(self.size).index)

    def decide(self, room):
        return room.best(Counter(one.favourite for one in room.ask_all(self.fitted)))


class FreeCommittee(Committee):
    fit_settings = ("size",)


def test_a_sweep_never_runs_on_a_stale_fit(tmp_path):
    loaded = hk.load(hk.save(Committee().fit(TRAIN), tmp_path / "arm.json"))
    with pytest.raises(InputError, match="size is 3, but Committee was fitted with 2"):
        hk.sweep(TEST, loaded, {"size": [2, 3]})
    assert hk.compare(TEST, loaded.replace(size=3).fit(TRAIN)).summary()["calls"].item() == 3


def test_settings_that_the_fit_does_not_read_can_vary():
    assert len(hk.sweep(TEST, FreeCommittee().fit(TRAIN), {"patient": [True, False]}).arms) == 2


def test_an_unfitted_arm_is_refused():
    with pytest.raises(InputError, match="Committee has not been fitted"):
        hk.compare(TEST, Committee())


@pytest.mark.parametrize("learnt", [{1: 0.5}, ("planner",)])
def test_a_fit_that_would_load_changed_is_not_saved(tmp_path, learnt):
    with pytest.raises(InputError, match=r"Committee\.fitted would load changed"):
        hk.save(Committee(fitted=learnt), tmp_path / "arm.json")


def test_a_saved_arm_shows_its_settings_first(tmp_path):
    text = hk.save(Committee().fit(TRAIN), tmp_path / "arm.json").read_text()
    assert text.index('"size"') < text.index('"seen"')


def test_swept_participants_have_short_names_and_keep_their_swept_settings():
    grid = {"participant.slip": [0.1 + 0.2], "participant": [Sharer(), Advocate(peer_weight=5)]}
    arms = hk.sweep(TEST, Hive(), grid, engine="readable").arms
    assert list(arms) == [
        "participant.slip=0.3, participant=Sharer()",
        "participant.slip=0.3, participant=Advocate(peer_weight=5)",
    ]
    assert {arm.participant.slips_per_thousand for arm in arms.values()} == {300}


def test_changes_to_a_hive_with_no_policy_apply_to_the_one_sized_to_its_rooms(tmp_path):
    arm = Hive().replace({"quorum.threshold": 4}).replace(blind_round=False)
    changes = {"quorum.threshold": 4, "blind_round": False}
    assert "'quorum.threshold': 4" in str(arm)
    assert hk.load(hk.save(arm, tmp_path / "hive.json")) == arm
    for size in (5, 9):
        sized = hk.EpisodePolicy.for_room(size).replace(changes)
        assert arm.prepare(hk.simulate(1, members=size)) == Hive(sized)
    assert [found.code for found in hk.lint(arm, members=3)] == ["quorum_above_room"]
    assert arm.replace(policy=hk.EpisodePolicy()) == Hive(hk.EpisodePolicy())
    with pytest.raises(InputError, match="threshold is -1"):
        Hive().replace({"quorum.threshold": -1})


def test_a_sweep_of_the_rooms_says_where_its_baselines_ran():
    notes = hk.sweep(TEST, hk.arms.Mean(), {"noise": [10, 90]}, baselines=[Vote()]).notes
    assert any("baselines ran only at noise=90" in note for note in notes)


@pytest.mark.slow
def test_a_process_pool_takes_what_it_cannot_import():
    class Loyal(hk.participants.Participant):
        def speak(self, me, view):
            return f"!{'commit' if view.phase == 'commit' else 'propose'} #{me.favourite}"

    arms = {"loyal": Hive(participant=Loyal()), "scout": lambda room: room.ask("scout").favourite}
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        rows = hk.compare(TEST, arms, executor=pool).to_frame()
    assert rows.equals(hk.compare(TEST, arms).to_frame())


def test_an_arm_reads_the_probabilities_as_they_were_stated():
    stated = np.array([[[0.008, 0.992], [np.nan, np.nan]]] * 6)
    for room in ballots(*["BA"] * 6, options=2, probabilities=stated):
        sure, silent = room.ask("m0"), room.ask("m1")
        assert (sure.probabilities, sure.confidence) == ({"A": 0.008, "B": 0.992}, 0.992)
        assert (silent.probabilities, silent.confidence) == (None, None)


def test_a_vote_takes_its_members_first():
    assert Vote(["scout", "critic"]) == Vote(members=("scout", "critic"))


def test_the_order_on_a_misspelt_subject_is_refused():
    arm = hk.arms.Sequential().fit(ballots("AB", "AB", subjects=["boolq", "sciq"]))
    with pytest.raises(InputError, match="Did you mean 'boolq'"):
        arm.order("bolq")


@pytest.mark.parametrize(
    "changes", [{}, {"turn_budget": 20}, {"quorum.threshold": 3}, {"quorum": {"threshold": 3}}]
)
def test_a_dict_means_the_same_policy_to_a_hive_and_to_an_episode(changes, tmp_path):
    rooms = hk.simulate(2, members=9)
    policy = hk.Episode("?", dict.fromkeys(rooms.members, str), policy=changes).policy
    saved = hk.load(hk.save(Hive(changes), tmp_path / "hive.json"))
    for arm in (Hive(changes), Hive().replace(changes), Hive().replace(policy=changes), saved):
        assert arm.prepare(rooms).policy == policy
    assert policy.quorum.window == hk.EpisodePolicy.for_room(9).quorum.window


def test_saving_replaces_a_saved_policy_and_no_other_file(tmp_path):
    hk.save(Vote(), tmp_path / "arm.json")
    assert hk.load(hk.save(Hive(), tmp_path / "arm.json")) == Hive()
    hk.Episode("?", {"ana": str}, store=tmp_path / "runs.db", id="e")
    with pytest.raises(InputError, match="no saved policy, and would be lost"):
        hk.save(Hive(), tmp_path / "runs.db")
    assert hk.Episode.open(tmp_path / "runs.db", "e").task == "?"


EDITED_ARMS = {
    "class variable": ("", "K: typing.ClassVar[int] = {n}", "self.K"),
    "private attribute": ("", "_k: int = {n}", "self._k"),
    "mixin": ("class Mixin:\n def k(self): return {n}", "pass", "self.k()"),
    "array": ("SIZES = np.array([{n}])", "pass", "SIZES[0]"),
}


@pytest.mark.parametrize(("before", "body", "size"), EDITED_ARMS.values(), ids=EDITED_ARMS)
def test_a_stored_cell_is_reused_until_its_arm_is_edited(before, body, size):
    source = (
        f"import typing, numpy as np, hivekit as hk\nclass Mixin: pass\n{before}\n"
        f"class Own(Mixin, hk.arms.Arm):\n {body}\n def decide(self, room):\n"
        f"  return room.ask_all(room.members[:{size}])[-1].favourite"
    )
    store, calls = hk.Store(), []
    for n in (1, 3, 1):
        exec(source.format(n=n), notebook := {"__name__": "__main__"})
        results = hk.compare(TEST, {"own": notebook["Own"]()}, store=store)
        calls.append(results.summary().calls.iloc[0])
    assert calls == [1, 3, 1]
    is_stored = any("from the store" in note for note in results.notes)
    assert is_stored or "_k" in body


def test_what_an_arm_learnt_in_private_is_not_lost_in_saving(tmp_path):
    class Learner(Vote):
        _best: str = "nobody"

    learnt = Learner()
    assert hk.load(hk.save(learnt, tmp_path / "arm.json")) == learnt
    learnt._best = "ana"
    with pytest.raises(InputError, match="_best is private, and would not be saved"):
        hk.save(learnt, tmp_path / "arm.json")
