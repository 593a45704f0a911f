import pytest

from hivekit.core import completion as c
from tests.core.completion.fixture import (
    DONE,
    PARK,
    SEATS,
    Bench,
    ask,
    hand_on,
    make_door,
    make_driver,
    places,
    routed_to,
)


def test_a_hand_over():
    bench = Bench()
    bench.wave(ada=[hand_on()])
    assert bench.steps == ["#2 ada broadcast", "broadcast", "completed_by_broadcast"]
    assert (bench.event("broadcast").to, bench.rows[2].key) == (("bo",), "lab:1:1")
    bench.wave(bo=[DONE])
    assert bench.steps == ["#3 bo complete_episode"]
    assert bench.conductor.finished
    report = bench.conductor.report
    assert (report.turns, report.waves, report.settled) == (2, 2, 4)


def test_work_for_a_busy_seat_is_queued():
    bench = Bench(["ada", "bo"])
    bench.wave(ada=[hand_on("count the jars")], bo=[DONE])
    assert bench.steps[-3:] == ["#3 bo complete_episode", "handoff", "#4 note handoff for bo"]
    assert bench.event("handoff").origin == 2
    assert "count the jars" in bench.rows[4].body
    assert bench.history("bo") == [(1, 3), (3, None)]
    bench.wave(bo=[DONE])
    assert bench.steps == ["#5 bo complete_episode"]
    assert bench.briefs["bo"].handed.body == "count the jars"
    assert bench.conductor.finished


def test_a_question_holds_its_asker_until_it_is_answered():
    bench = Bench()
    bench.wave(ada=[ask("bo"), DONE])
    assert bench.steps == [
        "#2 ada ask",
        "asked",
        "#3 ada complete_episode",
        "#4 note awaiting for ada",
        "refused",
    ]
    refused = bench.event("refused")
    assert (refused.why.kind, refused.why.waiting_on, refused.at) == ("awaiting_reply", ("bo",), 3)
    assert (bench.rows[2].only_for, bench.rows[2].conversation) == (("bo",), None)

    turns = bench.wave(bo=[DONE])
    assert [(t.seat, t.thread, t.since) for t in turns] == [("bo", 2, 1), ("ada", None, 1)]
    assert bench.steps == ["#5 bo complete_episode", "#6 bo dm", "concluded"]
    assert (bench.rows[5].thread, bench.rows[6].thread, bench.rows[6].conversation) == (2, None, 2)
    assert "done" not in bench.rows[6].utterance.message
    assert not bench.event("concluded").forced

    bench.wave(ada=[DONE])
    assert [(talk.root, talk.concluded) for talk in bench.briefs["ada"].conversations] == [
        (2, True)
    ]
    assert bench.steps == ["#7 ada complete_episode"]
    assert bench.conductor.finished
    assert (bench.conductor.report.turns, bench.conductor.report.conversations) == (4, 1)


def test_a_silent_seat_is_nudged_once_and_then_stalls():
    bench = Bench()
    bench.wave()
    bench.wave()
    assert bench.steps == ["nudged", "#2 note nudge for ada"]
    with pytest.raises(c.Stalled) as caught:
        bench.wave()
    assert caught.value.seats == ["ada"]


def test_an_unanswered_question_is_forced_to_end():
    bench = Bench()
    bench.wave(ada=[ask("bo")])
    assert places(bench.wave()) == [("bo", 2), ("ada", None)]
    assert bench.steps == ["#3 note answer_due for bo", "nudged"]
    assert places(bench.wave()) == [("bo", 2)]
    assert bench.steps == []
    assert bench.wave() == []
    assert bench.steps == ["#4 bo dm", "concluded"]
    assert bench.event("concluded").forced
    assert "ran out" in bench.rows[4].utterance.message
    assert places(bench.wave()) == [("ada", None)]


def test_a_broadcast_over_budget_closes_its_author():
    routing = routed_to()
    bench = Bench(routing=routing, broadcast_budget=1)
    bench.wave(ada=[hand_on(), hand_on()])
    assert bench.steps == [
        "#2 ada broadcast",
        "unplaced",
        "#3 note unplaced for ada",
        "#4 ada broadcast",
        "discharged",
        "#5 ada complete_episode",
    ]
    assert (bench.event("discharged").at, bench.rows[5].purpose) == (4, "discharge")
    assert bench.conductor.finished
    assert (len(routing.primary.requests), bench.conductor.report.discharged) == (1, 1)


def test_a_discharge_comes_before_other_rows_and_can_be_refused():
    bench = Bench(["ada", "cy"], broadcast_budget=0)
    bench.wave(ada=[ask("bo"), hand_on()], cy=[DONE])
    assert bench.steps[3:] == [
        "discharged",
        "#4 ada complete_episode",
        "#5 note awaiting for ada",
        "refused",
        "#6 cy complete_episode",
    ]


def test_a_parked_seat_rests_until_it_is_resumed():
    bench = Bench()
    bench.wave(ada=[PARK])
    assert bench.steps == ["parked"]
    assert (bench.wave(), bench.steps, bench.conductor.parked) == ([], [], ("ada",))
    bench.conductor.resume_seat("bo")
    bench.conductor.resume_seat("ada")
    (turn,) = bench.wave(ada=[DONE])
    assert (turn.thread, turn.since) == (None, 1)
    assert bench.steps == ["resumed", "#2 ada complete_episode"]


def test_calls_before_a_parking_count_but_the_episode_waits():
    bench = Bench()
    bench.wave(ada=[DONE, PARK])
    assert not bench.conductor.finished
    bench.conductor.resume_seat("ada")
    assert bench.conductor.finished


@pytest.mark.parametrize(("wall", "thread"), [(6, 2), (1, None)])
def test_a_seat_resumes_in_its_thread_unless_that_has_ended(wall, thread):
    bench = Bench(policy={"child_turn_wall": wall})
    bench.wave(ada=[ask("bo")])
    bench.wave(bo=[PARK])
    assert not any("answer_due" in step for step in bench.steps)
    bench.conductor.resume_seat("bo")
    bench.drain()
    assert bench.event("resumed").thread == thread


def test_a_group_question_is_one_conversation_concluded_in_the_order_asked():
    bench = Bench()
    bench.wave(ada=[ask("cy", "bo")])
    turns = bench.wave(bo=[DONE], cy=[DONE])
    assert [turn.channel.others for turn in turns[:2]] == [("ada", "bo"), ("ada", "cy")]
    assert bench.steps[2:] == ["#5 cy dm", "#6 bo dm", "concluded"]
    assert bench.event("concluded").at == 6


def test_a_conversations_wall_grows_with_the_seats_asked():
    bench, chat = Bench(policy={"child_turn_wall": 2}), [c.Post(message="hmm")]
    bench.wave(ada=[ask("bo", "cy")])
    bench.wave(bo=chat, cy=chat)
    assert "concluded" not in bench.steps
    bench.wave(bo=chat, cy=[DONE])
    assert bench.event("concluded").forced


def test_in_a_thread_work_is_lifted_a_dm_is_dropped_and_desk_work_is_left_alone():
    bench = Bench(["ada", "bo"])
    bench.wave(ada=[ask("bo")])
    turns = bench.wave(bo=[c.Dm(to=["ada"], message="psst"), ask("cy"), DONE])
    assert places(turns) == [("bo", 2), ("ada", None)]
    assert bench.steps == ["#3 bo complete_episode", "#4 bo ask", "asked", "#5 bo dm", "concluded"]
    lifted = bench.rows[4]
    assert (lifted.thread, lifted.conversation, lifted.purpose) == (None, 2, "desk")
    assert bench.history("bo") == [(1, None)]


def test_a_concluded_conversation_is_on_one_desk_brief_and_every_thread_brief():
    bench, chat = Bench(["ada", "cy"]), [c.Post(message="hmm")]
    bench.wave(ada=[ask("bo")])
    bench.wave(bo=[DONE], cy=[ask("ada")])
    shown = []
    for calls in ([DONE], chat, chat):
        bench.wave(ada=calls)
        brief = bench.briefs["ada"]
        shown.append((brief.thread, [talk.root for talk in brief.conversations]))
    assert shown == [(4, [2, 4]), (None, [2, 4]), (None, [])]


def test_a_brief_says_what_to_pass_and_that_only_calls_count():
    bench = Bench()
    bench.wave(ada=[ask("bo")])
    bench.wave()
    assert 'chat="lab" and parent="2"' in bench.briefs["bo"].render()
    assert 'chat="lab" and parent=null' in bench.briefs["ada"].render()
    assert "Only tool calls are recorded" in bench.briefs["ada"].render()


def test_a_second_completion_does_not_close_work_that_was_never_shown():
    bench = Bench(["ada", "bo"])
    bench.wave(ada=[hand_on()], bo=[DONE, DONE])
    assert bench.steps[-2:] == ["#6 note undelivered for bo", "refused"]
    assert bench.event("refused").why.assigned_at == 3


def test_an_answer_from_a_turn_that_was_never_opened_is_refused():
    bench = Bench()
    bench.wave(ada=[ask("bo")])
    bench.conductor.begin_wave()
    bench.conductor.record(bench.conductor.turns()[0], [DONE])
    bench.drain()
    refused = bench.event("refused")
    assert (refused.why.kind, refused.thread) == ("not_yet_shown", 2)


def test_an_author_who_takes_queued_work_is_not_completed_by_its_broadcast():
    bench = Bench(["ada", "bo"])
    bench.wave(ada=[hand_on()], bo=[hand_on()])
    assert bench.steps[3:] == ["#3 bo broadcast", "broadcast", "handoff", "#4 note handoff for bo"]


def test_the_width_caps_each_channel_after_skipping_seats_already_chosen():
    bench = Bench(SEATS, round_width=1)
    assert places(bench.wave(ada=[c.Dm(to=["cy"], message="hello"), DONE])) == [("ada", None)]
    assert places(bench.wave(bo=[ask("cy"), PARK])) == [("bo", None)]
    assert places(bench.wave()) == [("cy", 4)]


def test_the_wall_stops_an_unfinished_episode_only():
    bench = Bench(policy={"turn_wall": 1})
    with pytest.raises(c.TurnWall, match="wall of 1"):
        bench.wave(ada=[hand_on()])
    assert bench.conductor.snapshot().wave is None
    with pytest.raises(c.TurnWall):
        bench.conductor.begin_wave()
    bench = Bench(policy={"turn_wall": 1})
    bench.wave(ada=[DONE])
    assert bench.conductor.finished


def test_the_last_wave_is_cut_short_at_the_wall():
    bench = Bench(SEATS, policy={"turn_wall": 2})
    with pytest.raises(c.TurnWall):
        bench.wave(ada=[DONE], bo=[DONE])
    assert list(bench.briefs) == ["ada", "bo"]


def test_new_work_from_the_host_gets_a_fresh_wall():
    bench = Bench(policy={"turn_wall": 1})
    bench.wave(ada=[DONE])
    bench.rows[3] = None
    bench.conductor.assign("ada", 3)
    bench.wave(ada=[DONE])
    assert bench.history("ada") == [(1, 2), (3, 4)]


@pytest.mark.parametrize(("starters", "fault"), [((), c.NoStarters), (["zed"], c.UnknownStarter)])
def test_opening_needs_known_starters(starters, fault):
    with pytest.raises(fault):
        c.Conductor.open(make_driver(), None, None, make_door(starters))


def test_calls_out_of_order_raise_and_change_nothing():
    conductor = Bench().conductor
    conductor.begin_wave()
    with pytest.raises(c.WaveInProgress):
        conductor.begin_wave()
    with pytest.raises(c.NoCommitOutstanding):
        conductor.committed(2)
    (turn,) = conductor.turns()
    conductor.open_turn(turn, 1)
    assert conductor.snapshot() is None
    with pytest.raises(c.TurnsOutstanding):
        conductor.step()
    conductor.record(turn, [DONE])
    assert not conductor.finished
    conductor.step()
    assert conductor.snapshot() is None
    with pytest.raises(c.StaleCommittedEvent):
        conductor.committed(1)
    with pytest.raises(c.CommitOutstanding):
        conductor.step()
    conductor.committed(2)
    assert (conductor.step(), conductor.finished) == (None, True)


@pytest.fixture
def busy():
    bench = Bench(["ada", "bo"])
    bench.wave(ada=[ask("cy"), hand_on()], bo=[PARK])
    return bench


def test_a_snapshot_survives_json(busy):
    snapshot = busy.conductor.snapshot()
    resumed = c.Conductor.resume(busy.driver, None, None, snapshot.model_dump(mode="json"))
    assert resumed.snapshot() == snapshot
    assert resumed.parked == ("bo",)


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        ("version", 2, c.InconsistentSnapshot),
        ("desk.episode.conversation.desk_id", "ops", c.OutOfHiveEpisode),
        ("conversations.2.state.episode.participants.0.agent_id", "zed", c.OutOfHiveParticipant),
        ("desk.revision", 7, c.InvalidStateRevision),
        ("desk.receipts.2.sequence", 9, c.InvalidReceiptSequence),
        ("desk.freshness_floor", 9, c.InvalidFreshnessFloor),
        ("conversations.2.root", 3, c.InconsistentSnapshot),
        ("cursors.ada", 1, c.InconsistentSnapshot),
        ("parked.zed", None, c.InconsistentSnapshot),
    ],
)
def test_a_damaged_snapshot_is_refused(busy, path, value, fault):
    stored = place = busy.conductor.snapshot().model_dump(mode="json")
    *outer, last = path.split(".")
    for name in outer:
        place = place[int(name) if isinstance(place, list) else name]
    place[last] = value
    with pytest.raises(fault):
        c.Conductor.resume(busy.driver, None, None, stored)
