"""The picker's prompt on a terminal."""

import asyncio
from typing import Any

from prompt_toolkit import Application
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from hivekit.host.tasks.questions import TICK_SECONDS, Cancelled, Choice, Picked, Question

_KEYS: dict[Choice, tuple[str, str]] = {"background": ("b", "1"), "foreground": ("n", "2")}


def ask_on_terminal(question: Question) -> None:
    """Block until the question is settled."""
    menu = _Menu(question)
    layout = Layout(Window(FormattedTextControl(menu.text, show_cursor=False), wrap_lines=True))
    output = create_output()
    if isinstance(output, Vt100_Output):
        output.enable_cpr = False  # Not every terminal says where its cursor is, and none need.
    app: Application[None] = Application(
        layout, key_bindings=menu.keys(), erase_when_done=True, output=output
    )
    app.ttimeoutlen = 0.05  # How long a lone Esc waits for the rest of an arrow key.

    async def count_down() -> None:
        while question.tick():
            app.invalidate()
            await asyncio.sleep(TICK_SECONDS)
        app.exit()

    def begin() -> None:
        question.start_clock()
        app.create_background_task(count_down())

    try:
        # On its own thread it works whether or not the caller runs an event loop.
        app.run(pre_run=begin, in_thread=True, set_exception_handler=False)
    except KeyboardInterrupt:
        question.settle(Cancelled("user"))
    except (EOFError, OSError):
        question.settle(Cancelled("io-unavailable"))


class _Menu:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._marked = question.default

    def text(self) -> str:
        choices = (
            f"{'>' if choice == self._marked else ' '} [{keys[0]}] {choice}"
            for choice, keys in _KEYS.items()
        )
        footer = f"{self._question.countdown}. Esc cancels."
        return "\n".join([f"How should {self._question.subject} run?", *choices, footer])

    def keys(self) -> KeyBindings:
        bindings, settle = KeyBindings(), self._question.settle

        def bind(names: tuple[str, ...], answer: Picked | Cancelled) -> None:
            for name in names:
                bindings.add(name)(lambda _: settle(answer))

        for choice, names in _KEYS.items():
            bind((*names, names[0].upper()), Picked(choice))
        bind(("escape", "c-c"), Cancelled("user"))
        bindings.add("enter")(lambda _: settle(Picked(self._marked)))
        for arrow in ("up", "down", "left", "right"):
            bindings.add(arrow)(self._move)
        return bindings

    def _move(self, _: Any) -> None:
        self._marked = "foreground" if self._marked == "background" else "background"
