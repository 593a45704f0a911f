"""The compiled engine gives the readable engine's rows, or says why it will not run."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.arms import Hive
from hivekit.lab.participants import Advocate, Sharer
from tests.support.random_rooms import awkward_rooms
from tests.support.reference import variant


def random_rooms(rng):
    members, seed = rng.choice([2, 3, 4, 5, 5, 6, 9, 13]), rng.getrandbits(32)
    if rng.random() < 0.3:
        return awkward_rooms(
            8,
            rng.choice([1, members, members]),
            seed,
            probabilities=rng.random() < 0.5,
            gap=rng.choice([1, 25, 60, 200]),
            blanks=rng.choice([0, 0.2, 0.8]),
        )
    return hk.simulate(
        8,
        members=members,
        options=rng.randint(2, 9),
        noise=rng.choice([0, 31, 50, 90, 200]),
        seed=seed,
        shape=rng.choice(["uniform", "hidden", "specialists"]),
        specialists=rng.randint(1, 4),
    )


def random_policy(rng, members):
    faint = rng.random() < 0.4  # traces so faint that thresholds keep members from bidding
    return hk.EpisodePolicy(
        turn_budget=rng.randint(0, 4 * members + 8),
        round_width=rng.choice([1, 2, members, 99]),
        revealed_width=rng.choice([1, 1, 2, 3, 99]),
        blind_round=rng.random() < 0.7,
        dominance_cap=rng.choice([0, 25, 40, 50, 100]),
        repetition_cap=rng.randint(0, 3),
        distance=rng.choice(["sequence", "live"]),
        defer_cap=rng.choice([None, 1, 2]),
        quorum={
            "threshold": rng.choice([rng.randint(1, members + 1), members // 2 + 1, 2]),
            "window": rng.choice([1, 3, members, 2 * members, 100, 100]),
            "require_grounded": rng.random() < 0.5,
            "refutation_cap": rng.choice([None, None, 1, 2]),
            "require_evidential": rng.random() < 0.3,
        },
        weights={
            "recency": rng.randint(0, 8),
            "importance": rng.randint(0, 3) if faint else 30,
            "relevance": rng.randint(0, 2) if faint else 20,
            "half_life": rng.choice([1, 3, 20]),
        },
    )


def random_participant(rng):
    slip = rng.choice([0, 0.06, 0.06, 0.3])
    if rng.random() < 0.25:
        return Sharer(slip=slip)
    return Advocate(
        slip=slip,
        peer_weight=rng.choice([0, 5, 25, 60]),
        fact_weight=rng.choice([0, 45, 200]),
        concession_margin=rng.choice([0, 35, 60]),
        refutation_margin=rng.choice([0, 60]),
        evidence_first=rng.random() < 0.4,
    )


def rows(rooms, arm, engine):
    return hk.compare(rooms, {"hive": arm}, engine=engine, progress=False).to_frame()


def assert_engines_agree(seed):
    rng = random.Random(seed)
    rooms = random_rooms(rng)
    arm = Hive(random_policy(rng, len(rooms.members)), participant=random_participant(rng))
    pd.testing.assert_frame_equal(rows(rooms, arm, "compiled"), rows(rooms, arm, "readable"))


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_both_engines_give_the_same_rows(seed):
    assert_engines_agree(seed)


@pytest.mark.slow
def test_both_engines_give_the_same_rows_over_many_more_policies():
    for seed in range(400):
        assert_engines_agree(seed)


def test_both_engines_agree_in_a_large_room():
    rooms = hk.simulate(2, members=70, options=80, shape="specialists", specialists=30)
    pd.testing.assert_frame_equal(rows(rooms, Hive(), "compiled"), rows(rooms, Hive(), "readable"))


def test_threads_change_no_row(monkeypatch):
    rooms = hk.simulate(1001)
    alone = rows(rooms, Hive(), "compiled")
    monkeypatch.setattr("hivekit.lab.compiled.kernel.TURNS_PER_THREAD", 10)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    with ThreadPoolExecutor(4) as pool:
        for threaded in pool.map(lambda _: rows(rooms, Hive(), "compiled"), range(4)):
            pd.testing.assert_frame_equal(threaded, alone)


class Meek(Advocate):
    def speak(self, me, view):
        return "As you like."


@pytest.mark.parametrize(
    ("arm", "reason"),
    [
        (variant("dir"), "directory"),
        (Hive(participant=Meek()), "not Meek"),
        (variant().replace(turn_budget=10**6), "turn_budget"),
    ],
)
def test_what_is_not_compiled_runs_readably_or_is_refused(arm, reason):
    rooms = hk.simulate(3)
    results = hk.compare(rooms, {"hive": arm}, progress=False)
    assert results.engines == {"hive": "readable"}
    assert any(reason in note for note in results.notes)
    with pytest.raises(InputError, match=reason):
        hk.compare(rooms, {"hive": arm}, engine="compiled", progress=False)


@pytest.mark.slow
def test_a_new_process_loads_the_engine_from_disk():
    rows(hk.simulate(1), Hive(), "compiled")
    script = """
import hivekit as hk
from numba.core.event import install_recorder
from hivekit.lab.arms import Hive
with install_recorder("numba:compile") as compiles:
    hk.compare(hk.simulate(5), [Hive()], engine="compiled", progress=False)
assert not compiles.buffer
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_a_damaged_cache_is_compiled_afresh(tmp_path):
    script = "import hivekit as hk; hk.compare(hk.simulate(5), [hk.arms.Hive()], engine='compiled')"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)
    cached = list(tmp_path.rglob("*.nb[ic]"))
    for file in cached:
        file.write_bytes(b"")
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)
    assert len(cached) == 2
    assert all(file.stat().st_size for file in cached)


def test_with_numba_switched_off_the_readable_engine_runs(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    results = hk.compare(hk.simulate(3), {"hive": Hive()}, progress=False)
    assert results.engines == {"hive": "readable"}
    assert any("NUMBA_DISABLE_JIT" in note for note in results.notes)


def test_the_caches_key_follows_the_constants_that_are_compiled_in(monkeypatch):
    from hivekit.lab.compiled import attention, kernel

    before = kernel.code_digest()
    monkeypatch.setattr(attention, "SPEAKING_COST", 501)
    assert kernel.code_digest() != before


def test_a_commit_on_the_last_turn_counts_in_recorded_rooms_but_not_in_simulated_ones():
    answers = pd.DataFrame({"id": [1, 2], "gold": ["A", "B"], **{m: ["A", "B"] for m in "xyz"}})
    tight = Hive({"turn_budget": 4}, participant=Advocate(slip=0))
    for rooms, outcome in [
        (hk.read_answers(answers), "converged"),
        (hk.simulate(2, members=3, noise=1), "exhausted"),
    ]:
        for engine in ("compiled", "readable"):
            results = hk.compare(rooms, {"hive": tight}, engine=engine, progress=False)
            assert set(results.to_frame().outcome) == {outcome}
        assert results.episode("hive", rooms.ids[0]).outcome.step == outcome
