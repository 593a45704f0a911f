"""What is kept of each post, and deciding its route again."""

from datetime import UTC, datetime

import pandas as pd
import pytest

import hivekit as hk
from hivekit.host.routers import evaluation_from
from hivekit.host.workspace.routes import read_routes
from tests.host.workspace.office import Script, office


class Sure:
    """A router that gives cy the share of the odds that the message states."""

    def evaluate(self, request):
        share = float(request.message)
        return evaluation_from(request, {"cy": share, "otto": 1 - share}, model="sure")


def routes(workspace):
    return read_routes(workspace.store, workspace.id)


def test_an_id_posts_once_and_finishes_what_was_cut_off():
    pia = Script(KeyboardInterrupt(), "Friday.")
    workspace = office({"pia": pia})
    with pytest.raises(KeyboardInterrupt):
        workspace.post("ops", "When?", id=7, labels={"arm": "a"})
    assert [workspace.post("ops", "When?", id=7).reply for _ in range(2)] == ["Friday."] * 2
    assert (len(pia.turns), len(workspace.transcript())) == (2, 2)
    with pytest.raises(hk.HivekitError, match="another message"):
        workspace.post("ops", "Where?", id=7)
    with pytest.raises(hk.HivekitError, match="arm='a'"):
        workspace.post("ops", "When?", id=7, labels={"arm": "b"})


def test_each_post_keeps_the_labels_of_its_day_and_truth_comes_later():
    store = hk.Store()
    office(store=store, labels={"day": "mon"}).post("ops", "One", id="a", labels={"vip": True})
    tuesday = office(store=store, labels={"day": "tue"})
    tuesday.label(tuesday.post("ops", "Two"), truth=float("nan"))
    hk.Workspace.open(store).label({"a": {"truth": "pia"}})
    assert [route.labels for route in routes(tuesday)] == [
        {"day": "mon", "vip": True, "truth": "pia"},
        {"day": "tue", "truth": None},
    ]
    with pytest.raises(hk.HivekitError, match="No message has the id 'b'"):
        tuesday.label("b", truth="pia")


def test_a_time_may_be_given_in_any_usual_form():
    workspace, noon = office(), datetime(2026, 3, 1, 12, tzinfo=UTC)
    forms = [noon, "2026-03-01 12:00", pd.Timestamp("2026-03-01 13:00+01:00"), noon.timestamp()]
    for form in forms:
        workspace.post("ops", "Hello", time=form)
    assert {route.time for route in routes(workspace)} == {noon.timestamp()}
    for form in ("noon", pd.NaT, noon.timestamp() * 1000):
        with pytest.raises(hk.HivekitError, match="time is"):
            workspace.post("ops", "Hello", time=form)


@pytest.mark.parametrize("reasoning", [None, "itself"])
@pytest.mark.parametrize("least", [0, 700_000, 990_000])
def test_a_route_decided_again_is_that_of_a_real_run(least, reasoning):
    def played(least):
        router, policy = Sure(), {"routing.minimum_confidence": least}
        workspace = office(router=router, reasoning=reasoning and router, policy=policy)
        for text in ("0.55", "0.75", "0.1", "0.999", "@quin hello"):
            workspace.post("lab", text)
        workspace.team.retire("cy")
        return routes(workspace)

    again = [route.redecide({"minimum_confidence": least}) for route in played(800_000)]
    assert again == [route.response for route in played(least)]


def test_an_outage_and_an_opinion_never_asked_for_are_not_decided_again():
    workspace = office(router=Sure(), reasoning=Sure(), policy={"routing.minimum_confidence": 0})
    workspace.post("lab", "no number")
    workspace.post("lab", "0.6")
    failed, unsure = routes(workspace)
    assert "ValueError" in failed.outage
    assert (unsure.outage, unsure.policy.minimum_confidence) == (None, 0)
    assert failed.redecide({}) is unsure.redecide({"minimum_confidence": 900_000}) is None


@pytest.mark.parametrize(
    "line", ["/logn x", "/Login x", " /lgoin x", "/login=x", "/ login x", "\\login x", "/loginx"]
)
def test_a_mistyped_command_is_neither_stored_nor_sent(line):
    workspace = office()
    workspace.commands["login"] = str
    with pytest.raises(hk.HivekitError, match="Did you mean /login"):
        workspace.post("ops", line)
    assert len(workspace.transcript()) == 0


def test_a_path_is_posted_and_help_lists_the_commands():
    workspace = office()
    assert workspace.post("ops", "/tasks/1 is full, like /tmp").reply == "ok"
    assert "/task  List" in workspace.post("ops", "/help").output


@pytest.mark.parametrize(("keep", "responder"), [(True, "otto"), (False, "cy")])
def test_a_thread_may_stay_with_its_agent(keep, responder):
    policy = {"routing": {"keep_threads": keep, "minimum_confidence": 0}}
    workspace = office(router=Sure(), policy=policy)
    workspace.post("lab", "Hello", to="mira")
    root = workspace.post("lab", "@mira hello").messages[0].sequence
    workspace.post("lab", "@otto and you?", thread=root)
    assert workspace.post("lab", "0.55", thread=root).responder_id == responder
    assert routes(workspace)[-1].redecide({}).responder_id == responder
