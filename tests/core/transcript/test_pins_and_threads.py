import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivekit.core import transcript as t
from tests.core.transcript.notation import CY, LAB, Unreadable, agent, filler, log, row, thread


def directives(body):
    return [(d.action, d.target, d.label, d.note) for d in t.read_directives(body, agent("a"), 9)]


def pinned(rows, viewer=CY, **options):
    return [pin.sequence for pin in t.fold_pins(rows, viewer, **options)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("!pin", ("pin", 9, None, None)),
        ("text\n  !pin ^1 #a  two\twords \r", ("pin", 1, "a", "two words")),
        ("!pin #a #b ^1", ("pin", 9, "a", "#b ^1")),
        ("!pin ^1 ^2", ("pin", 1, None, "^2")),
        ("!pin # ^1", ("pin", 9, None, "# ^1")),
        ("!pin ^x", ("pin", 9, None, "^x")),
        ("!pin ^" + "9" * 5000, ("pin", 9, None, "^" + "9" * 5000)),
        ("!unpin ^3", ("unpin", 3, None, None)),
    ],
    ids=range(8),
)
def test_marker_forms(body, expected):
    assert directives(body) == [expected]


@pytest.mark.parametrize(
    "body",
    [
        "!unpin",
        "!Pin",
        "!pinned",
        "a !pin",
        "```\n!pin\n```",
        "````\n```\n!pin",
        "    !pin",
        "`a\n!pin\n`",
    ],
)
def test_what_is_not_a_marker(body):
    assert directives(body) == []


def test_only_the_first_eight_valid_markers_count():
    body = "!unpin\n" + "\n".join(f"!pin ^{n}" for n in range(1, 11))
    assert [target for _, target, _, _ in directives(body)] == list(range(1, 9))


def test_a_pin_carries_its_label_note_and_excerpt():
    rows = [row(1, "oven at 180"), row("2:bo", "!pin #bake ^1 from notes")]
    assert t.fold_pins(rows, CY) == [
        t.Pin(
            sequence=1,
            pinned_at=2,
            pinned_by=agent("bo"),
            label="bake",
            note="from notes",
            excerpt="oven at 180",
        )
    ]


def test_a_pin_of_an_aside_shows_only_to_those_admitted():
    rows = [row("1:ana>bo"), row("2:bo", "!pin ^1"), row(3, "!pin ^99")]
    assert [(pin.sequence, pin.excerpt) for pin in t.fold_pins(rows, CY)] == [(99, None)]
    assert pinned(rows, t.AgentViewer(id="bo")) == [99, 1]


def test_a_marker_inside_an_aside_applies_only_for_those_admitted():
    rows = [row(1, "!pin"), row("2:ana>bo", "!unpin ^1")]
    assert (pinned(rows), pinned(rows, t.OPERATOR_VIEWER)) == ([1], [])


def test_pinning_again_replaces_the_entry_and_the_limit_cuts_last():
    rows = [row("1:ana>bo"), row(5, "!pin ^2 #old\n!pin ^3"), row(6, "!pin ^2\n!pin ^1")]
    assert pinned(rows) == [2, 3]
    assert [(pin.sequence, pin.label) for pin in t.fold_pins(rows, CY, 1)] == [(2, None)]


def test_an_excerpt_is_clipped_and_a_blank_row_has_none():
    rows = [row(1, "é " * 100), row(2, " "), row(3, "!pin ^1\n!pin ^2")]
    assert [pin.excerpt for pin in t.fold_pins(rows, CY)] == [None, "é " * 60 + "…"]


def test_a_desks_board_reads_replies_and_a_threads_only_its_own():
    source = t.MemoryLog([row(1), row("2r1", "!pin"), row(3, "!pin"), row(4, "!pin", "ops")])

    def board(conversation, **options):
        return [pin.sequence for pin in t.read_pinboard(source, conversation, CY, **options)]

    assert (board(LAB), board(thread(1)), board(LAB, before=3)) == ([3, 2], [2], [2])


def test_the_index_counts_only_what_the_viewer_can_read():
    lines = t.read_thread_index(log("1 2 3r1 4r2:ana>bo"), LAB, CY)
    assert lines == [
        t.ThreadLine(root=1, opening="row 1", replies=1, latest=3),
        t.ThreadLine(root=2, opening="row 2", replies=0, latest=2),
    ]


def test_the_index_is_cut_to_five_and_a_thread_has_none():
    assert [line.root for line in t.read_thread_index(log("1 2 3 4 5 6 7r1"), LAB, CY)] == [
        1,
        6,
        5,
        4,
        3,
    ]
    assert t.read_thread_index(Unreadable(), thread(1), CY) == []


def test_a_root_beyond_the_budget_gives_no_line():
    source = t.MemoryLog([row(1), row(2, "x" * 61), *filler(3, 256), row("257r1")])
    assert [line.opening for line in t.read_thread_index(source, LAB, CY)] == ["x" * 60 + "…"]


PIECES = ["!pin", "!unpin", "!", "^", "1", "٣", "#", "a", " ", "\n", "\r", "\t", "\x1c", "`", "```"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=60).map("".join))
def test_any_text_gives_well_formed_markers_and_none_inside_a_fence(body):
    found = directives(body)
    assert len(found) <= min(t.PIN_MARKER_CAP, body.count("!pin") + body.count("!unpin"))
    for _, target, label, note in found:
        assert target == 9 or str(target) in body
        assert label is None or (label.split() == [label] and f"#{label}" in body)
        assert note is None or note == " ".join(note.split()) != ""
    fence = "~" * (len(body) + 3)
    assert directives(f"{fence}\n{body}\n{fence}\n!pin") == [("pin", 9, None, None)]
