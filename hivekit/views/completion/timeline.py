"""The timeline of a completion: look into a wave, answer approvals, and play on."""

import threading
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.host.completion import Completion
from hivekit.host.completion.position import FINAL
from hivekit.views.common import controls, html
from hivekit.views.common.transcript import content_html, message_html
from hivekit.views.common.widget import View
from hivekit.views.completion.static import rows_html, standing_html, timeline_html, tool_call_html
from hivekit.views.tasks.pause import Pause
from hivekit.views.workspace.approvals import ApprovalPanel

_TURN_TONES: dict[str, html.Tone] = {"error": "bad", "parked": "warn"}


class CompletionTimeline(View):
    """Lanes over waves, above the turns and rows of one wave.

    ``wave`` and ``seat`` give what is selected.
    """

    def __init__(self, completion: Completion) -> None:
        super().__init__(completion, "Completion timeline", completion.id)
        self.completion = completion
        self._standing, self._lanes = widgets.HTML(), widgets.HTML()
        self._turns, self._rows = widgets.HTML(), widgets.HTML()
        self._wave = widgets.IntSlider(
            1, min=1, max=1, description="Wave", style=controls.WHOLE_LABEL
        )
        self._seat = controls.dropdown(
            "Seat", [("All", ""), *((seat, seat) for seat in completion.members)]
        )
        self._play = (
            self.button("Step", lambda: self._play_on(completion.step)),
            self.button("Run", lambda: self._play_on(completion.run)),
        )
        self._stop = self.button("Stop", completion.events.cancel, tooltip="Stop after this wave")
        self._player: threading.Thread | None = None
        self._pause = Pause(self._switch, live=self._live)
        self._approvals = ApprovalPanel(self, completion.approvals, lambda *_: self.refresh())
        self._pager = controls.Pager(self, self._redraw)
        self.lay_out(
            # First, so that nothing which a click brings about can move them.
            controls.row(*self._play, self._stop),
            self._standing,
            self._approvals,
            self._lanes,
            controls.row(self._wave, self._seat),
            controls.panes(controls.pane(self._turns), controls.pane(self._rows, self._pager)),
        )
        self._show_standing()
        self._show_wave(self._draw_wave())
        self.on_change(self._wave, self._redraw)
        self.on_change(self._seat, self._redraw)
        self.follow(self._state, self.refresh)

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
            self.completion.events.cancel()
        super().close()

    def _play_on(self, play: Callable[[], object]) -> None:
        """Play on a thread of its own, so that the controls and approvals answer meanwhile."""

        def work() -> None:
            with self._catching(lambda: True):
                play()
            self._player = None
            if not self._closed.is_set():
                self.later(lambda: None, lambda _: self.refresh(), lane="end")

        if self._player or self._pause.is_on:
            return
        self._player = threading.Thread(target=work, name="hivekit-timeline", daemon=True)
        self._pause.begin()
        (self._player.start if self._live else work)()

    def _state(self) -> object:
        return self.completion.revision, self.completion.approvals.pending()

    def _switch(self) -> None:
        completion, playing = self.completion, self._player is not None
        is_over = completion.status in FINAL or not completion.seats
        for button in self._play:
            button.disabled = is_over or playing or self._pause.is_on
        self._stop.disabled = not playing

    def _redraw(self) -> None:
        self.later(self._draw_wave, self._show_wave)

    def _show_standing(self) -> None:
        completion = self.completion
        self._approvals.refresh()
        self._standing.value = standing_html(completion)
        self._switch()
        was_at_the_end = self._wave.value == self._wave.max
        self._wave.max = max(completion.report.waves, 1)
        if was_at_the_end:
            self._wave.value = self._wave.max

    def _draw_wave(self) -> tuple[Markup, Markup, Markup]:
        completion, wave, seat = self.completion, self.wave, self.seat
        turns, refusals, uses = completion.turns(), completion.refusals(), completion.tool_calls()
        shown = [
            _turn_html(
                turn, *(f[f["turn"] == turn["turn"]].to_dict("records") for f in (refusals, uses))
            )
            for turn in turns[turns["round"] == wave].to_dict("records")
            if seat in (None, turn["seat"])
        ]
        # The task comes before the first wave, and is shown with it.
        rows = [row for row in completion.transcript(seat).rows if (row.wave or 1) == wave]
        return (
            timeline_html(completion, marked=wave),
            html.join(html.heading(f"Turns of wave {wave}"), *(shown or [html.muted("None.")])),
            html.join(
                html.heading(f"Rows that {seat} may read" if seat else "Rows"),
                rows_html(completion, rows[self._pager.window(len(rows))]),
            ),
        )

    def _show_wave(self, drawn: tuple[Markup, Markup, Markup]) -> None:
        self._lanes.value, self._turns.value, self._rows.value = drawn


def _turn_html(
    turn: dict[Any, Any], refusals: list[dict[Any, Any]], uses: list[dict[Any, Any]]
) -> Markup:
    place = "on the desk" if turn["phase"] == "desk" else f"in thread {turn['thread']}"
    label = Markup("{} <b>{}</b> {} {}").format(
        html.muted(f"turn {turn['turn']}"),
        turn["seat"],
        html.muted(place),
        html.badge(turn["status"], _TURN_TONES.get(turn["status"], "plain")),
    )
    called = f"Called {', '.join(turn['calls'])}." if turn["calls"] else "Recorded nothing."
    stopped = isinstance(turn["error"], str)
    body = html.join(
        html.text(called),
        *map(tool_call_html, uses),
        html.note(turn["error"], _TURN_TONES[turn["status"]]) if stopped else None,
        *(html.note(f"{r['tool']} refused: {r['reason']}", "bad") for r in refusals),
        html.folded("Prose, which nobody reads", content_html(turn["text"]))
        if turn["text"]
        else None,
        html.folded("Prompt", html.code(turn["prompt"])),
    )
    return message_html(label, body)
