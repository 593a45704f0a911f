import threading
from copy import deepcopy

import pytest

from hivekit import tasks
from hivekit.core.errors import InputError
from hivekit.host.tasks import Cancelled, Picked, Spec
from hivekit.host.tasks.strategies import Capabilities, NativeBackgroundStrategy, Rewrite
from tests.host.tasks.work import Gate

TWIN = {"agent_variants": {"scout": True, "scout-bg": True}}
NATIVE = {"native_bg_supported": True}
ASKED = "Treat this as a detached job: reply now with a short reference and keep working.\n\nLook"


class Unanswered(tasks.Picker):
    """Leaves its question open, as a widget does."""

    def show(self, question):
        self.question = question


def runs_here():
    return threading.current_thread() is threading.main_thread()


@pytest.mark.parametrize(
    ("name", "context", "strategy", "expected"),
    [
        ("scout", TWIN, "subagent-swap", ("scout-bg", "Look", {}, False)),
        ("scout-bg", TWIN, "subagent-swap", ("scout-bg", "Look", {}, False)),
        ("scout", TWIN | NATIVE, "native", ("scout", "Look", {"background": True}, False)),
        ("scout", {}, "prompt-injection", ("scout", ASKED, {}, True)),
        ("scout", {"native_bg_supported": 1}, "prompt-injection", ("scout", ASKED, {}, True)),
        ("scout", {"agent_variants": {"scout": 1}}, "prompt-injection", ("scout", ASKED, {}, True)),
    ],
)
def test_the_first_strategy_that_applies_rewrites_the_work(name, context, strategy, expected):
    spec = Spec(name, "Look", host_context=context)
    before = deepcopy(spec)
    task = tasks.current().dispatch(
        spec, lambda s: (s.agent_name, s.prompt, s.extra_input, runs_here()), mode="background"
    )
    assert (task.wait(), task.state.meta["strategy_used"], spec) == (expected, strategy, before)
    move = tasks.current().history.read(task.id)[1]
    assert move["from"] == ("passthrough" if strategy == "prompt-injection" else "running")


def test_a_chain():
    chain, native = tasks.StrategyChain(), NativeBackgroundStrategy()
    assert chain.name == "chain(native,subagent-swap,prompt-injection)"
    assert chain.capabilities({}) == Capabilities(False, True, True)
    assert chain.capabilities(NATIVE) == Capabilities(True, True, True)
    for mode in ("foreground", "ask"):
        assert chain.invoke_rewrite(Spec("scout"), mode) == Rewrite()
    assert tasks.StrategyChain([native, chain]).can_invoke_in_background(Spec("a"))
    with pytest.raises(tasks.NoViableStrategyError, match="none of native") as raised:
        tasks.StrategyChain([native]).invoke_rewrite(Spec("scout"), "background")
    assert (raised.value.code, raised.value.spec) == ("INVOKER_NO_STRATEGY", Spec("scout"))
    with pytest.raises(InputError, match="empty"):
        tasks.StrategyChain([])


def test_the_policy_gives_the_mode_unless_the_call_does():
    modes = {"auditor": "fg", "grid": "bg"}
    dispatcher = tasks.Dispatcher(policy={"default_mode_by_agent_name": modes})
    inline = {name: dispatcher.run(runs_here, label=name).wait() for name in [*modes, "other"]}
    assert inline == {"auditor": True, "grid": False, "other": True}
    assert dispatcher.run(runs_here, label="grid", mode="foreground").wait()
    assert not dispatcher.run(runs_here, label="grid", mode="ask").wait()
    with pytest.raises(InputError, match="Did you mean 'background'"):
        dispatcher.run(runs_here, mode="backgound")


def test_an_error_in_the_foreground_is_raised_by_the_call():
    with pytest.raises(ZeroDivisionError):
        tasks.current().run(lambda: 1 / 0, mode="foreground")
    assert [state.status for state in tasks.current().registry.list()] == ["error"]


def test_a_blocked_tool_is_refused_the_background_only():
    dispatcher = tasks.Dispatcher(policy={"security": {"blocked_tools_in_bg": ["bash"]}})
    spec = Spec("scout", tools=("read", "bash"), host_context=NATIVE)
    with pytest.raises(tasks.BgToolBlockedError, match="'bash'") as raised:
        dispatcher.dispatch(spec, pytest.fail, mode="background")
    assert raised.value.code == "BG_TOOL_BLOCKED"
    assert dispatcher.dispatch(spec, lambda _: 1, mode="foreground").wait() == 1
    assert [s.status for s in dispatcher.registry.list()] == ["rejected_limit", "completed"]


def test_an_edit_applies_to_the_next_task_and_a_bad_one_starts_nothing(tmp_path):
    file, gate = tmp_path / "policy.jsonc", Gate()
    file.write_text("{}")
    dispatcher = tasks.configure(policy=file)
    dispatcher.run(gate, mode="background")
    file.write_text("{security: {max_concurrent_bg_tasks: 1}, history: {rotation_size_mb: 2}}")
    with pytest.raises(tasks.BgLimitError):
        dispatcher.run(gate, mode="background")
    assert dispatcher.history.max_bytes == 2 * 1_048_576
    file.write_text("{\n  oops")
    with pytest.raises(tasks.PolicyValidationError, match="line 2"):
        dispatcher.run(gate, mode="background")
    with pytest.raises(tasks.PolicyValidationError):
        tasks.configure(policy=file)
    assert tasks.current() is dispatcher
    assert tasks.configure(history=False).registry.size() == 2
    gate.opened.set()


def test_an_open_picker_gives_a_pending_task():
    picker = Unanswered()
    dispatcher = tasks.Dispatcher(picker=picker)
    task = dispatcher.run(lambda: 7)
    assert (task.status, task.partial(), dispatcher.registry.list()) == ("pending", None, [])
    picker.question.settle(Picked("background"))
    assert (task.wait(), task.state.meta["mode"]) == (7, "background")


@pytest.mark.parametrize("by_kill", [False, True])
def test_after_a_cancel_the_work_does_not_run(by_kill):
    picker, ran = Unanswered(), []
    dispatcher = tasks.Dispatcher(picker=picker)
    task = dispatcher.run(lambda: ran.append(1))
    if by_kill:
        task.kill()
    picker.question.settle(Picked("background") if by_kill else Cancelled("user"))
    with pytest.raises(tasks.TaskStopped, match="cancelled"):
        task.wait()
    assert (task.status, ran) == ("cancelled", [])
    assert [record["type"] for record in dispatcher.history.read()] == ["spawn", "complete"]


def test_waiting_on_a_picker_that_never_expires_takes_the_default():
    dispatcher = tasks.Dispatcher(policy={"timeout_ms": 0}, picker=Unanswered())
    assert dispatcher.run(lambda: 7).wait() == 7
    task = dispatcher.run(lambda: 8)
    assert dispatcher.wait_all() and task.status == "completed"
