"""The episode player."""

from numbers import Integral

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.core.deliberation import EpisodePolicy
from hivekit.core.errors import InputError
from hivekit.host.episode import Episode
from hivekit.host.episode.replay import Replay
from hivekit.views.common import controls, html
from hivekit.views.common.pause import Pause
from hivekit.views.common.policy_form import PolicyForm
from hivekit.views.common.widget import View
from hivekit.views.episode import static
from hivekit.views.episode.outcome import question_html, replay_html

_ROWS_A_PAGE = 25
_CAN_RUN = ("open", "error", "limit", "cancelled")


class Player(View):
    """Steps or plays through an episode's turns, and tries other policies on its record.

    >>> hk.view(episode, turn=6).turn
    6

    It reads no further than the turn on show, so a long episode opens as fast as a short one.
    """

    def __init__(self, episode: Episode, *, turn: int | None = None) -> None:
        last = episode.turns_taken
        if turn is not None and not (isinstance(turn, Integral) and 0 <= turn <= last):
            raise InputError(f"turn is {turn!r}. Choose from 0, the task alone, to {last}.")
        super().__init__(episode, "Episode", static.describe(episode))
        self.episode = episode
        self.replay: Replay | None = None
        """What the record says of :attr:`policy`, once a control has been moved."""
        self._slider = widgets.IntSlider(
            min(last, static.TURNS_AT_FIRST) if turn is None else int(turn),
            max=last,
            description="Turn",
            style=controls.WHOLE_LABEL,
        )
        self._play = widgets.Play(self._slider.value, max=last, interval=1200, show_repeat=False)
        widgets.link((self._play, "value"), (self._slider, "value"))
        self._step = self.button("Run one more round", self._step_on_click)
        self._is_stepping, self._pause = False, Pause(self._switch, live=self._live)
        self._pager = controls.Pager(self, lambda: self._refresh(follow=False), _ROWS_A_PAGE)
        self._outcome, self._rows, self._side, self._findings, self._replayed = (
            widgets.HTML() for _ in range(5)
        )
        self.form = PolicyForm(self, self._try_policy, members=episode.members)
        self.form.show(episode.policy)
        self._replayed.value = html.muted(
            "Move a control to replay the record. No model is called."
        )
        self.on_change(self._slider, self._refresh)
        other = controls.panes(
            controls.pane(self.form, width=350, grow=0), controls.pane(self._replayed)
        )
        self.lay_out(
            self._outcome,
            controls.row(
                self.button("Back", lambda: self._move(-1)),
                self.button("Next", lambda: self._move(1)),
                self._play,
                self._slider,
                self._step,
            ),
            controls.panes(controls.pane(self._rows, self._pager), controls.pane(self._side)),
            self._findings,
            widgets.Accordion([other], titles=["Try another policy"]),
        )
        if episode.status in _CAN_RUN:
            self.follow(
                lambda: (episode.turns_taken, episode.status),
                self._follow_the_run,
                until=lambda: episode.status not in _CAN_RUN,
            )
        self._refresh()

    @property
    def turn(self) -> int:
        """The turn on show; 0 is the task alone. It can be set."""
        return int(self._slider.value)

    @turn.setter
    def turn(self, number: int) -> None:
        self._slider.value = number

    @property
    def policy(self) -> EpisodePolicy:
        """The policy under "Try another policy"."""
        policy: EpisodePolicy = self.form.policy
        return policy

    def step(self) -> None:
        """Run the episode's next round, and show it.

        >>> player.step(); player.wait()
        """
        self._is_stepping = True
        self._switch()

        def play() -> None:
            try:
                self.episode.step()
            finally:
                self._is_stepping = False
                self._switch()

        def show(_: None) -> None:
            self._catch_up()
            self.turn = self._slider.max
            self._refresh()

        self.later(play, show, lane=None)

    def close(self) -> None:
        self._pause.cancel()
        super().close()

    def _step_on_click(self) -> None:
        # A round is paid for, so a second click must not buy another, however quick the first.
        if not self._step.disabled:
            self._pause.begin()
            self.step()

    def _switch(self) -> None:
        self._step.disabled = self._is_stepping or self._pause.is_on

    def _follow_the_run(self) -> None:
        """Stay on the newest turn, unless the reader has gone back to another."""
        self._catch_up(follow=True)
        self._refresh()

    def _move(self, by: int) -> None:
        self._catch_up()
        self.turn += by

    def _catch_up(self, *, follow: bool = False) -> None:
        """Take in the turns played since, here or from a cell. They may change a replay."""
        if (last := self.episode.turns_taken) == self._slider.max:
            return
        self._play.max = last
        if follow:
            controls.extend(self._slider, last)
        self._slider.max = last
        if self.replay is not None:
            self._try_policy(go_there=False)

    def _refresh(self, *, follow: bool = True) -> None:
        self._catch_up()
        episode, turn = self.episode, self.turn

        def draw() -> tuple[Markup, ...]:
            count = len(episode.transcript(through=turn))
            page = self._pager.window(count, showing=count - 1 if follow else None)
            why = episode.why(turn) if turn else None
            side = (static.reading_html(why), static.bids_html(why)) if why else ()
            return (
                question_html(episode),
                static.rows_html(episode, turn, page, mark_last=True),
                html.join(static.standings_html(episode, turn), *side),
                static.pitfalls_html(episode, turn),
            )

        def show(drawn: tuple[Markup, ...]) -> None:
            self._outcome.value, self._rows.value, self._side.value, self._findings.value = drawn
            can_run = episode.seats and episode.status in _CAN_RUN
            self._step.layout.display = None if can_run else "none"

        self.later(draw, show)

    def _try_policy(self, *, go_there: bool = True) -> None:
        policy = self.policy

        def show(replay: Replay) -> None:
            self.replay, self._replayed.value = replay, replay_html(replay, self.episode)
            if go_there:
                self._play.playing = False
                self.turn = replay.diverged_at or replay.turns

        self.later(lambda: self.episode.replay(policy), show, lane="replay")
