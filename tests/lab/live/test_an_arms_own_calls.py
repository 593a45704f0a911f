"""However an arm reaches a model, the call is limited and counted."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from multiprocessing.pool import ThreadPool

import pytest

import hivekit as hk

TASKS = [{"question": f"Item {n}?", "options": ["x", "y"], "gold": "x"} for n in range(6)]


def on_threads(model):
    def arm(room):
        with ThreadPoolExecutor(2) as pool:
            return hk.find_answer(max(pool.map(model, [room.task, f"Again: {room.task}"])))

    return arm


def on_a_kept_pool(model):
    pool = ThreadPoolExecutor(1)
    return lambda room: hk.find_answer(pool.submit(model, room.task).result())


def catching_every_error(model):
    def arm(room):
        with suppress(Exception):
            return hk.find_answer(model(room.task))

    return arm


def in_an_episode(model):
    def arm(room):
        seats = {"ana": hk.ChatSeat(model), "bo": hk.ChatSeat(model)}
        return hk.Episode(room.task, seats, options=room.option_texts).run().topic

    return arm


@pytest.mark.parametrize("way", [on_threads, on_a_kept_pool, catching_every_error, in_an_episode])
def test_calls_are_limited_cached_and_counted(way, tmp_path):
    model = hk.ScriptedModel("Answer: A")

    def study(calls):
        limits = hk.Limits(calls=calls, concurrency=1)
        rooms = hk.live_rooms(TASKS, {"m": model}, store=tmp_path / "s.db", limits=limits)
        return hk.compare(rooms, {"own": way(model)}).to_frame()

    with pytest.warns(UserWarning):
        cut_short = study(5)
    assert len(model.requests) <= 5
    assert set(cut_short["outcome"]) == {"decided", "pending"}
    assert study(100)["calls"].sum() == len(model.requests)


def test_a_thread_that_outlives_its_room_is_refused():
    model = hk.ScriptedModel("Answer: A")
    rooms = hk.live_rooms(TASKS, {"m": model}, limits=hk.Limits(concurrency=1))
    pool = cache(lambda: ThreadPool(1))
    with pytest.raises(hk.HivekitError, match="earlier room"):
        hk.compare(rooms, {"own": lambda room: pool().apply(model, [room.task]) and "A"})
    with pool():
        assert pool().apply(model, ["Later"]) == "Answer: A"
