"""The places at which a reply says what its answer is."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from hivekit.core.answers.forms import LONGEST_ANSWER

_MOST_STATEMENTS = 40
_LONE_LETTER = r"(?-i:[(*]{0,3}+[A-J][)*]{0,3}+(?:[.!]?$|\.\ [A-Z]))"
_CUE = re.compile(
    rf"""(?P<boxed> \\(?:boxed|fbox)\s?\{{ )
    | (?P<labelled> \b(?:(?:final_?)?answer|final\ (?:choice|result|decision)|my\ (?:choice|vote)
                         |correct\ (?:option|choice))[*_"'\ ]{{0,4}}+[:=]
                  | ^[\#*\ ]{{0,8}}+(?:(?:final\ )?answer[*\ ]{{0,4}}+(?:$|->|[-—→]\ )
                                     |ans[.:]|choice:)
                  | <(?:final_)?answer> | 答案[是为]?:? )
    | (?P<marked> (?<![\#\S])\#\#\#\#(?!\#) | ^(?-i:A):(?![^\n]{{0,400}}+\n++(?-i:B):) )
    | (?P<announced> \b(?:answer(?:\ (?:to|for|here)\b[^.:\n]{{0,60}}?|,\ \w++,)?
                        |(?:correct|right|best|final|my|accurate)\ (?:option|choice|vote))
                     [*_\ ]{{1,4}}+(?:is|remains|stays|(?:should|must|will)\ be
                                     |(?P<supposed>would\ be))\b )
    | (?P<chosen> \bi(?:'ll|'d|\ will|\ would)?\ (?:choose|pick|select|vote\ for|switch\ to
                                                   |(?:go|stay|stick)\ with)\b
                | \b(?:change|revise|update|switch)\w{{0,3}}\ my\ answer
                  (?:\ from\ \S{{1,20}}+)?\ to\b
                | \b(?:keep|maintain|stand\ by)\ my\ (?:\w++\ )?answer\ of\b
                | \b(?:actually|wait|sorry|no|oops|edit|on\ second\ thoughts?|on\ reflection
                      |scratch\ that)[,.!:-]
                  (?: (?=\ (?:{_LONE_LETTER}|\$?\d[\d,.]{{0,20}}+$))
                    | [^.\n]{{0,30}}?\b(?:(?:it|that)(?:'s|\ is|\ should\ be)|make\ that
                                       |i\ meant?)\b )
                | (?P<lone> \b(?:it(?:'s|\ is|\ (?:must|has\ to)\ be)(?:\ actually)?
                               |i(?:'d|\ would)\ say|so,|therefore,|(?:statement|step)\ is)
                           (?=\ {_LONE_LETTER})
                         | \bit\ should\ be(?=\ \$?\d[\d,.]{{0,20}}+\Z) )
                | \bcorrection:(?:\ the\ \w{{1,20}}+\ is\b)? | \bcorrect\ \w{{1,20}}+\ is\b
                | \bis:(?=[\s*]{{1,6}}+(?-i:\(?[A-J])[.)][^\n]{{0,400}}+\Z) )
    | (?P<filled_in> (?-i:\(X\))(?=\ \S) )
    | (?P<endorsed> (?-i:\([A-Z]\)|(?<=[oO]ption\ )[A-Z]|(?<=\*\*)[A-Z]|(?<!ment\ )\b[A-H])
                    (?=[*\ ]{{1,4}}+is\ (?:indeed\ )?
                       (?:(?P<merely>correct|right\.?$)|the\ (?:correct|right|best|better)\b)) )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_SENTENCE_START = re.compile(r"(?s:.*)(?:[.!?;]\s|\n|\b(?:but|however|so|therefore|thus)\b)", re.I)
_DISOWNED = re.compile(
    r"\b(?:wrong|incorrect|tempting|mistaken|naive|previous|earlier|original|initial|first|their"
    r"|his|her|\w+'s|\w+s'|second|next|another|alternative)"
    r"(?:[ -](?:final|best|possible))?\W*+\Z",
    re.IGNORECASE,
)
_DOUBTED = re.compile(
    r"\b(?:(?:don't|do not|(?<!no )(?<!a )doubt|not sure|not true|unsure|whether|no way)"
    r"(?: \w++){0,3}|maybe)[ *\"]++\Z",
    re.IGNORECASE,
)
_IN_PASSING = re.compile(
    r"^\W*+(?:if|unless|suppose|had|were|otherwise|for example|e\.g|at first)\b|^\s*+(?:>|\(\w\w)"
    r"|\b(?:said|says?|wrote|claim(?:s|ed)?|(?:might|may) (?:think|assume)|thought)\b"
    r"|\b(?:agent \w++|this|possible)\W*+\Z",
    re.IGNORECASE,
)
_QUALIFIED = re.compile(
    r"(?:\b(?:of|for|in|check(?:ing)?|verify(?:ing)?) (?:the|my|our)|least \w++"
    r"|\b(?!(?:the|my|our|your|an?|so|and|but|thus|hence|therefore|then|that|final|correct|right"
    r"|best|new|true|real|actual|exact|accurate|appropriate|suitable|probable|overall|consensus"
    r"|definitive|ultimate|numeric(?:al)?|\w+ed|\w+ly) )[a-z]{2,}+) \Z",
    re.IGNORECASE,
)
"""What makes an answer some other one, as in "backup answer" or "units of the answer"."""
_A_REMARK = re.compile(
    r"(?!(?:option|choice|yes|no|true|false|about|still|\w+ly|indeed|therefore|thus)\b)[a-z]{2}"
    r"|[^.,]{0,40}? only (?:if|when)\b"
)
_CORRECTS = re.compile(r"\b(?:actually|wait|hmm|no,|reflection|second thought)", re.I)
_LETTER_BEFORE = re.compile(r"\b([A-Z])[)*]*+ (?:or|and|nor) (?:[Oo]ption )?\**+\Z")
_LISTS_OPTIONS = re.compile(r"(?:[-* ]*+\(?[A-J][).] [^\n]*+(?:\n|\Z)){2}")
_BOX_BEFORE = re.compile(
    r"\\boxed\s?\{([^{}]*+)\}(?:[ $),]|\\\))*+(?:\\text\{ ?)?(?:or|and|(?<=, ))[\s$\\(}]*+\Z"
)
_LEAD_IN = re.compile(r"(?:[\s:]|[*_$]++(?=[\s:])|(?:\\\[|[\])])(?=\s)|-(?= \(?[A-J]\b))*+")
_FIELD_TEXT = re.compile(r"""(["'])((?:(?!\1)[^\\]|\\.)*+)\1""")
_ESCAPE = re.compile(r"\\(?:u(?!d[89a-f])([0-9a-f]{4})|\\)")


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
        is_disowned = rule in ("labelled", "announced") and _DISOWNED.search(sentence)
        if is_disowned or _DOUBTED.search(sentence):
            continue
        words = _words_at(cue, rule, before)
        # A model that keeps the prompt's "(X)" may well put it before each option in turn.
        in_passing = cue["supposed"] or cue["filled_in"] or _IN_PASSING.search(sentence)
        # "(A) is correct" and "the answer is reasonable" are as often said beside the answer.
        is_weak = cue["merely"] or cue["lone"] or (rule == "announced" and _A_REMARK.match(words))
        is_weak = is_weak or (cue[0].lower().startswith("answer") and _QUALIFIED.search(sentence))
        corrects = _CORRECTS.search((before[-80:] if cue["lone"] else sentence) + cue[0])
        corrects = corrects or re.search(r"final \Z", sentence, re.IGNORECASE)
        is_code = cue[0].endswith("=")
        # Another field of a JSON reply, such as its explanation, may speak of answers too.
        is_in_field = text.endswith(('": ', '":'), 0, max(0, text.rfind('"', 0, cue.start())))
        yields = in_passing or is_code or is_in_field or (is_weak and not corrects)
        yield Statement(rule, words, cue.start(), bool(yields))


def _words_at(cue: re.Match[str], rule: str, before: str) -> str:
    after = cue.string[cue.end() : cue.end() + LONGEST_ANSWER]
    if rule == "endorsed":
        rival = _LETTER_BEFORE.search(before)
        return f"{rival[1]} or {cue[0]}" if rival else cue[0]
    if rule == "boxed":
        rival, boxed = _BOX_BEFORE.search(before), _in_braces(after)
        return f"{rival[1]} or {boxed}" if rival and rival[1] != boxed else boxed
    lead_in = _LEAD_IN.match(after)
    start = lead_in.end() if lead_in else 0
    if "\n" in after[:start] and _LISTS_OPTIONS.match(after, start):
        return ""
    line = after[start:].partition("\n")[0].partition("</")[0]
    return _field_value(line) if before.endswith(('"', "'")) and before[-1] in cue[0] else line


def _field_value(line: str) -> str:
    """The value that opens a line of JSON, or of a Python dict."""
    if text := _FIELD_TEXT.match(line):
        return _ESCAPE.sub(lambda mark: chr(int(mark[1], 16)) if mark[1] else "\\", text[2])
    value = re.split(r""",(?! ?["']\w["'][],])|}""", line)[0]
    return "" if value.strip() in ("null", "None") else value


def _in_braces(text: str) -> str:
    depth = 1
    for brace in re.finditer(r"(?<!\\)[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.start()]
    return ""
