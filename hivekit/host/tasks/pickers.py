"""Asking a person whether work should run in the background."""

import os
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from hivekit.host import frontend
from hivekit.host.tasks.errors import PickerBusyError
from hivekit.host.tasks.policy import Mode, TaskPolicy
from hivekit.host.tasks.questions import Cancelled, Picked, Question


class Picker(ABC):
    """Puts one question at a time. A subclass writes :meth:`show`."""

    _open: Question | None = None
    _opening = threading.Lock()

    def prompt(
        self,
        agent_name: str,
        default_mode: Mode,
        timeout_ms: int,
        agent_type: str | None = None,
        signal: threading.Event | None = None,
    ) -> Picked | Cancelled:
        """Ask and wait. Expiry picks the default, and a default of ``ask`` is the foreground."""
        question = Question(agent_name, default_mode, timeout_ms, agent_type, signal)
        self.ask(question)
        return question.answer.result()

    def ask(self, question: Question) -> None:
        """Put a question, which a widget leaves open. A busy picker raises."""
        with self._opening:
            if self._open and not self._open.answer.done():
                raise PickerBusyError
            self._open = question
        try:
            if question.tick():
                self.show(question)
        except BaseException:
            question.settle(Cancelled("io-unavailable"))
            raise

    @abstractmethod
    def show(self, question: Question) -> None:
        """Draw the question and start its clock, then tick it until it is settled, now or later."""


class BarePicker(Picker):
    """For where nobody is watching: picks the default at once, without input or output."""

    def show(self, question: Question) -> None:
        question.settle(Picked(question.default))


class TerminalPicker(Picker):
    """A prompt on the terminal, which it restores however the prompt ends."""

    def show(self, question: Question) -> None:
        if not _on_a_terminal():
            question.settle(Cancelled("io-unavailable"))
            return
        from hivekit.host.tasks.terminal import ask_on_terminal

        ask_on_terminal(question)


def create_default_picker(
    policy: TaskPolicy | Mapping[str, Any] | None = None, options: Mapping[str, Any] | None = None
) -> Picker:
    """A widget in an open notebook, a prompt on a terminal, and otherwise a :class:`BarePicker`.

    ``options`` may hold ``headless=True``. Nothing in ``policy`` changes the choice.
    """
    if (options or {}).get("headless") or frontend.forced_headless():
        return BarePicker()
    if frontend.in_live_notebook() and frontend.make_widget_picker:
        widget: Picker = frontend.make_widget_picker()
        return widget
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return TerminalPicker() if _on_a_terminal() and not in_ci else BarePicker()


def _on_a_terminal() -> bool:
    return all(each and not each.closed and each.isatty() for each in (sys.stdin, sys.stdout))
