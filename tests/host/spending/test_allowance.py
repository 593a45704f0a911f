"""One allowance for a store and id, prices as they are today, previews, and the queue of calls."""

import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

import hivekit as hk
from hivekit.host.bridge import gather
from hivekit.host.limits import LimitReached
from hivekit.host.models import Reply
from hivekit.host.spending import allowance, meter_for, tally
from hivekit.host.store.calls import CallTables, Holder

SPENDER = """
import os, sys, time
from functools import partial
import hivekit as hk
from hivekit.host.spending import meter_for

store, prefix, seconds = sys.argv[1:]

@hk.versioned(version=1)
def model(messages):
    os.write(1, b"call\\n")
    time.sleep(float(seconds))

def ask(prompt):
    with meter.charging():
        hk.ScriptedModel(model)(prompt)

meter = meter_for(store, hk.Limits(calls=40, concurrency=4), id="a")
print("ready", flush=True); input()
list(meter.gather([partial(ask, f"{prefix} {n}") for n in range(30)]))
"""


def ask(meter, model, prompt="Which?", **charge):
    with meter.charging(**charge):
        return model(prompt)


@pytest.fixture
def spenders(tmp_path):
    def start(*arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        command = [sys.executable, "-c", SPENDER, tmp_path / "s.db"]
        children = [
            stack.enter_context(subprocess.Popen([*command, *a], **pipes)) for a in arguments
        ]
        for child in children:
            stack.callback(child.kill)
            child.stdout.readline()
        return children

    with ExitStack() as stack:
        yield start


def calls_made(children):
    for child in children:
        child.stdin.write(b"\n")
    return sum(child.stdout.read().count(b"call") for child in children)


@pytest.mark.slow
def test_four_processes_keep_one_limit_and_a_killed_ones_share_comes_back(spenders, tmp_path):
    stuck, *others, late = spenders(("x", "600"), *[(name, "0.01") for name in "abcd"])
    meter = meter_for(tmp_path / "s.db", hk.Limits(calls=40), id="a")
    stuck.stdin.write(b"\n")
    assert [stuck.stdout.readline() for _ in range(4)] == [b"call\n"] * 4
    assert (calls_made(others), meter.calls_left) == (36, 0)
    stuck.kill(), stuck.wait()
    assert meter.calls_left == 4
    assert (calls_made([late]), meter.spent.calls) == (4, 40)


@pytest.mark.slow
def test_two_processes_on_one_study_pay_for_each_reply_once(spenders):
    assert calls_made(spenders(("same", "0.02"), ("same", "0.02"))) == 30


def test_threads_with_their_own_meters_keep_one_limit(tmp_path):
    model = hk.ScriptedModel(lambda messages: time.sleep(0.02) or "yes")
    meters = [meter_for(tmp_path / "s.db", hk.Limits(calls=7), id="a") for _ in range(3)]
    list(gather([partial(ask, meters[n % 3], model, str(n)) for n in range(24)]))
    assert len(model.requests) == meters[0].spent.calls == 7


def test_a_failed_or_interrupted_call_gives_its_reservation_back():
    meter = meter_for(None, hk.Limits(calls=1), id="a")
    model = hk.ScriptedModel([ConnectionError(), KeyboardInterrupt()])
    for error in (ConnectionError, KeyboardInterrupt):
        with pytest.raises(error):
            ask(meter, model, error.__name__)
        assert meter.calls_left == 1


def test_another_machines_reservation_counts_until_its_lease_ends(monkeypatch):
    meter = meter_for(None, hk.Limits(calls=1), id="a")
    CallTables(meter.store).reserve("key", "a", Holder("another machine", 1, 0.0))
    with pytest.raises(LimitReached):
        ask(meter, hk.ScriptedModel("yes"))
    monkeypatch.setattr(allowance, "LEASE_SECONDS", 0)
    assert ask(meter, hk.ScriptedModel("yes")) == "yes"


@pytest.mark.parametrize("before", [None, (100, 400)])
def test_stored_calls_cost_what_their_model_costs_today(before):
    store, script = hk.Store(), [Reply(text="x", input_tokens=100, output_tokens=50)]
    first = meter_for(store, None, id="a")
    ask(first, hk.ScriptedModel(script, price=before), run="r", turn=1, seat="ana")
    ask(first, hk.ScriptedModel(script, price=(2, 8)), run="r", turn=2, seat="bo")
    model = hk.ScriptedModel(script, price=(1, 4))
    meter = meter_for(store, hk.Limits(cost=0.001), id="a", models={"ana": model})
    assert meter.usage("r") == (300, pytest.approx(0.0009))
    ask(meter, model, "One more.", seat="ana")
    with pytest.raises(LimitReached):
        ask(meter, model, "Too many.", seat="ana")


def test_a_preview_quotes_what_is_missing_and_spends_nothing():
    meter, model = meter_for(None, None, id="a"), hk.ScriptedModel("a b c", price=(1, 2))
    ask(meter, model, "Old?")
    dry = meter.preview(lambda model, request: Reply(text="made up"))
    assert ask(dry, model, "Old?") == "a b c"
    for _ in range(2):
        assert ask(dry, model, "What about this new question?") == "made up"
    assert (len(model.requests), len(meter.store.frame("SELECT * FROM calls"))) == (1, 1)
    (wanted,) = dry.wanted
    with tally() as real:
        ask(meter, model, "What about this new question?")
    assert wanted.tokens[0] <= real.tokens <= wanted.tokens[1]
    assert wanted.cost[0] <= real.cost <= wanted.cost[1]


def test_a_tally_counts_cached_and_failed_calls_but_not_a_wrappers_inner_one():
    meter, inner = meter_for(None, None, id="a"), hk.ScriptedModel(["yes", ConnectionError()])
    model = hk.ScriptedModel(lambda messages: inner(messages))
    with tally() as counted, pytest.raises(ConnectionError):
        ask(meter, model), ask(meter, model), model("With no meter.")
    assert counted.calls == 3


def test_queued_calls_take_no_thread_and_go_in_order():
    meter, seen = meter_for(None, hk.Limits(concurrency=1), id="a"), []
    before = threading.active_count()
    list(meter.gather([lambda n=n: seen.append((n, threading.active_count())) for n in range(200)]))
    assert [n for n, _ in seen] == list(range(200))
    assert max(threads for _, threads in seen) <= before + 1


def test_a_timeout_starts_with_the_call_and_frees_its_lane():
    meter, never = meter_for(None, hk.Limits(concurrency=1), id="a"), threading.Event()
    nested = lambda: [value for _, value, _ in meter.gather([lambda: "inner"])]  # noqa: E731
    hung, after = meter.gather([never.wait, nested], timeout=0.5)
    never.set()
    assert isinstance(hung[2], TimeoutError) and after == (1, ["inner"], None)


@pytest.mark.parametrize("kind", ["episode", "completion", "workspace"])
def test_the_threads_that_a_seat_starts_are_held_to_the_limit(kind):
    model, limits = hk.ScriptedModel("Hmm."), hk.Limits(calls=2)

    def seat(turn):
        with ThreadPoolExecutor(2) as pool:
            return max(pool.map(model, "abc"))

    if kind == "workspace":
        with pytest.raises(LimitReached):
            hk.Workspace({"ana": seat}, limits=limits).post("General", "Which?")
    else:
        run = getattr(hk, kind.title())("Which?", {"ana": seat}, limits=limits)
        assert run.run().step == "limit"
    assert len(model.requests) == 2


@pytest.mark.parametrize("limits", [None, hk.Limits(calls=100)])
def test_a_pool_that_serves_many_turns_counts_each_call_for_its_seat(limits):
    model, submit = hk.ScriptedModel("Hmm."), ThreadPoolExecutor.submit

    async def on_the_loops_pool(turn):
        return await asyncio.get_running_loop().run_in_executor(None, model, turn.prompt)

    with ThreadPoolExecutor(1) as pool:
        seats = dict.fromkeys("ab", lambda turn: pool.submit(model, turn.prompt).result())
        seats |= dict.fromkeys("cd", on_the_loops_pool)
        episode = hk.Episode("Which?", seats, policy={"turn_budget": 4}, limits=limits)
        assert episode.run().step != "error"
        assert pool.submit(model, "Later").result() == "Hmm."
    assert sorted(episode.calls()["seat"]) == list("abcd")
    assert ThreadPoolExecutor.submit is submit


def test_a_seat_that_catches_every_error_still_stops_at_the_limit():
    model = hk.ScriptedModel("!propose #oak")

    def seat(turn):
        try:
            return model(turn.prompt)
        except Exception:
            return "!propose #elm"

    episode = hk.Episode("Which?", dict.fromkeys("abc", seat), limits=hk.Limits(calls=1))
    assert episode.run().step == "limit"
    assert "elm" not in " ".join(episode.turns()["text"])


def test_the_threads_that_a_router_starts_are_held_to_the_limit():
    model = hk.ScriptedModel("bo")

    def router(request):
        with ThreadPoolExecutor(2) as pool:
            return max(pool.map(model, "abc"))

    seats = dict.fromkeys(["ana", "bo", "cy"], lambda turn: turn.tools.broadcast("Go on."))
    completion = hk.Completion("Count.", seats, router=router, limits=hk.Limits(calls=2))
    assert (completion.run().step, len(model.requests)) == ("limit", 2)


def test_an_episode_that_a_seat_runs_in_the_same_store_is_paid_for_by_the_outer_one():
    model, store = hk.ScriptedModel("!propose #oak"), hk.Store()

    def seat(turn):
        return hk.Episode("Which wood?", dict.fromkeys("ab", model), store=store).run().topic

    outer = hk.Episode("Ask.", {"ana": seat}, store=store, limits=hk.Limits(calls=9), timeout=20)
    outer.step()
    assert outer.turns()["text"][0] == "oak"
    paid = store.frame("SELECT * FROM calls WHERE NOT cached")
    assert outer.meter.spent.calls == len(paid) == len(model.requests)


def test_work_that_a_seat_leaves_running_is_still_counted():
    model, ended = hk.ScriptedModel("Hmm."), threading.Event()
    with ThreadPoolExecutor(1) as pool:

        def seat(turn):
            pool.submit(lambda: ended.wait(20) and model("Sum it up."))

        episode = hk.Episode("Which?", {"ana": seat})
        episode.step()
        ended.set()
    assert episode.meter.spent.calls == len(model.requests) == 1
