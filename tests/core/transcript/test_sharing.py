import pytest
from pydantic import ValidationError

from hivekit.core import transcript as t
from tests.core.transcript.notation import CY, LAB, Unreadable, brief, filler, log, row, thread


def state(watermark, noted=(), conversation=LAB):
    return t.SharingState(
        conversation=conversation, watermark=watermark, present_above_watermark=noted
    )


def plan(source, held, before, **changes):
    conversations = dict.fromkeys(
        ["desired_conversation", "current_conversation"], held.conversation
    )
    query = t.SharingQuery(state=held, viewer=CY, before=before, **conversations | changes)
    return t.prepare_delta(source, query)


def test_a_channels_delta_is_its_unnoted_roots():
    source, held = log("20 21 22 23r21 24"), state(20, {22, 30})
    delta = plan(source, held, 25)
    assert brief(delta.messages) == "21 24"
    assert delta.next_state == state(25, {30})
    assert plan(source, held, 25) == delta


def test_a_threads_delta_is_its_replies_with_asides_stubbed():
    delta = plan(log("1 2r1 3 4r1:ana>bo 5r2 6r1"), state(1, conversation=thread(1)), 6)
    assert brief(delta.messages) == "2 S(4-4,1,None)"


def test_the_first_three_answers_need_no_read():
    assert plan(Unreadable(), state(5), 5) == t.Delta(messages=[], next_state=state(5))
    for side in ("desired_conversation", "current_conversation"):
        assert plan(Unreadable(), state(5), 4, **{side: thread(1)}).reason == "conversation_changed"
    with pytest.raises(t.WatermarkRegression) as raised:
        plan(Unreadable(), state(5), 4)
    assert vars(raised.value) == {"before": 4, "watermark": 5}


def test_a_log_that_ends_above_the_watermark_cannot_give_a_delta():
    assert plan(log("1 2"), state(0), 3).reason == "watermark_unavailable"


def test_a_row_of_any_desk_proves_the_watermark():
    assert brief(plan(t.MemoryLog([row(1, chat_id="ops"), row(3)]), state(2), 4).messages) == "3"


def test_a_gap_of_a_whole_scan_is_too_large():
    source = t.MemoryLog(filler(1, t.SCAN_LIMIT + 1))
    assert plan(source, state(1), t.SCAN_LIMIT + 1).type == "delta"
    assert plan(source, state(1), t.SCAN_LIMIT + 2).reason == "gap_too_large"
    assert plan(source, state(0), t.SCAN_LIMIT + 1).reason == "gap_too_large"


def test_a_full_set_takes_no_new_row():
    full = state(10, range(11, 75))
    assert t.note_present(full, 10) == t.note_present(full, 74) == full
    with pytest.raises(t.PresentSetOverflow) as raised:
        t.note_present(full, 75)
    assert vars(raised.value) == {"limit": 64, "sequence": 75}


def test_an_oversized_set_neither_loads_nor_is_used():
    with pytest.raises(ValidationError):
        state(0, range(1, 66))
    forced = state(0).model_copy(update={"present_above_watermark": frozenset(range(1, 66))})
    with pytest.raises(t.PresentSetTooLarge):
        t.note_present(forced, 0)
    with pytest.raises(t.PresentSetTooLarge):
        plan(Unreadable(), forced, 0)


def test_noted_rows_are_sorted_on_the_wire():
    held = t.note_present(t.note_present(t.initialized_state(LAB, 1), 1024), 7)
    assert held.model_dump(mode="json")["present_above_watermark"] == [7, 1024]
    assert t.SharingState.model_validate_json(held.model_dump_json()) == held
