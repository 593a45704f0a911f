import pytest
from matplotlib.figure import Figure

import hivekit as hk
from hivekit.views.common.catalogue import static_html
from tests.support.browser import HOSTILE
from tests.views.headless import page


def scripted(**options):
    seats = {
        "ana": lambda turn: "!commit #oak ^2" if turn.phase == "commit" else "!propose #oak",
        "bo": lambda turn: f"!propose #elm {HOSTILE}",
        "cy": lambda turn: "!propose #oak" if turn.visibility == "blind" else "!commit #oak ^99",
    }
    return hk.Episode("Oak or elm?", seats, **options)


def test_the_static_view_has_the_outcome_and_keeps_replies_as_text():
    episode = scripted()
    episode.run()
    shown = static_html(episode)
    assert "Converged on #oak" in shown
    assert "<script>" not in shown
    for part in (episode.why(2), episode.transcript("bo"), episode.outcome, episode.replay()):
        assert "<script>" not in static_html(part)


@pytest.mark.parametrize(
    ("truth", "budget", "words", "tone"),
    [
        ("oak", 6, "Right. Converged on #oak (An oak)", "good"),
        ("an OAK", 6, "Right.", "good"),
        ("An elm", 6, "Wrong. Converged on #oak (An oak)", "bad"),
        ("oak", 3, "No decision. Exhausted", "warn"),
        (None, 6, "Converged on #oak", "info"),
    ],
)
def test_only_a_right_decision_is_green(truth, budget, words, tone):
    options = {"oak": "An oak", "elm": "An elm"}
    episode = scripted(options=options, labels={"truth": truth}, policy={"turn_budget": budget})
    episode.run()
    shown = page(hk.view(episode))
    assert f'hk-note hk-{tone}">{words}' in shown
    assert all(text in shown for text in ("Oak or elm?", "An oak", "An elm"))
    assert (">gold<" in shown) == bool(truth)


def test_a_replay_that_decides_nothing_is_not_green():
    episode = scripted()
    episode.run()
    assert 'hk-warn">No decision' in static_html(episode.replay({"turn_budget": 3}))


def test_the_player_opens_at_a_turn_and_shows_how_its_reply_was_read():
    seats = {"ana": hk.ScriptedModel("Answer: oak"), "bo": hk.ScriptedModel("Hard to say.")}
    episode = hk.Episode("Which?", seats, options=["oak", "elm"])
    episode.step()
    for turn in (1, 2):
        player = hk.view(episode, turn=turn)
        assert player.turn == turn
        assert episode.why(turn).read in page(player)
    assert page(player).count("counts for nothing") == 1
    with pytest.raises(hk.HivekitError, match="to 2"):
        hk.view(episode, turn=3)


def test_the_player_drives_an_unfinished_episode():
    episode = scripted()
    player = hk.view(episode)
    assert player.turn == 0
    player.step()
    assert (player.turn, episode.turns_taken, player.error) == (3, 3, None)


def test_another_policy_moves_the_player_to_where_the_replay_diverges():
    episode = scripted()
    episode.run()
    player = hk.view(episode)
    player.form.controls["blind_round"].value = False
    assert player.replay == episode.replay({"blind_round": False})
    assert player.turn == player.replay.diverged_at


def test_a_long_transcript_is_paged():
    seats = dict.fromkeys(["ana", "bo"], lambda turn: "!question Why?")
    episode = hk.Episode("Talk.", seats, policy={"turn_budget": 70, "blind_round": False})
    episode.run()
    player = hk.view(episode)
    player.turn = 60

    assert page(player).count("hk-message") == 11
    assert player.error is None


def test_the_standings_plot_counts_backers():
    episode = scripted()
    episode.run()
    ax = hk.plots.standings(episode, ax=Figure().add_subplot())
    assert [round(count) for count in ax.lines[0].get_ydata()] == [0, 1, 1, 2, 2]


def test_a_round_and_a_list_of_findings_show_by_themselves():
    assert "3 turns spent" in static_html(scripted().step())
    findings = hk.lint(hk.EpisodePolicy(quorum={"threshold": 2}), members=5)
    assert findings[0].remedy in static_html(findings).unescape()
    assert "No findings" in static_html(hk.lint(hk.EpisodePolicy.for_room(5), members=5))


def test_the_player_shows_what_a_hook_said_and_the_turns_that_it_woke():
    def again(event):
        if event.name == "user_prompt_submit":
            event.notice("Welcome.")
        if event.name == "stop" and not episode.events.wakes().size:
            event.notice("Not so fast.")
            event.wake("Think again.")

    episode = scripted(hooks=again)
    episode.run()
    player = hk.view(episode)
    for said in ("Welcome.", "Not so fast.", "Think again."):
        assert said in page(player)
        assert said in static_html(episode)
    for player.turn in range(episode.turns_taken + 1):
        assert player.error is None


def test_a_limit_says_once_how_to_go_on():
    seats = dict.fromkeys(["ana", "bo", "cy"], hk.ScriptedModel("Hm."))
    episode = hk.Episode("Oak?", seats, limits=hk.Limits(calls=2))
    assert static_html(episode.run()).count("again") == 1


def test_the_player_goes_on_after_a_seat_failed():
    failures = [RuntimeError("The server is down.")]

    def flaky(turn):
        if failures:
            raise failures.pop()
        return "!propose #oak"

    episode = hk.Episode("Oak?", {"ana": flaky})
    episode.run()
    assert "The server is down." in static_html(episode)
    player = hk.view(episode)
    player.step()
    assert (player.turn, player.error) == (1, None)


def test_the_player_shows_an_episode_on_a_desk():
    seats = dict.fromkeys(["ana", "bo"], lambda turn: "!propose #oak")
    workspace = hk.Workspace(seats, {"lab": ["ana", "bo"]})
    workspace.post("lab", "Good morning.")
    episode = workspace.episode("lab", "Oak or elm?")
    player = hk.view(episode)
    assert "Oak or elm?" in page(player)
    player.step()
    player.form.controls["blind_round"].value = False
    assert (episode.turns_taken, player.error) == (2, None)


def test_the_player_and_its_replay_follow_turns_that_a_cell_ran():
    episode = scripted()
    episode.step()
    player = hk.view(episode)
    player.form.controls["turn_budget"].value += 1
    early = player.replay
    episode.run()
    player.turn = 1
    player.turn = episode.turns_taken
    assert player.turn == episode.turns_taken > 3
    assert early != player.replay == episode.replay(player.policy)
