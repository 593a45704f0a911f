import inspect

import pytest

import hivekit as hk
from hivekit.views.common.catalogue import catalogue, static_html
from tests.support.browser import HOSTILE

TASK = {"question": HOSTILE, "options": [HOSTILE, "no"], "gold": "no"}


def test_every_public_class_has_a_view():
    classes = [each for each in map(hk.__getattr__, hk.__all__) if inspect.isclass(each)]
    unshown = [
        kind.__name__
        for kind in classes
        if not any(f"{base.__module__}:{base.__name__}" in catalogue() for base in kind.__mro__)
        and not issubclass(kind, Exception)
    ]
    assert unshown == []


def turn():
    given = []
    hk.Episode(HOSTILE, {"ana": given.append}).step()
    return given[0]


def store():
    return hk.Episode("Pick.", {"ana": lambda turn: "Hm."}, id=HOSTILE).store


@pytest.mark.parametrize(
    "make",
    [
        store,
        turn,
        lambda: hk.ScriptedModel("Hm.", name=HOSTILE, price=(1, 2)),
        lambda: hk.ChatSeat(hk.ScriptedModel("Hm."), persona=HOSTILE, brief=HOSTILE),
        lambda: hk.Agent(lambda turn: "Hm.", role=HOSTILE, description=HOSTILE),
        lambda: hk.read_tasks([TASK]),
        lambda: hk.live_rooms([TASK], [hk.ScriptedModel("A")]).room(0),
    ],
)
def test_text_stays_text(make):
    shown = static_html(make())
    assert "&lt;script&gt;" in shown
    assert "<script>" not in shown


def test_a_store_counts_what_was_paid_for():
    kept, seats = hk.Store(), {"ana": hk.ScriptedModel("Hm.")}
    for id in ("first", "again"):
        hk.Episode("Pick.", seats, store=kept, id=id).run()
    shown = static_html(kept).striptags()
    assert "calls paid for1calls from the cache1" in shown
    assert "episodeidle2again" in shown


def test_a_model_shows_no_secret():
    model = hk.ChatModel("m", base_url="http://me:pass-word@127.0.0.1:1/v1", api_key="made-up-key")
    shown = static_html(hk.ChatSeat(model))
    assert "http://127.0.0.1:1/v1" in shown
    assert "pass-word" not in shown and "made-up-key" not in shown


def test_a_plugin_shows_what_it_runs_and_a_report_what_is_wrong(tmp_path):
    assert "/minutes:" in static_html(hk.plugins.load(hk.plugins.example()))
    assert "bad_manifest" in static_html(hk.plugins.validate(tmp_path))
