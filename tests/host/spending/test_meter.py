import threading
import time
from functools import partial

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.bridge import gather
from hivekit.host.limits import LimitReached, Spending
from hivekit.host.models import Reply, as_model
from hivekit.host.spending import charging, meter_for


def counting(**options):
    return hk.ScriptedModel([f"sample {n}" for n in range(50)], **options)


def ask(meter, model, prompt="Which?", **charge):
    with meter.charging(**charge):
        return model(prompt)


def test_three_identical_seats_over_two_repeats_give_six_samples_and_a_rerun_is_free(tmp_path):
    def experiment(model):
        meter = meter_for(hk.Store(tmp_path / "runs.db"), None, id="a")
        return [ask(meter, model, seat=seat, repeat=n) for seat in "abc" for n in range(2)]

    first, second = counting(), counting()
    samples = experiment(first)
    assert len(set(samples)) == len(first.requests) == 6
    assert experiment(second) == samples
    assert second.requests == []


def test_asking_again_within_a_turn_is_a_new_sample():
    meter, model = meter_for(hk.Store(), None, id="a"), counting()
    for _ in range(2):
        with meter.charging(seat="ana"):
            assert [model("Which?"), model("Which?")] == ["sample 0", "sample 1"]
    assert ask(meter, model, seat="ana", sample=1) == "sample 2"


def test_functions_do_not_share_cached_replies():
    def closure(answer):
        return lambda messages: answer

    def configured(config):
        return lambda messages: config["answer"]

    def bound(answer, messages):
        return answer

    async def later(messages):
        return "i"

    models = [lambda m: "a", lambda m: "b", closure("c"), closure("d")]
    models += [partial(bound, "g"), partial(bound, "h"), later]
    models += [configured({"answer": "j"}), configured({"answer": "k"})]
    meter = meter_for(hk.Store(), None, id="a")
    assert "".join(ask(meter, as_model(model)) for model in models) == "abcdghijk"


def test_a_function_that_counts_its_calls_still_meets_its_own_cache():
    calls = 0

    def model(messages):
        nonlocal calls
        calls += 1
        return "yes"

    meter = meter_for(hk.Store(), None, id="a")
    assert [ask(meter, as_model(model)) for _ in range(2)] == ["yes", "yes"]
    assert calls == 1


def test_a_function_may_close_over_a_name_that_is_assigned_later():
    model = as_model(lambda messages: answer)
    answer = "late"
    assert model("Which?") == "late"


def test_the_limit_on_calls_is_exact_under_concurrency_and_outlives_the_meter():
    store = hk.Store()
    model = hk.ScriptedModel(lambda messages: time.sleep(0.01) or "yes")
    meter = meter_for(store, hk.Limits(calls=5), id="a")
    endings = list(gather([partial(ask, meter, model, str(n)) for n in range(20)]))
    assert sum(isinstance(error, LimitReached) for *_, error in endings) == 15
    assert len(model.requests) == 5
    with pytest.raises(LimitReached, match=r"raise Limits\(calls"):
        ask(meter_for(store, hk.Limits(calls=5), id="a"), model)
    assert ask(meter_for(store, hk.Limits(calls=5), id="b"), model) == "yes"


@pytest.mark.parametrize("limit", [{"tokens": 250}, {"cost": 0.0005}])
def test_tokens_and_money_count_selector_calls_too(limit):
    model = hk.ScriptedModel([Reply(text="x", input_tokens=100, output_tokens=50)], price=(1, 4))
    meter = meter_for(hk.Store(), hk.Limits(**limit), id="a")
    ask(meter, model, "one")
    with meter.charging(), charging(role="selector"):
        model("two")
    with pytest.raises(LimitReached):
        ask(meter, model, "three")
    assert ask(meter, model, "one") == "x"
    assert meter.spent == Spending(calls=2, tokens=300, cost=pytest.approx(0.0006))
    roles = meter.store.query("SELECT role, cached FROM calls")
    assert roles == [("seat", 0), ("selector", 0), ("seat", 1)]


def test_a_limit_on_money_refuses_a_model_with_no_price():
    model = counting()
    with pytest.raises(InputError, match="has no price"):
        ask(meter_for(hk.Store(), hk.Limits(cost=1), id="a"), model)
    assert model.requests == []


def test_a_limit_on_tokens_stops_at_a_model_that_reports_none():
    meter, model = meter_for(hk.Store(), hk.Limits(tokens=100), id="a"), as_model(lambda m: "x")
    ask(meter, model, "one")
    with pytest.raises(InputError, match="reports no usage"):
        ask(meter, model, "two")


def test_concurrency_is_limited():
    running, peaks = set(), []

    def model(messages):
        running.add(threading.get_ident())
        time.sleep(0.01)
        peaks.append(len(running))
        running.remove(threading.get_ident())

    meter = meter_for(hk.Store(), hk.Limits(concurrency=2), id="a")
    list(gather([partial(ask, meter, as_model(model), str(n)) for n in range(8)]))
    assert len(peaks) == 8
    assert max(peaks) <= 2


def test_a_request_in_flight_is_not_paid_for_twice():
    store = hk.Store()
    model = hk.ScriptedModel(lambda messages: time.sleep(0.05) or "yes")
    askers = [partial(ask, meter_for(store, None, id="a"), model) for _ in range(4)]
    assert [value for _, value, _ in gather(askers)] == ["yes"] * 4
    assert len(model.requests) == 1


def test_a_failure_is_recorded_and_never_cached():
    meter = meter_for(hk.Store(), hk.Limits(calls=1), id="a")
    model = hk.ScriptedModel([ConnectionError("down"), "up"])
    with pytest.raises(ConnectionError):
        ask(meter, model)
    assert ask(meter, model) == "up"
    assert meter.store.query("SELECT status, error FROM calls") == [("error", "down"), ("ok", None)]


def test_a_seats_own_retry_is_found_in_the_cache_on_a_rerun():
    meter, model = meter_for(hk.Store(), None, id="a"), hk.ScriptedModel([ConnectionError(), "up"])
    with meter.charging():
        with pytest.raises(ConnectionError):
            model("Which?")
        model("Which?")
    assert (ask(meter, model), len(model.requests)) == ("up", 2)


def test_an_unknown_price_or_usage_is_missing_and_not_zero():
    meter = meter_for(hk.Store(), None, id="a")
    ask(meter, hk.ScriptedModel("yes"))
    assert meter.spent == Spending(calls=1, tokens=2, cost=None)
    ask(meter, as_model(lambda messages: "yes"))
    assert meter.spent == Spending(calls=2, tokens=None, cost=None)


def test_threads_start_as_python_has_them_once_a_users_arm_has_run():
    plain, model = threading.Thread.start, hk.ScriptedModel("Answer: A")

    def arm(room):
        thread = threading.Thread(target=model, args=("Which?",))
        thread.start()
        thread.join()

    assert hk.compare(hk.simulate(2, seed=0), {"own": arm}).to_frame()["calls"].tolist() == [1, 1]
    assert threading.Thread.start is plain


def test_an_interrupt_says_where_the_replies_are(tmp_path):
    def interrupted(messages):
        raise KeyboardInterrupt

    rooms = hk.live_rooms(
        [{"question": "Six sevens?", "gold": "42"}], {"m": interrupted}, store=tmp_path / "s.db"
    )
    with pytest.raises(KeyboardInterrupt) as raised:
        hk.compare(rooms, {"solo": hk.arms.Solo("m")})
    assert sum("s.db. Run again" in note for note in raised.value.__notes__) == 1
