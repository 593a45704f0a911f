import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivekit.core.masking import code_mask, marker_lines

markdown = st.lists(
    st.sampled_from([*"`\\\n\t!aé#-=~ ", "``", "```", "~~~", "    ", "\r\n", "\n\n", "\ud800"])
).map("".join)


@pytest.mark.parametrize(
    "body",
    [
        "`X` o",
        "`` ` X `` o",
        "`X\nX` o",
        "`X\n    X` o",
        "```\nX\n```\no",
        "```py\r\nX\r\n```  \r\no",
        "   ~~~ X `\nX\n~~~~\no",
        "````\n```\nX\n````\no",
        "```\n~~~\nX",
        "```\n``` X\nX",
        "```\n    ```\nX",
        "``` X ``` o\no",
        "o\n```\nX\n```\n    X",
        "    X\no",
        "\tX\n  \tX\n   o",
        "o\n    o\n\n    X",
        "# o\n    X",
        "---\n    X",
        "#o\n    o",
        "` o",
        "`` o ` o",
        "` o ``X``",
        "\\` o `",
        "\\\\`X`",
        "`X\\` o",
        "` o\n\no `",
        "` o\n# o\no `",
        "# ` o\no `",
        "# o `X`",
        "` o\n* * *\no `",
        "` o\n===\no `",
        "` o\n~~~\nX\n~~~\no `",
        "o ``` o\no",
    ],
)
def test_each_X_is_code_and_each_o_is_prose(body):
    mask = code_mask(body)
    letters = re.finditer("[Xo]", body)
    assert all((letter.start() in mask) == (letter[0] == "X") for letter in letters)


def test_marker_lines_give_byte_offsets_and_skip_code():
    body = "é\n  !one\r\n```\n!code\n```\nno !two\n`a\n!span`\n\u3000!three"
    assert list(marker_lines(body)) == [(5, "!one"), (len(body.encode()) - 6, "!three")]


@settings(max_examples=300)
@given(markdown)
def test_spans_are_ordered_and_inside_the_body(body):
    edges = [edge for span in code_mask(body).spans for edge in span]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(body) for edge in edges)


@given(markdown)
def test_a_long_enough_fence_hides_anything_and_then_ends(body):
    fence = "`" * (len(body) + 3)
    assert [text for _, text in marker_lines(f"{fence}\n{body}\n{fence}\n!after")] == ["!after"]


@given(markdown)
def test_a_marker_is_found_at_its_offset(body):
    raw = body.encode(errors="surrogatepass")
    for offset, text in marker_lines(body):
        assert raw[offset:].startswith(text.encode(errors="surrogatepass"))


@settings(max_examples=300)
@given(st.text("`a ", max_size=30))
def test_inline_spans_agree_with_a_naive_search(text):
    body = f"a{text}"
    naive = re.finditer(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", body)
    assert code_mask(body).spans == tuple(match.span() for match in naive)


@pytest.mark.parametrize(
    "body",
    [
        "a" + "`" * 500_000,
        "`" * 250_000 + "a" * 250_000 + "`",
        "a".join("`" * length for length in range(1, 1_000)),
        "\\" * 500_000 + "`",
        "- " * 250_000 + "`",
    ],
    ids=["one run", "no fence", "unpaired runs", "backslashes", "almost a rule"],
)
def test_bodies_that_would_stall_a_quadratic_scan(body):
    assert code_mask(body).spans == ()
