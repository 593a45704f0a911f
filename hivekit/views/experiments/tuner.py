"""The policy tuner: move a control, and the rooms are decided again."""

import itertools
import re
from functools import partial
from textwrap import indent
from typing import Any

import ipywidgets as widgets
import pandas as pd
from markupsafe import Markup

from hivekit.core.deliberation import EpisodePolicy
from hivekit.host.episode import Episode
from hivekit.lab.arms import Arm, Hive
from hivekit.lab.arms.routing.budgets import Budgeted
from hivekit.lab.history import loss_in
from hivekit.lab.lint import lint
from hivekit.lab.rooms import Rooms
from hivekit.lab.studies.results import Results
from hivekit.views.common import controls, html
from hivekit.views.common.figures import picture
from hivekit.views.common.widget import View, discard
from hivekit.views.dispatch import view
from hivekit.views.experiments import plots
from hivekit.views.experiments.bench import CURRENT, Bench, Trial
from hivekit.views.experiments.code import as_code, is_fitted, variable_of
from hivekit.views.experiments.offered import ArmForm, is_tunable, starting_arms, whole_debate
from hivekit.views.experiments.static import notes_html, summary_html
from hivekit.views.experiments.wrong_rooms import WrongRooms
from hivekit.views.routing.plots import cost_curve

_TRAIN = "tuner_train"


class Tuner(View):
    """Tunes an arm on training rooms, and keeps the share ``test`` of the rooms unseen.

    ``arm`` is the arm, or the ``EpisodePolicy``, to start from.

    >>> tuner = hk.view(hk.simulate(2000), arm=hk.arms.Sequential())
    >>> tuner.arm, tuner.summary()
    """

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
        self.held_out: Results | None = None
        """The held-out score, from when it is asked for until the arm changes."""
        self.opened: View | None = None
        """The view of the room that was opened."""
        self._split = f"split(test={test!r}, seed={seed!r})"
        self._trial: Trial | None = None
        self._pins: dict[str, Trial] = {}
        self._pins_made, self._looks = itertools.count(1), 0
        subtitle = f"{len(self.train):,} training rooms, {rooms.kind}; {len(self.test):,} held out"
        super().__init__(subject, "Policy tuner", subtitle)

        self._starts = starting_arms(arm, tunable, self.train)
        self._menu = controls.dropdown("Arm", list(self._starts))
        self._shown_arm: str | None = None
        self.form = ArmForm(self, self._refresh, self.train)
        """Its ``controls`` are the widgets, by setting."""
        opener = self.button("Open room", self._open_listed_room)
        self.wrong = WrongRooms(self, self.train, opener)
        self._pin_menu = controls.dropdown("Pins", [])
        remover = self.button("Remove pin", lambda: self.unpin(self._pin_menu.value))
        self._pin_row = controls.row(self._pin_menu, remover)
        self._figures, self._code, self._score = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._room = widgets.VBox()
        self.on_change(self._menu, self._change_arm)
        buttons = controls.row(
            self.button("Pin", self.pin, tooltip="Keep this policy in the table, to compare"),
            self.button("Show code", self._show_code),
            self.button("Held-out score", self.score_held_out),
        )
        parts = (self._menu, self.form, buttons, self._pin_row, self.wrong)
        left, right = (
            controls.pane(*parts, width=330, grow=0),
            controls.pane(self._figures, width=560),
        )
        self.lay_out(controls.panes(left, right), self._score, self._code, self._room)
        self._list_pins()
        self._change_arm()

    @property
    def arm(self) -> Arm:
        """The arm that the controls describe, fitted on the training rooms if it learns."""
        return self._bench.fitted(self.form.policy).having_seen(self.train)

    @property
    def policy(self) -> Any:
        """A ``Hive``'s ``EpisodePolicy``. Any other arm is its own policy."""
        return self.form.policy.policy if isinstance(self.form.policy, Hive) else self.arm

    @property
    def code(self) -> str:
        """The Python that builds :attr:`arm`."""
        return as_code(self.arm)

    @property
    def script(self) -> str:
        """What "Show code" shows: a cell that gives the figures on screen."""
        subject = variable_of({"{}": self.subject, "{}.subject": self})
        rooms = subject or "rooms"
        if isinstance(self.subject, Results):
            rooms = variable_of({"{}": self.subject.rooms}) or f"{subject or 'results'}.rooms"
        extra = {name: self._bench.fitted(arm) for name, arm in self._bench.extra.items()}
        arms = {CURRENT: self.arm, **extra, **self.pinned}
        entries = [f"{name!r}: {as_code(arm, _TRAIN)}," for name, arm in arms.items()]
        entries.insert(1, f"**hk.arms.baselines({_TRAIN}),")
        lines = [
            "import hivekit as hk",
            "",
            f"{_TRAIN}, tuner_test = {rooms}.{self._split}",
            "tuner_arms = {",
            indent("\n".join(entries), "    "),
            "}",
            f"print(hk.compare({_TRAIN}, tuner_arms).summary())",
        ]
        held_out = ["print(hk.compare(tuner_test, tuner_arms).summary())"]
        return "\n".join(lines + held_out * (self.held_out is not None))

    @property
    def pinned(self) -> dict[str, Arm]:
        return {name: pin.arm.having_seen(self.train) for name, pin in self._pins.items()}

    def summary(self) -> pd.DataFrame:
        """The table on show: the current arm, the baselines and the pins, on the training rooms."""
        self.wait()
        return self._bench.table(self._trial or self._bench.attempt(self.arm), self._pins)

    def pin(self) -> None:
        """Keep the current arm in the table and the plot."""
        arm = self.form.policy

        def keep(trial: Trial) -> None:
            if all(pin.arm != trial.arm for pin in self._pins.values()):
                self._pins[f"pin {next(self._pins_made)}"] = trial
                self._list_pins()
                self._refresh()

        self.later(lambda: self._bench.attempt(arm), keep, lane=None)

    def unpin(self, name: str | None) -> None:
        """Take a pin out of the table and the plot."""
        if self._pins.pop(str(name), None):
            self._list_pins()
            self._refresh()

    def close(self) -> None:
        super().close()
        for name in ("_bench", "_trial", "_pins", "_starts", "train", "test", "held_out"):
            self.__dict__.pop(name, None)

    def score_held_out(self) -> None:
        """Score the current arm, the pins and the baselines on the rooms kept back."""
        arm = self.form.policy
        self.later(
            lambda: self._bench.hold_out({CURRENT: arm, **self.pinned}), self._show_held_out, lane=1
        )

    def open_room(self, room: Any) -> None:
        """Show how the current arm decided one training room, from where it went wrong."""
        arm = self.form.policy

        def explain() -> tuple[Any, str | None, float]:
            alone = self.train.take([self.train.position(room)])
            results = self._bench.on(alone, {CURRENT: arm})
            gold, score = results.to_frame()["truth"][0], results.correct(CURRENT)[0]
            return results.episode(CURRENT, room), gold, score

        def show(found: tuple[Any, str | None, float]) -> None:
            record, gold, score = found
            loss = (
                loss_in(record, gold)
                if isinstance(record, Episode) and gold and score < 1
                else None
            )
            self._close_room()
            self.opened = view(record, turn=loss.turn) if loss else view(record)
            answer = "" if gold is None else f", where the right answer is {gold}"
            title = html.join(html.heading(f"Room {room}{answer}"), loss and html.text(str(loss)))
            self._room.children = (widgets.HTML(title), self.opened)

        if room is not None:
            self.later(explain, show, lane=1)

    def snapshot(self) -> Markup:
        if self._live or isinstance(self.subject, Results) or self._trial is None:
            return super().snapshot()
        return html.styled(html.card("Policy tuner", self._draw(self._trial), html.code(self.code)))

    def _change_arm(self) -> None:
        if self._shown_arm is not None:
            self._starts[self._shown_arm] = self.form.policy
        self._shown_arm = self._menu.value
        self.form.show_arm(self._starts[self._menu.value])
        self._refresh()

    def _list_pins(self) -> None:
        # With nothing selected, the second click of a double click removes nothing.
        self._pin_menu.options, self._pin_menu.index = list(self._pins), None
        self._pin_row.layout.display = "flex" if self._pins else "none"

    def _open_listed_room(self) -> None:
        # Queued, so that the list is the current arm's by then, and not the last one's.
        self.later(lambda: self.wrong.menu.value, self.open_room, lane="listed room")

    def _close_room(self) -> None:
        outgoing, self._room.children, self.opened = self._room.children, (), None
        discard(*outgoing)

    def _refresh(self) -> None:
        arm = self.form.policy

        def work() -> tuple[Trial, Markup]:
            trial = self._bench.attempt(arm)
            return trial, self._draw(trial)

        def show(done: tuple[Trial, Markup]) -> None:
            if self._trial and self._trial.arm != done[0].arm:
                # The score or room on show was another arm's.
                self._score.value, self.held_out = "", None
                self._close_room()
            self._trial, self._figures.value = done
            self.wrong.show(self._trial.results.correct(CURRENT))
            self._update_code()

        self.later(work, show)

    def _draw(self, trial: Trial) -> Markup:
        table = self._bench.table(trial, self._pins)
        now, gain = table.iloc[0], trial.gain
        # On the rooms of its own fit, an arm's gain has no honest interval.
        doubt = "flattered by its fit" if is_fitted(trial.arm) else gain.caveat and "rooms missing"
        spread = html.muted(f" ({doubt or html.interval(gain.low, gain.high, html.points)})")
        cost, describe = plots.price_of(table), getattr(trial.arm, "describe", None)
        headline = {
            "accuracy": html.percent(now["accuracy"]),
            f"points against {trial.rival}": html.join(html.points(gain.value), spread),
            "calls": now["calls"],
            "rounds": now["rounds"],
        }
        if cost == "cost":
            headline["cost"] = f"{now['cost']:,.4g}"
        if "abstained" in trial.results.outcomes():
            headline["answered"] = html.percent(now["decided"])
            headline["wrong among those"] = html.percent(now["error_rate"])
        tones: dict[str, html.Tone] = {"right": "good", "wrong": "bad"}
        outcomes = (
            html.badge(f"{count:,} {name}", tones.get(str(name), "warn"))
            for name, count in trial.results.outcomes().iloc[0].items()
        )
        pitfalls = (
            lint(trial.arm, members=len(self.train.members)) if isinstance(trial.arm, Hive) else []
        )
        return html.join(
            html.facts(headline),
            html.block("", Markup(" ").join(outcomes)),
            self._plot(trial.arm, table, cost),
            html.code(describe()) if callable(describe) else None,
            summary_html(table, marked=[CURRENT]),
            self._pins_html(),
            html.findings(pitfalls),
            html.folded(html.muted(self.train.agents), notes_html(self._caveats(trial.arm))),
        )

    def _plot(self, arm: Arm, table: pd.DataFrame, cost: str) -> Markup:
        draw = partial(plots.tradeoff, table, cost=cost)
        if isinstance(arm, Budgeted):
            label = type(arm).__name__
            draw = partial(cost_curve, self._bench.curve(arm), budget=arm.max_cost, label=label)
        return picture(lambda ax: draw(ax=ax), f"Accuracy against {cost}", (6.6, 2.8))

    def _pins_html(self) -> Markup | None:
        if not self._pins:
            return None
        lines = (f"{name}: {as_code(pin.arm)}" for name, pin in self._pins.items())
        return html.folded(html.muted("What the pins are"), html.code("\n".join(lines)))

    def _caveats(self, arm: Arm) -> list[str]:
        why = arm.why_readable(self.train)
        slow = [f"The readable engine runs this, since {why}."] if why else []
        flattered = "Choosing on these rooms flatters an arm. Quote the held-out score."
        modelled = filter(None, [arm.modelled(self.train)])
        return [flattered, *modelled, *self.train.notes, *arm.notes(self.train), *slow]

    def _show_code(self) -> None:
        selectable = Markup('<div style="user-select:all">{}</div>').format(html.code(self.script))
        self._code.value = html.heading("Click to select, then copy") + selectable

    def _update_code(self) -> None:
        if self._code.value:
            self._show_code()

    def _show_held_out(self, results: Results) -> None:
        self.held_out, self._looks = results, self._looks + 1
        again = (
            f"This is look {self._looks}. Choosing by these rooms makes them training rooms too."
        )
        shown = html.join(
            html.heading(f"On {len(self.test):,} held-out rooms"),
            html.note(again, "warn") if self._looks > 1 else None,
            html.note(html.text("\n".join(results.advice()))),
            summary_html(results.summary(), marked=[CURRENT], ceilings=results.ceilings),
        )
        self._score.value = shown
        self._update_code()


def _given_arms(subject: Rooms | Results) -> dict[str, Arm]:
    """The arms of some results, under names that the tuner's own rows do not have."""
    arms = subject.arms if isinstance(subject, Results) else {}
    return {
        f"your {name}" if re.fullmatch(rf"{CURRENT}|pin \d+", name) else name: arm
        for name, arm in arms.items()
    }
