"""One run as its hooks see it: executions, Stop rounds and wakes.

A session lasts from SessionStart to SessionEnd and holds one or more executions. Each execution
ends in a Stop round. If a hook's wake is accepted there, the next execution opens at once; if the
run is parked, it opens when the run resumes; otherwise the session ends.

All of this is kept in the store, so that a restart neither loses a wake nor resets the count.
"""

import json
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import Context
from typing import Any

from hivekit.host.bridge import check_abandoned
from hivekit.host.events.event import Event, EventName, Phase, Refusal
from hivekit.host.events.listeners import HookWarning, ListenerSet
from hivekit.host.keys import without_keys
from hivekit.host.limits import LimitReached
from hivekit.host.progress import Aborted
from hivekit.host.store import StoreError
from hivekit.host.store.events import HookTables, Origin

_PHASES: dict[str, Phase] = {
    "parked": "interrupted",
    "limit": "interrupted",
    "error": "final_failed",
    "cancelled": "final_cancelled",
}
_REFUSALS: dict[Phase | None, Refusal] = {
    "interrupted": "awaiting_input",
    "final_cancelled": "cancelled",
    "final_failed": "failed",
}


class Lifecycle:
    """The events of one run. Without hooks, every method returns at once."""

    def __init__(self, hooks: ListenerSet, ledger: HookTables, run_id: str, desk: str) -> None:
        self.hooks = hooks
        self.ledger = ledger
        self.run_id = run_id
        self.desk = desk
        self.cancelled = False
        """Whether the driver should leave its loop and stop as ``final_cancelled``."""
        self._one_at_a_time = threading.RLock()
        self._execution: str | None = None
        self._refusal: Refusal | None = None
        self._turn = 0

    def emit(
        self, name: EventName, *, turn: int | None = None, desk: str | None = None, **details: Any
    ) -> tuple[str, ...]:
        """Run the hooks of an event. ``details`` are fields of :class:`Event`.

        For ``before_model``, returns the context that belongs in that turn's prompt.
        """
        if not self.hooks.listeners:
            return ()
        desk = desk or self.desk
        with self._one_at_a_time:
            check_abandoned()  # A turn that was left behind must not open a new session.
            if self._execution is None:
                self._begin()
            if turn is not None:
                self._turn = turn
            this_turn = json.dumps([self.run_id, desk, self._turn, details.get("role_id")])
            if name == "after_model":
                self.ledger.drop_context(this_turn)
            self._tell(name, desk, **details)
            if name != "before_model":
                return ()
            context = [*self._hidden_wakes(), *self.ledger.claim_context(desk, this_turn)]
            return tuple(dict.fromkeys(context))

    def stop(self, phase: Phase, *, reopen: Callable[[str], object] | None = None) -> bool:
        """End the execution with a Stop round, and say whether a hook woke the run.

        On a wake, ``reopen`` is given its text inside the transaction that marks it delivered.
        Stopping a run that has already stopped does nothing.
        """
        if not self.hooks.listeners:
            self.cancelled = False
            return False
        with self._one_at_a_time:
            try:
                return self._stop("final_cancelled" if self.cancelled else phase, reopen)
            finally:
                self.cancelled = False
                self._refusal = None

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Give the hooks their Stop round when an exception ends the block."""
        try:
            yield
        except BaseException as error:
            # If the store is what failed, the first error is the one to show.
            with suppress(StoreError):
                # In a fresh context, the hooks are not abandoned along with the run.
                Context().run(self.stop, _phase_after(error))
            raise

    def wake(self, origin: Origin, text: str, *, hidden: bool = False) -> Refusal | None:
        """Store a hook's request to go on, and return the reason if it is refused."""
        with self.ledger.store.transaction():
            refusal = self._judge(origin)
            self.ledger.add_wake(origin, text, hidden=hidden, status=refusal or "pending")
        return refusal

    def cancel(self) -> None:
        """Ask the driver to stop before its next turn. Wakes that wait are refused."""
        self.cancelled = True
        if self.hooks.listeners:
            self.ledger.settle_wakes(self.run_id, "cancelled")

    def _begin(self) -> None:
        last = self.ledger.last_execution(self.run_id)
        self._execution = self._open_execution()
        if last is None or last.closed:
            self._tell("session_start", self.desk)

    def _open_execution(self) -> str:
        active = [listener.label for listener in self.hooks.listeners if listener.is_active]
        return self.ledger.open_execution(self.run_id, self.desk, active)

    def _stop(self, phase: Phase, reopen: Callable[[str], object] | None) -> bool:
        execution = self._execution = self._execution or self._left_to_stop(phase)
        if execution is None:
            return False
        self._refusal = _REFUSALS.get(phase)
        if phase == "final_cancelled":
            self._tell("interrupt", self.desk)
        self._tell("stop", self.desk, phase=phase)
        if reopen and phase == "final_completed" and self._deliver(execution, reopen):
            return True
        self._refusal = self._refusal or "session_ended"
        self.ledger.settle_wakes(self.run_id, self._refusal)
        closed = phase != "interrupted"
        if closed:
            self._tell("session_end", self.desk)
        self.ledger.end_execution(execution, phase, closed=closed)
        self._execution = None
        return False

    def _left_to_stop(self, phase: Phase) -> str | None:
        """The execution for a Stop round, when this object has emitted nothing since the last."""
        last = self.ledger.last_execution(self.run_id)
        if last is None or last.closed or last.phase == phase:
            return None
        # A round that a crash cut off keeps its id, which is what hooks deduplicate on.
        return last.id if last.phase is None else self._open_execution()

    def _deliver(self, execution: str, reopen: Callable[[str], object]) -> bool:
        with self.ledger.store.transaction():
            wakes = [w for w in self.ledger.accepted_wakes(self.run_id) if w.status == "pending"]
            if not wakes:
                return False
            reopen("\n\n".join(stand_in(w.source) if w.hidden else w.text for w in wakes))
            self.ledger.settle_wakes(self.run_id, "delivered")
            self.ledger.end_execution(execution, "final_completed", closed=False)
            following = self._open_execution()
        self._execution = following
        return True

    def _judge(self, origin: Origin) -> Refusal | None:
        if self.cancelled:
            return "cancelled"
        if self._refusal:
            return self._refusal
        if origin.execution != self._execution:
            return "session_ended"
        accepted = self.ledger.accepted_wakes(self.run_id)
        if any((w.execution, w.source) == (origin.execution, origin.source) for w in accepted):
            return "duplicate"
        continuations = {wake.execution for wake in accepted} | {origin.execution}
        return "budget_exhausted" if len(continuations) > self.hooks.max_continuations else None

    def _hidden_wakes(self) -> list[str]:
        """The latest wake's hidden text. No row holds it, so every turn is given it."""
        woken = [w for w in self.ledger.accepted_wakes(self.run_id) if w.status == "delivered"]
        return [w.text for w in woken if w.hidden and w.execution == woken[-1].execution]

    def _tell(self, name: EventName, desk: str, **details: Any) -> None:
        assert self._execution is not None
        for listener in self.hooks.listeners:
            event = Event(
                name=name,
                conversation_id=desk,
                branch_id=self.ledger.branch_id(desk),
                run_id=self.run_id,
                execution_id=self._execution,
                turn=self._turn,
                source=listener.source,
                lifecycle=self,
                **details,
            )
            try:
                listener.hear(event)
            except (Aborted, StoreError):
                raise
            except Exception as error:
                failure = without_keys(f"{type(error).__name__}: {error}")
                report(self.ledger, event.origin, "exception", failure)


def report(ledger: HookTables, origin: Origin, kind: str, message: str) -> None:
    """Store a hook's fault. Python shows each distinct warning once."""
    ledger.add_diagnostic(origin, kind, message)
    warnings.warn(
        f"{origin.source} on {origin.event} ({kind}): {message}", HookWarning, stacklevel=1
    )


def render_context(context: Sequence[str]) -> str:
    """Hooks' context as the end of a prompt, or "" if there is none.

    Each text is one JSON string, so that it cannot pass for a row of the transcript.
    """
    if not context:
        return ""
    notes = "\n".join(f"- {json.dumps(text, ensure_ascii=False)}" for text in context)
    return f"\n\nContext for this turn, from the operator's hooks:\n{notes}"


def stand_in(source: str) -> str:
    """The row that people see in place of a hidden wake's text."""
    return f"Continue. (Asked by {source}.)"


def phase_of(outcome: str) -> Phase:
    """The phase of the Stop round that follows an episode's or a completion's outcome."""
    return _PHASES.get(outcome, "final_completed")


def _phase_after(error: BaseException) -> Phase:
    if isinstance(error, LimitReached):
        return "interrupted"
    if isinstance(error, Aborted) or not isinstance(error, Exception):
        return "final_cancelled"
    return "final_failed"
