import asyncio
import threading
import time

import pytest

import hivekit as hk
from hivekit.core.deliberation import episode as core_episode
from hivekit.core.deliberation import parse
from hivekit.core.errors import InputError
from hivekit.core.routing import Desk, DeskSet, Roster
from hivekit.core.transcript import OPERATOR, Conversation
from hivekit.host.episode import OnDesk
from hivekit.host.progress import Aborted, watching
from tests.host.episode.rooms import FAVOURITES, Watched, five, follower, rows


def test_a_room_converges_and_every_turn_is_on_record():
    episode = five()
    assert (episode.outcome, episode.status) == (None, "open")
    assert [turn.agent_id for turn in episode.step().turns] == list(FAVOURITES)
    outcome = episode.run()
    assert (outcome.step, outcome.topic) == ("converged", "oak")
    assert episode.outcome == episode.step() == episode.run() == outcome
    turns = episode.turns()
    assert turns.turn.tolist() == list(range(1, episode.state.spent + 1))
    assert turns.text.tolist() == [content for *_, content in rows(episode)[1:]]
    assert turns.phase.iloc[-1] == "commit"
    last = episode.standings().query("carries").iloc[-1]
    assert (last.topic, last.supporters) == ("oak", outcome.standing.supporters)


def test_seats_of_a_round_run_together_and_land_in_turn_order():
    everyone = threading.Barrier(5, timeout=20)

    def slowest_first(turn):
        everyone.wait()
        time.sleep(0.01 * (4 - list(FAVOURITES).index(turn.seat)))
        return follower(turn)

    episode = five(slowest_first)
    episode.step()
    assert [author for _, author, _ in rows(episode)] == ["operator", *FAVOURITES]


def test_async_seats_give_the_same_episode_blocking_or_awaited_in_a_running_loop():
    async def seat(turn):
        await asyncio.sleep(0)
        return follower(turn)

    async def cell():
        blocking, awaited = five(seat), five(seat)
        blocking.run()
        await awaited.arun()
        return rows(blocking), rows(awaited)

    plain = five()
    plain.run()
    assert asyncio.run(cell()) == (rows(plain), rows(plain))


def test_why_gives_the_bids_standings_and_view_behind_each_turn():
    seat = Watched()
    episode = five(seat, policy={"round_width": 1, "quorum.threshold": 3})
    episode.run()
    for number, turn in enumerate(seat.turns, 1):
        why = episode.why(number)
        assert (why.seat, why.prompt, list(why.view)) == (turn.seat, turn.prompt, turn.messages)
        assert max(why.bids, key=lambda bid: bid.urge).agent_id == why.seat
    assert [standing.supporters for standing in episode.why(3).standings] == [("ana", "bo")]
    with pytest.raises(InputError, match=f"from 1 to {len(seat.turns)}"):
        episode.why(0)


def test_a_blind_seat_sees_no_peer_in_its_prompt_or_transcript():
    seat = Watched()
    episode = five(seat, options=None, policy={"round_width": 2, "quorum.threshold": 3})
    episode.step()
    episode.step()
    assert not any("oak" in turn.prompt for turn in seat.turns)
    assert [row.sequence for row in episode.transcript(viewer="bo")] == [1, 3]
    episode.run()
    assert episode.transcript(viewer="bo") == episode.transcript()
    with pytest.raises(InputError, match="Did you mean 'ana'"):
        episode.transcript("anna")


def test_an_episode_can_be_read_as_it_stood_after_any_turn():
    episode = five()
    episode.run()
    assert episode.turns(prompts=False).equals(episode.turns().drop(columns=["raw", "prompt"]))
    assert episode.turns_taken == len(episode.turns())
    for through in range(episode.turns_taken + 1):
        assert episode.transcript(through=through) == episode.transcript()[: through + 1]
        assert episode.turns(through=through).turn.tolist() == list(range(1, through + 1))
        expected = episode.standings().query(f"turn <= {through}")
        assert episode.standings(through=through).values.tolist() == expected.values.tolist()
    assert [row.sequence for row in episode.transcript("bo", through=4)] == [1, 3]


def test_the_prompt_offers_only_moves_that_count_and_hides_the_policy():
    plain, capped = Watched(), Watched()
    five(plain, policy={"turn_budget": 77, "round_width": 5, "quorum.threshold": 3}).run()
    five(capped, policy={"defer_cap": 1, "quorum.refutation_cap": 1}).run()
    *talking, closing = plain.turns
    assert not any(
        word in turn.prompt
        for turn in talking
        for word in ("!commit", "!refute", "!defer", "77", "<")
    )
    assert closing.moves == ("commit",)
    assert closing.prompt.endswith("!commit #oak")
    assert "#oak (backed by ana, bo)" in talking[5].prompt
    assert all(move in capped.turns[5].prompt for move in ("!refute", "!defer"))
    assert not any(parse(turn.request, OPERATOR, 1) for turn in talking)


def test_a_blind_commit_turn_that_sees_no_quorum_gets_the_ordinary_moves():
    seat = Watched()
    episode = five(seat, policy={"round_width": 2, "quorum.threshold": 2})
    episode.step()
    episode.step()
    turn = seat.turns[-1]
    assert (turn.phase, turn.visibility, turn.carried) == ("commit", "blind", None)
    assert "propose" in turn.moves


def test_a_private_brief_reaches_its_model_alone_and_the_blind_turn_asks_for_evidence():
    ana, bo = hk.ScriptedModel("!evidence #oak It is old."), hk.ScriptedModel("Hm.")
    seats = {"ana": hk.ChatSeat(ana, brief="The elm is sick."), "bo": bo}
    episode = hk.Episode("Which tree?", seats)
    episode.run()
    assert "The elm is sick." in str(ana.requests[0])
    assert "Back nothing yet" in str(bo.requests[0])
    assert "sick" not in f"{bo.requests} {rows(episode)} {episode.turns().prompt.tolist()}"


@pytest.mark.parametrize("nothing", [None, "", " \n", "<think>!propose #elm"])
def test_an_empty_reply_costs_a_turn_and_is_shown_to_nobody(nothing):
    others = Watched()
    episode = five(others, seats={"cy": lambda turn: nothing})
    assert episode.run().topic == "oak"
    turns = episode.turns()
    assert set(turns[turns.seat == "cy"].status) == {"empty"}
    assert len(turns) == episode.state.spent
    assert all(row.content for turn in others.turns for row in turn.messages)
    assert "cy" not in episode.transcript().to_frame().author.values
    assert any("cy" in finding.message for finding in episode.lint())


def test_a_reply_is_kept_raw_and_appended_clean():
    raw = "<think>\n!propose #elm\n</think>\n- **!propose #Oak.**"
    episode = five(lambda turn: raw)
    episode.step()
    assert (episode.why(1).raw, episode.why(1).text) == (raw, "!propose #oak")
    assert set(episode.standings().topic) == {"oak"}


def test_a_seat_that_hangs_or_raises_stops_the_episode_and_the_others_replies_are_kept():
    release, others = threading.Event(), Watched()
    episode = five(others, seats={"bo": lambda turn: release.wait() and follower(turn)}, timeout=1)
    assert "bo failed on turn 2: TimeoutError" in episode.run().reason
    release.set()
    broken = five(others, seats={"bo": lambda turn: 1 / 0}, store=episode.store, id=episode.id)
    assert broken.run().step == "error"
    assert isinstance(broken.error, ZeroDivisionError)
    assert broken.why(3).seat == "cy"
    assert len(rows(broken)) == 1
    episode.step()
    assert (len(rows(episode)), episode.outcome) == (6, None)
    assert sorted(turn.seat for turn in others.turns) == ["ana", "cy", "di", "ed"]


def test_a_cancelled_run_leaves_a_hung_seat_behind_and_the_episode_goes_on():
    hanging, release = threading.Event(), threading.Event()

    def hangs_once(turn):
        if turn.visibility == "full" and not hanging.is_set():
            hanging.set()
            release.wait()
        return follower(turn)

    async def cell():
        running = asyncio.ensure_future(episode.arun())
        await asyncio.to_thread(hanging.wait)
        running.cancel()
        return await asyncio.wait_for(episode.arun(), 30)

    episode = five(hangs_once)
    assert asyncio.run(cell()).topic == "oak"
    release.set()


def test_a_limit_stops_cleanly_and_a_higher_one_goes_on():
    store, model = hk.Store(), hk.ScriptedModel("!question")
    stopped = five(model, store=store, id="e", limits=hk.Limits(calls=3))
    assert stopped.run().step == stopped.run().step == "limit"
    assert len(model.requests) == 3
    resumed = five(model, store=store, id="e", limits=hk.Limits(calls=100))
    assert resumed.run().step == "exhausted"
    assert len(model.requests) == len(resumed.calls()) == 15


def test_repeats_are_fresh_samples_and_a_rerun_makes_no_call():
    store, model = hk.Store(), hk.ScriptedModel([f"Sample {n}." for n in range(9)])

    def opening(repeat):
        episode = hk.Episode("Which?", dict.fromkeys("abc", model), store=store, repeat=repeat)
        episode.step()
        return episode.turns().text.tolist()

    samples = opening(0) + opening(1)
    assert len(set(samples)) == 6
    assert opening(0) + opening(1) == samples
    assert len(model.requests) == 6


def test_progress_is_reported_between_rounds_and_an_abort_can_be_resumed():
    def abort(progress):
        raise Aborted(f"{progress.done} of {progress.total}")

    episode = five()
    with watching(abort), pytest.raises(Aborted, match="5 of 15"):
        episode.run()
    assert episode.run().topic == "oak"


def test_each_row_is_parsed_once(monkeypatch):
    parsed, parse = [], core_episode.parse
    monkeypatch.setattr(core_episode, "parse", lambda *row: parsed.append(row[2]) or parse(*row))
    five(lambda turn: "!question", policy={"turn_budget": 30}).run()
    assert parsed == list(range(2, 32))


def test_a_stop_hooks_wake_gives_a_fresh_budget_after_an_operator_row():
    heard = []

    def hook(event):
        heard.append(event.name)
        if event.name == "before_model" and event.turn == 1:
            event.add_context("Mind the drains.")
        if event.name == "stop" and heard.count("stop") == 1:
            event.wake("Think again.")

    episode = five(hooks=hook)
    assert episode.run().topic == "oak"
    turns = episode.turns()
    assert [text for _, who, text in rows(episode) if who == "operator"][1:] == ["Think again."]
    assert turns.phase.tolist().count("commit") == 2
    assert heard.count("before_model") == heard.count("after_model") == len(turns)
    assert [heard.count(name) for name in ("session_start", "user_prompt_submit")] == [1, 1]
    assert heard[-2:] == ["stop", "session_end"]
    assert episode.why(len(turns)).phase == "commit"
    assert episode.standings().turn.max() == len(turns)
    assert episode.replay().turns == len(turns)
    assert turns.prompt.str.contains("Mind the drains.").sum() == 1


def test_an_episode_on_a_desk_shares_the_log_and_hears_the_desk():
    store = hk.Store()
    log = store.log("office")
    log.append(OPERATOR, "Earlier.", chat_id="yard")
    desk = OnDesk(
        log="office",
        conversation=Conversation(desk_id="yard", desk_name="Yard"),
        roster=Roster.of(FAVOURITES),
        desks=DeskSet(declared=[Desk(id="yard", name="Yard", members=["cy", "bo", "ana"])]),
    )
    episode = five(store=store, desk=desk, policy={"quorum.threshold": 3})
    episode.step()
    log.append(OPERATOR, "Another desk.", chat_id="lab")
    log.append(OPERATOR, "Hurry.", chat_id="yard")
    assert episode.run().topic == "oak"
    log.append(OPERATOR, "Afterwards.", chat_id="yard")
    assert [who for _, who, _ in rows(episode)[:5]] == ["operator", "cy", "bo", "ana", "operator"]
    assert "Hurry." in episode.why(4).prompt
    assert not {"Earlier.", "Another desk.", "Afterwards."} & {row[2] for row in rows(episode)}
    assert episode.replay().outcome == "converged"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": " "}, "task is"),
        ({"seats": [follower]}, "Give a dict"),
        ({"seats": {"ana": "gpt"}}, "The seat 'ana' is 'gpt'"),
        ({"options": "oak"}, "Give a list"),
        ({"options": ["West City"]}, "short ids"),
        ({"options": ["oak", "oak"]}, "twice"),
        ({"policy": {"turn_budgit": 3}}, "turn_budget"),
        ({"limits": 5}, "hk.Limits"),
        ({"store": 5}, "Give a path"),
        ({"timeout": 0}, "timeout is 0"),
    ],
)
def test_bad_arguments_name_the_remedy(arguments, message):
    with pytest.raises(InputError, match=message):
        hk.Episode(**{"task": "Which?", "seats": {"ana": follower}, **arguments})


def test_a_dict_changes_the_policy_that_suits_the_room():
    expected = hk.EpisodePolicy.for_room(5).replace(blind_round=False)
    assert five(policy={"blind_round": False}).policy == expected


def test_what_a_policy_leaves_unset_follows_the_room():
    given = hk.EpisodePolicy(turn_budget=20).replace({"quorum.window": 50})
    assert five(policy=given).policy == five(policy={"turn_budget": 20, "quorum.window": 50}).policy
    assert five(policy=given).policy.quorum.threshold == 3
    assert five(policy=hk.EpisodePolicy(quorum={"threshold": 2})).policy.quorum.threshold == 2


def test_a_commit_on_the_budgets_last_turn_counts():
    ample = five()
    ample.run()
    exact = five(policy={"turn_budget": ample.turns_taken})
    assert exact.run() == ample.outcome
    assert not exact.lint()
    assert five(policy={"turn_budget": ample.turns_taken - 1}).run().step == "exhausted"


def test_it_says_whether_it_is_being_played():
    seen = []
    episode = hk.Episode("Which?", {"ana": lambda turn: seen.append(episode.is_running)})
    episode.step()
    assert (seen, episode.is_running) == ([True], False)
