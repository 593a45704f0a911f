"""The one bridge between blocking calls and async work.

Drivers are plain blocking code. Whatever must run beside the caller goes to a daemon thread, and
an awaitable goes to an event loop that is free to run it: the loop of whoever awaits the driver,
or else one that hivekit keeps in the background. So a kernel's loop is never patched or re-entered.

A thread cannot be killed. Work that is no longer wanted is *abandoned* instead: its awaitable is
cancelled, and its next wait or model call raises :class:`Abandoned`.
"""

import asyncio
import inspect
import math
import os
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from numbers import Real
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, cast, overload

from hivekit.core.errors import InputError

T = TypeVar("T")

# How long the main thread may wait without noticing an interrupt. Other threads are woken.
_POLL_SECONDS = 0.05
_IDLE_SECONDS = 30.0
_LONGEST_WAIT_SECONDS = 3600.0
_WAKE: Any = object()

_Ending = tuple[Any, BaseException | None]
Ended = tuple[int, Any, BaseException | None]
"""A function's place in the list, its value, and what it raised."""


class Abandoned(BaseException):
    """Nobody waits for this work any more. Like a cancellation, ``except Exception`` misses it."""


_enclosing_jobs: ContextVar[tuple["_Job", ...]] = ContextVar("enclosing_jobs", default=())


class Lanes:
    """Lets ``width`` pieces of work go at once, in order of arrival. The rest need no thread."""

    def __init__(self, width: int) -> None:
        self._free = width
        self._waiting: OrderedDict[Callable[[], None], bool] = OrderedDict()
        self._lock = threading.Lock()

    def enter(self, begin: Callable[[], None]) -> None:
        """Call ``begin`` now, or from the thread that frees a lane for it."""
        with self._lock:
            if not self._free:
                self._waiting[begin] = True
                return
            self._free -= 1
        begin()

    def leave(self, begin: Callable[[], None]) -> None:
        """Give up a lane, or a place in the queue."""
        with self._lock:
            if self._waiting.pop(begin, False):
                return
            if not self._waiting:
                self._free += 1
                return
            following, _ = self._waiting.popitem(last=False)
        following()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Wait for a lane on this thread, unless the work is abandoned meanwhile."""
        turn: SimpleQueue[None] = SimpleQueue()
        begin = partial(turn.put, None)
        self.enter(begin)
        try:
            if turn.empty():
                _take(turn)
            yield
        finally:
            self.leave(begin)


class _Job:
    """One call on a worker thread, in a copy of its caller's context."""

    def __init__(
        self,
        work: Callable[[], Any],
        report: Callable[[_Ending], object],
        *,
        awaited: bool = False,
        lanes: Lanes | None = None,
    ) -> None:
        self.abandoned = False
        self.loop = _running_loop()
        self.awaited = awaited
        """Whether the caller's loop, if it has one, keeps running while it waits."""
        self.lanes = lanes
        self.began_at: float | None = None
        self.waits: set[SimpleQueue[Any]] = set()
        """The queues that this job, and the jobs inside it, are blocked on."""
        self._run_it = partial(copy_context().run, self._run, work, report)
        self._to_leave = [lanes] if lanes else []
        if lanes:
            lanes.enter(self._begin)
        else:
            self._begin()

    def abandon(self) -> None:
        self.abandoned = True
        self._leave()
        for queue in list(self.waits):
            queue.put(_WAKE)

    def _begin(self) -> None:
        self.began_at = time.monotonic()
        _workers.submit(self._run_it)
        del self._run_it

    def _leave(self) -> None:
        with suppress(IndexError):  # Whichever comes first, the end or the abandonment.
            self._to_leave.pop().leave(self._begin)

    def _run(self, work: Callable[[], Any], report: Callable[[_Ending], object]) -> None:
        _enclosing_jobs.set((*_enclosing_jobs.get(), self))
        try:
            ending: _Ending = _resolve(work()), None
        except BaseException as error:
            ending = None, error
        # What this ending sets off can then have this thread, and needs no new one.
        _workers.note_idle()
        report(ending)
        self._leave()


class _Workers:
    """As many daemon threads as there is work, so that a hung seat holds up nothing, even exit."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._idle = 0
        self._loop: asyncio.AbstractEventLoop | None = None

    def submit(self, work: Callable[[], None]) -> None:
        with self._lock:
            if self._idle:
                self._queue.put(work)
                self._idle -= 1
                return
        self._queue.put(work)
        threading.Thread(target=self._serve, name="hivekit-worker", daemon=True).start()

    def _serve(self) -> None:
        while True:
            try:
                self._queue.get(timeout=_IDLE_SECONDS)()
            except Empty:
                with self._lock:
                    if self._idle and self._queue.empty():
                        self._idle -= 1
                        return

    def note_idle(self) -> None:
        with self._lock:
            self._idle += 1

    def background_loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                loop = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name="hivekit-loop", daemon=True).start()
                self._loop = loop
            return self._loop


_workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.reset)


def can_be_abandoned() -> bool:
    """Whether this work is on a worker thread, where only a wait or a model call can stop it."""
    return bool(_enclosing_jobs.get())


def check_abandoned() -> None:
    """Raise :class:`Abandoned` if whoever started this work has stopped waiting for it."""
    if any(job.abandoned for job in _enclosing_jobs.get()):
        raise Abandoned


@contextmanager
def holding(lock: "threading.Lock | threading.RLock") -> Iterator[None]:
    """Hold a lock, unless this work is abandoned while it waits for it."""
    while not lock.acquire(timeout=_POLL_SECONDS):
        check_abandoned()
    try:
        yield
    finally:
        lock.release()


def sleep(seconds: float) -> None:
    """Wait, unless this work is abandoned meanwhile."""
    with suppress(Empty):
        _take(SimpleQueue(), time.monotonic() + seconds)


def check_timeout(timeout: object) -> None:
    """Refuse a ``timeout=`` argument that is neither None nor a number of seconds above 0."""
    if timeout is not None and not (isinstance(timeout, Real) and float(timeout) > 0):
        raise InputError(f"timeout is {timeout!r}. Give seconds above 0, or None for no limit.")


@overload
def call(function: Callable[..., Awaitable[T]], *args: Any, timeout: float | None = None) -> T: ...
@overload
def call(function: Callable[..., T], *args: Any, timeout: float | None = None) -> T: ...
def call(function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
    """Call a sync or async function and block until it ends, or raise ``TimeoutError``."""
    if timeout is None and _running_loop() is None:
        return _resolve(function(*args))
    ((_, value, error),) = gather([partial(function, *args)], timeout=timeout)
    if error is not None:
        raise error
    return value


@overload
async def acall(
    function: Callable[..., Awaitable[T]], *args: Any, timeout: float | None = None
) -> T: ...
@overload
async def acall(function: Callable[..., T], *args: Any, timeout: float | None = None) -> T: ...
async def acall(function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
    """Await a sync or async function. Async work that it starts runs on the caller's loop."""
    loop = asyncio.get_running_loop()
    endings: asyncio.Queue[_Ending] = asyncio.Queue()

    def report(ending: _Ending) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            loop.call_soon_threadsafe(endings.put_nowait, ending)

    job = _Job(partial(function, *args), report, awaited=True)
    try:
        async with asyncio.timeout(timeout):
            value, error = await endings.get()
    except BaseException:
        job.abandon()
        raise
    if error is not None:
        raise error
    return value


def run_blocking(awaitable: Awaitable[T]) -> T:
    """Block until an awaitable ends, whether or not this thread already runs an event loop."""
    return call(lambda: awaitable)


def gather(
    thunks: Sequence[Callable[[], Any]],
    *,
    timeout: float | None = None,
    limit: int | None = None,
    lanes: Lanes | None = None,
) -> Generator[Ended, None, None]:
    """Run up to ``limit`` functions at once, and yield ``(index, value, error)`` as each ends.

    With ``lanes``, each first queues for one. One that then runs past ``timeout`` yields a
    ``TimeoutError``. Closing the generator, or interrupting its wait, abandons the unended.
    """
    with closing(gather_batches(thunks, timeout=timeout, limit=limit, lanes=lanes)) as batches:
        for batch in batches:
            yield from batch


def gather_batches(
    thunks: Sequence[Callable[[], Any]],
    *,
    timeout: float | None = None,
    limit: int | None = None,
    lanes: Lanes | None = None,
) -> Generator[list[Ended], None, None]:
    """:func:`gather`, yielding together all that have ended since the last yield."""
    endings: SimpleQueue[Ended] = SimpleQueue()
    waiting = deque(enumerate(thunks))
    running: dict[int, _Job] = {}
    if any(job.lanes is lanes for job in _enclosing_jobs.get()):
        lanes = None  # Work that holds a lane must not wait for another.

    def report(index: int, ending: _Ending) -> None:
        endings.put((index, *ending))

    try:
        while waiting or running:
            while waiting and (limit is None or len(running) < limit):
                index, thunk = waiting.popleft()
                running[index] = _Job(thunk, partial(report, index), lanes=lanes)
            oldest, job = next(iter(running.items()))
            began_at = job.began_at
            try:
                batch = [_take(endings, (began_at or time.monotonic()) + (timeout or math.inf))]
            except Empty:
                if began_at is None:
                    continue
                job.abandon()
                batch = [(oldest, None, TimeoutError(f"No reply in {timeout:g} s."))]
            batch += [endings.get() for _ in range(endings.qsize())]
            batch = [ended for ended in batch if ended is not _WAKE]
            if awaited := [ended for ended in batch if running.pop(ended[0], None)]:
                yield awaited
    finally:
        for job in reversed(running.values()):  # Or each freed lane would start the next.
            job.abandon()


def _take(queue: SimpleQueue[T], deadline: float = math.inf) -> T:
    jobs = _enclosing_jobs.get()
    is_main = threading.current_thread() is threading.main_thread()
    longest = _POLL_SECONDS if is_main else _LONGEST_WAIT_SECONDS
    try:
        for job in jobs:
            job.waits.add(queue)
        while True:
            check_abandoned()
            left = deadline - time.monotonic()
            try:
                if (item := queue.get(timeout=max(0.0, min(left, longest)))) is not _WAKE:
                    return item
            except Empty:
                if left <= 0:
                    raise
    finally:
        for job in jobs:
            job.waits.discard(queue)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _free_loop() -> asyncio.AbstractEventLoop | None:
    """The loop of the nearest caller that awaits us, else the background one, unless blocked."""
    jobs = _enclosing_jobs.get()
    blocked = {job.loop for job in jobs if not job.awaited}
    for job in reversed(jobs):
        if job.loop and job.loop not in blocked and job.loop.is_running():
            return job.loop
    background = _workers.background_loop()
    return None if background in blocked else background


def _resolve(result: Awaitable[T] | T) -> T:
    """Wait for ``result`` if it is awaitable. This thread runs no loop."""
    if not inspect.isawaitable(result):
        return result
    endings: SimpleQueue[_Ending] = SimpleQueue()

    async def settle() -> None:
        # A KeyboardInterrupt or SystemExit left to a task would stop the whole loop.
        try:
            endings.put((await result, None))
        except BaseException as error:
            endings.put((None, error))

    if loop := _free_loop():
        task = asyncio.run_coroutine_threadsafe(settle(), loop)
        try:
            value, error = _take(endings)
        except BaseException:
            task.cancel()
            raise
    else:
        asyncio.run(settle())
        value, error = endings.get()
    if error is not None:
        raise error
    return cast(T, value)
