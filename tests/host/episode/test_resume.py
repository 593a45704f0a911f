import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import hivekit as hk
from hivekit.host.store import RunMismatch, StoreError
from tests.host.episode.rooms import FAVOURITES, OPTIONS, Watched, five, follower, rows


@pytest.fixture(scope="module")
def unbroken():
    episode = five()
    episode.run()
    return rows(episode)


def test_a_new_object_for_every_round_gives_the_unbroken_log(tmp_path, unbroken):
    seat = Watched()
    while (
        episode := five(hk.versioned(seat, 1, "seat"), store=tmp_path / "runs.db", id="e")
    ).outcome is None:
        episode.step()
    assert rows(episode) == unbroken
    assert len(seat.turns) == len(unbroken) - 1


def test_another_task_or_policy_under_one_id_names_the_difference():
    episode = five(id="e")
    with pytest.raises(RunMismatch, match=r"its task is 'Which tree\?', not 'Which bush\?'"):
        hk.Episode("Which bush?", episode.seats, options=OPTIONS, store=episode.store, id="e")
    with pytest.raises(RunMismatch, match=r"its policy\.quorum\.threshold is 3, not 4"):
        five(store=episode.store, id="e", policy=episode.policy.replace({"quorum.threshold": 4}))


def test_two_objects_racing_on_one_id_write_one_log(tmp_path, unbroken):
    both = threading.Barrier(2, timeout=20)

    def in_step(turn):
        if (turn.seat, turn.visibility) == ("ed", "blind"):
            both.wait()
        return follower(turn)

    racers = [five(in_step, store=tmp_path / "runs.db", id="e") for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        assert [outcome.topic for outcome in pool.map(hk.Episode.run, racers)] == ["oak", "oak"]
    assert rows(racers[0]) == unbroken
    assert racers[1].turns().sequence.tolist() == [row[0] for row in unbroken[1:]]


def test_a_full_disk_stops_the_episode_and_it_goes_on_once_there_is_room(tmp_path, unbroken):
    episode = five(store=tmp_path / "runs.db")
    episode.step()
    episode.store.query("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match="disk is full"):
        episode.run()
    episode.store.query("PRAGMA max_page_count = 100000")
    episode.run()
    assert rows(episode) == unbroken


@pytest.mark.slow
def test_a_worker_killed_at_random_points_ends_with_the_unbroken_log(tmp_path):
    command = [sys.executable, "-m", "tests.host.episode.kill_trials", str(tmp_path), "220"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert report["trials"] == 220
    assert report["kills"] > 2 * report["trials"]
    assert len(report["turns_stored_at_kills"]) >= 10
    assert (report["wrong_logs"], report["asked_again"]) == (0, 0)


CELL = """
episode = five(seat, store={path!r}, id="e")
print(episode.run().topic)
"""
SET_UP = """
import threading, time
from tests.host.episode.rooms import five, follower
asked, stall = [], threading.Event()
def seat(turn):
    asked.append(turn.seat)
    if asked.count("ed") == 1 and turn.seat == "ed":
        stall.wait()
    return follower(turn)
"""


@pytest.mark.slow
def test_a_kernel_interrupt_keeps_finished_turns_and_the_cell_continues(
    tmp_path, unbroken, pytestconfig
):
    from jupyter_client.manager import start_new_kernel

    path = tmp_path / "runs.db"
    watcher = five(store=path, id="e")
    manager, client = start_new_kernel(cwd=str(pytestconfig.rootpath), startup_timeout=120)

    def run(code):
        return client.execute_interactive(code, timeout=120)["content"]["status"]

    try:
        assert run(SET_UP) == "ok"
        client.execute(CELL.format(path=str(path)), stop_on_error=False)
        for _ in range(1200):
            if len(watcher.turns()) == 4 or threading.Event().wait(0.1):
                break
        manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=120)["content"]["ename"] == "KeyboardInterrupt"
        assert watcher.turns().seat.tolist() == list(FAVOURITES)[:4]
        assert run(CELL.format(path=str(path))) == "ok"
        assert run(f"assert len(asked) == {len(unbroken)}, asked") == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert rows(watcher) == unbroken


@pytest.mark.filterwarnings("error")
def test_an_ended_episode_is_refused_when_it_is_made_again_with_an_edited_seat():
    store = hk.Store()
    five(store=store, id="e", labels={"batch": 1}).run()
    assert five(store=store, id="e").status == "converged"
    edited = {"bo": lambda turn: "!propose #elm"}
    with pytest.raises(RunMismatch, match=r"change to the seat 'bo'\. Give another id"):
        five(seats=edited, store=store, id="e", labels={"batch": 2})
    stored = hk.Episode.open(store, "e")
    assert (stored.outcome.topic, stored.labels) == ("oak", {"batch": 1})


def test_an_ended_episode_is_refused_if_an_edit_to_its_seat_would_not_show():
    store, seat = hk.Store(), Watched()
    five(seat, store=store, id="e").run()
    with pytest.raises(hk.HivekitError, match="cannot tell whether the seat 'ana'"):
        five(seat, store=store, id="e")
    assert five(hk.versioned(seat, 0), store=store, id="e").status == "converged"


def test_labels_can_be_corrected_and_added_to():
    store = hk.Store()
    five(store=store, id="e", labels={"truth": "elm", "batch": 1}).run()
    five(store=store, id="e", labels={"truth": "oak", "subject": "trees"})
    assert hk.Episode.open(store, "e").labels == {"truth": "oak", "batch": 1, "subject": "trees"}
