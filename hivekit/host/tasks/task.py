"""The handle on one task."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar

from hivekit.core.errors import InputError
from hivekit.host.bridge import check_abandoned
from hivekit.host.progress import Progress, StopOrder
from hivekit.host.tasks.states import Status, TaskState

if TYPE_CHECKING:
    from hivekit.host.tasks.history import HistoryStore

T = TypeVar("T")

_POLL_SECONDS = 0.1


def wait_for(event: threading.Event, timeout: float | None = None) -> bool:
    """``event.wait``, in short spells, so that an interrupt gets through on every platform."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while not event.wait(max(0, min(deadline - time.monotonic(), _POLL_SECONDS))):
        check_abandoned()
        if time.monotonic() >= deadline:
            return False
    return True


class Done(Future[T]):
    """A future that can be both waited for and awaited. Cancelling a wait leaves the task alone."""

    def __init__(self) -> None:
        super().__init__()
        self.set_running_or_notify_cancel()

    def set_exception(self, exception: BaseException | None) -> None:
        if isinstance(exception, StopIteration):  # asyncio cannot pass it on, and would hang.
            cause, exception = exception, RuntimeError("The task's work raised StopIteration.")
            exception.__cause__ = cause
        super().set_exception(exception)

    def __await__(self) -> Generator[Any, None, T]:
        return asyncio.wrap_future(self).__await__()


class TaskKeeper(Protocol):
    """A ``TaskRegistry``, as far as its tasks need it."""

    history: "HistoryStore | None"

    def abort(self, id: str) -> None: ...

    def mark_delivered(self, id: str) -> bool: ...


class Task(Generic[T]):
    """Work that was dispatched. ``task.wait()`` and ``await task`` give its result.

    >>> task = hk.compare(hk.simulate(10), hk.arms.Vote(), mode="background")
    >>> len(task.wait().rooms), task.status
    (10, 'completed')
    """

    def __init__(self, registry: "TaskKeeper", id: str) -> None:
        self.id = id
        self.registry = registry
        self.done: Done[T] = Done()
        self.state: TaskState | None = None
        """The latest snapshot, or None while the picker is open."""
        self._order = StopOrder()
        self._signal = self._order.signal
        self._lock = threading.RLock()
        self._history: HistoryStore | None = registry.history
        self._timer: threading.Timer | None = None
        self._ended = threading.Event()
        self._announced = threading.Event()
        self._partial: Callable[[], object] | None = None
        self._again: Callable[[str], Task[T]] | None = None
        self._before_waiting: Callable[[], object] | None = None
        self.done.add_done_callback(lambda _: self._ended.set())

    @property
    def status(self) -> Status | Literal["pending"]:
        """``pending`` while the picker is open, and then the status of :attr:`state`."""
        return self.state.status if self.state else "pending"

    @property
    def is_stopping(self) -> bool:
        """Whether it was killed, and something that it had begun, such as a model call, goes on."""
        return self._signal.is_set() and not self._order.quiet.is_set()

    @property
    def progress(self) -> Progress | None:
        """The latest report: its ``message``, and ``done`` out of ``total`` if the work counts."""
        return self.state.progress if self.state else None

    def partial(self) -> Any:
        """The result so far, also after a kill, or None if there is none yet."""
        if self.state and self.state.status == "completed":
            return self.state.result
        return self._partial() if self._partial else None

    def wait(self, timeout: float | None = None) -> T:
        """The result, or the work's own error, or ``TaskStopped`` if it was killed or called off.

        After ``timeout`` seconds it raises ``TimeoutError``. That, and an interrupt, end only the
        wait.
        """
        if timeout is None:
            self._expect_waiting()
        if not wait_for(self._ended, timeout):
            raise TimeoutError(f"The task {self.id} is still {self.status} after {timeout:g} s.")
        return self.done.result()

    def __await__(self) -> Generator[Any, None, T]:
        self._expect_waiting()
        return self.done.__await__()

    def kill(self) -> None:
        """End the task now. Its work begins no further model call, room, round or wave.

        A task that has ended is left as it is.
        """
        self.registry.abort(self.id)

    cancel = kill

    def resume(self, *, mode: str = "background") -> "Task[T]":
        """Make the same call again as a new task, which starts once this one's work has stopped.

        An episode goes on from its last turn. A comparison or sweep skips its finished cells. A
        search skips what is in its ``store``, so without one it starts over.
        """
        if self._again is None:
            raise InputError(f"The task {self.id} was spawned directly. Spawn its work again.")
        if not (self.state and self.state.is_final):
            raise InputError(f"The task {self.id} is {self.status}. Wait for it or kill it first.")
        return self._again(mode)

    def _expect_waiting(self) -> None:
        if self._before_waiting and threading.current_thread() is threading.main_thread():
            self._before_waiting()

    def __repr__(self) -> str:
        name = f" {self.state.agent!r}" if self.state else ""
        at = self.progress if self.status != "completed" else None
        count = f", {at.done:,} of {at.total:,}" if at and at.total and at.done is not None else ""
        winding_down = " and still stopping" if self.is_stopping else ""
        return f"<Task {self.id}{name}: {self.status}{winding_down}{count}>"
