"""Which widget suits some rooms or results."""

from typing import Any

from hivekit.lab.results import Results
from hivekit.lab.rooms import Rooms
from hivekit.views.common.widget import StaticView, View
from hivekit.views.experiments.explorers import SweepExplorer
from hivekit.views.experiments.tuner import Tuner


def view_rooms(rooms: Rooms, **options: Any) -> View:
    # Moving a slider must never spend money, so live rooms are only shown.
    return Tuner(rooms, **options) if rooms.has_arrays else StaticView(rooms)


def view_results(results: Results, **options: Any) -> View:
    if results.axes:
        return SweepExplorer(results, **options)
    return Tuner(results, **options) if results.rooms.has_arrays else StaticView(results)
