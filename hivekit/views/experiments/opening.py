"""Which widget suits some rooms or results."""

from typing import Any

from hivekit.lab.rooms import Rooms
from hivekit.lab.studies.results import Results
from hivekit.views.common.widget import StaticView, View
from hivekit.views.dispatch import open_view
from hivekit.views.experiments.sweep import SweepExplorer
from hivekit.views.experiments.tuner.tuner import Tuner


def view_rooms(rooms: Rooms, **options: Any) -> View:
    return open_view(_tuner_for(rooms), rooms, options)


def view_results(results: Results, **options: Any) -> View:
    return open_view(SweepExplorer if results.axes else _tuner_for(results.rooms), results, options)


def _tuner_for(rooms: Rooms) -> type[View]:
    # Moving a slider must never spend money, so live rooms are only shown. Nor can one be split.
    return Tuner if {"record", "key"} <= rooms.offers and len(rooms) > 1 else StaticView
