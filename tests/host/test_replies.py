import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivekit.core.sizes import MAX_MESSAGE_CHARS
from hivekit.host.replies import clean_reply

PIECES = ["<think>", "</think>", "<THINKING>", "\n", " ", "\r", "\x1b[1m", "\x1b", "\ud800", "\0"]


@pytest.mark.parametrize(
    ("raw", "said"),
    [
        ("<think>\n!propose #B\n</think>\n!propose #A", "!propose #A"),
        ("[THINK]!propose #B[/THINK]!propose #A", "!propose #A"),
        ("\x1b[1;32m!propose #A\x1b[0m", "!propose #A"),
        ("  \n", ""),
        (None, ""),
    ],
)
def test_reasoning_and_colour_codes_are_not_part_of_a_reply(raw, said):
    assert clean_reply(raw) == said


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_any_reply_is_cleaned_into_text_that_can_be_stored(raw):
    said = clean_reply(raw)
    assert said.encode().decode() == said
    assert "\x1b" not in said
    assert "<think>" not in said.lower()
    assert not said.isspace()


def test_a_reply_is_cut_at_the_size_of_a_message():
    assert len(clean_reply("x" * (MAX_MESSAGE_CHARS + 1))) == MAX_MESSAGE_CHARS
