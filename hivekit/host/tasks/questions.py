"""The question that a picker puts, and its answers."""

import math
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from hivekit.host.tasks.policy import Mode, as_seconds

Choice = Literal["background", "foreground"]

TICK_SECONDS = 0.1


@dataclass(frozen=True)
class Picked:
    """A mode was chosen, by a person or by default."""

    mode: Choice
    via_timeout: bool = False
    kind: Literal["picked"] = "picked"


@dataclass(frozen=True)
class Cancelled:
    """The work is not to run."""

    reason: Literal["user", "signal", "io-unavailable"]
    kind: Literal["cancelled"] = "cancelled"


class Question:
    """One prompt. The first answer stands, whether a person's, the clock's or the signal's."""

    def __init__(
        self,
        agent_name: str,
        default_mode: Mode,
        timeout_ms: int,
        agent_type: str | None = None,
        signal: threading.Event | None = None,
    ) -> None:
        self.agent_name, self.agent_type = agent_name, agent_type
        self.default: Choice = "background" if default_mode == "background" else "foreground"
        self.answer: Future[Picked | Cancelled] = Future()
        self._signal = signal or threading.Event()
        self._timeout_ms = timeout_ms
        self._deadline = math.inf

    @property
    def subject(self) -> str:
        return f"{self.agent_name} ({self.agent_type})" if self.agent_type else self.agent_name

    @property
    def countdown(self) -> str:
        """The default, and how long there is until it applies."""
        left = max(self._deadline - time.monotonic(), 0)
        return f"Default: {self.default}" + (f" in {left:.1f} s" if left < math.inf else "")

    def settle(self, answer: Picked | Cancelled) -> None:
        with suppress(InvalidStateError):
            self.answer.set_result(answer)

    def start_clock(self) -> None:
        """Begin the countdown, once the question can be seen."""
        if self._timeout_ms:
            self._deadline = time.monotonic() + as_seconds(self._timeout_ms)

    def tick(self) -> bool:
        """Look at the signal and the clock, and say whether the question is still open."""
        if self._signal.is_set():
            self.settle(Cancelled("signal"))
        elif time.monotonic() >= self._deadline:
            self.settle(Picked(self.default, via_timeout=True))
        return not self.answer.done()
