"""Finding the answer in a reply. The time taken is linear in the reply's length."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from hivekit.core.answers.clauses import FULL_STOP, Choices, Named, Unclear, read_clause
from hivekit.core.answers.forms import NUMBER, canonical, plain_characters, undress
from hivekit.core.answers.reasoning import without_reasoning
from hivekit.core.answers.statements import Statement, statements
from hivekit.core.errors import InputError

Extract = Callable[[str], object] | str | re.Pattern[str] | None
Options = Mapping[str, str] | Iterable[str] | None

UNPARSED_SHARE_TO_WARN = 0.05
_LOOSE_CUES = ("marked", "chosen", "filled in")
_EDGE = 600
"""How much of a reply's start or end the rules for unannounced answers look at."""

_NEXT_QUESTION = re.compile(
    r"\n[ *#\[]{0,8}+(?:(?:(?:next|new|another|follow-up) )?(?:question|problem|exercise|q)"
    r"(?: ?\d{1,3}\.?\**+ ?:?|\**+ ?[:\]\n])|(?:human|user):|the following are multiple choice)"
    r"|(?<=\.) (?-i:Question|Q):|\n### Instruction:|\[INST\]|</s>|<(?:eos|end_of_turn)>"
    r"|<\|(?:end|end[_▁]?of[_▁]?(?:text|sentence|turn)|im_end|eot_id)\|>"
    r"|\n\n[^\n?]{1,300}+\?\n++(?-i:\(?A[.)]) ",
    re.IGNORECASE,
)
_MARKUP = re.compile(
    r"</?(?:b|i|em|strong|code|output|solution|response)>|~~[^~\n]{1,80}+~~"
    r"|<\|(?:begin|start|end)_(?:of_)?(?:box|response|solution)\|>",
    re.IGNORECASE,
)
_RETRACTION = re.compile(
    r"\b(?:wait|oops|hold on|edit|actually)[,.!:][ a-z,]{0,12}?\b(?:(?:that|this)(?:'s| is| was) "
    r"(?:wrong|incorrect|not right)|i (?:was wrong|forgot|misread|miscalculated"
    r"|made an? (?:mistake|error)))(?!\?)",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"\W*+(?:(?:please )?let me know|(?:i )?hope th|feel free|(?<=\()check\b"
    r"|(?:my )?confidence(?: level| score)?\**+:|i(?:'m| am) (?:about )?\d++% (?:sure|confident))",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(r"(?:[?,:=+]|\b(?:and|which|the|then|is|to|of|with))$")
_SENTENCE_END = re.compile(rf"{FULL_STOP}[*\"')]*+\s++|\n\s*+")
_LETTER = re.compile(r"(?<![\w)])\(([A-J])\)|\b[Oo]ption ([A-J])\b")
_OPENS_WITH_LETTER = re.compile(r"[-* ]*+(?!\(?X)(?:\(([A-Z])\)|([A-Z])(?:[).:](?: |$)|$))")
_REJECTS = re.compile(
    r"\b(?:not|no longer|never|rather than|instead of|unlike|wrong|incorrect|distractor|tempting"
    r"|rules? out|ruled out|eliminated?|except|while|whereas|correct too)\b|n't\b",
    re.IGNORECASE,
)
_HEADS_OTHERS = re.compile(r"(?:incorrect|wrong|eliminated|second|least|other) [\w ]*:", re.I)
_LAST_VALUE = re.compile(
    r"(?<![\w.,/:^{])(?:\d++(?:[/-]\d++){2}|\d++:\d\d"
    rf"|(?P<or>{NUMBER} or )?{NUMBER})(?![^\W\d]{{3}}|π|\\pi)"
)
_GIVES_NO_VALUE = re.compile(
    r"\b(?:cannot|can't|unable|sorry|please)\b|\bis not \d|^\W*+\w*error(?: code)?(?::| \d)"
    r"|\bconfidence[\"']:",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(r"\W*+(yes|no|true|false)\**+(?:[,.:!]|\s*+$)", re.IGNORECASE)
_BOLD = re.compile(r"\*\*([^*\n]{1,80}+)\*\*")


@dataclass(frozen=True, slots=True)
class Found:
    """A reply's answer, and the rule that found it. With no answer, ``rule`` says why."""

    answer: str | None
    rule: str


_NOTHING = Found(None, "no answer")


def find_answer(
    reply: str | None, options: Options = None, *, extract: Extract = None
) -> str | None:
    """The answer in a reply, or None if that is unclear.

    >>> find_answer("... so she makes $1,250.\\n#### 1,250")
    '1250'
    >>> find_answer("(B) Media tour", options={"A": "Press kit", "B": "Media tour"})
    'B'

    With ``options`` (labels, or labels mapped to their texts) the answer is one of the labels.
    ``extract`` replaces the rules: a function of the reply, or a regular expression whose last
    match counts. :func:`read_answer` also says which rule applied.
    """
    return read_answer(reply, options, extract=extract).answer


def read_answer(reply: str | None, options: Options = None, *, extract: Extract = None) -> Found:
    """As :func:`find_answer`, with the rule. Empty ``options`` say that no letter is meant.

    >>> read_answer("The answer is (A) or (D).")
    Found(answer=None, rule='several answers')
    """
    if not isinstance(reply, str | None):
        raise InputError(f"reply is {reply!r:.80}. Give the text that the model wrote.")
    text = without_reasoning(reply or "")
    choices = _choices(_pairs(options))
    if extract is not None:
        return _extracted(_extractor(extract)(text), choices)
    text = _MARKUP.sub("", plain_characters(text).replace("\r\n", "\n"))
    # A base model goes on to invent the next question, and answers that too.
    for header in islice(_NEXT_QUESTION.finditer(text), 3):
        own, rest = text[: header.start()], text[header.start() :]
        is_a_step = "final answer" in rest.lower() and "final answer" not in own.lower()
        is_a_step = is_a_step and ("?" in own or not any(statements(own)))
        if not is_a_step and (found := _read(own.rstrip(), choices)) is not _NOTHING:
            return found
    return _read(text, choices)


def check_extract(extract: Extract) -> None:
    """Refuse a bad pattern now, before any reply is paid for. A function is not called.

    >>> check_extract(r"Final: (.+)")
    """
    if extract is not None:
        _extractor(extract)


def unparsed_note(unparsed: Sequence[str], total: int, cut_off: int = 0) -> str | None:
    """What to tell the user if over 5% of ``total`` replies gave no answer, or else None.

    >>> unparsed_note(["Hmm."], total=100) is None
    True
    """
    if len(unparsed) <= UNPARSED_SHARE_TO_WARN * total:
        return None
    endings = (" ".join(reply[-200:].split())[-80:] for reply in dict.fromkeys(unparsed))
    note = (
        f"No answer was found in {len(unparsed):,} of {total:,} replies "
        f"({len(unparsed) / total:.0%}), and those count as wrong. "
        f"Some end: {', '.join(map(repr, islice(endings, 3)))}. "
    )
    if cut_off:
        return note + f"{cut_off:,} were cut off: raise max_tokens."
    return (
        note + 'Ask for a last line such as "Answer: ...", allow longer replies, or pass extract=.'
    )


def _read(text: str, choices: Choices) -> Found:
    # What came before "Wait, that's wrong" no longer stands.
    for rule, named in _candidates(_RETRACTION.split(text)[-1], choices):
        if named is not None:
            return Found(None, named.value) if isinstance(named, Unclear) else Found(named, rule)
    return _NOTHING


def _candidates(text: str, choices: Choices) -> Iterator[tuple[str, Named]]:
    """What each rule makes of the reply, from the surest rule down."""
    parts = _SENTENCE_END.split(text[-_EDGE:])
    sentences = [part for part in parts if undress(part) and not _SIGN_OFF.match(part)] or [""]
    last = undress(sentences[-1])
    if len(last) < 8 and not choices.is_free and _OPENS_WITH_LETTER.fullmatch(last.rstrip(".")):
        is_listed = len(sentences) > 1 and len(earlier := undress(sentences[-2])) < 8
        if is_listed and _OPENS_WITH_LETTER.match(earlier) and earlier.strip("().") not in last:
            yield "", Unclear.HEDGE
        if len(sentences) < 2 or not _HEADS_OTHERS.fullmatch(undress(sentences[-2])):
            yield "closing letter", choices.named_by(last)
    stated = list(statements(text))
    endorsed = {one.words.strip("()") for one in stated if one.rule == "endorsed"}
    for statement in sorted(stated, key=lambda one: one.in_passing):
        if statement.rule == "endorsed" and statement.in_passing and len(endorsed) > 1:
            continue  # It is going through the options.
        yield statement.rule, _read_statement(statement, choices)
    if not choices.is_free:
        yield from _unannounced_letters(text, last, choices)
    if not _UNFINISHED.search(last) or _YES_OR_NO.match(text):
        yield from _unannounced_words(text, sentences, choices)


def _unannounced_words(
    text: str, sentences: list[str], choices: Choices
) -> Iterator[tuple[str, Named]]:
    last = undress(sentences[-1])
    if choices.declared:
        if _OPENS_WITH_LETTER.match(last) and len(sentences) > 1:
            return  # The rules for letters took it for one of a list.
        yield "option's text", choices.mentioned_in(last)
        if len(text) <= _EDGE and "\n" not in text and not _REJECTS.search(text):
            yield "option's text", choices.mentioned_in(undress(text))
        return
    if len(text) < 40 and "\n" not in text and _is_a_bare_answer(last) and len(sentences) == 1:
        yield "whole reply", read_clause(text, choices)
    if verdict := _YES_OR_NO.match(text):
        yield "opening yes or no", canonical(verdict[1])
    if choices.is_free or not _LETTER.search(text):
        yield "last number", _last_number(sentences[-1], last)


def _read_statement(statement: Statement, choices: Choices) -> Named:
    named = read_clause(statement.words, choices, in_prose=statement.rule == "announced")
    # "#### Step 2" is a heading, and "I choose to add" names nothing.
    if statement.rule in _LOOSE_CUES and isinstance(named, str) and not choices.declared:
        opens_with_number = re.match(r"[^A-Za-z]*?\d(?!\d*+\. [A-Za-z])", undress(statement.words))
        is_short = statement.rule == "marked" and named in ("yes", "no")
        return named if opens_with_number or is_short or named in choices.texts else None
    return named


def _unannounced_letters(text: str, last: str, choices: Choices) -> Iterator[tuple[str, Named]]:
    lines = (undress(line[:_EDGE]) for line in text.split("\n") if line.strip())
    first = next(lines, "")
    heads = {
        head[1] or head[2]
        for line in islice(lines, 200)
        if (head := _OPENS_WITH_LETTER.match(line))
    }
    closing = list(_LETTER.finditer(last))
    if _OPENS_WITH_LETTER.match(last) and len(heads) < 2 and len(closing) < 2 and last != first:
        is_alone = not heads or not _OPENS_WITH_LETTER.match(first)
        if is_alone and not _REJECTS.search(last):
            yield "closing letter", choices.named_by(last.lstrip("-* "))
    if _OPENS_WITH_LETTER.match(first) or (choices.declared and len(first) < 6):
        opening = first.lstrip("-* ")
        named = choices.named_by(opening)
        # It may be going through the options one by one.
        goes_through = bool(heads - {named}) or re.match(r"\S++ (?:is|are|was)\b", opening)
        if not goes_through:
            yield "opening letter", named
    if closing and not last[closing[-1].end() :].strip(".!* "):
        clause = re.split(r"\bbut\b|[;:]", last)[-1]
        letters = {one[1] or one[2] for one in _LETTER.finditer(clause)}
        if len(letters) == 1 and not _REJECTS.search(clause):
            yield "closing letter", choices.label(letters.pop())
    if choices.declared and (label := _quoted_option(undress(text[-_EDGE:]), choices)):
        yield "letter and text", None if heads - {label} else label
    mentions = list(islice(_LETTER.finditer(text), 20))
    if len(letters := {one[1] or one[2] for one in mentions} | heads) == 1 and mentions:
        around = (text[max(0, one.start() - 30) : one.end() + 20] for one in mentions)
        if not any(map(_REJECTS.search, around)):
            yield "only letter", choices.label(letters.pop())


def _quoted_option(text: str, choices: Choices) -> str | None:
    label = choices.quoted_in(text)
    rejected = rf"\b(?:not|than|of) \(?{label}[.):] |\b(?:is|are) (?:wrong|incorrect)\W*+$"
    return None if re.search(rejected, text) else label


def _is_a_bare_answer(text: str) -> bool:
    """Whether a short reply is a word, a name or a quantity, rather than a remark."""
    words = text.split()
    is_a_name = len(words) <= 4 and all(word[0].isupper() for word in words[:1] + words[-1:])
    is_a_value = bool(re.match(r"[-\d\\]", text))
    return ": " not in text and (len(words) == 1 or is_a_name or is_a_value)


def _last_number(written: str, sentence: str) -> Named:
    if _GIVES_NO_VALUE.search(sentence):
        return None
    stressed = [part for part in _BOLD.findall(written) if _LAST_VALUE.search(undress(part))]
    values = list(_LAST_VALUE.finditer(undress(stressed[-1]) if stressed else sentence))
    # In a sentence, "5 200" may be two numbers.
    if not values or re.search(r"\d [1-9]\d\d", values[-1][0]):
        return None
    return Unclear.HEDGE if values[-1]["or"] else canonical(values[-1][0])


def _pairs(options: Options) -> tuple[tuple[str, str], ...] | None:
    if options is None:
        return None
    if isinstance(options, Mapping):
        return tuple((str(label), str(text or "")) for label, text in options.items())
    if isinstance(options, str) or not isinstance(options, Iterable):
        raise InputError(
            f"options is {options!r:.80}. Give a list of labels, or a dict of labels to texts."
        )
    return tuple((str(label), "") for label in options)


@lru_cache(maxsize=256)
def _choices(pairs: tuple[tuple[str, str], ...] | None) -> Choices:
    return Choices(None if pairs is None else dict(pairs))


def _extractor(extract: Callable[[str], object] | str | re.Pattern[str]) -> Callable[[str], object]:
    if callable(extract):
        return extract
    try:
        pattern = re.compile(extract)
    except (re.error, TypeError) as error:
        raise InputError(
            f"extract is {extract!r} ({error}). Give a function of a reply, or a regular "
            r"expression such as r'Final: (\w+)'."
        ) from None

    def last_match(text: str) -> str | None:
        matches = list(pattern.finditer(text))
        return matches[-1][matches[-1].lastindex or 0] if matches else None

    return last_match


def _extracted(value: object, choices: Choices) -> Found:
    if value is None or value != value or not str(value).strip():
        return _NOTHING
    if not choices.declared:
        return Found(canonical(value), "extract")
    named = choices.label(str(value)) or read_clause(str(value), choices)
    return Found(named, "extract") if isinstance(named, str) else Found(None, "not an option")
