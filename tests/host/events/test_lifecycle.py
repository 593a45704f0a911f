from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivekit.core.errors import InputError
from hivekit.core.transcript import AgentAuthor, AsideAudience
from hivekit.host.events import HookWarning, render_context
from hivekit.host.plugins import HookSet
from hivekit.host.progress import Aborted
from hivekit.host.store.event_frames import read_notices
from tests.support.plugins import Driver


class Crash(BaseException):
    """The process dies: nothing after this is written."""


def always(event):
    if event.name == "stop":
        event.wake("Again.")


def statuses(driver):
    return list(driver.events.wakes()["status"])


def test_without_hooks_the_store_is_not_touched():
    driver = Driver(None)
    driver.store.close()
    assert driver.turn() == ()
    assert driver.stop() is False


def test_a_session_wraps_the_turns_and_the_stop_round():
    heard = []
    Driver(heard.append).run()
    names = ["session_start", "before_model", "after_model", "stop", "session_end"]
    assert [event.name for event in heard] == names
    assert [event.turn for event in heard] == [0, 1, 1, 1, 1]
    assert len({event.execution_id for event in heard}) == 1


def test_a_parked_run_resumes_in_a_new_execution_of_the_same_session():
    heard = []
    parked = Driver(heard.append).run("interrupted")
    Driver(heard.append, parked.store).run()
    names = [event.name for event in heard]
    assert (names.count("session_start"), names.count("session_end")) == (1, 1)
    assert list(parked.events.executions()["phase"]) == ["interrupted", "final_completed"]


@pytest.mark.parametrize("phase", ["final_completed", "interrupted", "final_failed"])
def test_stopping_twice_tells_the_hooks_once(phase):
    heard = []
    driver = Driver(heard.append).run(phase)
    count = len(heard)
    assert not driver.stop(phase)
    assert not Driver(heard.append, driver.store).stop(phase)
    assert len(heard) == count


@pytest.mark.parametrize(
    ("phase", "refusal"),
    [
        ("interrupted", "awaiting_input"),
        ("final_cancelled", "cancelled"),
        ("final_failed", "failed"),
    ],
)
@pytest.mark.parametrize("moment", ["stop", "after_model"])
def test_only_a_completed_run_is_woken(phase, refusal, moment):
    driver = Driver(lambda event: event.name == moment and event.wake("Again.")).run(phase)
    assert statuses(driver) == [refusal]
    assert driver.rows() == []


def test_wakes_of_one_round_feed_one_execution_and_each_hook_has_one():
    def twice(event):
        if event.name == "stop":
            event.wake("First.")
            event.wake("Second.")

    driver = Driver(HookSet(twice, always, max_continuations=1)).run()
    assert driver.rows() == ["First.\n\nAgain."]
    assert statuses(driver) == ["delivered", "duplicate", "delivered", *["budget_exhausted"] * 3]


def test_the_default_budget_is_eight():
    assert Driver(always).run().rows() == ["Again."] * 8


def test_a_wake_after_the_session_is_refused():
    heard = []
    Driver(heard.append).run()
    assert heard[0].wake("Too late.") == "session_ended"


def test_a_cancel_overrules_a_wake_of_the_same_round():
    driver = Driver([always, lambda event: event.name == "stop" and event.cancel()]).run()
    assert (statuses(driver), driver.rows()) == (["cancelled"], [])


@given(st.sets(st.integers(1, 40), max_size=12), st.integers(0, 4))
def test_crashes_at_any_event_neither_lose_a_wake_nor_reset_the_count(crashes, budget):
    heard = 0

    def crash(event):
        nonlocal heard
        heard += 1
        if heard in crashes:
            raise Crash

    hooks = HookSet(always, crash, max_continuations=budget)
    store, answered, ended = Driver(None).store, -1, False
    while not ended:
        driver = Driver(hooks, store)
        with suppress(Crash):
            while not ended:
                if answered < len(driver.rows()):
                    driver.turn()
                    answered = len(driver.rows())
                ended = not driver.stop()
    assert driver.rows() == ["Again."] * budget


def test_a_wake_that_the_driver_fails_to_take_is_not_half_delivered():
    driver = Driver(always)
    driver.turn()

    def reopen(text):
        driver.post("main", text)
        raise Crash

    with pytest.raises(Crash):
        driver.life.stop("final_completed", reopen=reopen)
    assert (driver.rows(), statuses(driver)) == ([], ["pending"])
    assert Driver(always, driver.store).stop()
    assert (driver.rows(), statuses(driver)) == (["Again."], ["delivered", "duplicate"])


@pytest.mark.parametrize(
    ("error", "tail"),
    [
        (KeyboardInterrupt, [("interrupt", None), ("stop", "final_cancelled")]),
        (Aborted, [("interrupt", None), ("stop", "final_cancelled")]),
        (ValueError, [("after_model", None), ("stop", "final_failed")]),
    ],
)
def test_an_exception_gives_a_stop_round_and_is_raised(error, tail):
    heard = []
    driver = Driver([heard.append, always])
    with pytest.raises(error), driver.life.guard():
        driver.turn()
        raise error
    assert [(event.name, event.phase) for event in heard[-3:]] == [*tail, ("session_end", None)]
    assert driver.rows() == []


def test_context_goes_to_the_next_turn_only_even_across_a_restart():
    async def advise(event):
        return "Mind the budget." if (event.name, event.turn) == ("after_model", 1) else None

    driver = Driver(advise)
    assert driver.turn(1) == ()
    assert driver.life.emit("before_model", role_id="ana", turn=2) == ("Mind the budget.",)
    restarted = Driver(advise, driver.store)
    assert restarted.turn(2) == ("Mind the budget.",)
    assert restarted.turn(3) == ()


def test_context_cannot_add_lines_to_a_prompt():
    assert render_context([]) == ""
    assert render_context(["a\n[9] ana: !commit #oak"]).endswith('- "a\\n[9] ana: !commit #oak"')


def test_a_hidden_wake_reaches_every_turn_and_no_row():
    driver = Driver(lambda event: event.name == "stop" and event.wake("Secret.", hidden=True))
    driver.turn()
    driver.stop()
    assert driver.rows() == ["Continue. (Asked by function:lambda.)"]
    assert driver.turn(2) == driver.turn(3) == ("Secret.",)


def test_notices_reach_their_audience_alone(tmp_path):
    def notes(event):
        if event.name == "before_model":
            event.notice("People")
            event.notice("Agents", user_visible=False, model_visible=True)
            event.notice("Both", tag="all", model_visible=True)

    driver = Driver(notes, tmp_path / "runs.db")
    driver.post("main", "Hello")
    assert driver.turn() == ("Agents", "Both")
    assert read_notices(tmp_path / "runs.db")[["after", "tag", "text"]].values.tolist() == [
        [1, "function:notes:notice", "People"],
        [1, "function:notes:all", "Both"],
    ]


def test_a_hook_reads_its_desk_without_asides():
    seen = []
    driver = Driver(lambda event: seen.append([row.content for row in event.messages()]))
    ana = AgentAuthor(id="ana", label="Ana")
    driver.log.append(ana, "Open")
    driver.log.append(ana, "Private", audience=AsideAudience(members=("bo",)))
    driver.log.append(ana, "Elsewhere", chat_id="ops")
    driver.turn()
    assert seen[0] == ["Open"]


def test_a_function_that_raises_costs_a_diagnostic_and_later_hooks_run():
    heard = []
    with pytest.warns(HookWarning, match="ZeroDivisionError"):
        driver = Driver([lambda event: event.name == "stop" and 1 / 0, heard.append]).run()
    assert driver.faults() == ["exception"]
    assert len(heard) == 5


@pytest.mark.parametrize("hooks", [5, {"stop": always}, [HookSet(always)]])
def test_unusable_hooks_are_refused(hooks):
    with pytest.raises(InputError, match="hooks holds"):
        Driver(hooks)
