"""The picker as a widget. A blocked cell receives no clicks, so it never blocks."""

import threading
from concurrent.futures import wait
from functools import partial

import ipywidgets as widgets
from IPython.display import display
from markupsafe import Markup

from hivekit.host.tasks.pickers import Picker
from hivekit.host.tasks.questions import TICK_SECONDS, Cancelled, Picked, Question
from hivekit.views.common import controls, html
from hivekit.views.common.widget import View

_ANSWERS: dict[str, Picked | Cancelled] = {
    "Background": Picked("background"),
    "Foreground": Picked("foreground"),
    "Cancel": Cancelled("user"),
}


class WidgetPicker(Picker):
    """Shows Background, Foreground and Cancel under the cell, with a countdown."""

    def show(self, question: Question) -> None:
        view = QuestionView(question)
        display(view)
        question.start_clock()
        threading.Thread(target=view.count_down, name="hivekit-picker", daemon=True).start()


class QuestionView(View):
    """One question, and then its answer in place of the buttons."""

    def __init__(self, question: Question) -> None:
        super().__init__(question, f"How should {html.shorten(question.subject)} run?")
        self._question = question
        self._status = widgets.HTML(html.muted(question.countdown))
        buttons = [
            self.button(label, partial(question.settle, answer))
            for label, answer in _ANSWERS.items()
        ]
        for button in buttons:
            button.button_style = "primary" * (button.description.lower() == question.default)
        self._buttons = controls.row(*buttons)
        self.lay_out(controls.row(self._buttons, self._status))

    def count_down(self) -> None:
        while self._question.tick():
            self._status.value = html.muted(self._question.countdown)
            wait([self._question.answer], TICK_SECONDS)
        self._status.value = _answer_html(self._question.answer.result())
        self._buttons.layout.display = "none"

    def snapshot(self) -> Markup:
        return html.styled(
            html.card(self._title[0], html.muted(f"Default: {self._question.default}"))
        )

    def __repr__(self) -> str:
        return f"<{self._title[0]}>"


def _answer_html(answer: Picked | Cancelled) -> Markup:
    if isinstance(answer, Cancelled):
        return html.join(html.badge("cancelled"), " It did not run.")
    why = " Nobody answered, so the default applied." if answer.via_timeout else None
    return html.join(html.badge(answer.mode, "info"), why)
