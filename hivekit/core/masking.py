"""Finds Markdown code in a message, so that mentions, traces and pins inside it are ignored.

Code is a fenced block, an indented block that does not continue a paragraph, or an inline span.
Everything here takes time linear in the length of the message.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

Span = tuple[int, int]

_FENCE = re.compile(r" {0,3}(?:(`{3,}+)[^`]*$|(~{3,}))")
_INDENTED = re.compile(r" {4}| {0,3}\t")
_HEADING = re.compile(r" {0,3}#{1,6}(?:[ \t]|$)")
_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*+\1){2,}+[ \t]*$")
_HEADING_UNDERLINE = re.compile(r" {0,3}(?:=++|-++)[ \t]*$")
_BACKTICKS = re.compile(r"`+")


@dataclass(frozen=True, slots=True)
class CodeMask:
    """The code in one message. ``index in mask`` says whether ``body[index]`` is code."""

    spans: tuple[Span, ...] = ()
    """Half-open ranges of character indices, in order and without overlap."""

    def __contains__(self, index: int) -> bool:
        following = bisect_right(self.spans, index, key=lambda span: span[0])
        return following > 0 and index < self.spans[following - 1][1]


_NO_CODE = CodeMask()


def code_mask(body: str) -> CodeMask:
    """Find the code in ``body``. An unclosed fence runs to the end; an unclosed span is prose."""
    if "`" in body or "~~~" in body or "    " in body or "\t" in body:
        return CodeMask(tuple(_code_spans(body)))
    return _NO_CODE


def marker_lines(body: str) -> Iterator[tuple[int, str]]:
    """Each line that starts with a ``!`` outside code, as (UTF-8 offset of the ``!``, text).

    Lines end at ``\\n`` only. The text has no leading whitespace and no trailing ``\\r``.
    """
    if "!" not in body:
        return
    if body[0] == "!" and "\n" not in body:  # The usual message, which no code can hide.
        yield 0, body.removesuffix("\r")
        return
    mask, offsets = code_mask(body), ByteOffsets(body)
    for start, _, line in _lines(body):
        text = line.lstrip()
        if text.startswith("!"):
            index = start + len(line) - len(text)
            if index not in mask:
                yield offsets.at(index), text


class ByteOffsets:
    """Turns rising character indices of one text into UTF-8 offsets, in one pass overall."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._index = self._offset = 0

    def at(self, index: int) -> int:
        self._offset += utf8_length(self._text[self._index : index])
        self._index = index
        return self._offset


def utf8_length(text: str) -> int:
    """The size of ``text`` in UTF-8. A lone surrogate, which JSON can carry, counts as 3."""
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))


def _lines(body: str) -> Iterator[tuple[int, int, str]]:
    """Each line's start, the next line's start, and its text without the line ending."""
    start = 0
    for line in body.split("\n"):
        end = min(start + len(line) + 1, len(body))
        yield start, end, line.removesuffix("\r")
        start = end


def _code_spans(body: str) -> Iterator[Span]:
    paragraph: int | None = None  # where the open paragraph starts
    lines = _lines(body)
    for start, end, line in lines:
        fence = _FENCE.match(line)
        if not fence and _is_paragraph_line(line, continuing=paragraph is not None):
            paragraph = start if paragraph is None else paragraph
            continue
        if paragraph is not None:
            yield from _inline_spans(body, paragraph, start)
            paragraph = None
        if fence:
            yield start, _skip_fenced_block(lines, fence[1] or fence[2], len(body))
        elif _HEADING.match(line):
            yield from _inline_spans(body, start, end)
        elif _INDENTED.match(line) and line.strip(" \t"):
            yield start, end
    if paragraph is not None:
        yield from _inline_spans(body, paragraph, len(body))


def _is_paragraph_line(line: str, *, continuing: bool) -> bool:
    if not line.strip(" \t"):
        return False
    if _INDENTED.match(line):
        return continuing
    if continuing and _HEADING_UNDERLINE.match(line):
        return False
    return not (_HEADING.match(line) or _RULE.match(line))


def _skip_fenced_block(lines: Iterator[tuple[int, int, str]], fence: str, body_end: int) -> int:
    """Consume ``lines`` through the closing fence, and return where the block ends."""
    for _, end, line in lines:
        text = line.strip(" \t")
        if text.startswith(fence) and not text.strip(fence[0]) and not _INDENTED.match(line):
            return end
    return body_end


def _inline_spans(body: str, start: int, end: int) -> Iterator[Span]:
    runs = [run.span() for run in _BACKTICKS.finditer(body, start, end)]
    # Pairing from the right finds every run's closer at once, where searching would be quadratic.
    closer: list[int | None] = [None] * len(runs)
    nearest_of_length: dict[int, int] = {}
    for number in reversed(range(len(runs))):
        length = runs[number][1] - runs[number][0]
        closer[number] = nearest_of_length.get(length)
        nearest_of_length[length] = number

    closed_at = start
    for (opens, _), closing in zip(runs, closer, strict=True):
        if opens >= closed_at and closing is not None and not _is_escaped(body, opens):
            closed_at = runs[closing][1]
            yield opens, closed_at


def _is_escaped(body: str, index: int) -> bool:
    first = index
    while first > 0 and body[first - 1] == "\\":
        first -= 1
    return (index - first) % 2 == 1
