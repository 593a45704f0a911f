import asyncio

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.completion import Park
from hivekit.host.progress import Aborted, watching
from hivekit.host.store import Conflict, RunMismatch
from tests.core.completion.fixture import Picks
from tests.host.completion.fixture import finishes, hands_on

TASK = "Count the jars."
PAIR = {"ada": hands_on, "bo": finishes}


def plans(turn):
    if turn.number == 1:
        turn.tools.ask("zed", "Which shelf?")
        turn.tools.ask("cy", "Which shelf?")
        turn.tools.complete_episode("Too early.")
    elif turn.answers:
        turn.tools.broadcast("Weigh them.")
        turn.tools.broadcast("Label them.")


@pytest.fixture(scope="module")
def worked():
    seats = {"ada": plans, "bo": finishes, "cy": finishes}
    completion = hk.Completion(TASK, seats, router=Picks(lambda request: ["bo"]))
    completion.run()
    return completion


def records(frame, columns):
    chosen = frame[columns.split()].astype(object)
    return [tuple(row) for row in chosen.where(chosen.notna(), None).to_numpy()]


def test_the_outcome(worked):
    assert (worked.status, worked.outcome.answer) == ("completed", "bo did: Label them.")
    assert (worked.report.turns, worked.report.conversations) == (6, 1)
    assert worked.run() == worked.step() == worked.outcome
    assert worked.lint() == []


def test_the_transcript(worked):
    assert records(worked.transcript().to_frame(), "sequence author kind thread wave aside") == [
        (1, "operator", "task", None, 0, None),
        (2, "ada", "ask", None, 1, ("cy",)),
        (3, "ada", "complete_episode", None, 1, None),
        (4, "system", "awaiting", None, 1, ("ada",)),
        (5, "cy", "complete_episode", 2, 2, ("ada",)),
        (6, "cy", "conclusion", None, 2, ("ada",)),
        (7, "ada", "broadcast", None, 3, None),
        (8, "ada", "broadcast", None, 3, None),
        (9, "bo", "complete_episode", None, 4, None),
        (10, "system", "handoff", None, 4, ("bo",)),
        (11, "bo", "complete_episode", None, 5, None),
    ]


def test_a_viewer_sees_stubs_for_other_seats_questions(worked):
    assert "Which shelf?" in str(worked.transcript("cy"))
    assert "Which shelf?" not in worked.transcript("bo").to_frame().to_csv()
    with pytest.raises(InputError, match="Did you mean 'bo'"):
        worked.transcript("Bo")


def test_the_frames(worked):
    assert records(
        worked.assignments(), "seat assigned_at completed_at given_by work closed_by"
    ) == [
        ("ada", 1, 7, "operator", TASK, "broadcast"),
        ("bo", 7, 9, "ada", "Weigh them.", "complete_episode"),
        ("bo", 9, 11, "ada", "Label them.", "complete_episode"),
    ]
    assert records(worked.handovers(), "sequence seat to status assigned_at routed_by") == [
        (7, "ada", "bo", "assigned", 7, "router"),
        (8, "ada", "bo", "assigned", 9, "router"),
    ]
    assert records(worked.conversations(), "root askees answers status turns concluded_at") == [
        (2, ("cy",), {"cy": "cy did: Which shelf?"}, "answered", 1, 6)
    ]
    assert records(worked.refusals(), "turn tool code sequence") == [
        (1, "ask", "unknown_recipient", None),
        (1, "complete_episode", "awaiting_reply", 3),
    ]
    assert records(worked.turns(), "round seat thread calls")[:3] == [
        (1, "ada", None, ("ask", "complete_episode")),
        (2, "cy", 2, ("complete_episode",)),
        (2, "ada", None, ()),
    ]


def test_frames_have_their_columns_before_any_turn(worked):
    fresh = hk.Completion(TASK, PAIR)
    assert (fresh.status, fresh.outcome) == ("open", None)
    for name in ("turns", "handovers", "conversations", "refusals", "tool_calls", "calls"):
        empty = getattr(fresh, name)()
        assert (len(empty), list(empty)) == (0, list(getattr(worked, name)()))


def test_the_same_store_and_id_resume_it(tmp_path):
    def reopen(task=TASK, **options):
        return hk.Completion(task, PAIR, store=tmp_path / "runs.db", id="jars", **options)

    first = reopen()
    assert first.step().seats == ("ada",)
    assert reopen().step().step == "completed"
    assert first.run().report.turns == 2
    assert len(hk.Completion.open(tmp_path / "runs.db", "jars").transcript()) == 3
    with pytest.raises(RunMismatch, match=r"policy\.turn_wall is 60, not 9"):
        reopen(policy={"turn_wall": 9})


def test_opened_without_seats_it_cannot_run():
    completion = hk.Completion(TASK, PAIR)
    with pytest.raises(InputError, match="no seat for ada, bo"):
        hk.Completion.open(completion.store, completion.id).run()


def test_a_stall_and_a_wall_are_outcomes_with_a_reason():
    broken = hk.Completion(TASK, {"ada": lambda turn: 1 / 0})
    assert (broken.run().step, broken.outcome.answer) == ("stalled", None)
    assert "ZeroDivisionError" in broken.outcome.reason
    assert [finding.code for finding in broken.lint()] == ["failed_turns"]
    circle = hk.Completion(TASK, dict.fromkeys("abc", hands_on), policy={"turn_wall": 5})
    assert (circle.run().step, circle.report.turns) == ("turn_wall", 5)
    assert "wall of 5" in circle.outcome.reason
    assert set(circle.handovers()["routed_by"]) == {"no_router"}
    assert [finding.code for finding in circle.lint()] == ["routed_by_order"]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (lambda turn: "Twelve jars.", "gave prose"),
        (lambda turn: turn.tools.complete_episode(12), "Give `message` as a string"),
        (hk.ScriptedModel("Twelve jars."), "gave prose"),
    ],
)
def test_a_stall_names_its_cause(agent, cause):
    assert cause in hk.Completion(TASK, {"ada": agent}).run().reason


def test_odd_arguments_are_refused_or_kept_and_never_fail_a_turn():
    def ada(turn):
        half = "\ud83d"
        for name, arguments in [
            (half, {}),
            (None, {}),
            ("read", {"chat": half}),
            ("read", {"limit": float("nan"), 3: object()}),
            ("read", "[" * 100_000),
            ("read", '{"limit": ' + "[" * 400 + "]" * 400 + "}"),
            ("read", b"\xff"),
            ("complete_episode", {"message": f"a{half}\0b"}),
        ]:
            turn.tools.call(name, arguments)

    completion = hk.Completion(TASK, {"ada": ada}, hooks=lambda event: None)
    assert (completion.run().answer, completion.lint()) == ("a?\0b", [])
    assert completion.refusals().to_csv().encode()


def test_the_longest_hand_over_can_wait_in_a_queue():
    seats = {"ada": lambda turn: turn.tools.broadcast("x" * 1_000_000)}
    seats["bo"] = lambda turn: turn.tools.complete_episode(str(len(turn.work)))
    assert hk.Completion(TASK, seats, starters=["ada", "bo"]).run().answer == "1000000"


def test_of_two_runners_at_once_one_is_told_and_no_row_is_doubled():
    def rival_gets_ahead(turn):
        hk.Completion(TASK, PAIR, store=slow.store, id="jars").run()
        turn.tools.complete_episode("Never appended.")

    slow = hk.Completion(TASK, {**PAIR, "ada": rival_gets_ahead}, id="jars")
    with pytest.raises(Conflict):
        slow.run()
    assert (slow.run().answer, len(slow.transcript())) == ("bo did: Weigh the jars.", 3)


def test_dropped_work_and_unanswered_questions_are_shown():
    def ada(turn):
        if turn.number == 1:
            turn.tools.ask("bo", "Which shelf?")
        elif not turn.brief.awaiting:
            hands_on(turn)
            hands_on(turn)

    seats, nobody = {"ada": ada, "bo": lambda turn: None}, Picks(lambda request: [])
    completion = hk.Completion(TASK, seats, router=nobody, policy={"broadcast_budget": 1})
    assert (completion.run().step, completion.outcome.answer) == ("completed", None)
    assert list(completion.handovers()["status"]) == ["unplaced", "over_budget"]
    assert list(completion.conversations()["status"]) == ["forced"]
    assert [f.code for f in completion.lint()] == ["work_not_taken", "question_unanswered"]


def test_the_lexical_router_matches_work_to_roles():
    roles = {"bo": "Prints labels and stickers", "cy": "Weighs jars on the scales"}
    seats = {"ada": hands_on, "bo": finishes, "cy": finishes}
    completion = hk.Completion(TASK, seats, roles=roles, router="lexical")
    assert completion.run().answer == "cy did: Weigh the jars."


def test_a_routers_model_calls_are_limited_and_never_become_a_fallback():
    model, store = hk.ScriptedModel("cy"), hk.Store()

    def run(calls):
        completion = hk.Completion(
            TASK,
            {"ada": hands_on, "bo": finishes, "cy": finishes},
            router=Picks(lambda request: [model(request.message)]),
            limits=hk.Limits(calls=calls),
            store=store,
            id="jars",
        )
        completion.run()
        return completion

    assert run(0).status == "limit"
    done = run(1)
    assert (done.outcome.answer, len(done.transcript())) == ("cy did: Weigh the jars.", 3)
    assert list(done.calls()["role"]) == ["router"]


def test_a_seat_that_parks_itself_waits_for_a_release():
    def ada(turn):
        if turn.number == 1:
            raise Park("Waiting for the lift.")
        finishes(turn)

    completion = hk.Completion(TASK, {"ada": ada})
    assert completion.run() == completion.run()
    assert "release('ada')" in completion.outcome.reason
    completion.release("ada")
    assert completion.run().step == "completed"
    with pytest.raises(InputError, match="not parked"):
        completion.release("ada")


def test_arun_keeps_async_seats_on_the_callers_loop_and_run_works_inside_one():
    async def main():
        async def ada(turn):
            turn.tools.complete_episode(str(asyncio.get_running_loop() is loop))

        loop = asyncio.get_running_loop()
        awaited = await hk.Completion(TASK, {"ada": ada}).arun()
        return awaited.answer, hk.Completion(TASK, {"ada": ada}).run().step

    assert asyncio.run(main()) == ("True", "completed")


def test_an_interrupt_keeps_finished_waves():
    interrupts = [KeyboardInterrupt()]

    def bo(turn):
        finishes(turn)
        if interrupts:
            raise interrupts.pop()

    completion = hk.Completion(TASK, {"ada": hands_on, "bo": bo})
    with pytest.raises(KeyboardInterrupt):
        completion.run()
    assert (completion.status, completion.report.turns) == ("open", 1)
    assert (completion.run().report.turns, len(completion.transcript())) == (2, 3)


def test_progress_is_reported_between_waves_and_can_abort():
    def watch(progress):
        if progress.done == 1:
            raise Aborted

    completion = hk.Completion(TASK, PAIR)
    with watching(watch), pytest.raises(Aborted):
        completion.run()
    assert completion.report.turns == 1
    assert completion.run().step == "completed"


def test_hooks_hear_each_turn_and_call():
    def ada(turn):
        if turn.number == 1:
            turn.tools.ask("bo", "Which shelf?")
        elif turn.answers:
            finishes(turn)

    heard = []
    hk.Completion(TASK, {"ada": ada, "bo": finishes}, hooks=heard.append).run()
    assert [event.name for event in heard if event.role_id is None] == [
        *("session_start", "user_prompt_submit", "stop", "session_end")
    ]
    assert [event.name for event in heard if event.role_id == "bo"] == [
        *("subagent_start", "before_model", "before_tool"),
        *("after_tool", "after_model", "subagent_stop"),
    ]
    after = next(event for event in heard if event.name == "after_tool")
    assert (after.tool_name, after.tool_input["to"]) == ("ask", "bo")
    assert heard[-2].phase == "final_completed"


def test_a_stop_hooks_wake_is_new_work_for_the_first_starter():
    more = ["Now the lids."]

    def keep_going(event):
        if event.name == "stop" and more:
            event.wake(more.pop())

    completion = hk.Completion(TASK, {"ada": finishes}, hooks=keep_going, policy={"turn_wall": 1})
    assert completion.run().answer == "ada did: Now the lids."
    assert list(completion.assignments()["work"]) == [TASK, "Now the lids."]


def test_a_cancel_stops_before_the_next_wave():
    def ada(turn):
        hands_on(turn)
        completion.events.cancel()

    completion = hk.Completion(TASK, {"ada": ada, "bo": finishes})
    assert (completion.run().step, completion.report.turns) == ("cancelled", 1)
    assert completion.run().step == "completed"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": " "}, "task is"),
        ({"seats": {}}, "seats is"),
        ({"seats": {"ada": "clever"}}, "The seat 'ada'"),
        ({"seats": {"none": finishes}}, "could not name"),
        ({"starters": ["adda"]}, "Did you mean 'ada'"),
        ({"starters": []}, "starters is empty"),
        ({"roles": {"zed": "Counts"}}, "roles names 'zed'"),
        ({"policy": {"round_width": 0}}, "round_width is 0"),
        ({"policy": {"wall": 3}}, "turn_wall"),
        ({"policy": hk.EpisodePolicy()}, "whole CompletionPolicy"),
        ({"router": "smart"}, "no router called 'smart'"),
        ({"tools": [print]}, "hk.Tool"),
        ({"tools": [hk.Tool(lambda: 1, name="read", effect="read_only")]}, "Two tools"),
        ({"approval": "yes"}, "approval is"),
        ({"timeout": 0}, "timeout is 0"),
    ],
)
def test_bad_arguments_are_named_and_store_nothing(arguments, message):
    store = hk.Store()
    with pytest.raises(InputError, match=message):
        hk.Completion(**{"task": TASK, "seats": PAIR, "store": store, **arguments})
    assert store.runs() == []
