import pytest

from hivekit.core import completion as c
from tests.core.completion.fixture import LAB


def opened(*ids, at=10):
    return c.CompletionState.opened(LAB, at, ids)


def test_completions_and_assignments_in_turn():
    state = opened("ada", "bo")
    with pytest.raises(c.StaleCompletionEvent):
        state.apply_completion("ada", 10)
    state = state.apply_completion("ada", 11)
    assert state.status == c.Active(pending_ids=["bo"])
    with pytest.raises(c.AssignmentWhileOpen):
        state.apply_assignment(["bo"], 12)
    state = state.apply_assignment(["ada"], 12)
    assert state.apply_completion("ada", 11) == state
    assert state.settled == 1


def test_complete_lists_ids_trimmed_and_in_participant_order():
    state = opened(" bo ", "ada", at=0).apply_completion("ada", 1).apply_completion("bo", 2)
    assert state.status == c.Complete(completed_ids=["bo", "ada"])
    assert c.CompletionState.model_validate_json(state.model_dump_json()) == state


def test_work_assigned_at_row_zero_is_open():
    assert opened("ada", at=0).status == c.Active(pending_ids=["ada"])


@pytest.mark.parametrize(
    ("ids", "fault"),
    [
        (["ada", " "], c.InvalidCompletionParticipant),
        (["ada", " ada"], c.DuplicateCompletionParticipant),
        ([], c.NoCompletionParticipants),
    ],
)
def test_opening_refuses(ids, fault):
    with pytest.raises(fault):
        opened(*ids)


@pytest.mark.parametrize(
    ("seat", "fault"), [("zed", c.UnknownCompletionParticipant), ("ada", c.NoOpenAssignment)]
)
def test_completion_refuses(seat, fault):
    with pytest.raises(fault):
        opened("ada").apply_completion("ada", 11).apply_completion(seat, 12)


@pytest.mark.parametrize(
    ("ids", "at", "fault"),
    [
        ([], 12, c.InvalidCompletionParticipant),
        (["ada", ""], 12, c.InvalidCompletionParticipant),
        (["zed", "ada", "ada"], 12, c.DuplicateCompletionParticipant),
        (["ada", "zed"], 12, c.UnknownCompletionParticipant),
        (["ada", "bo"], 12, c.AssignmentWhileOpen),
        (["ada"], 10, c.StaleCompletionEvent),
    ],
)
def test_assignment_refuses(ids, at, fault):
    with pytest.raises(fault):
        opened("ada", "bo").apply_completion("ada", 11).apply_assignment(ids, at)
