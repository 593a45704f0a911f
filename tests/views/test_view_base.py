import pkgutil
import threading

import ipywidgets as widgets
import pytest

import hivekit as hk
from hivekit.views.common import html
from hivekit.views.common.catalogue import catalogue
from hivekit.views.common.controls import Pager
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


@pytest.mark.slow
def test_the_frame_works_in_a_browser(open_notebook):
    from playwright.sync_api import expect

    notebook = open_notebook(f"""
import ipywidgets as w
from hivekit.views.common import html, controls, figures
from hivekit.views.common.widget import View
view, out = View(None, "Sample", "of every part"), w.HTML()
view.snapshot = lambda: html.text("still")
slider, menu = w.IntSlider(1, description="size"), controls.dropdown("kind", ["a", "b"])
parts = lambda: html.join(
    html.facts({{"size": slider.value, "kind": menu.value}}), html.text({HOSTILE!r}),
    html.table([{{"arm": "vote", "bar": html.bar(0.4), "n": 1200}}] * 2, marked=[1]),
    html.note("A note."), figures.picture(lambda ax: figures.axes(ax).plot([1, 3, 2]), "a line"))
for control in slider, menu:
    view.on_change(control, lambda: view.later(parts, lambda made: setattr(out, "value", made)))
view.lay_out(controls.row(slider, menu, view.button("Fail", lambda: 1 / 0)), out)
view""")
    notebook.slide("size", 2)
    notebook.choose("kind", "b")
    expect(notebook.view.locator(".hk-facts")).to_have_text("size3kindb")
    assert notebook.value("slider.value") == 3
    notebook.assert_shows_hostile_text()
    notebook.click("Fail")
    expect(notebook.view).to_contain_text("ZeroDivisionError")
    notebook.screenshot("frame")
