"""What a seat's reply counts as."""

import random

import pytest

import hivekit as hk
from hivekit.core.deliberation import parse, read
from hivekit.core.transcript import OPERATOR

ROCKS = {"A": "limestone", "B": "shale", "C": "granite", "D": "Can't tell"}


def chat(reply, **settings):
    return hk.ChatSeat(hk.ScriptedModel(reply), **settings)


def function(reply):
    return lambda turn: reply


def opened(seat, options=ROCKS, **settings):
    episode = hk.Episode("Which rock is igneous?", {"ana": seat}, options=options, **settings)
    episode.step()
    return episode


def backed(seat, options=ROCKS, **settings):
    return set(opened(seat, options, **settings).standings().topic)


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: C",
        "**Answer: (C) granite**",
        "!propose C",
        "!propose granite, as it cooled from magma",
        "!propose option (C)",
        "! propose #C",
        "^1 propose #granite",
        "propose #c",
        "@ana: !propose #C",
        "#$C$",
        "#granite",
        "granite",
        "Granite.",
        "`C`",
        "Answer: `C`",
        'Answer: "granite"',
        '{"answer": "C"}',
        "!support #C",
        "!commit #C",
        "[THINK]Answer: A[/THINK]Answer: C",
        "<|channel|>analysis<|message|>Answer: A<|end|><|channel|>final<|message|>Answer: C",
        'Answer: C\nSomeone might write "Answer: B" here.',
        "!evidence #A It holds shells.\nAnswer: C",
    ],
)
def test_a_models_plain_reply_backs_its_option(reply):
    episode = opened(chat(reply))
    assert set(episode.standings().topic) == {"C"}
    why = episode.why(1)
    assert (why.raw, why.understood) == (reply, True)
    assert why.read in repr(why)


@pytest.mark.parametrize(
    "reply",
    [
        'bo wrote "Answer: C", and I am not sure.',
        "> Answer: C\n\nHm.",
        '^2 @bo: "Answer: C"',
        "```\nAnswer: C\n```",
        "```\n!propose #C\n```",
        "Write `Answer: C` to vote.",
        "<think>Answer: C</think>Hm.",
        "Answer: A or C",
        "Answer: basalt",
        "!propose #basalt It is like granite.",
        "!propose a closer look",
        "!propose A or C",
    ],
)
def test_quotes_code_reasoning_and_hedges_back_nothing(reply):
    episode = opened(chat(reply))
    assert episode.standings().empty
    assert not episode.why(1).understood


@pytest.mark.parametrize("seat", [function("Answer: C"), chat("Answer: C", strict=True)])
def test_function_seats_and_strict_ones_are_asked_for_markers_and_read_by_them(seat):
    episode = opened(seat)
    assert episode.standings().empty
    assert "!propose" in episode.why(1).prompt


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("**!propose #A**", "!propose #A"),
        ("- !propose #A", "!propose #A"),
        ("2. *!support #b ^2.* It holds.", "!support #B ^2 It holds."),
        ("**!Propose** **#b**, since", "!propose #B since"),
        ("!commit: #a", "!commit #A"),
        ("Hm.\n• !object >3, ^2;", "Hm.\n!object >3 ^2"),
        ("!propose #c++.", "!propose #C++"),
        ("!propose #$B$", "!propose #B"),
        (r"!propose #\(B\)", "!propose #B"),
        (r"!propose #$\text{B}$.", "!propose #B"),
        ("!propose #Oak", "!propose #Oak"),
        ("```\n- !propose #a\n```", "```\n- !propose #a\n```"),
        ("I !propose #a.", "I !propose #a."),
        ("!proposed #a", "!proposed #a"),
        ("!propose #OAK", "(not an option) !propose #OAK"),
        ("!evidence #soil It is wet.", "!evidence #soil It is wet."),
    ],
)
def test_a_dressed_marker_counts_as_it_was_meant(written, meant):
    assert opened(function(written), ["A", "B", "C++", "oak", "Oak"]).why(1).text == meant


def test_an_options_text_may_follow_the_hash_sign():
    assert backed(function("!propose #Can't tell yet.")) == {"D"}


def test_a_room_decides_nothing_outside_its_options_and_says_why():
    def seat(turn):
        return f"!commit #{turn.carried}" if turn.carried else "!propose #Can't tell"

    episode = hk.Episode("Pick one.", dict.fromkeys("abc", seat), options=["A", "C"])
    assert episode.run().topic is None
    (finding,) = (finding for finding in episode.lint() if "understood" in finding.code)
    assert "!propose #Can't tell" in finding.message
    assert finding.message in episode.reason
    assert finding.remedy in episode.reason
    assert not episode.turns().understood.any()


PIECES = [
    *("\n", " ", "\u00a0", "\x0b", "**", "_", "- ", "1. ", "```", "`", "\r", '"', "(", "Answer: "),
    *("!propose", "!support", "!commit", "! ", "#", "#a", "#A.", "#z", "^1", ">3", "é"),
]


@pytest.mark.parametrize("seat", [chat, function])
def test_no_reply_backs_what_is_no_option(seat):
    draw = random.Random(0)
    for _ in range(75):
        reply = "".join(draw.choices(PIECES, k=draw.randint(1, 14)))
        traces = read(opened(seat(reply), ["A", "B"]).transcript())
        backed = {trace.topic for trace in traces if trace.kind in ("propose", "support", "commit")}
        assert backed <= {"A", "B", None}, reply


@pytest.mark.parametrize("piece", ["*", " ", "- ", "#", "`", '"', "“", "\n", "^1", "$", "(", "a "])
@pytest.mark.parametrize("options", [ROCKS, None])
def test_a_long_run_of_one_piece_is_read_without_backtracking(piece, options):
    run = piece * 30_000
    assert opened(chat(f"{run}\n!propose {run}x #{run}"), options).turns_taken == 1


def test_agreement_supports_and_then_commits():
    seats = {
        "ana": chat(["Answer: C"]),
        "bo": chat(["Answer: B", "I agree with @ana."]),
        "cy": chat(["Answer: A", "On reflection it is granite."]),
    }
    episode = hk.Episode("Which?", seats, options=ROCKS, policy={"quorum.threshold": 3})
    assert episode.run().topic == "C"
    kinds = [parse(text, OPERATOR, 0)[0].kind for text in episode.turns().text]
    assert kinds == ["propose"] * 3 + ["support"] * (len(kinds) - 4) + ["commit"]
    assert not any("!" in prompt for prompt in episode.turns().prompt)


@pytest.mark.parametrize(
    ("spellings", "topic"),
    [
        (["oak", "Oak", "oak,"], "oak"),
        (["**Oak**.", "OAK", "(oak)"], "Oak"),
        (["1,250", "$1250", "1250.0"], "1,250"),
        (["f(x),", "F(x)", "f(x)"], "f(x)"),
    ],
)
def test_spellings_of_one_option_count_together(spellings, topic):
    says = dict(zip("abcde", [*spellings, "elm", "elm"], strict=True))

    def seat(turn):
        return f"!commit #{turn.carried}" if turn.carried else f"!propose #{says[turn.seat]}"

    assert hk.Episode("Which?", dict.fromkeys(says, seat)).run().topic == topic


def test_options_that_differ_in_their_signs_stay_apart():
    names = ["C", "C++", "C#", "5", "-5", ".5"]
    episode = hk.Episode("Which?", {name: function(f"!propose #{name}") for name in names})
    episode.step()
    assert set(episode.standings().topic) == set(names)


def test_free_answers_in_plain_words_are_one_option():
    replies = ["It is big.\nAnswer: New York", "Answer: new york.", "Answer: Boston"]
    episode = hk.Episode("Which city?", dict(zip("abc", map(chat, replies), strict=True)))
    assert episode.run().topic == "new_york"
    assert episode.why(4).prompt.endswith("Answer: new york")


def test_extract_replaces_the_reader():
    assert backed(chat("Answer: A\nVerdict=C"), extract=r"Verdict=(\w)") == {"C"}


@pytest.mark.parametrize(
    ("first", "second", "topics"),
    [("red-oak", "Red_Oak", 1), ("café", "cafe\u0301", 1), ("can't", "can’t", 1), ("x-y", "xy", 2)],
)
def test_hyphens_accents_and_apostrophes_do_not_split_a_topic(first, second, topics):
    seats = {"ana": function(f"!propose #{first}"), "bo": function(f"!propose #{second}")}
    episode = hk.Episode("Which?", seats, policy={"turn_budget": 2})
    episode.run()
    assert episode.standings().topic.nunique() == topics
