"""Cleaning what a seat or model wrote. Every pass takes linear time."""

import re
from collections.abc import Sequence
from functools import lru_cache

from hivekit.core.deliberation.traces import IMPORTANCE
from hivekit.core.masking import code_mask
from hivekit.core.sizes import MAX_MESSAGE_CHARS
from hivekit.host.store.log import storable

_COLOUR_CODE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~])?")
_REASONING_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)

_KINDS = "|".join(IMPORTANCE)
# A bullet or a number, then Markdown emphasis, then a marker.
_DRESSED_MARKER = re.compile(
    rf"^(?P<indent>[ \t]*+)(?:(?:[-+*•]|\d{{1,3}}[.)])[ \t]++)?(?P<emphasis>[*_]{{0,3}})"
    rf"!(?P<kind>{_KINDS})(?:[*_:]{{0,4}})(?=\s|$)(?P<rest>[^\n]*)",
    re.IGNORECASE | re.MULTILINE,
)
_WORD_WITH_SIGIL = re.compile(r"""(?<!\S)[*_`(\["']*+[#^>]\S*+""")
_OPENERS = "*_`([\"'"
_CLOSERS = "*_`)]\"'.,;:!?"


def clean_reply(raw: str | None) -> str:
    """What was said, without reasoning, terminal colour codes or outer whitespace.

    Reasoning is whatever lies inside ``<think>`` tags, after one that is never closed, or before
    a closing tag that was never opened. A reply past the size limit of a message is cut there.
    """
    text = _COLOUR_CODE.sub("", storable(raw or ""))
    said: list[str] = []
    depth = start = 0
    for tag in _REASONING_TAG.finditer(text):
        if not tag[1]:
            if depth == 0:
                said.append(text[start : tag.start()])
            depth += 1
        elif depth:
            depth -= 1
        else:
            said.clear()
        start = tag.end()
    if depth == 0:
        said.append(text[start:])
    # A line break where reasoning stood keeps a marker after it at the start of a line.
    return "\n".join(part.strip() for part in said if part.strip())[:MAX_MESSAGE_CHARS]


def tidy_moves(text: str, options: Sequence[str]) -> str:
    """Rewrite marker lines as they were meant, when the task declares its options.

    ``- **!Propose #a.**`` becomes ``!propose #A``. Code is left alone, and so is a topic that is
    no option or could be two of them. With no options the text is unchanged.
    """
    if not options or "!" not in text:
        return text
    code = code_mask(text)
    exact, spellings = set(options), _spellings(tuple(options))

    def tidy_word(match: re.Match[str]) -> str:
        word = match[0].lstrip(_OPENERS)
        bare = word.rstrip(_CLOSERS)
        if word.startswith("#"):
            written = (word[1:], word[1:].rstrip("*_`.,;:!?"), bare[1:], bare[1:].lstrip(_OPENERS))
            for topic in written:
                if option := topic if topic in exact else spellings.get(topic.casefold()):
                    return f"#{option}"
        elif bare[1:].isdecimal():
            return bare
        return match[0]

    def tidy_line(line: re.Match[str]) -> str:
        if line.start("kind") in code:
            return line[0]
        rest = line["rest"].rstrip().removesuffix(line["emphasis"])
        return f"!{line['kind'].lower()}{_WORD_WITH_SIGIL.sub(tidy_word, rest)}"

    return _DRESSED_MARKER.sub(tidy_line, text)


@lru_cache(maxsize=256)
def _spellings(options: tuple[str, ...]) -> dict[str, str | None]:
    """Each option by its case-folded form, or None where two options share that."""
    folded: dict[str, str | None] = {}
    for option in options:
        folded[option.casefold()] = None if option.casefold() in folded else option
    return folded
