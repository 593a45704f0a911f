import ipywidgets as widgets
import pytest
from markupsafe import escape

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.history import HistoryWarning
from hivekit.views.dispatch import static_html
from tests.lab.history.samples import debate, mixed_store, scripted, write
from tests.support.browser import HOSTILE


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    mixed_store(folder / "runs.db")
    scripted(folder / "runs.db", "quiet", labels={"truth": "red"})
    write(folder / "talks.json", {HOSTILE: debate("A", "ABBB", "BBBB", "BBAA")})
    return folder


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def page(view):
    return "".join(each.value for each in descendants(view) if isinstance(each, widgets.HTML))


def control(view, label):
    return [each for each in descendants(view) if getattr(each, "description", "") == label][-1]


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
    view.episode = "talks.json#1"
    assert view.player is None
    assert escape(HOSTILE) in page(view)
    assert "round 4" not in page(view)
    control(view, "Next page").click()
    assert "round 4" in page(view)
    view.episode = "runs.db#workspace"
    assert "On Friday." in page(view)


def test_episodes_are_paged_and_an_empty_history_shows():
    view = hk.view(hk.read_history({f"Q{n}": debate("A", "A") for n in range(20)}))
    view.episode = "log#20"
    assert "17 to 20 of 20" in page(view)
    assert "no episodes" in page(hk.view(hk.read_history(hk.Store())))


@pytest.mark.slow
def test_the_browser_in_a_browser(open_notebook, folder):
    from playwright.sync_api import expect

    nb = open_notebook(
        f"import hivekit as hk; history = hk.read_history({str(folder)!r})",
        "view = hk.view(history); view",
    )
    browser = nb.page.locator(".hk-view").first

    def choose(label, option):
        browser.get_by_label(label, exact=True).first.select_option(label=option)

    choose("Outcome", "converged")
    nb.until("len(view.selection) == 2")
    expect(browser).not_to_contain_text("Restock.")
    choose("Policy", nb.value("history.episodes()['policy'][1]"))
    nb.until("view.episode == 'runs.db#models'")
    choose("Policy", "any")
    nb.until("view.episode == 'runs.db#hooked'")
    expect(nb.view).to_contain_text("=1+1")
    nb.click("Back")
    nb.until("view.player.turn == 3 and not view.player.wait()")
    nb.screenshot("history-player", of=browser)
    choose("Outcome", "any")
    choose("Open", "talks.json#1")
    expect(browser).to_contain_text("answers B")
    nb.assert_shows_hostile_text()
    nb.screenshot("history-transcript", of=browser)
    choose("Seat", "agent_1")
    nb.until("len(view.selection) == 1")
    nb.click("Next page")
    expect(browser).to_contain_text("round 4")
    nb.run("history")
    card = nb.page.locator(".hk-card").last
    expect(card).to_contain_text("Outcomes by policy")
    nb.screenshot("history-static", of=card)
