"""What is stored and sent for a turn does not grow with the turns before it."""

import json

import hivekit as hk


def questioner(turn):
    if turn.asked_by:
        turn.tools.complete_episode("Twelve.")
    elif turn.answers:
        turn.tools.broadcast("Count them again.")
    elif not turn.brief.awaiting:
        turn.tools.ask("bo" if turn.seat == "ada" else "ada", "How many?")


def played(turns):
    seats = dict.fromkeys(("ada", "bo"), questioner)
    completion = hk.Completion("Count the jars.", seats, policy={"turn_wall": turns})
    assert completion.run().step == "turn_wall"
    return completion


def test_checkpoints_and_prompts_stay_the_same_size():
    def sizes(completion):
        state = completion.store.run(completion.id).load().state
        return len(json.dumps(state)), completion.turns()["prompt"].str.len().max()

    for short, long in zip(sizes(played(100)), sizes(played(200)), strict=True):
        assert long < 1.1 * short


def test_the_whole_past_is_read_back():
    completion = played(40)
    opened = hk.Completion.open(completion.store, completion.id)
    assert opened.report == completion.run().report
    assert (opened.report.conversations, len(opened.assignments())) == (10, 11)
