import ipywidgets as widgets
import pandas as pd
import pytest
from markupsafe import escape
from matplotlib.figure import Figure

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.history import HistoryWarning
from hivekit.views.common.catalogue import static_html
from hivekit.views.history import plots
from tests.lab.history.samples import LOG, debate, mixed_store, rows, scripted, write
from tests.support.browser import HOSTILE
from tests.views.headless import control, descendants, page, pick


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    mixed_store(folder / "runs.db")
    scripted(folder / "runs.db", "quiet", labels={"truth": "red"})
    write(folder / "talks.json", {HOSTILE: debate("A", "ABBB", "BBBB", "BBAA")})
    return folder


def test_the_static_view_has_totals_outcomes_and_notes(folder):
    shown = static_html(hk.read_history(folder))
    assert all(part in shown for part in ("2 files", "Outcomes by policy", "Right, of 3 scored"))
    with pytest.warns(HistoryWarning):
        failed = hk.read_history(
            [{"messages": [{"role": "user", "content": ""}], "error": HOSTILE}]
        )
    assert escape(HOSTILE) in static_html(failed)
    assert "<script" not in static_html(failed)


def test_filters_narrow_the_selection_and_open_its_first_episode(folder):
    view = hk.view(hk.read_history(folder))
    assert view.player.episode.id == "hooked"
    control(view, "Seat").value = "di"
    assert (len(view.selection), view.player.episode.id) == (1, "models")
    control(view, "Outcome").value = "completed"
    assert (len(view.selection), view.episode, view.player) == (0, None, None)
    control(view, "Seat").index = 0
    assert type(view.player).__name__ == "CompletionTimeline"
    assert view.error is None
    with pytest.raises(InputError, match="No episode on show"):
        view.episode = "runs.db#hooked"


def test_an_imported_episode_or_a_workspace_is_a_paged_transcript(folder):
    view = hk.view(hk.read_history(folder))
    pick(view, "talks.json#1")
    assert view.player is None
    assert escape(HOSTILE) in page(view)
    assert "round 4" not in page(view)
    [w for w in descendants(view) if getattr(w, "description", "") == "Next page"][-1].click()
    assert "round 4" in page(view)
    view.episode = "runs.db#workspace"
    assert "On Friday." in page(view)


def test_every_wrong_episode_is_found_and_opens_where_it_went_wrong():
    lost, right = debate("A", "AAAAB", "BBBBB", "BBBBB"), debate("A", "A", "A")
    view = hk.view(hk.read_history({f"Item {n}?": lost if n % 2 else right for n in range(20)}))
    control(view, "Result").value = "wrong"
    assert view.selection.episodes()["correct"].tolist() == [False] * 10
    control(view, "Find").value = "item 19"
    assert view.episode == "log#20" and "log#20 · Item 19?" in page(view)
    assert "agent_1, the last to hold the right answer, dropped it at turn 13" in page(view)
    assert "turn 12" in page(view).split("Earlier messages")[1].split("</details>")[0]
    assert "turn 13" in page(view).split("hk-message hk-marked")[1].split("hk-message")[0]


def test_a_wrong_deliberation_opens_in_the_player_at_its_loss_under_no_made_up_id():
    lines = [("ana", "!propose #red"), ("bo", "!propose #blue"), ("cy", "!propose #green")]
    lines += [(seat, "!support #blue ^3") for seat in ("ana", "bo", "cy")]
    episode = scripted(None, None, *lines, labels={"truth": "red"})
    history = hk.read_history(episode.store)
    view = hk.view(history)
    assert view.player.turn == history.losses()["turn"][0] < episode.turns_taken
    assert ">Red or blue?</td>" in page(view)
    assert episode.id not in static_html(history).striptags()


def test_a_workspace_opens_at_its_first_post_that_went_astray():
    workspace = hk.Workspace(dict.fromkeys("ab", lambda turn: "ok"))
    for number in range(8):
        workspace.post("General", f"@a item {number}", labels={"truth": "ab"[number == 6]})
    view = hk.view(hk.read_history(workspace.store))
    assert "7 of 8 right" in page(view)
    assert "item 6" in page(view).split("hk-message hk-marked")[1].split("hk-message")[0]
    assert "Routes by policy" in static_html(view.history)


def test_a_parked_completion_has_no_decision():
    def pay():
        """Pay."""

    seats = {
        "ana": lambda turn: turn.tools.complete_episode("My part is done."),
        "bo": lambda turn: turn.tools.call("pay"),
    }
    tools = [hk.Tool(pay, effect="mutating")]
    completion = hk.Completion("Buy.", seats, tools=tools, starters=["ana", "bo"])
    assert completion.run().answer == "My part is done."
    history = hk.read_history(completion.store)
    assert rows(history.episodes(), "outcome", "decision") == [("parked", None)]
    assert "My part" not in static_html(history)


def test_closing_the_browser_frees_the_players_that_it_opened(folder):
    before = set(widgets.widget._instances)
    view = hk.view(hk.read_history(folder))
    for id in view.selection.select(kind=["episode", "debate"]).episodes()["episode"]:
        view.episode = id
    view.close()
    assert set(widgets.widget._instances) <= before


def test_each_plot_draws_its_analysis_and_refuses_an_empty_one():
    history = hk.read_history(LOG)
    ax = plots.by_round(history, ax=Figure().add_subplot())
    assert list(ax.lines[1].get_ydata()) == history.by_round()["agreement"].tolist()
    ax = plots.by_round(history.rooms(), "agreement", ax=Figure().add_subplot())
    assert list(ax.lines[0].get_ydata()) == pytest.approx(history.by_round()["agreement"].tolist())
    ax = plots.peer_pressure(history, ax=Figure().add_subplot())
    assert [text.get_text() for text in ax.texts] == ["1/4", "1/3"]
    ax = plots.influence(history, ax=Figure().add_subplot())
    assert "75%\n3/4" in [text.get_text() for text in ax.texts]
    ax = plots.losses(history, ax=Figure().add_subplot())
    assert [bar.get_width() for bar in ax.patches] == [1 / 3] * 3
    with pytest.raises(InputError, match="no tokens to plot"):
        plots.by_round(history, "tokens")


def test_a_comparison_and_labels_show_themselves_as_text():
    table = pd.DataFrame({"task": [*"xyxy"], "team": [HOSTILE] * 2 + ["b"] * 2, "text": [*"AAAB"]})
    history = hk.read_history(table.assign(speaker="a", truth="A"))
    labels = history.label(HOSTILE, lambda messages: "Answer: A", choices=[HOSTILE, "no"])
    for shown in (static_html(history.compare(by="team")), static_html(labels)):
        assert "<script" not in shown
    assert "+50.0 points" in static_html(history.compare(by="team"))


def test_episodes_are_paged_and_an_empty_history_shows():
    view = hk.view(hk.read_history({f"Q{n}": debate("A", "A") for n in range(20)}))
    view.episode = "log#20"
    assert "17 to 20 of 20" in page(view)
    assert "no episodes" in page(hk.view(hk.read_history(hk.Store())))
