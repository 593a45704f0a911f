"""The places at which a reply says what its answer is."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from hivekit.core.answers.forms import LONGEST_ANSWER

_MOST_STATEMENTS = 40
_CUE = re.compile(
    r"""(?P<boxed> \\(?:boxed|fbox)\s?\{ )
    | (?P<labelled> \b(?:answer|final\ (?:choice|result|decision)|correct\ (?:option|choice))
                    [*_"'\ ]{0,4}+[:=]
                  | ^[\#*\ ]{0,8}+(?:final\ )?answer[*\ ]{0,4}+$ | <answer> | 答案[是为]?:? )
    | (?P<marked> (?<![\#\S])\#\#\#\#(?!\#) | ^(?-i:A):(?![^\n]{0,400}+\n++(?-i:B):) )
    | (?P<announced> \b(?:answer(?:\ (?:to|for|here)\b[^.:\n]{0,60}?)?
                        |(?:correct|right|best|final|my|accurate)\ (?:option|choice|vote))
                     [*_\ ]{1,4}+(?:is|remains|stays|(?:should|must|will)\ be
                                   |(?P<supposed>would\ be))\b )
    | (?P<chosen> \bi(?:'ll|'d|\ will|\ would)?\ (?:choose|pick|select|vote\ for
                                                   |(?:go|stay|stick)\ with)\b
                | \b(?:change|revise|update|switch)\w{0,3}\ my\ answer\ to\b
                | \b(?:actually|wait|sorry|no|oops|on\ second\ thoughts?|on\ reflection)[,.!:-]
                  [^.\n]{0,30}?\b(?:(?:it|that)(?:'s|\ is|\ should\ be)|make\ that|i\ meant?)\b
                | \bcorrection: | \bcorrect\ \w{1,20}+\ is\b
                | \bis:(?=[\s*]{1,6}+(?-i:\(?[A-J])[.)][^\n]{0,400}+\Z) )
    | (?P<filled_in> (?-i:\(X\))(?=\ \S) )
    | (?P<endorsed> (?-i:\([A-Z]\)|(?<=[oO]ption\ )[A-Z]|(?<=\*\*)[A-Z])
                    (?=[*\ ]{1,4}+is\ (?:indeed\ )?(?:correct|the\ (?:correct|right|best)\b)) )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_SENTENCE_START = re.compile(r"(?s:.*)(?:[.!?;]\s|\n|\b(?:but|however|so|therefore|thus)\b)", re.I)
_DISOWNED = re.compile(
    r"\b(?:wrong|incorrect|tempting|mistaken|naive|previous|earlier|original|initial|first|their"
    r"|his|her|\w+'s)\W*+\Z|\b(?:don't|do not|doubt)\b(?: \w++){0,3}\W*+\Z",
    re.IGNORECASE,
)
_IN_PASSING = re.compile(
    r"^\W*+(?:if|unless|suppose|had|were|otherwise|for example|e\.g|at first)\b|^\s*+>"
    r"|\b(?:said|says?|wrote|claim(?:s|ed)?|(?:might|may) (?:think|assume)|thought)\b",
    re.IGNORECASE,
)
_BOX_BEFORE = re.compile(r"\\boxed\s?\{([^{}]*+)\}[\s$\\(),]*+(?:or|\\text\{ ?or ?\})[\s$\\(]*+\Z")
_LEAD_IN = re.compile(r"(?:[\s:]|[*_$]++(?=[\s:])|\\\[(?=\s))*+")
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')


@dataclass(frozen=True, slots=True)
class Statement:
    """Words that a reply offers as its answer."""

    rule: str
    words: str
    at: int
    in_passing: bool = False
    """Whether it is supposed, quoted or reported, and so yields to any that is simply said."""


def statements(text: str) -> Iterator[Statement]:
    """The reply's statements, from its last one back."""
    for cue in reversed(deque(_CUE.finditer(text), _MOST_STATEMENTS)):
        rule = "announced" if cue["supposed"] else str(cue.lastgroup).replace("_", " ")
        before = text[max(0, cue.start() - 200) : cue.start()]
        start = _SENTENCE_START.match(before)
        sentence = before[start.end() :] if start else before
        if rule in ("labelled", "announced") and _DISOWNED.search(sentence):
            continue
        # A model that keeps the prompt's "(X)" may well put it before each option in turn.
        in_passing = bool(cue["supposed"] or cue["filled_in"] or _IN_PASSING.search(sentence))
        yield Statement(rule, _words_at(cue, rule, before), cue.start(), in_passing)


def _words_at(cue: re.Match[str], rule: str, before: str) -> str:
    after = cue.string[cue.end() : cue.end() + LONGEST_ANSWER]
    if rule == "endorsed":
        return cue[0]
    if rule == "boxed":
        rival = _BOX_BEFORE.search(before)
        return f"{rival[1]} or {_in_braces(after)}" if rival else _in_braces(after)
    lead_in = _LEAD_IN.match(after)
    line = after[lead_in.end() if lead_in else 0 :].partition("\n")[0].partition("</")[0]
    if before.endswith('"') and '"' in cue[0]:
        value = _JSON_STRING.match(line)
        return value[1].replace("\\\\", "\\") if value else re.split(r"[,}]", line)[0]
    return line


def _in_braces(text: str) -> str:
    depth = 1
    for brace in re.finditer(r"(?<!\\)[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.start()]
    return ""
