"""Reading a search, and picking a trial of it."""

from typing import Any

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.lab.arms import Arm
from hivekit.lab.studies.sweep import cell_name
from hivekit.lab.studies.tuning import Tuned
from hivekit.views.common import html
from hivekit.views.experiments.code import as_code, variable_of
from hivekit.views.experiments.explorer import Explorer
from hivekit.views.experiments.static import holdout_html


class SearchExplorer(Explorer[Tuned]):
    """The winner's held-out score, above the trials of ``hk.tune`` and their frontier.

    >>> hk.view(hk.tune(rooms, hk.arms.Sequential())).arm
    """

    def __init__(self, tuned: Tuned) -> None:
        points = tuned.trials.dropna(subset=["accuracy"])
        title, subtitle = f"Tuned {type(tuned.best).__name__}", f"{len(tuned.trials)} trials"
        super().__init__(tuned, title, subtitle, points, tuned.cost)
        if tuned.winner in self._listed:
            self._picked = tuned.winner
        trials = html.heading(f"The trials, on {len(tuned.search_rooms):,} search rooms")
        self._open(widgets.HTML(html.join(holdout_html(tuned), trials)))

    def _arm(self, key: Any) -> Arm:
        return self._study.arm(key)

    def _code(self, key: Any) -> str:
        tuned = variable_of({"{}": self._study, "{}.subject": self}) or "tuned"
        return as_code(self._arm(key), f"{tuned}.search_rooms")

    def _settings(self, key: Any) -> str:
        tried = self._study.settings_of(key)
        return f"trial {key}{' (the winner)' * (key == self._study.winner)}: {cell_name(tried)}"

    def _describe(self, key: Any) -> Markup:
        return html.heading("The picked trial")
