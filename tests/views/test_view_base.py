import pkgutil
import threading

import ipywidgets as widgets
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hivekit as hk
from hivekit.views.common import html, widget
from hivekit.views.common.catalogue import catalogue
from hivekit.views.common.controls import Pager
from hivekit.views.common.slider import stops_between
from hivekit.views.common.widget import View
from tests.support.browser import HOSTILE

WIDGET = "application/vnd.jupyter.widget-view+json"


class Plain(View):
    def __init__(self):
        super().__init__(None, "Plain")

    def snapshot(self):
        return html.text("still")


def test_every_listed_view_exists_under_its_defining_module():
    for shown in catalogue().values():
        subject = pkgutil.resolve_name(shown.subject)
        assert f"{subject.__module__}:{subject.__name__}" == shown.subject
        assert callable(pkgutil.resolve_name(shown.static))
        assert shown.widget is None or callable(pkgutil.resolve_name(shown.widget))


def test_an_object_without_a_view_is_named():
    with pytest.raises(hk.HivekitError, match="no view for a dict"):
        hk.view({})


def test_a_view_is_a_widget_only_where_somebody_can_click(monkeypatch):
    assert set(Plain()._repr_mimebundle_()) == {"text/plain", "text/html"}
    monkeypatch.setenv("HIVEKIT_HEADLESS", "0")
    assert WIDGET in Plain()._repr_mimebundle_()


def test_a_stale_result_never_replaces_a_newer_one(monkeypatch):
    monkeypatch.setenv("HIVEKIT_HEADLESS", "0")
    view, started, release, ran, shown = Plain(), threading.Event(), threading.Event(), [], []

    def slow():
        started.set()
        release.wait()
        return "stale"

    view.later(slow, shown.append)
    started.wait()
    view.later(lambda: ran.append("skipped"), shown.append)
    view.later(lambda: "posted", shown.append, lane=None)
    view.later(lambda: "newest", shown.append)
    release.set()
    view.wait()
    assert (shown, ran) == (["stale", "posted", "newest"], [])


def test_an_error_in_a_callback_shows_until_the_next_action():
    view, slider = Plain(), widgets.IntSlider(1)
    view.on_change(slider, lambda: 1 / slider.value)
    view.lay_out(slider)
    slider.value = 0
    assert "ZeroDivisionError" in view.children[1].value
    slider.value = 2
    assert view.error is None


def test_a_pager_stays_within_its_list():
    pager = Pager(Plain(), lambda: None, size=10)
    assert pager.window(25, showing=24) == slice(20, 25)
    assert pager.window(12) == slice(10, 12)
    assert pager.window(0) == slice(0, 0)


def test_tables_keep_text_as_text_and_show_gaps_as_dashes():
    table = html.table([{HOSTILE: HOSTILE, "cost": float("nan")}])
    assert "<script>" not in table
    assert html.MISSING in table


@given(st.integers(-50, 10**7), st.integers(0, 10**7), st.sampled_from([1, 0.001]))
def test_a_sliders_stops_are_few_and_run_from_end_to_end(start, width, unit):
    low, high = start * unit, (start + width) * unit
    stops = stops_between(low, high)
    assert (stops[0], stops[-1]) == (low, high)
    assert min(width, 30) <= len(stops) <= 303
    assert {type(stop) for stop in stops} == {type(low)}


def test_a_live_view_is_saved_with_one_snapshot_and_a_headless_one_is_only_that(monkeypatch):
    def outputs():
        shown = []
        monkeypatch.setattr(widget, "display", lambda bundle, raw: shown.append(bundle))
        view = Plain()
        view._ipython_display_()
        view.close()
        return [(WIDGET in bundle, ">still<" in bundle["text/html"]) for bundle in shown]

    assert outputs() == [(False, True)]
    monkeypatch.setenv("HIVEKIT_HEADLESS", "0")
    assert outputs() == [(True, False), (False, True)]
