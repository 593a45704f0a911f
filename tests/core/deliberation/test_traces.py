import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivekit.core.deliberation import IMPORTANCE, Trace, parse, read
from hivekit.core.transcript import OPERATOR
from tests.core.deliberation.fixture import row


def traces(body, supplied=None):
    return parse(body, OPERATOR, 9, supplied)


def test_the_first_topic_and_target_count_and_every_cite_does():
    [trace] = traces("!support #oak ^4 ^2 ^4 #elm >7 >8 fine")
    assert (trace.kind, trace.topic, trace.target, trace.cites) == ("support", "oak", 7, (4, 2))
    assert trace.grounded


def test_the_offset_counts_utf8_bytes():
    [trace] = traces("né\n  !question\r\n")
    assert (trace.kind, trace.offset, trace.text) == ("question", 6, "!question")


def test_punctuation_stays_on_a_topic_and_spoils_a_cite():
    [trace] = traces("!propose #oak, ^3.")
    assert (trace.topic, trace.cites, trace.grounded) == ("oak,", (), False)


@pytest.mark.parametrize(
    "body",
    [
        "I !propose #oak",
        "!Propose #oak",
        "!refute #oak",
        "!refute ^2",
        "!defer ^2",
        "~~~\n!commit #oak\n~~~",
        "    !commit #oak",
        "see `this\n!commit #oak\nspan`",
        "text\r!commit #oak",
        "!proposed #oak",
        "!",
        "",
    ],
)
def test_what_leaves_no_trace(body):
    assert traces(body) == []


def test_row_numbers_are_ascii_digits_below_two_to_the_64():
    body = f"!object # #oak >x >0 >5 ^+3 ^-1 ^٣ ^1_0 ^{2**64} ^{2**64 - 1} ^{'0' * 5000}7 ^"
    [trace] = traces(f"{body} ^{'9' * 5000}")
    assert (trace.topic, trace.target, trace.cites) == ("oak", 0, (3, 2**64 - 1, 7))


def test_the_cap_counts_only_traces_that_survive():
    found = traces("!defer\n" * 20 + "\n".join(f"!propose #t{n}" for n in range(20)))
    assert [trace.topic for trace in found] == [f"t{n}" for n in range(16)]


def test_supplied_traces_only_select():
    body = "!question\n" * 20

    def claim(offset, kind="question"):
        return Trace(sequence=1, author=OPERATOR, kind=kind, topic="forged", offset=offset)

    [trace] = traces(body, [claim(190), claim(190), claim(0, "commit"), claim(3)])
    assert (trace.offset, trace.topic, trace.sequence) == (190, None, 9)
    assert traces(body, []) == []


def test_an_aside_leaves_no_trace():
    found = read([row(3, "bo !propose #elm", aside=("ana",)), row(2, "ana !propose #oak")])
    assert [trace.topic for trace in found] == ["oak"]


PIECES = [f"\n!{kind} " for kind in IMPORTANCE] + list("#^>+!`~ \t\r\n\xa0\u2028é😀\ud80007")
BODIES = st.lists(st.sampled_from([*PIECES, "```", " #oak", " ^2"]) | st.text(max_size=3))


@settings(max_examples=200)
@given(BODIES.map("".join))
def test_any_text_parses_to_well_formed_traces(body):
    found = traces(body)
    data = body.encode("utf-8", "surrogatepass")
    offsets = [trace.offset for trace in found]
    assert len(found) <= 16
    assert offsets == sorted(set(offsets))
    for trace in found:
        assert data.startswith(trace.text.encode("utf-8", "surrogatepass"), trace.offset)
        assert trace.text[1:].split()[0] == trace.kind
        assert len(set(trace.cites)) == len(trace.cites)
        assert trace.topic != ""
        assert trace.topic or trace.kind not in ("refute", "defer")
    assert traces(body, found) == found
