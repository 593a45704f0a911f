import tracemalloc

import numpy as np
import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.progress import Aborted, watching
from hivekit.lab.arms import Arm, Hive, Mean, Sequential, Solo, Vote
from hivekit.lab.rooms import RoomError, base
from hivekit.lab.running import runner
from hivekit.lab.studies.results import IncompleteWarning
from tests.support.recorded import drawn

ROOMS = hk.simulate(20)
GRID = {"seat": [0, 1, 2]}
decided = []
troubles = {}
PLACE = 0


class Seat(Arm):
    seat: int = 0

    @hk.versioned(version=1)
    def decide(self, room):
        if trouble := troubles.get((self.seat, room.id)):
            troubles[self.seat, room.id] = None
            raise trouble
        decided.append(self.seat)
        return room.ask(room.members[self.seat]).favourite


@pytest.fixture(autouse=True)
def fresh_records():
    decided.clear()
    troubles.clear()


def test_each_cell_equals_that_arm_compared_alone():
    grid = {"quorum.threshold": np.array([2, 4]), "blind_round": [True, False]}
    results = hk.sweep(ROOMS, Hive(), grid, baselines={"mean": Mean()}, engine="readable")
    name = "quorum.threshold=4, blind_round=False"
    policy = hk.EpisodePolicy.for_room(5).replace({"quorum.threshold": 4, "blind_round": False})
    alone = hk.compare(ROOMS, {name: Hive(policy)}, engine="readable").to_frame()
    pd.testing.assert_frame_equal(results.to_frame(name)[alone.columns], alone)
    assert results.arms[name] == Hive(policy)
    assert results.summary()["quorum.threshold"].tolist() == [2, 2, 4, 4, None]
    assert results.swept[name] == {"quorum.threshold": 4, "blind_round": False}
    assert results.best_name() in results.swept


def test_a_setting_of_the_rooms_can_be_swept():
    rooms = drawn(probabilities=True)
    results = hk.sweep(rooms, Mean(), {"gap": [2, 60]})
    alone = hk.compare(rooms.replace(gap=2), Mean()).correct("Mean")
    assert results.correct("gap=2").tolist() == alone.tolist() != results.correct("gap=60").tolist()


def test_the_chunk_size_changes_no_row(monkeypatch):
    def rows():
        return hk.compare(drawn(probabilities=True), [Vote(), Mean(), Sequential(), Seat()])

    whole = rows().to_frame()
    monkeypatch.setattr(base, "SCORES_PER_CHUNK", 7 * 25)
    pd.testing.assert_frame_equal(rows().to_frame(), whole)


def test_a_large_sweep_keeps_no_rows_and_still_gives_them(monkeypatch):
    rooms, grid = hk.simulate(20_000), {"max_calls": range(1, 6), "confidence": [0.6, 0.7, 0.8]}
    kept = hk.sweep(rooms, Sequential(), grid)
    monkeypatch.setattr(runner, "MOST_ROWS_KEPT", 1000)
    tracemalloc.start()
    lean = hk.sweep(rooms, Sequential(), grid)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 15 * len(rooms)
    best = kept.best_name()
    pd.testing.assert_frame_equal(lean.versus(best), kept.versus(best))
    pd.testing.assert_frame_equal(lean.to_frame(best), kept.to_frame(best))


def test_an_interrupted_sweep_keeps_its_finished_cells_and_a_rerun_skips_them(tmp_path):
    troubles[2, 5] = KeyboardInterrupt()
    with pytest.warns(IncompleteWarning, match="2 of 3"):
        partial = hk.sweep(ROOMS, Seat(), GRID, store=tmp_path / "runs.db")
    assert (list(partial.arms), partial.complete) == (["seat=0", "seat=1"], False)
    assert "interrupted" in partial.notes[0]
    decided.clear()
    resumed = hk.sweep(ROOMS, Seat(), GRID, store=tmp_path / "runs.db")
    assert (set(decided), resumed.complete) == ({2}, True)
    pd.testing.assert_frame_equal(resumed.to_frame(), hk.sweep(ROOMS, Seat(), GRID).to_frame())


def test_a_cell_with_an_error_is_tried_again():
    store = hk.Store()
    troubles[1, 3] = RoomError("Down.")
    assert hk.sweep(ROOMS, Seat(), GRID, store=store).summary()["errors"].tolist() == [0, 1, 0]
    decided.clear()
    assert "errors" not in hk.sweep(ROOMS, Seat(), GRID, store=store).summary()
    assert set(decided) == {1}


def test_the_store_never_answers_for_other_rooms_or_edited_code():
    def stored(rooms, arm):
        return "Taken from the store" in str(hk.compare(rooms, arm, store=store).notes)

    class Mine(Arm):
        def decide(self, room):
            return room.options[0]

    store = hk.Store()
    assert [stored(ROOMS, Mine()), stored(ROOMS, Mine())] == [False, True]
    assert not stored(hk.simulate(20, noise=10), Mine())

    class Mine(Arm):
        def decide(self, room):
            return room.options[1]

    assert not stored(ROOMS, Mine())
    assert not any(stored(ROOMS, Mine().decide) for _ in range(2))


def test_the_store_notices_a_change_in_what_an_arm_calls(monkeypatch):
    def pick(options):
        return options[PLACE]

    class Mine(Arm):
        def decide(self, room):
            return pick(room.options)

    def decisions():
        return set(hk.compare(ROOMS, Mine(), store=store).to_frame()["decision"])

    store = hk.Store()
    assert decisions() == {"stage"}
    monkeypatch.setitem(globals(), "PLACE", 1)
    assert decisions() == {"ship"}


def test_a_watcher_sees_partial_results_and_can_abort():
    reports = []

    def watch(progress):
        reports.append((progress.done, progress.total, list(progress.partial().summary().index)))
        if progress.done == 40:
            raise Aborted

    with watching(watch), pytest.raises(Aborted):
        hk.sweep(ROOMS, Seat(), GRID)
    assert reports == [(20, 60, ["seat=0"]), (40, 60, ["seat=0", "seat=1"])]


def test_partial_results_with_no_finished_cell_are_empty_tables():
    partials = []
    with watching(lambda progress: partials.append(progress.partial())):
        hk.sweep(hk.simulate(300), Seat(), {"seat": [0]})
    empty = partials[0]
    assert all(t.empty for t in (empty.summary(), empty.to_frame(), empty.frontier()))
    assert "incomplete" in repr(empty)


@pytest.mark.parametrize(
    ("arm", "grid", "message"),
    [
        (Hive(), {"qourum.threshold": [2]}, "Did you mean 'quorum.threshold'"),
        (Hive(), {"threshold": [2]}, "Did you mean 'quorum.threshold'"),
        (Hive(), {"quorum.treshold": [2]}, "Did you mean 'threshold'"),
        (Solo(), {"member": "critic"}, "Give a list"),
        (Seat(), {"seat": 1}, "Give a list"),
        (Seat(), {"seat": []}, "Give a list"),
        (Seat(), {}, "Give a dict"),
        (Seat(), {"seat": [1, 1]}, "Give each value"),
        (Seat(), {"seat": [0, "x"]}, "seat is 'x'"),
        (Seat(), {"seat": range(1000), "noise": range(1000)}, "above the limit"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(arm, grid, message):
    with pytest.raises(InputError, match=message):
        hk.sweep(ROOMS, arm, grid)
    assert not decided
