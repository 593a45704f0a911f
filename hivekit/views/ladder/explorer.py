"""The ladder explorer: try a message, move a threshold, and see what follows."""

from collections.abc import Iterable
from functools import partial

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.core.errors import InputError
from hivekit.core.routing import RoutingPolicy
from hivekit.host.routers import Response
from hivekit.host.routers.fitted import FittedRouter
from hivekit.lab.ladder import Ladder, LadderResults
from hivekit.views.common import controls, figures, html
from hivekit.views.common.clickable import Clickable
from hivekit.views.common.widget import View
from hivekit.views.ladder import plots, static
from hivekit.views.ladder.threshold import ThresholdSlider

_SLIDERS = ("clarification_threshold", "minimum_confidence")


class LadderExplorer(View):
    """A ladder to try out. Read back ``ladder``, ``policy``, ``response`` and ``results``.

    It scores ``texts`` and ``agents`` if given, or the results that it was opened on. Otherwise a
    lexical or embedding ladder is scored on its own examples, out of fold. A click on a mistake
    tries its message.

    >>> hk.view(ladder, message="Where is my parcel?").response.responder_id
    """

    def __init__(
        self,
        subject: Ladder | LadderResults[Ladder],
        *,
        texts: Iterable[str] | None = None,
        agents: Iterable[object] | None = None,
        message: str = "",
    ) -> None:
        if (texts is None) != (agents is None):
            raise InputError("Give texts and agents together: messages, and who should answer.")
        self.ladder = subject if isinstance(subject, Ladder) else subject.ladder
        """The ladder, with the thresholds that the sliders show."""
        super().__init__(subject, "Ladder explorer", f"{len(self.ladder.agents)} agents")
        self.response: Response | None = None
        self.results = subject if isinstance(subject, LadderResults) else None
        self._labelled = (texts, agents) if texts is not None and agents is not None else None
        self._scored_on = "labelled messages"
        self._moved = _SLIDERS[0]

        # A router that is paid for by the call is asked on Enter, not at each keystroke.
        self.message = widgets.Text(
            message,
            description="Message",
            placeholder="Type a message" + ("" if self._is_free else ", then press Enter"),
            continuous_update=self._is_free,
            style=controls.WHOLE_LABEL,
            layout={"flex": "1 1 400px"},
        )
        self.desk = controls.dropdown("Desk", _desks(self.ladder))
        names = _SLIDERS if self.ladder.thresholds_apply else ()
        self.sliders = {name: ThresholdSlider(self, name, self.policy) for name in names}
        for name, control in self.sliders.items():
            control.slider.continuous_update = self._is_free
            self.on_change(control, partial(self._move, name))
        self.on_change(self.message, self._respond)
        self.on_change(self.desk, self._respond)
        self._walk, self._scores = widgets.HTML(), widgets.HTML()
        self._mistakes = Clickable(self, partial(setattr, self.message, "value"))
        self._pager = controls.Pager(self, self._list_mistakes, static.MISTAKES_SHOWN)
        listing = widgets.VBox([self._mistakes, self._pager])
        self._details = widgets.Accordion([listing], titles=[static.DETAILS])
        self.lay_out(
            controls.row(self.message, self.desk),
            self._walk,
            self._details,
            controls.row(*self.sliders.values()),
            self._scores,
        )
        self._details.layout.display = "none"
        self._respond()
        self._score()

    @property
    def policy(self) -> RoutingPolicy:
        return self.ladder.policy

    def snapshot(self) -> Markup:
        details = static.details_html(self.results) if self.results else None
        return html.styled(
            html.join(
                static.ladder_html(self.ladder),
                static.response_html(self.response) if self.response else None,
                html.block("hk-card", Markup(self._scores.value), details) if details else None,
            )
        )

    @property
    def _is_free(self) -> bool:
        routers = (self.ladder.router, self.ladder.reasoning)
        return all(router is None or isinstance(router, FittedRouter) for router in routers)

    def _move(self, name: str) -> None:
        self.ladder, self._moved = self.ladder.replace({name: self.sliders[name].parts}), name
        self._respond()
        self._score()

    def _respond(self) -> None:
        ladder, text, desk = self.ladder, self.message.value, self.desk.value

        def show(response: Response | None) -> None:
            self.response = response
            self._walk.value = static.walk_html(response) if response else ""

        self.later(lambda: ladder.respond(text, desk=desk) if text else None, show, lane="message")

    def _score(self) -> None:
        ladder, moved = self.ladder, self._moved

        def work() -> tuple[LadderResults[Ladder] | None, Markup]:
            results = self._results_for(ladder)
            return results, self._scores_html(results, moved)

        def show(scored: tuple[LadderResults[Ladder] | None, Markup]) -> None:
            self.results, self._scores.value = scored
            self._list_mistakes()

        self.later(work, show, lane="scores")

    def _list_mistakes(self) -> None:
        self._details.layout.display = None if self.results else "none"
        if results := self.results:
            mistakes = static.mistakes_of(results)
            page = static.mistakes_html(mistakes[self._pager.window(len(mistakes))])
            hint = html.muted("Click a mistake to try its message.")
            self._mistakes.show(html.join(static.rungs_html(results), hint, page))

    def _results_for(self, ladder: Ladder) -> LadderResults[Ladder] | None:
        if self._labelled:
            self.results, self._labelled = ladder.evaluate(*self._labelled, progress=False), None
        if self.results is not None:
            return self.results.at(dict(ladder.policy))
        if self._is_free and ladder.examples.texts:
            self._scored_on = "examples, each held out of the fit"
            return ladder.cross_validate(progress=False)
        return None

    def _scores_html(self, results: LadderResults[Ladder] | None, threshold: str) -> Markup:
        if results is None:
            hint = "hk.view(ladder, texts=..., agents=...)"
            return html.muted(f"To see accuracy and declines, give labelled messages: {hint}")
        confusion = figures.picture(
            lambda ax: plots.confusion(results, ax=ax), "Confusion matrix", size=(4.8, 3.8)
        )
        tradeoff = None
        if self.sliders:
            tradeoff = figures.picture(
                lambda ax: plots.threshold_tradeoff(results, threshold, ax=ax),
                f"Accuracy and declines against {threshold}",
                size=(4.8, 3.8),
            )
        return html.join(
            html.heading(f"On {len(results):,} {self._scored_on}"),
            static.headlines_html(results),
            html.columns(*filter(None, [tradeoff, confusion])),
        )


def _desks(ladder: Ladder) -> list[tuple[str, str]]:
    desks = [(desk.name, desk.id) for desk in ladder.desks]
    direct = [(f"dm:{agent}", f"dm:{agent}") for agent in ladder.agents]
    return [*desks, ("General", "General"), *direct]
