"""From a piece of work to its task: resolve the mode, ask if need be, and start it."""

import io
import threading
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, TypeVar, get_args

from hivekit.core.errors import InputError, suggest
from hivekit.host.bridge import call
from hivekit.host.progress import report_progress, resuming
from hivekit.host.tasks.commands import task_command
from hivekit.host.tasks.errors import BgLimitError, BgToolBlockedError, TaskWarning
from hivekit.host.tasks.history import HistoryStore
from hivekit.host.tasks.paths import PathLike
from hivekit.host.tasks.pickers import Picker, create_default_picker
from hivekit.host.tasks.policy import MEGABYTE, LoadedPolicy, PolicyResolver, TaskPolicy, full_mode
from hivekit.host.tasks.policy_file import check_policy, load_policy
from hivekit.host.tasks.questions import Cancelled, Picked, Question
from hivekit.host.tasks.registry import TaskRegistry
from hivekit.host.tasks.states import Status
from hivekit.host.tasks.strategies import Spec, Strategy, StrategyChain
from hivekit.host.tasks.task import Task

T = TypeVar("T")

CallMode = Literal["background", "foreground", "ask", "policy"]
PolicySource = PathLike | Mapping[str, Any] | TaskPolicy | None
HistorySource = PathLike | HistoryStore | Literal[False] | None

NATIVE = {"native_bg_supported": True}
"""The host context of work that hivekit can run on a worker itself."""


def check_mode(mode: object, name: str = "mode") -> CallMode:
    if (checked := full_mode(mode)) not in get_args(CallMode):
        raise InputError(f"{name} is {mode!r}. {suggest(mode, get_args(CallMode))}")
    return checked  # type: ignore[no-any-return]


class Dispatcher:
    """Runs work as tasks, under one policy and with one history.

    ``policy`` is a file or a dict of its fields, by default the user's file. A file is read again
    for each task. ``history`` is a file, by default the user's, or False for none. ``picker``
    defaults to the one that suits where the question comes up.

    >>> Dispatcher(policy={}, history=False).run(lambda: 6 * 7, mode="background").wait()
    42
    """

    def __init__(
        self,
        *,
        policy: PolicySource = None,
        history: HistorySource = None,
        picker: Picker | None = None,
        strategy: Strategy | None = None,
        registry: TaskRegistry | None = None,
    ) -> None:
        self.resolver = PolicyResolver(partial(_load, policy))
        self.picker, self.strategy = picker, strategy or StrategyChain()
        self.history: HistoryStore | None = None
        if history is not False:
            self.history = history if isinstance(history, HistoryStore) else HistoryStore(history)
        self._sets_history_limits = self.history is not history
        self.registry = registry or TaskRegistry()
        if policy is not None:
            self._refresh()
        self.registry.history = self.history

    def run(
        self, work: Callable[[], T], *, mode: CallMode = "policy", label: str | None = None
    ) -> Task[T]:
        """Dispatch a sync or async function. A kill stops it at its next report or model call."""
        name = label or getattr(work, "__name__", "function")
        spec = Spec(str(name), agent_type="function", host_context=NATIVE)
        return self.dispatch(spec, lambda _: call(work), mode=mode)

    def dispatch(
        self, spec: Spec, run: Callable[[Spec], T], *, mode: CallMode = "policy"
    ) -> Task[T]:
        """Call ``run`` with the spec, as a strategy rewrote it, in the mode given or resolved.

        Work in the foreground has ended when this returns, and its error is raised here, as is a
        refusal. Under a widget picker the task is still pending, and its ``wait`` raises instead.
        """
        chosen = check_mode(mode)
        policy = self._refresh()
        if chosen == "policy":
            chosen = self.resolver.resolve(spec.agent_name, spec.agent_type).mode
        task: Task[T] = self.registry._reserve()
        task._again = partial(self._dispatch_again, task, spec, run)
        try:
            if chosen == "ask":
                self._ask(task, spec, run, policy)
            else:
                self._start(task, spec, run, Picked(chosen))
        except BaseException as error:
            self._call_off(task, spec, error)
            raise
        return task

    def command(self, line: str = "") -> str:
        """The output of ``/task`` followed by ``line``."""
        output = io.StringIO()
        task_command(line, self.registry, self.history, output)
        return output.getvalue().rstrip("\n")

    def wait_all(self, timeout: float | None = None) -> bool:
        """Wait until all work has stopped. False if ``timeout`` seconds passed first."""
        return self.registry.wait_all(timeout)

    def __repr__(self) -> str:
        running = len(self.registry.list("running"))
        return f"<Dispatcher: {self.registry.size()} tasks, {running} running>"

    def _refresh(self) -> TaskPolicy:
        previous = self.resolver.loaded
        loaded = self.resolver.reload()
        for note in loaded.warnings if loaded != previous else ():
            warnings.warn(note, TaskWarning, stacklevel=1)
        policy = self.resolver.policy
        self.registry.security = policy.security
        if self.history and self._sets_history_limits:
            self.history.max_bytes = round(min(policy.history.rotation_size_mb, 1024) * MEGABYTE)
            self.history.retention_days = policy.history.retention_days
        return policy

    def _ask(self, task: Task[T], spec: Spec, run: Callable[[Spec], T], policy: TaskPolicy) -> None:
        name, kind = spec.agent_name, spec.agent_type
        default = self.resolver.resolve(name, kind).mode
        question = Question(name, default, policy.timeout_ms, kind, task._signal)
        (self.picker or create_default_picker(policy)).ask(question)
        if question.answer.done():
            self._start(task, spec, run, question.answer.result())
            return

        def start_when_answered() -> None:
            try:
                self._start(task, spec, run, question.answer.result())
            except BaseException as error:
                self._call_off(task, spec, error)

        if not policy.timeout_ms:
            # A cell that waits receives no click, so it would wait for ever.
            task._before_waiting = partial(question.settle, Picked(question.default))
        threading.Thread(target=start_when_answered, name=task.id, daemon=True).start()

    def _start(
        self, task: Task[T], spec: Spec, run: Callable[[Spec], T], answer: Picked | Cancelled
    ) -> None:
        registry = self.registry
        if isinstance(answer, Cancelled):
            registry._cancel(task, _meta(spec))
            return
        meta = {**_meta(spec), "mode": answer.mode}
        if answer.via_timeout:
            meta["policy_default_applied"] = True
        if answer.mode == "foreground":
            registry._run_inline(task, partial(run, spec), meta)
            return
        blocked = {name.strip().casefold() for name in registry.security.blocked_tools_in_bg}
        for tool in spec.tools:
            if tool.casefold() in blocked:
                raise BgToolBlockedError(agent_name=spec.agent_name, tool=tool)
        registry._check_limit()
        rewrite = self.strategy.invoke_rewrite(spec, "background")
        rewritten = rewrite.applied_to(spec)
        meta |= {"agent": rewritten.agent_name, "strategy_used": rewrite.strategy}
        if rewrite.detaches:
            registry._start(task, lambda signal, progress: run(rewritten), meta)
        else:
            registry._run_inline(task, partial(run, rewritten), meta)

    def _call_off(self, task: Task[Any], spec: Spec, why: BaseException) -> None:
        """Record a task that never started. One that did has its own ending."""
        over_limit = isinstance(why, BgLimitError | BgToolBlockedError)
        status: Status = "rejected_limit" if over_limit else "cancelled"
        self.registry._refuse(task, status, _meta(spec), why)

    def _dispatch_again(
        self, ended: Task[T], spec: Spec, run: Callable[[Spec], T], mode: str
    ) -> Task[T]:
        def run_afterwards(rewritten: Spec) -> T:
            while ended.is_stopping:
                report_progress(f"Waiting for {ended.id} to stop")
                ended._order.quiet.wait(0.1)
            with resuming(ended._partial):
                return run(rewritten)

        task = self.dispatch(spec, run_afterwards, mode=check_mode(mode))
        task._partial = task._partial or ended._partial
        return task


def _meta(spec: Spec) -> dict[str, Any]:
    return {
        "agent": spec.agent_name,
        **({"agent_type": spec.agent_type} if spec.agent_type else {}),
    }


def _load(source: PolicySource) -> LoadedPolicy | TaskPolicy:
    if isinstance(source, TaskPolicy):
        return source
    return check_policy(source) if isinstance(source, Mapping) else load_policy(source)


_current: Dispatcher | None = None
_choosing = threading.RLock()


def current() -> Dispatcher:
    """The dispatcher behind ``mode=``, ``%task`` and ``/task`` in this process.

    >>> hk.tasks.current().wait_all()
    True
    """
    with _choosing:
        return _current or configure()


def configure(
    *, policy: PolicySource = None, history: HistorySource = None, picker: Picker | None = None
) -> Dispatcher:
    """Set up :func:`current` afresh, as a :class:`Dispatcher` would be. Its tasks are kept.

    >>> hk.tasks.configure(policy={"security": {"max_concurrent_bg_tasks": 2}}, history=False)
    """
    global _current
    with _choosing:
        kept = _current.registry if _current else None
        _current = Dispatcher(policy=policy, history=history, picker=picker, registry=kept)
        return _current
