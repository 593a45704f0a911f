"""The policy tuner: move a control, and the rooms are decided again."""

import re
from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
from markupsafe import Markup

from hivekit.core.deliberation import EpisodePolicy
from hivekit.core.settings import settings_of
from hivekit.lab.arms import Arm, Hive, Sequential, Weighted
from hivekit.lab.arms.custom import as_arm
from hivekit.lab.lint import lint
from hivekit.lab.participants import Sharer
from hivekit.lab.results import Results
from hivekit.lab.rooms import Rooms
from hivekit.views.common import controls, html
from hivekit.views.common.figures import picture
from hivekit.views.common.policy_form import PolicyForm
from hivekit.views.common.widget import View
from hivekit.views.dispatch import view
from hivekit.views.experiments import plots
from hivekit.views.experiments.bench import CURRENT, Bench, Trial
from hivekit.views.experiments.code import as_code
from hivekit.views.experiments.static import notes_html, summary_html

_WRONG_ROOMS_LISTED = 50


class Tuner(View):
    """Tunes an arm on training rooms, and keeps the share ``test`` of the rooms unseen.

    ``arm`` is the arm, or the ``EpisodePolicy``, to start from.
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
        tunable = {name: each for name, each in given.items() if _is_tunable(each)}
        self._bench = Bench(rooms, {n: a for n, a in given.items() if n not in tunable}, test, seed)
        self.train, self.test = self._bench.train, self._bench.test
        self.held_out: Results | None = None
        """The held-out score, from when it is asked for until the arm changes."""
        self.opened: View | None = None
        """The view of the room that was opened."""
        self._trial: Trial | None = None
        self._pins: dict[str, Trial] = {}
        self._looks = 0
        subtitle = f"{len(self.train):,} training rooms, {rooms.kind}; {len(self.test):,} held out"
        super().__init__(subject, "Policy tuner", subtitle)

        self._starts = _starting_arms(arm, tunable)
        self._menu = controls.dropdown("Arm", list(self._starts))
        self._wrong = controls.dropdown("Went wrong", [])
        self.form = PolicyForm(self, self._refresh, members=rooms.members)
        """Its ``controls`` are the widgets, by setting."""
        self._figures, self._below = widgets.HTML(), widgets.VBox()
        self.on_change(self._menu, self._start_over)
        buttons = controls.row(
            self.button("Pin", self.pin, tooltip="Keep this policy in the table, to compare"),
            self.button("Show code", self._show_code),
            self.button("Held-out score", self.score_held_out),
        )
        opener = self.button("Open room", lambda: self.open_room(self._wrong.value))
        actions = (buttons, controls.row(self._wrong, opener))
        left = controls.pane(self._menu, self.form, *actions, width=330, grow=0)
        right = controls.pane(self._figures, width=560)
        self.lay_out(controls.panes(left, right), self._below)
        self._start_over()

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
            self._pins[f"pin {len(self._pins) + 1}"] = trial
            self._refresh()

        self.later(lambda: self._bench.attempt(arm), keep, lane=None)

    def score_held_out(self) -> None:
        """Score the current arm, the pins and the baselines on the rooms kept back."""
        arm = self.form.policy
        self.later(
            lambda: self._bench.hold_out({CURRENT: arm, **self.pinned}), self._show_held_out, lane=1
        )

    def open_room(self, room: Any) -> None:
        """Show how the current arm decided one training room."""
        arm = self.form.policy

        def explain() -> tuple[Any, Any]:
            alone = self.train.take([self.train.position(room)])
            results = self._bench.on(alone, {CURRENT: arm})
            return results.episode(CURRENT, room), results.to_frame()["truth"][0]

        def show(found: tuple[Any, Any]) -> None:
            self.opened = view(found[0])
            answer = html.heading(f"Room {room}, where the right answer is {found[1]}")
            self._below.children = (widgets.HTML(answer), self.opened)

        if room is not None:
            self.later(explain, show, lane=1)

    def snapshot(self) -> Markup:
        if self._live or isinstance(self.subject, Results) or self._trial is None:
            return super().snapshot()
        return html.styled(html.card("Policy tuner", self._draw(self._trial), html.code(self.code)))

    def _start_over(self) -> None:
        start = self._starts[self._menu.value]
        self.form.show(start.prepare(self.train) if isinstance(start, Hive) else start)
        self._refresh()

    def _refresh(self) -> None:
        arm = self.form.policy

        def work() -> tuple[Trial, Markup]:
            trial = self._bench.attempt(arm)
            return trial, self._draw(trial)

        def show(done: tuple[Trial, Markup]) -> None:
            if self._trial and self._trial.arm != done[0].arm:
                # The code, score or room on show was another arm's.
                self._below.children, self.held_out, self.opened = (), None, None
            self._trial, self._figures.value = done
            wrong = np.flatnonzero(self._trial.results.correct(CURRENT) == 0)[:_WRONG_ROOMS_LISTED]
            self._wrong.options = self.train.ids[wrong].tolist()
            self._wrong.index = 0 if len(wrong) else None

        self.later(work, show)

    def _draw(self, trial: Trial) -> Markup:
        table = self._bench.table(trial, self._pins)
        now, gain = table.iloc[0], trial.gain
        spread = html.muted(f" ({html.interval(gain.low, gain.high, html.points)})")
        headline = {
            "accuracy": html.percent(now["accuracy"]),
            f"points against {trial.rival}": html.join(html.points(gain.value), spread),
            "calls": now["calls"],
            "rounds": now["rounds"],
        }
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
            picture(lambda ax: plots.tradeoff(table, ax=ax), "Accuracy against calls", (6.6, 2.8)),
            summary_html(table, marked=[CURRENT]),
            self._pins_html(),
            html.findings(pitfalls),
            html.folded(html.muted(self.train.agents), notes_html(self._caveats(trial.arm))),
        )

    def _pins_html(self) -> Markup | None:
        if not self._pins:
            return None
        lines = (f"{name}: {as_code(pin.arm)}" for name, pin in self._pins.items())
        return html.folded(html.muted("What the pins are"), html.code("\n".join(lines)))

    def _caveats(self, arm: Arm) -> list[str]:
        why = arm.why_readable(self.train)
        slow = [f"The readable engine runs this, since {why}."] if why else []
        flattered = "Choosing on these rooms flatters an arm. Quote the held-out score."
        return [flattered, *self.train.notes, *arm.notes(self.train), *slow]

    def _show_code(self) -> None:
        arms = {"arm": self.arm, **{name.replace(" ", "_"): a for name, a in self.pinned.items()}}
        code = "\n".join(f"{name} = {as_code(arm)}" for name, arm in arms.items())
        selectable = Markup('<div style="user-select:all">{}</div>').format(html.code(code))
        self._below.children = (
            widgets.HTML(html.heading("Click to select, then copy") + selectable),
        )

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
        self._below.children = (widgets.HTML(shown),)


def _given_arms(subject: Rooms | Results) -> dict[str, Arm]:
    """The arms of some results, under names that the tuner's own rows do not have."""
    arms = subject.arms if isinstance(subject, Results) else {}
    return {
        f"your {name}" if re.fullmatch(rf"{CURRENT}|pin \d+", name) else name: arm
        for name, arm in arms.items()
    }


def _is_tunable(arm: Arm) -> bool:
    return not arm.ceiling and any(setting.span for setting in settings_of(arm))


def _starting_arms(first: Arm | EpisodePolicy | None, given: Mapping[str, Arm]) -> dict[str, Arm]:
    starts = dict(given)
    if first is not None:
        chosen = Hive(policy=first) if isinstance(first, EpisodePolicy) else as_arm(first)
        starts = {f"your {type(chosen).__name__}": chosen, **starts}
    usual = {
        "Hive": Hive(),
        "Hive with Sharer": Hive(participant=Sharer()),
        "Sequential": Sequential(),
        "Weighted": Weighted(),
    }
    # An arm that was given no name is called after its class, and must not give way to the default.
    return starts | {name: arm for name, arm in usual.items() if name not in starts}
