"""The timeline of a completion: look into a wave, answer approvals, and play on."""

import threading

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.host.completion import Completion
from hivekit.host.completion.position import FINAL
from hivekit.views.common import controls, html
from hivekit.views.common.pause import Pause
from hivekit.views.common.widget import View
from hivekit.views.completion.static import counts_html, rows_html, standing_html, timeline_html
from hivekit.views.completion.waves import turns_html
from hivekit.views.workspace.approval_panel import ApprovalPanel


class CompletionTimeline(View):
    """Lanes over waves, above the turns and rows of one wave.

    ``wave`` and ``seat`` give what is selected.

    >>> hk.view(completion).wave == completion.report.waves
    True
    """

    def __init__(self, completion: Completion) -> None:
        super().__init__(completion, "Completion timeline", completion.id)
        self.completion = completion
        self._counts, self._standing, self._lanes = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._turns, self._rows = widgets.HTML(), widgets.HTML()
        self._wave = widgets.IntSlider(
            1, min=1, max=1, description="Wave", style=controls.WHOLE_LABEL
        )
        self._seat = controls.dropdown(
            "Seat", [("All", ""), *((seat, seat) for seat in completion.members)]
        )
        self._play = (
            self.button("Step", lambda: self._play_on(to_the_end=False)),
            self.button("Run", lambda: self._play_on(to_the_end=True)),
        )
        self._stop = self.button("Stop", self._cancel, tooltip="Stop after this wave")
        self._player: threading.Thread | None = None
        self._is_one_step = False
        self._pause = Pause(self._switch, live=self._live)
        self._approvals = ApprovalPanel(self, completion.approvals, lambda *_: self.refresh())
        self._pager = controls.Pager(self, self._redraw)
        self.lay_out(
            # Buttons come before all that changes in height, which would move them.
            controls.row(*self._play, self._stop),
            self._counts,
            self._approvals,
            self._standing,
            self._lanes,
            controls.row(self._wave, self._seat),
            controls.panes(controls.pane(self._turns), controls.pane(self._rows, self._pager)),
        )
        self.on_change(self._wave, self._redraw)
        self.on_change(self._seat, self._redraw)
        # First, or what happens during the first drawing would never be shown.
        self.follow(self._state, self.refresh)
        self.refresh()
        self.wait()

    @property
    def wave(self) -> int:
        """The wave whose turns and rows are shown."""
        return int(self._wave.value)

    @property
    def seat(self) -> str | None:
        """The seat whose turns and readable rows are shown, or None for all."""
        return str(self._seat.value) or None

    def refresh(self) -> None:
        """Catch up with what was played or answered elsewhere. An open notebook does so itself."""
        with self._showing:
            self._show_standing()
        self._redraw()

    def wait(self) -> None:
        """Block until what was started here has stopped, and is drawn."""
        if player := self._player:
            player.join()
        super().wait()

    def close(self) -> None:
        self._pause.cancel()
        if self._player:
            self._cancel()
        super().close()

    @property
    def _can_stop(self) -> bool:
        """A cancel that no run heeds, as none does in a single step, would stop the next run."""
        return not self._is_one_step if self._player else self.completion.is_running

    def _cancel(self) -> None:
        if self._can_stop:
            self.completion.events.cancel()

    def _play_on(self, *, to_the_end: bool) -> None:
        """Play on a thread of its own, so that the controls and approvals answer meanwhile."""

        def work() -> None:
            with self._catching(lambda: True):
                (self.completion.run if to_the_end else self.completion.step)()
            self._player = None
            if not self._closed.is_set():
                self.later(lambda: None, lambda _: self.refresh(), lane="end")

        if self._player or self._pause.is_on:
            return
        self._is_one_step = not to_the_end
        self._player = threading.Thread(target=work, name="hivekit-timeline", daemon=True)
        self._pause.begin()
        (self._player.start if self._live else work)()

    def _state(self) -> object:
        completion = self.completion
        return completion.revision, completion.is_running, completion.approvals.pending()

    def _switch(self) -> None:
        completion = self.completion
        playing = self._player is not None or completion.is_running
        is_over = completion.status in FINAL or not completion.seats
        for button in self._play:
            button.disabled = is_over or playing or self._pause.is_on
        self._stop.disabled = not self._can_stop

    def _redraw(self) -> None:
        self.later(self._draw_wave, self._show_wave)

    def _show_standing(self) -> None:
        completion = self.completion
        self._approvals.refresh()
        self._counts.value = counts_html(completion)
        self._standing.value = standing_html(completion)
        self._switch()
        with self.quietly():
            controls.extend(self._wave, max(completion.report.waves, 1))

    def _draw_wave(self) -> tuple[Markup, Markup, Markup]:
        completion, wave, seat = self.completion, self.wave, self.seat
        # The task comes before the first wave, and is shown with it.
        rows = [row for row in completion.transcript(seat).rows if (row.wave or 1) == wave]
        return (
            timeline_html(completion, marked=wave),
            turns_html(completion, wave, seat),
            html.join(
                html.heading(f"Rows that {seat} may read" if seat else "Rows"),
                rows_html(completion, rows[self._pager.window(len(rows))]),
            ),
        )

    def _show_wave(self, drawn: tuple[Markup, Markup, Markup]) -> None:
        self._lanes.value, self._turns.value, self._rows.value = drawn
