"""The tasks of one process: starting them, ending them, and telling of it."""

import atexit
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any
from weakref import WeakSet

from hivekit.core.errors import InputError, suggest
from hivekit.host.bridge import call
from hivekit.host.progress import Aborted, Progress, watching
from hivekit.host.tasks import records
from hivekit.host.tasks.errors import BgLimitError, TaskStopped, TaskWarning
from hivekit.host.tasks.history import HistoryStore
from hivekit.host.tasks.policy import SecurityPolicy, as_seconds
from hivekit.host.tasks.states import (
    ANNOUNCED,
    TAGS,
    CompletionEvent,
    Failure,
    ProgressEvent,
    Status,
    TaskState,
    new_id,
    now_ms,
)
from hivekit.host.tasks.task import Task, wait_for

Run = Callable[[threading.Event, Callable[[str], None]], Any]
"""Sync or async work. It is given a signal that is set on a kill, and a function to report to."""
Meta = Mapping[str, Any] | None
Unsubscribe = Callable[[], None]

_RECORD_EVERY_SECONDS = 1.0
"""A sweep can report thousands of times a second, and the history need not hold them all."""

_STARTS = "starts"
"""A topic beside the tasks' ids, and None for their ends."""

_registries: "WeakSet[TaskRegistry]" = WeakSet()


class TaskRegistry:
    """Runs tasks on threads and keeps their states. ``security`` holds the limits it enforces.

    >>> TaskRegistry().spawn(lambda signal, progress: "done").wait()
    'done'
    """

    def __init__(
        self, history: HistoryStore | None = None, *, security: SecurityPolicy | None = None
    ) -> None:
        self.history = history
        self.security = security or SecurityPolicy.model_construct()
        self._lock = threading.Lock()
        self._tasks: dict[str, Task[Any]] = {}
        self._delivered: set[str] = set()
        self._listeners: dict[object, tuple[str | None, Callable[[Any], object]]] = {}
        self._warned_of_history = False
        _registries.add(self)

    def spawn(self, run: Run, meta: Meta = None, id: str | None = None) -> Task[Any]:
        """Start ``run(signal, progress)`` on a thread, or raise :class:`BgLimitError`."""
        task = self._reserve(id)
        self._start(task, run, meta)
        return task

    def get(self, id: str) -> TaskState | None:
        task = self._tasks.get(id)
        return task.state if task else None

    def task(self, id: str) -> Task[Any]:
        """The handle of a task, for when the one that was returned is lost."""
        if task := self._tasks.get(id):
            return task
        raise InputError(f"This process has no task {id!r}. {suggest(id, [*self._tasks])}")

    def list(self, status: Status | None = None) -> list[TaskState]:
        """The tasks in the order they were spawned."""
        if status is not None and status not in TAGS:
            raise InputError(f"status is {status!r}. {suggest(status, TAGS)}")
        return [t.state for t in self._handles() if t.state and status in (None, t.status)]

    def size(self) -> int:
        return len(self.list())

    def abort(self, id: str) -> None:
        """Kill a running task, or call off one at its picker. Any other id is ignored."""
        if task := self._tasks.get(id):
            self._stop(task, "killed")

    kill = abort

    def on_complete(self, listener: Callable[[CompletionEvent], object]) -> Unsubscribe:
        """Hear once of each task that completes, fails or is killed."""
        return self._subscribe(None, listener)

    def on_progress(self, id: str, listener: Callable[[ProgressEvent], object]) -> Unsubscribe:
        """Hear each report of one task."""
        return self._subscribe(id, listener)

    def on_start(self, listener: Callable[[TaskState], object]) -> Unsubscribe:
        """Hear of each task as it starts, or is refused."""
        return self._subscribe(_STARTS, listener)

    def stopping(self) -> set[str]:
        """The ids of the killed tasks whose work has not stopped yet."""
        return {task.id for task in self._handles() if task.is_stopping}

    def mark_delivered(self, id: str) -> bool:
        """True for the first caller with this id, ever, so that a result is handed on once."""
        with self._lock:
            first = id not in self._delivered
            self._delivered.add(id)
        return first

    def is_delivered(self, id: str) -> bool:
        return id in self._delivered

    def gc(self, older_than_ms: float) -> int:
        """Forget the tasks that ended at least this long ago, and count them. Handles stay good."""
        latest = now_ms() - older_than_ms
        old = {state.id for state in self.list() if state.is_final and state.updated_at <= latest}
        old -= self.stopping()
        with self._lock:
            return sum(self._tasks.pop(id, None) is not None for id in old)

    def wait_all(self, timeout: float | None = None) -> bool:
        """Wait until all work has stopped, also that of killed tasks. False on a ``timeout``."""
        began = time.monotonic()
        while task := next(filter(_is_busy, self._handles()), None):
            if timeout is None:
                task._expect_waiting()
            left = None if timeout is None else timeout - (time.monotonic() - began)
            awaited = task._order.quiet if task._announced.is_set() else task._announced
            if not wait_for(awaited, left):
                return False
        return True

    def shutdown(self) -> None:
        """End running tasks as ``killed_on_disconnect``. Python does this when it exits."""
        for task in self._handles():
            self._stop(task, "killed_on_disconnect")
        if self.history:
            with suppress(OSError):
                self.history.close()

    def __repr__(self) -> str:
        return f"<TaskRegistry: {self.size()} tasks, {len(self.list('running'))} running>"

    def _handles(self) -> Sequence[Task[Any]]:
        return [*self._tasks.copy().values()]

    def _reserve(self, id: str | None = None) -> Task[Any]:
        """A handle that is pending until it is started or refused."""
        if id is not None and not records.TASK_ID.fullmatch(id):
            raise InputError(f"id is {id!r}. Give 'tsk_' and 8 or more letters or digits.")
        task: Task[Any] = Task(self, id or new_id())
        if self._tasks.setdefault(task.id, task) is not task:
            raise InputError(f"There is a task {id!r} already. Give another id, or none.")
        return task

    def _start(self, task: Task[Any], run: Run, meta: Meta) -> None:
        with task._lock:
            if task._signal.is_set():
                self._cancel(task, meta)
                return
            security, first = self.security, _first_state(task, "running", meta)
            try:
                with self._lock:
                    self._check_limit()
                    task.state = first
            except BgLimitError as refusal:
                self._refuse(task, "rejected_limit", meta, refusal)
                raise
            self._record(task, records.spawn_event(first))
            if security.timeout_per_task_ms:
                expire = partial(self._stop, task, "killed", "timeout")
                task._timer = threading.Timer(as_seconds(security.timeout_per_task_ms), expire)
                task._timer.daemon = True
                task._timer.start()
            task._order.count(+1)
            threading.Thread(target=self._work, args=(task, run), name=task.id, daemon=True).start()
        self._tell(_STARTS, first)

    def _check_limit(self) -> None:
        limit = self.security.max_concurrent_bg_tasks
        if limit is not None and (running := len(self.list("running"))) >= limit:
            raise BgLimitError(limit=limit, running=running)

    def _work(self, task: Task[Any], run: Run) -> None:
        next_record = 0.0

        def watch(report: Progress) -> None:
            nonlocal next_record
            task._partial = report.partial or task._partial
            if task._signal.is_set():
                raise Aborted(f"The task {task.id} was killed.")
            if due := time.monotonic() >= next_record:
                next_record = time.monotonic() + _RECORD_EVERY_SECONDS
            self._report(task, replace(report, partial=None), record=due)

        def progress(message: str) -> None:
            self._report(task, Progress(str(message)), record=True)

        # Whatever the work raises reaches those who wait for it through the handle.
        with suppress(BaseException), watching(watch), task._order.obeyed():
            self._see_through(task, partial(call, run, task._signal, progress))
        task._order.count(-1)

    def _run_inline(self, task: Task[Any], work: Callable[[], object], meta: Meta) -> None:
        """Run the work here as a ``passthrough``, and raise what it raises."""
        with task._lock:
            if task._signal.is_set():
                self._cancel(task, meta)
                return
            task.state = _first_state(task, "passthrough", meta)
            self._record(task, records.spawn_event(task.state))
        self._tell(_STARTS, task.state)
        self._see_through(task, work)

    def _see_through(self, task: Task[Any], work: Callable[[], object]) -> None:
        try:
            result = work()
        except BaseException as error:
            stack = "".join(traceback.format_exception(error))
            kind = type(error).__name__
            self._end(task, "error", error, Failure(str(error) or kind, stack, kind))
            raise
        self._end(task, "completed", result)

    def _report(self, task: Task[Any], report: Progress, *, record: bool) -> None:
        with task._lock:
            if not task.state or task.state.is_final:
                return
            ts = now_ms()
            task.state = replace(task.state, updated_at=ts, progress=report)
            if record:
                self._record(task, records.event("progress", task.id, ts, message=report.message))
        self._tell(task.id, ProgressEvent(task_id=task.id, message=report.message, ts=ts))

    def _stop(self, task: Task[Any], status: Status, message: str | None = None) -> None:
        with task._lock:
            if task.status == "pending":
                task._signal.set()  # Its picker hears this, and the task is then called off.
            if task.status != "running":
                return
        reason = "it ran past its timeout" if message else f"it was {status}"
        stopped = TaskStopped(task_id=task.id, status=status, reason=reason)
        self._end(task, status, stopped, Failure(message) if message else None)

    def _cancel(self, task: Task[Any], meta: Meta) -> None:
        reason = "it was cancelled at the picker"
        stopped = TaskStopped(task_id=task.id, status="cancelled", reason=reason)
        self._refuse(task, "cancelled", meta, stopped)

    def _refuse(self, task: Task[Any], status: Status, meta: Meta, why: BaseException) -> None:
        """End a task that never started."""
        with task._lock:
            if task.state:
                return
            first = _first_state(task, status, meta)
            failure = None if isinstance(why, TaskStopped) else Failure(str(why))
            task.state = replace(first, completed_at=first.started_at, error=failure)
            self._record(task, records.spawn_event(first), records.complete_event(task.state))
        self._tell(_STARTS, task.state)
        task.done.set_exception(why)
        task._announced.set()

    def _end(
        self, task: Task[Any], status: Status, outcome: Any, failure: Failure | None = None
    ) -> None:
        """Settle a task with its result or exception, unless something else came first."""
        result = outcome if status == "completed" else None
        with task._lock:
            if not (before := task.state) or before.is_final:
                return
            state = before.moved(status, result=result, error=failure)
            if status not in ("completed", "error"):
                task._signal.set()  # First, so that whoever sees it killed also sees it stopping.
            task.state = state
            move = {"from": before.status, "to": status}
            moved = records.event("transition", task.id, state.updated_at, **move)
            self._record(task, moved, records.complete_event(state))
        if task._timer:
            task._timer.cancel()
        (task.done.set_result if status == "completed" else task.done.set_exception)(outcome)
        try:
            if status in ANNOUNCED:
                ending = CompletionEvent(
                    task_id=task.id, status=status, result=result, error=failure, ts=moved["ts"]
                )
                self._tell(None, ending)
        finally:
            task._announced.set()

    def _subscribe(self, topic: str | None, listener: Callable[[Any], object]) -> Unsubscribe:
        key = object()
        self._listeners[key] = topic, listener

        def unsubscribe() -> None:
            self._listeners.pop(key, None)

        return unsubscribe

    def _tell(self, topic: str | None, event: object) -> None:
        for heard, listener in self._listeners.copy().values():
            if heard == topic:
                try:
                    listener(event)
                except Exception as error:
                    _warn(f"A task listener raised {type(error).__name__}: {error}")

    def _record(self, task: Task[Any], *lines: records.Record) -> None:
        try:
            for line in lines:
                if task._history:
                    task._history.append(line)
        except Exception as error:
            if not self._warned_of_history:
                self._warned_of_history = True
                _warn(f"Tasks go on, but their history cannot be written: {error}")


def _is_busy(task: Task[Any]) -> bool:
    return not task._announced.is_set() or task.is_stopping


def _first_state(task: Task[Any], status: Status, meta: Meta) -> TaskState:
    copied = dict(meta or {})
    with suppress(Exception):  # A value such as a lock cannot be copied, and is shared instead.
        copied = deepcopy(copied)
    now = now_ms()
    return TaskState(
        id=task.id, status=status, meta=MappingProxyType(copied), started_at=now, updated_at=now
    )


def _warn(message: str) -> None:
    # Even where warnings are errors, this one must not end a task.
    with suppress(TaskWarning):
        warnings.warn(message, TaskWarning, stacklevel=1)


@atexit.register
def _disconnect() -> None:
    for registry in [*_registries]:
        registry.shutdown()
