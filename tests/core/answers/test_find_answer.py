"""The one reader of replies. The examples are model-written."""

import random
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.answers import (
    canonical,
    canonical_number,
    read_answer,
    unparsed_note,
    without_reasoning,
)

PEOPLE = {"A": "Mr. X", "B": "Mr. X's son", "C": "ash"}
ANIMALS = {"A": "D. melanogaster", "B": "Zebrafish", "C": "E. coli", "D": "Yeast", "E": "Mouse"}
AMOUNTS = {"A": "500", "B": "900", "C": "4500", "D": "2.5 kg"}

LETTERS = {
    "Answer: B\nLeast likely answer: D": "B",
    "Answer: B\nThe most popular answer is D.": "B",
    "Answer: B\n\nSecond most likely:\nD": "B",
    "Answer: A\nImproved answer: B": "B",
    "Answer: A\nEdit: B": "B",
    "The answer is A. On reading again, B is the better choice.": "B",
    "<thoughts>Answer: A</thoughts><output>B</output>": "B",
    "Answer: B\nConfidence in answer: 0.9": "B",
    "Answer: C\nRunner-up answer: A": "C",
    "Answer: C\n\nA common answer is A, but that is a mistake.": "C",
    "The other agents' answer is (A). I keep my answer of C.": "C",
    "The majority answer is A, but it has to be C.": "C",
    '{"answer": "B", "why": "Some hold that the answer is A."}': "B",
    "Answer: B (60%) or C (40%)": None,
    "Answer: ✅ Option-B": "B",
    "<|begin_of_box|>B<|end_of_box|>": "B",
    "Answer: \\(C\\)": "C",
    "Answer: `C`": "C",
    "The answer is $\\text{C}$.": "C",
    "Answer：C": "C",
    "答案：（C）": "C",
    "**Answer: (C) granite**": "C",
    "**Final Answer**\n\n**C**": "C",
    "So $\\boxed{(D)}$": "D",
    "\\boxed{\\textbf{(B) }12}": "B",
    "ANSWER: b": "B",
    "[All solutions are correct. Answer:] B": "B",
    '```json\n{"why": "old", "answer": "B"}\n```': "B",
    "<answer>B</answer>": "B",
    "B": "B",
    "(C) The tidal basin": "C",
    "C) The tidal basin\n\nIt fills twice a day.": "C",
    "It fills twice a day. (C) The tidal basin.": "C",
    "The correct option is B, as shown.": "B",
    "Option B is correct. Option A ignores drag.": "B",
    "I pick (B)": "B",
    "Not (A), since it fails. **(C)**": "C",
    "It is not (A) but (C).": "C",
    "The answer is (B), not (A).": "B",
    "The answer is (B), and (A) is a trap.": "B",
    "The answer is A because it is old.": "A",
    "Put it in the form (X). The answer is (X) (B).": "B",
    "The answer is (X).": None,
    "(X)": None,
    "The answer is (A) or (D).": None,
    "The answer is (A), (B), and (D).": None,
    "Answer: A/B": None,
    "Answer: either A or B": None,
    "Answer: B (or maybe C)": None,
    "The answer is (A) oak or (B) elm.": None,
    "\\boxed{A} or \\boxed{B}": None,
    "It could be (A) or (D).": None,
    "(A) is odd, and (B) is": None,
    "(A) Too small.\n(B) Too large.\n(C) Too late.": None,
    "Answer: B. Hmm, the answer is A or C.": None,
    "The answer is not (A).": None,
    "Answer: B\nThe most tempting distractor is (D).": "B",
    "Answer: C\nA common wrong answer is B.": "C",
    "Answer: B\nIf x were negative, the answer would be C.": "B",
    "Answer: B\nSome say that the answer is C.": "B",
    "Final answer: B. I no longer accept (A)": "B",
    "The answer is A. No, the final answer is B.": "B",
    "Answer: A\nWait, it should be C.": "C",
    "The answer is (B).\n\nQ: Which is red?\nA: The answer is (D).": "B",
    "Question: Which is red?\nAnswer: D": "D",
    "Ans: B": "B",
    "Answer - <b>B</b>": "B",
    "Answer:\n- B": "B",
    '{"final_answer": "B", "confidence": 0.9}': "B",
    "I think it's B.": "B",
    "The answer is elm (B).": "B",
    '{"answer": ["A", "C"]}': None,
    "Answer: A; C": None,
    "Answer: (A)(C)": None,
    "\\boxed{A} and \\boxed{C}": None,
    "Either (A) or (C) is correct.": None,
    "Answer: A. oak or C. granite": None,
    "Answer:\n(A) oak\n(C) granite": None,
    "The answer is B, but it could also be C.": None,
    "I am not sure whether the answer is B.": None,
    "I don't think (A) is correct.": None,
    "There is no doubt the answer is B.": "B",
    "The answer is (B); (A) fails.": "B",
    "The answer is (A). Wait, that's wrong. It's (B).": "B",
    "Answer: A\nWait, that is wrong.": None,
    "Answer: A\nActually, B.": "B",
    "Answer: ~~A~~ B": "B",
    "Answer: A\nI change my answer from A to B.": "B",
    "Answer: A\nOn reflection B is correct.": "B",
    "Final answer: B\nYou could argue it's C.": "B",
    "Answer: B\nThe second best answer is A.": "B",
    "Answer: B\nThe answer is D only if it is dry.": "B",
    "My answer: B\nAgent 1 answer: A": "B",
    "Answer: B\nI hope this answer is helpful!": "B",
    "Answer: B\n\n2. Which is red?\nA. Rust\nB. Moss\nAnswer: A": "B",
    "Answer: B\n\n### Question\nWhich is red?\nThe final answer is C.": "B",
    "Answer: B<|endoftext|>Which is red?\nAnswer: C": "B",
    "Answer: $LETTER": None,
}
FREE = {
    "Answer: 42\nUnits of the answer: metres": "42",
    "\\boxed{40}\n\nHmm, that counts one twice. It should be 45.": "45",
    "Answer: 40\n\nCorrection: the total is 45.": "45",
    "Answer: v ≈ 3 m/s": "3",
    "Answer: P(A) = 1/2": "0.5",
    "The answer, then, is 64 rather than 32.": "64",
    "The answer is $64 in 2 days.": "64",
    "Answer: 42\n\nTo check the answer: 42 / 6 = 7.": "42",
    "So the total is 18 dollars.\n\nConfidence: 95%": "18",
    "She has 18 left. (Check: 18 + 2 = 20.)": "18",
    "Answer: 12 apples (5 + 7 = 12)": "12",
    "The answer is 15 when x = 3.": "15",
    "Answer: 2 (3 + 4) = 14": "14",
    "Answer: 1/3 ≈ 0.33": "1/3",
    "Answer: 3 Dec": "3 dec",
    "Answer: 42<｜end▁of▁sentence｜>": "42",
    "Answer: Paris<end_of_turn>": "paris",
    "FINAL ANSWER: Paris TERMINATE": "paris",
    "The answer is 14.\n\n### Instruction:\nHalve six.\n\n### Response:\nThe answer is 3.": "14",
    "{'answer': 'Paris', 'confidence': 0.9}": "paris",
    '{"answer": "Z\\u00fcrich"}': "zürich",
    '{"answer": null, "confidence": 0.2}': None,
    "Error 429: rate limit exceeded": None,
    "Adding up.\n#### 1,200": "1200",
    "So 9*2=<<9*2=18>>18\nA: 18": "18",
    "The answer is 64, all told.": "64",
    "The answer is 18 dollars a day.": "18",
    "Answer: 12 cm^2": "12",
    "Answer: 25%": "25",
    "Answer: \\$35": "35",
    "Answer: -$35.50": "-35.5",
    "The answer is −4.": "-4",
    "The answer is about 2.5 million.": "2500000",
    "Answer: She makes $18 a day.": "18",
    "Answer: n = 9": "9",
    "Answer: 3 + 4 = 7": "7",
    "\\boxed{82 boxes - 1 = 81 boxes}": "81",
    "\\boxed{1{,}000}": "1000",
    "\\boxed{52 \\text{ WPM}}": "52",
    "\\boxed{90^\\circ}": "90",
    "\\boxed{2\\frac{1}{2}}": "2.5",
    "Answer: -2 1/2": "-2.5",
    "Answer: 2½ cups": "2.5",
    "\\boxed{3 \\times 10^{4}}": "30000",
    "\\boxed{2\\sqrt{3}}": "2\\sqrt{3}",
    "\\boxed{\\dfrac{\\pi}{2}}": "\\frac{\\pi}{2}",
    "The answer is 2 + x": "2+x",
    "A: 03/13/2002": "03/13/2002",
    "Answer: 3:30 pm": "3:30 pm",
    "Answer: 4 July 1776": "4 july 1776",
    "Answer: Apollo 11": "apollo 11",
    "Answer: J. K. Rowling": "j. k. rowling",
    "The answer is Paris, France.": "paris, france",
    "\\boxed{\\text{Paris}}": "paris",
    "New York": "new york",
    "Answer: True": "yes",
    "No, it sinks.": "no",
    "Gretchen has 70 gold coins.": "70",
    "That is **36** seats in 4 rows.": "36",
    "#### Step 2\nDouble it.\nThat makes 14.": "14",
    "That gives \\boxed{40}. No, I dropped a term.\nAnswer: 45": "45",
    "Answer: 40. Sorry, I meant 45.": "45",
    "Answer: 40\nWith 5 more it would have been 45.": "40",
    "Twice seven.\n#### 14\n\nQuestion: What is half of six?\nHalve it.\n#### 3": "14",
    "Q: Eggs?\nA: 5\nQ: Hens?\nA: 2\nSo the final answer is 10.": "10",
    "Answer: 5 or 6": None,
    "The answer is between 5 and 6.": None,
    "It is 5 or 6.": None,
    "Answer: 120 minutes, or 2 hours": "120",
    "Answer: Paris or Rome": None,
    "Answer: I don't know": None,
    "The answer is a matter of taste.": None,
    "Hard to say.": None,
    "Hm.": None,
    "Answer: 45km/h": "45",
    "Answer: Rs. 350": "350",
    "Answer: 10 000 people": "10000",
    "He had 5 200 dollar bills.": None,
    "The answer is minus 5.": "-5",
    "The answer is twenty-five.": "25",
    "Answer: 3 squared": "3 squared",
    "Answer: 1/2 or 0.5": "0.5",
    "Answer: She makes **$18** a day, from 9 eggs.": "18",
    "So she has 72.\nLet me know if you need more!": "72",
    "Answer: 18\nThis answer is rounded to 2 places.": "18",
    "The answer is 40. No wait, 45.": "45",
    "It is not 18.": None,
    "First 13. Then she bakes with 4 and": None,
    "The answer is the Pacific Ocean.": "pacific ocean",
    "Answer: positive": "positive",
    "Answer: f(x)": "f(x)",
    "": None,
}


@pytest.mark.parametrize(("reply", "answer"), [*LETTERS.items(), *FREE.items()])
def test_the_answer_in_a_reply(reply, answer):
    assert hk.find_answer(reply) == answer


def test_options_change_no_lettered_reading():
    options = {"A": "oak", "B": "elm", "C": "granite", "D": "fir"}
    assert {reply: hk.find_answer(reply, options) for reply in LETTERS} == LETTERS


@pytest.mark.parametrize(
    ("reply", "options", "label"),
    [
        ("B. Mr. X's son", PEOPLE, "B"),
        ("b", PEOPLE, "B"),
        ("The answer is a tall ash.", PEOPLE, "C"),
        ("It was Mr. X's son.", PEOPLE, "B"),
        ("Answer: Mr. X", PEOPLE, "A"),
        ("Answer: B, I think", PEOPLE, "B"),
        ("The answer would be C.", PEOPLE, "C"),
        ("A bridge is out.", PEOPLE, None),
        ("Answer: A, B", PEOPLE, None),
        ("Answer: D", PEOPLE, None),
        ("A. Mr. X had no time.\nB. His son had.", PEOPLE, None),
        ("Mr. X, or the ash.", PEOPLE, None),
        ("It is not ash.", PEOPLE, None),
        ("Answer: D. melanogaster", ANIMALS, "A"),
        ("E. coli", ANIMALS, "C"),
        ("Answer: D. Yeast", ANIMALS, "D"),
        ("Answer: B. Yeast.", ANIMALS, None),
        ("Answer: Yeast or Mouse", ANIMALS, None),
        ("Answer: Yeast, not Mouse", ANIMALS, "D"),
        ("Answer: 4,500", AMOUNTS, "C"),
        ("Answer: $900.00", AMOUNTS, "B"),
        ("Answer: 2.5", AMOUNTS, "D"),
        ("Answer: 1,500", AMOUNTS, None),
        ("Answer: -500", AMOUNTS, None),
        ("Answer: 0.500", AMOUNTS, None),
        ("Answer: 4 500", AMOUNTS, "C"),
        ("Answer: 500^2", AMOUNTS, None),
        ("Answer: 450 * 10 = 4500", AMOUNTS, "C"),
        ("Answer: 5%", {"A": "5", "B": "5%"}, "B"),
        ("I have no idea.", {"A": "Yes", "B": "No"}, None),
        ("Is it yeast?", ANIMALS, None),
        ("Yeast is ruled out.", ANIMALS, None),
        ("Answer: (C) Both (A) and (B)", {"A": "x1", "B": "x2", "C": "Both (A) and (B)"}, "C"),
        ("Answer: 2", {"1": "Site A", "2": "Site B"}, "2"),
        ("Answer: Site A", {"1": "Site A", "2": "Site B"}, "1"),
        ("We should ship.", ["stage", "ship"], "ship"),
        ("Answer: stage", {"stage": "Go step by step", "ship": "All at once"}, "stage"),
        ("Answer: E. coli", [], "e. coli"),
    ],
)
def test_the_option_in_a_reply(reply, options, label):
    assert hk.find_answer(reply, options) == label


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Answer: A</think>Answer: B",
        "Answer: A</think>Answer: B",
        "Answer: B<think>Answer: A",
        'Answer: B<think mode="deep">Answer: A</think>',
        "Answer: B [THINK]Answer: A[/THINK]",
        "<|channel|>analysis<|message|>Answer: A<|end|><|start|>assistant"
        "<|channel|>final<|message|>Answer: B<|return|>",
        "analysisAnswer: AassistantfinalAnswer: B",
    ],
)
def test_reasoning_never_counts(reply):
    assert without_reasoning(reply) == "Answer: B"


def test_the_rule_is_named():
    replies = ["\\boxed{4}", "#### 4", "So it is 4.", "Answer: A or B", "Who knows"]
    rules = [read_answer(reply).rule for reply in replies]
    assert rules == ["boxed", "marked", "last number", "several answers", "no answer"]


def test_extract_replaces_the_rules():
    reply = "<think>Pick: 1</think>Answer: A\nPick: 1,200.0"
    assert hk.find_answer(reply, extract=r"Pick: (\S+)") == "1200"
    assert hk.find_answer(reply, extract=re.compile("Nothing")) is None
    assert hk.find_answer(reply, PEOPLE, extract=lambda text: "ash") == "C"
    with pytest.raises(hk.HivekitError, match="extract is"):
        hk.find_answer(reply, extract="(")


@pytest.mark.parametrize("text", ["2*3", "10²", "1$2", "\\frac{1}{2}3", "\\text{1}\\text{2}"])
def test_digits_are_never_glued(text):
    assert canonical_number(text) is None
    assert not canonical(text).isdecimal()


@pytest.mark.parametrize("text", ["1/0", "1e999999999", "9" * 5000, "1.2.3", "nan"])
def test_what_is_no_number(text):
    assert canonical_number(text) is None


def test_many_unparsed_replies_are_noted():
    assert unparsed_note(["Hm."] * 5, 100) is None
    assert "6 of 100" in unparsed_note(["Hm."] * 6, 100)
    assert "max_tokens" in unparsed_note([""] * 6, 100, cut_off=6)


@given(st.fractions(max_denominator=10**6), st.sampled_from(["Answer: {}", "\\boxed{{{}}}", "{}"]))
def test_a_number_reads_back(value, form):
    name = canonical(value)
    assert hk.find_answer(form.format(value)) == hk.find_answer(form.format(name)) == name
    assert name != canonical(value + 1)


PIECES = ["Answer:", " is ", "\\boxed{", "}", "(", ")", "A", "b", "X", " or ", "####", "\n", "1"]
PIECES += [",", ".", "/", "0", "½", "\\frac", "$", "**", "<think>", "</think>", " ", "Q:", '"', "٣"]


def test_any_text_can_be_read():
    draw = random.Random(0)
    for _ in range(1000):
        pieces = [*PIECES, *(chr(draw.randrange(2 ** draw.randint(7, 16))) for _ in range(12))]
        reply = "".join(draw.choices(pieces, k=draw.randint(0, 14)))
        assert hk.find_answer(reply) != ""
        assert hk.find_answer(reply, PEOPLE) in (*PEOPLE, None)


@pytest.mark.slow
def test_grading_agrees_with_the_publishers_of_gsm8k_replies(shared):
    table = pd.read_csv(shared / "data/replies/gsm8k.csv.gz", dtype={"gold": str})
    right = table.reply.fillna("").map(hk.find_answer) == table.gold.map(canonical)
    assert (right == table.published_correct).mean() >= 0.99


@pytest.mark.parametrize("cue", ["[All solutions are correct. Answer:]", "(Final answer:)"])
def test_the_bracket_that_closes_a_cue_is_no_part_of_the_answer(cue):
    assert hk.find_answer(f"My answer: 145\n\n{cue} 145") == "145"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [("The answer is (B) Lima", "Lima"), ("B) Lima", "Lima"), ("Answer: B", None)],
)
def test_a_letter_before_an_option_that_is_a_word_is_passed_over(reply, answer):
    assert hk.find_answer(reply, ["Quito", "Lima"]) == answer
