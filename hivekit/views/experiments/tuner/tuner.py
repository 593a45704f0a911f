"""The policy tuner: move a control, and the rooms are decided again."""

import re
from typing import Any

import ipywidgets as widgets
import pandas as pd
from markupsafe import Markup

from hivekit.core.deliberation import EpisodePolicy
from hivekit.lab.arms import Arm, Hive
from hivekit.lab.rooms import Rooms
from hivekit.lab.studies.results import Results
from hivekit.views.common import controls, html
from hivekit.views.common.clickable import Clickable
from hivekit.views.common.pause import Pause
from hivekit.views.common.widget import View
from hivekit.views.experiments.code import as_code
from hivekit.views.experiments.tuner import readout
from hivekit.views.experiments.tuner.bench import CURRENT, Bench, Trial
from hivekit.views.experiments.tuner.offered import ArmForm, is_tunable, starting_arms, whole_debate
from hivekit.views.experiments.tuner.script import rooms_in_code, script_of
from hivekit.views.experiments.tuner.wrong_rooms import WrongRooms


class Tuner(View):
    """Tunes an arm on training rooms, and keeps the share ``test`` of the rooms unseen.

    ``arm`` is the arm, or the ``EpisodePolicy``, to start from.

    >>> tuner = hk.view(hk.simulate(2000), arm=hk.arms.Sequential())
    >>> tuner.arm, tuner.summary()
    """

    _dropped_on_closing = ("_bench", "_trial", "_starts", "train", "test", "held_out", "wrong")

    def __init__(
        self,
        subject: Rooms | Results,
        *,
        arm: Arm | EpisodePolicy | None = None,
        test: float = 0.5,
        seed: int = 0,
    ) -> None:
        rooms = subject.rooms if isinstance(subject, Results) else subject
        given = _given_arms(subject)
        tunable = {name: each for name, each in given.items() if is_tunable(each)}
        fixed = {name: each for name, each in given.items() if name not in tunable}
        self._bench = Bench(rooms, whole_debate(rooms) | fixed, test, seed)
        self.train, self.test = self._bench.train, self._bench.test
        self._starts = starting_arms(arm, tunable, self.train)
        self.held_out: Results | None = None
        """The held-out score, from when it is asked for until the arm changes."""
        self._trial: Trial | None = None
        self._scored: Arm | None = None
        self._last_arm: Arm | None = None
        subtitle = f"{len(self.train):,} training rooms, {rooms.kind}; {len(self.test):,} held out"
        super().__init__(subject, "Policy tuner", subtitle)

        self._menu = controls.dropdown("Arm", list(self._starts))
        self._shown_arm: str | None = None
        self.form = ArmForm(self, self._refresh, self.train)
        """Its ``controls`` are the widgets, by setting."""
        self.wrong = WrongRooms(self, self._bench)
        self._figures = Clickable(self, self._click_row)
        self._score, self._code = widgets.HTML(), widgets.HTML()
        self._scorer = self.button("Held-out score", self.score_held_out)
        self._pause = Pause(self._switch, live=self._live)
        self._pin_menu = controls.dropdown("Pins", [])
        self._remover = self.button("Remove pin", lambda: self.unpin(self._pin_menu.value))
        self._pin_row = controls.row(self._pin_menu, self._remover)
        self.on_change(self._menu, self._change_arm)
        self.on_change(self._pin_menu, self._switch)
        self.lay_out(
            controls.panes(
                controls.pane(self._menu, self.form, width=350, grow=0),
                controls.pane(self._figures, width=540),
            ),
            controls.row(
                self.button("Pin", self.pin, tooltip="Keep this policy in the table, to compare"),
                self.button("Show code", self._show_code),
                self._scorer,
                self._pin_row,
            ),
            self._score,
            self._code,
            self.wrong,
        )
        self._list_pins()
        self._change_arm()

    @property
    def arm(self) -> Arm:
        """The arm that the controls describe, fitted on the training rooms if it learns."""
        return self._last_arm or self._bench.fitted(self.form.policy).having_seen(self.train)

    @property
    def policy(self) -> Any:
        """A ``Hive``'s ``EpisodePolicy``. Any other arm is its own policy."""
        return self.form.policy.policy if isinstance(self.form.policy, Hive) else self.arm

    @property
    def code(self) -> str:
        """The expression that builds :attr:`arm`. One that learns is fitted on ``train``."""
        return as_code(self.arm)

    @property
    def script(self) -> str:
        """What "Show code" shows: a cell that gives the figures on screen."""
        rooms = rooms_in_code(self)
        return script_of(self._bench, self.arm, rooms, held_out=self.held_out is not None)

    @property
    def pinned(self) -> dict[str, Arm]:
        """The pins' arms, by name."""
        return self._bench.pinned

    @property
    def opened(self) -> View | None:
        """The view of the room that was opened."""
        return self.wrong.opened

    def summary(self) -> pd.DataFrame:
        """The table on show: the current arm, the baselines and the pins, on the training rooms.

        >>> tuner.summary()["accuracy"]
        """
        self.wait()
        return self._bench.table(self._trial or self._bench.attempt(self.arm))

    def pin(self) -> None:
        """Keep the current arm in the table and the plot.

        >>> tuner.pin()
        """
        arm = self.form.policy
        self.later(lambda: self._bench.pin(arm), self._show_pins, lane=None)

    def unpin(self, name: str) -> None:
        """Take a pin out of the table and the plot.

        >>> tuner.unpin("pin 1")
        """
        self.later(lambda: self._bench.unpin(name), self._show_pins, lane=None)

    def start_from(self, name: str) -> None:
        """Put a row of the table on the controls, as a click on it does.

        >>> tuner.start_from("best solo")
        """
        if name == CURRENT:
            return
        # An entry of its own, so that the settings on the controls now are kept.
        entry, arm = f"from {name}", self._bench.arm_called(name)
        self._keep_settings()
        self._starts[entry] = arm
        with self.quietly():
            self._menu.options, self._menu.value = list(self._starts), entry
        self._list_pins(name)
        self._show_arm()

    def score_held_out(self) -> None:
        """Score the current arm, the pins and the baselines on the rooms kept back.

        >>> tuner.score_held_out(); tuner.wait(); tuner.held_out.summary()
        """
        arm = self.form.policy

        def show(results: Results) -> None:
            self.held_out, self._scored = results, arm
            self._score.value = readout.held_out_html(results, self._bench.looks)
            self._update_code()

        self.later(lambda: self._bench.hold_out(arm), show, lane="held out")

    def open_room(self, room: Any) -> None:
        """Show how the current arm decided one training room, from where it went wrong.

        >>> tuner.open_room(tuner.train.ids[0])
        """
        self.wrong.open_room(room)

    def close(self) -> None:
        """Free the rooms too. :attr:`arm`, :attr:`policy` and :attr:`code` can still be read."""
        self._pause.cancel()
        if trial := getattr(self, "_trial", None):
            self._last_arm = trial.arm.having_seen(self.train)
        super().close()

    def snapshot(self) -> Markup:
        if self._live or isinstance(self.subject, Results) or self._trial is None:
            return super().snapshot()
        figures = readout.trial_html(self._bench, self._trial)
        subtitle = readout.in_words(self._trial.arm)
        return html.styled(html.card("Policy tuner", figures, subtitle=subtitle))

    def _click_row(self, name: str) -> None:
        # The new controls move the buttons, and a stray click must not spend a look.
        self._pause.begin()
        self.start_from(name)

    def _change_arm(self) -> None:
        self._keep_settings()
        self._show_arm()

    def _keep_settings(self) -> None:
        if self._shown_arm is not None:
            self._starts[self._shown_arm] = self.form.policy

    def _show_arm(self) -> None:
        self._shown_arm = self._menu.value
        self.form.show_arm(self._starts[self._menu.value])
        self._refresh()

    def _show_pins(self, chosen: str | None) -> None:
        self._list_pins(chosen)
        self._refresh()

    def _list_pins(self, chosen: str | None = None) -> None:
        # None is chosen after a removal, so the second click of a double click removes nothing.
        pins = self._bench.pins
        with self.quietly():
            self._pin_menu.options = list(pins)
            self._pin_menu.value = chosen if chosen in pins else None
        self._pin_row.layout.display = "flex" if pins else "none"
        self._switch()

    def _switch(self) -> None:
        self._scorer.disabled = self._pause.is_on
        self._remover.disabled = self._pin_menu.value is None

    def _refresh(self) -> None:
        arm = self.form.policy

        def work() -> tuple[Trial, Markup]:
            try:
                trial = self._bench.attempt(arm)
                return trial, readout.trial_html(self._bench, trial)
            except Exception:
                show((None, html.note("These settings cannot be run on these rooms.", "bad")))
                raise

        def show(done: tuple[Trial | None, Markup]) -> None:
            self._trial, figures = done
            self._figures.show(figures)
            self.wrong.show(self._trial)
            if self._scored != arm:
                self._score.value, self.held_out = "", None
            self._update_code()

        self.later(work, show)

    def _show_code(self) -> None:
        selectable = Markup('<div style="user-select:all">{}</div>').format(html.code(self.script))
        self._code.value = html.heading("Click to select, then copy") + selectable

    def _update_code(self) -> None:
        if self._trial is None:
            self._code.value = ""
        elif self._code.value:
            self._show_code()


def _given_arms(subject: Rooms | Results) -> dict[str, Arm]:
    """The arms of some results, under names that the tuner's own rows do not have."""
    arms = subject.arms if isinstance(subject, Results) else {}
    return {
        f"your {name}" if re.fullmatch(rf"{CURRENT}|pin \d+", name) else name: arm
        for name, arm in arms.items()
    }
