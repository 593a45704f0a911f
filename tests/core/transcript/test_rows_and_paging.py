import pytest
from pydantic import ValidationError

from hivekit.core import transcript as t
from tests.core.transcript.notation import (
    CY,
    LAB,
    ScriptedLog,
    Unreadable,
    brief,
    filler,
    project,
    row,
)


def test_a_row_is_in_the_desk_by_exact_id_or_name():
    chats = ["lab", "Lab", "LAB", None]
    source = t.MemoryLog(row(n, chat_id=chat) for n, chat in enumerate(chats, 1))
    assert brief(project(source)) == "1 2"


@pytest.mark.parametrize("spelling", [None, "", "main", "MAIN", "General", "gEnErAl"])
def test_every_spelling_of_general_is_one_conversation(spelling):
    assert t.same_conversation(spelling, "general")
    assert t.GENERAL.in_desk(row(1, chat_id=spelling))
    assert not t.same_conversation(spelling, "lab")


def test_only_ascii_case_is_ignored():
    assert not t.is_general("maİn")
    assert not t.is_general(" main")


def test_equivalence_goes_by_id_thread_and_generalness():
    def at(desk_id, desk_name, root=None):
        return t.Conversation(desk_id=desk_id, desk_name=desk_name, thread_root=root)

    assert LAB.equivalent_to(at("lab", "Renamed"))
    assert t.GENERAL.equivalent_to(at("x", "GENERAL"))
    assert not LAB.equivalent_to(at("lab", "Lab", 1))
    assert not LAB.equivalent_to(at("lab", "General"))
    assert not LAB.equivalent_to(at("ops", "Lab"))


def test_a_row_without_an_audience_is_not_taken_for_a_public_one():
    wire = row("3:ana>bo").model_dump(mode="json")
    assert wire["audience"] == {"kind": "aside", "members": ["bo"]}
    assert t.LogMessage.model_validate(wire) == row("3:ana>bo")
    del wire["audience"]
    with pytest.raises(ValidationError, match="audience"):
        t.LogMessage.model_validate(wire)


def test_a_person_who_shares_an_agents_id_does_not_admit_that_agent():
    author, audience = t.PersonAuthor(id="cy", label="Cy"), t.AsideAudience(members=["bo"])
    assert not t.admits(audience, author, CY)
    assert t.admits(audience, author, t.PersonViewer(id="anyone"))


@pytest.mark.parametrize(
    ("before", "pages", "error", "details"),
    [
        (None, [(range(513, 0, -1), None)], t.PageTooLarge, {"requested": 512, "actual": 513}),
        (None, [([], 4)], t.EmptyPageCursor, {"next_before": 4}),
        (40, [([39, 40], None)], t.PageOutOfRange, {"sequence": 40, "before": 40}),
        (None, [([8, 7], 7), ([7], None)], t.DuplicateSequence, {"sequence": 7}),
        (None, [([7, 8], None)], t.PageNotDescending, {"previous": 7, "next": 8}),
        (9, [([8], 9)], t.CursorDidNotAdvance, {"before": 9, "next_before": 9}),
        (None, [([8, 6], 7)], t.CursorAfterOldest, {"next_before": 7, "oldest": 6}),
    ],
)
def test_a_broken_page_raises_its_own_error(before, pages, error, details):
    with pytest.raises(error) as raised:
        project(ScriptedLog(*pages), before=before)
    assert vars(raised.value) == details


def test_a_cursor_may_skip_below_the_page_and_a_short_page_does_not_end_the_log():
    assert brief(project(ScriptedLog(([8, 6], 3), ([2], None)))) == "2 6 8"


def test_a_page_is_checked_whole_even_when_its_first_row_would_do():
    with pytest.raises(t.PageNotDescending):
        project(ScriptedLog(([9, 7, 8], None)), window=1)


def test_a_failing_log_is_the_cause_of_a_read_error():
    with pytest.raises(t.Read, match="disk gone") as raised:
        project(Unreadable())
    assert isinstance(raised.value.__cause__, OSError)


def test_a_window_or_limit_of_zero_reads_nothing():
    assert project(Unreadable(), window=0) == []
    assert t.read_pinboard(Unreadable(), LAB, CY, 0) == []
    assert t.read_thread_index(Unreadable(), LAB, CY, 0) == []


def test_other_desks_rows_spend_the_budget():
    assert brief(project(t.MemoryLog([row(1), row(2), *filler(3, t.SCAN_LIMIT + 1)]))) == "2"


def test_a_conversation_in_json_must_spell_out_a_null_thread():
    channel = t.Conversation(desk_id="lab", desk_name="Lab")
    assert t.Conversation.model_validate_json(channel.model_dump_json()) == channel
    with pytest.raises(ValueError, match="thread_root is missing"):
        t.Conversation.model_validate_json(channel.model_dump_json(exclude_none=True))


def test_a_log_that_gives_no_page_is_told_so():
    class Listing:
        def read_before(self, before, limit):
            return []

    with pytest.raises(t.Read, match="gave a list, not a SessionPage"):
        t.read_pinboard(Listing(), t.GENERAL, t.OPERATOR_VIEWER)
