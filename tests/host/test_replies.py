import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivekit.core.deliberation import parse
from hivekit.core.sizes import MAX_MESSAGE_CHARS
from hivekit.core.transcript import OPERATOR
from hivekit.host.replies import clean_reply, tidy_moves

PIECES = [
    *("<think>", "</think>", "<THINKING>", "\n", " ", "**", "_", "- ", "1. ", "```", "`", "\r"),
    *("!propose", "!Support", "#a", "#A.", "^2,", ">3", "\x1b[1m", "\x1b", "\ud800", "é", "\0"),
]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@pytest.mark.parametrize(
    ("raw", "said"),
    [
        ("<think>\n!propose #B\n</think>\n!propose #A", "!propose #A"),
        ("<think>hm</think>!propose #A", "!propose #A"),
        ("<think>never closed\n!propose #B", ""),
        ("!propose #A\n<think>or\n!propose #B", "!propose #A"),
        ("no opening tag\n!propose #B\n</think>\n!propose #A", "!propose #A"),
        ("<think>a<think>b</think>\n!propose #B</think>done", "done"),
        ("<Thinking>x</Thinking> yes", "yes"),
        ("\x1b[1;32m!propose #A\x1b[0m", "!propose #A"),
        ("  \n", ""),
        (None, ""),
    ],
)
def test_reasoning_and_colour_codes_are_not_part_of_a_reply(raw, said):
    assert clean_reply(raw) == said


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("**!propose #A**", "!propose #A"),
        ("- !propose #A", "!propose #A"),
        ("2. *!support #b ^2.* It holds.", "!support #B ^2 It holds."),
        ("!propose #a.", "!propose #A"),
        ("**!Propose** **#b**, since", "!propose #B since"),
        ("!commit: #a", "!commit #A"),
        ("Hm.\n• !object >3, ^2;", "Hm.\n!object >3 ^2"),
        ("!propose #c++.", "!propose #C++"),
    ],
)
def test_a_dressed_marker_counts_as_the_option_meant(written, meant):
    assert tidy_moves(written, ["A", "B", "C++"]) == meant


@pytest.mark.parametrize(
    "text",
    ["```\n- !propose #a\n```", "I !propose #a.", "!propose #z.", "!proposed #a", "!propose #OAK"],
)
def test_code_prose_and_unclear_topics_are_left_alone(text):
    assert tidy_moves(text, ["A", "oak", "Oak"]) == text


def test_without_declared_options_nothing_is_tidied():
    assert tidy_moves("**!propose #a.**", []) == "**!propose #a.**"


@settings(max_examples=300)
@given(noise)
def test_any_reply_is_cleaned_into_text_that_can_be_stored(raw):
    said = tidy_moves(clean_reply(raw), ["A", "B"])
    assert said.encode().decode() == said
    assert "\x1b" not in said
    assert "<think>" not in said.lower()
    assert not said.isspace()


@given(noise.filter(lambda text: "</think" not in text.lower()))
def test_reasoning_is_never_a_move(reasoning):
    said = tidy_moves(clean_reply(f"<think>{reasoning}\n!propose #A\n</think>!question"), ["A"])
    assert {trace.kind for trace in parse(said, OPERATOR, 1)} <= {"question"}


@pytest.mark.parametrize("piece", ["<think>", "</think>", "\x1b[", "*", " ", "- ", "#", "`"])
def test_a_long_run_of_one_piece_is_cleaned_without_backtracking(piece):
    run = piece * 100_000
    said = tidy_moves(clean_reply(f"{run}!propose {run}x"), ["A"])
    assert len(said) <= MAX_MESSAGE_CHARS
