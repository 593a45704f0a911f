import hivekit as hk
from hivekit.host import plugins
from hivekit.host.tools import Tool
from tests.support.plugins import hook_package


def finish(turn):
    turn.tools.complete_episode("Done.")


def always(event):
    if event.name == "stop":
        event.wake("Check it again.")


def order(timber: str):
    """Order some timber."""
    return f"Ordered {timber}."


def buyer(turn):
    turn.tools.complete_episode(turn.tools.call("order", timber="oak").text)


def names(heard):
    return " ".join(event.name for event in heard)


def test_the_events_of_a_completion():
    heard = []
    completion = hk.Completion("Do it", {"ana": finish}, hooks=heard.append)
    completion.run()
    completion.run()
    assert names(heard) == (
        "session_start user_prompt_submit before_model before_tool after_tool after_model "
        "stop session_end"
    )
    assert (heard[3].tool_name, heard[3].tool_input) == ("complete_episode", {"message": "Done."})
    assert heard[3].tool_use_id == heard[4].tool_use_id


def test_a_question_is_a_child_turn():
    def ana(turn):
        return turn.tools.ask("bo", "When?") if turn.number == 1 else finish(turn)

    heard = []
    assert hk.Completion("Do it", {"ana": ana, "bo": finish}, hooks=heard.append).run().answer
    children = [(e.name, e.role_id, e.parent_conv_id) for e in heard if "subagent" in e.name]
    assert children == [("subagent_start", "bo", "team"), ("subagent_stop", "bo", "team")]


def test_a_wake_does_not_displace_an_open_approval():
    heard = []
    hooks = plugins.HookSet(heard.append, always, max_continuations=0)
    tools = [Tool(order, effect="mutating")]
    completion = hk.Completion("Buy oak", {"ana": buyer}, tools=tools, hooks=hooks)
    assert completion.run().step == completion.run().step == "parked"
    assert list(completion.events.wakes()["status"]) == ["awaiting_input"]
    assert "permission_request" in names(heard)
    completion.approvals.answer(completion.approvals.pending()[0], True)
    assert completion.run().answer == "Ordered oak."
    assert list(completion.events.executions()["phase"]) == ["interrupted", "final_completed"]
    assert names(heard).count("session_") == 2


def test_an_always_continuing_hook_ends_at_the_limit_with_a_new_object_at_every_step():
    hooks, prompts = plugins.HookSet(always, max_continuations=2), []

    def ana(turn):
        prompts.append(turn.work)
        finish(turn)

    for _ in range(10):
        completion = hk.Completion("Do it", {"ana": ana}, store="runs.db", id="job", hooks=hooks)
        completion.step()
    assert completion.outcome.step == "completed"
    assert prompts == ["Do it", "Check it again.", "Check it again."]


def test_a_hook_can_cancel_and_then_no_wake_revives_it():
    def ana(turn):
        turn.tools.broadcast("Over to you.")

    def cancel(event):
        if event.name == "after_model":
            event.cancel()

    completion = hk.Completion("Do it", {"ana": ana, "bo": finish}, hooks=[always, cancel])
    assert completion.run().step == "cancelled"
    assert list(completion.events.wakes()["status"]) == ["cancelled"]


def test_a_tool_hooks_text_reaches_the_next_turn_and_not_the_tools_result(tmp_path):
    results = []

    def ana(turn):
        results.append(turn.tools.broadcast("Over to you.").text)
        finish(turn)

    root = hook_package(tmp_path, "after_tool", "print('Mind the price.')", matcher="^broadcast$")
    completion = hk.Completion("Do it", {"ana": ana, "bo": finish}, hooks=root)
    completion.run()
    assert ["Mind the price." in prompt for prompt in completion.turns()["prompt"]] == [False, True]
    assert "price" not in results[0]


def test_the_example_notes_each_tool_call():
    completion = hk.Completion("Do it", {"ana": finish}, hooks=plugins.example())
    completion.run()
    assert list(completion.events.notices()["text"]) == [
        'ana called complete_episode with {"message": "Done."}'
    ]
    assert completion.events.diagnostics().empty
