"""What a few words name: an option, a number or a short text. Or several, which is no answer."""

import re
from collections.abc import Mapping
from enum import Enum
from functools import cached_property
from string import ascii_uppercase

from hivekit.core.answers.forms import (
    NUMBER,
    canonical,
    canonical_number,
    is_formula,
    quantity,
    undress,
)


class Unclear(Enum):
    """Why words that do speak of the answer name none."""

    HEDGE = "several answers"
    NO_OPTION = "not an option"


Named = str | Unclear | None

_LABEL = (
    r"(?i:(?:options?|choices?|letter)[\s-]++)?(?P<opens>[#(\[{<*_\"' ]{0,5}+)"
    r"(?P<label>[A-Za-z]|\d{1,4}+)(?![^\W_]|['-]\w|[.,/:]\d|\.[A-Za-z]\b|\. [A-Z]\.| ?[=+^]"
    r"|\([a-z\d]|\([^()]{1,9}+\) ?=| ?(?:[≈≤≥<>]|\\approx) ?-?\d)"
)
_OPENING_LABEL = re.compile(_LABEL)
_NEXT_LABEL = re.compile(
    r"[)\]*_\"' ]*+(?P<joint>,? ?\(?(?:(?:and/or|or|and)\b|[/&,|、]|vs\.?|;(?= \W?\w\W*+$))"
    rf"(?: (?:maybe|possibly|perhaps|else|also|rather))?|(?:(?<=\))|(?<=\) ))(?=\()) ?{_LABEL}"
)
_OR_ANOTHER = re.compile(
    r"\.?(?![^.;]*\b[Bb]oth\b)[^.;]*?(?:\b(?:or|and|possibly|(?P<may>(?:could|might) (?:also )?be))"
    r"|,(?= [A-Z]\) )) (?:option )?(?:\((?P<bracketed>[A-Z])\)"
    r"|(?P<bare>[A-Z])(?(may)\b|(?:[).] | \()))"
)
_GOES_ON_AS_PROSE = re.compile(r" (?!(?:because|since|as|or|vs|and|is|which|given)\b)\w")
_IS_A_SUBJECT = re.compile(r"\W*+(?:is|are|was|were|would|does|do|has|have|can|being|I)\b")
_DENIAL = re.compile(
    r" (?:not|never|isn t|cannot|neither|unlikely|incorrect|wrong|ruled? out|eliminated?|excluded?"
    r"|anything but) "
)
_WORD = re.compile(
    rf"(?<![\w.])({NUMBER})(?!\w)|\d++(?:[.,/:]\d++)++|[^\W_]++[+#]*+|[+^%]",
)
# The "no" of "no way" is a part of that word, and never the option "No".
_NO_AS_A_PREFIX = re.compile(r"\bno (?!(?:because|since|as|and|but|or|it|the|i)\b)(?=[a-z])")

FULL_STOP = r"(?<!\b[A-Z])(?<!\b(?:Mr|Dr|St|Mt|Ms|Jr|vs))(?<!\bMrs)[.!?]"
_END_OF_CLAUSE = re.compile(
    rf"{FULL_STOP}(?: |$)|;| - (?=[^\W\d]{{2}})|—| TERMINATE\b"
    r"|,? (?:because|since|which|as (?:it|the|this|shown)|given)\b"
)
_END_OF_QUANTITY = re.compile(
    r"(?<=\D),|, (?=[^\W\d])| \(|: | for (?=\d|all )| ?(?:≈|\\approx)"
    r"| (?:rather than|instead of|after|and it|in \d++ (?:day|week|month|year|hour|minute)s?)\b"
)
_WORKING = re.compile(r" \([^()=]*+=[^()]*+\)$|,? (?:when|with|where|if|at|for) \w ?=.*")
_TWO_NUMBERS = re.compile(
    rf"(?:either |between |maybe )?(?P<one>{NUMBER})(?P<unit>%| [a-z]++)?(?:,? \(?or|,| to| and)"
    rf" (?:maybe |possibly |perhaps )?(?P<other>{NUMBER})(?(unit)(?:(?P=unit)|(?![ %]?\w)))"
)
_ROUGHLY = re.compile(
    r"(?:(?:about|approximately|roughly|around|exactly|indeed|still|therefore|thus|clearly|likely"
    r"|most(?= likely)|probably|actually|definitely|simply|again|then|now|just),? "
    r"|(?:(?:[a-z] ?)?(?:\\approx|≈)|=) ?)*+",
    re.IGNORECASE,
)
_ANY_NUMBER = re.compile(rf"(?<![\w.,/:^]){NUMBER}")
_YES_OR_NO = re.compile(r"(yes|no|true|false)(?:[,.:;!]| -|$)", re.IGNORECASE)
_NO_ANSWER = re.compile(
    r"(?:\W*+|x|\(x\)|letter|, .*|n/a|none of .*|<.*>|\[.*answer.*\]"
    r"|(?:your|my|the) (?:final )?answer"
    r"|(?:i|we|it|this|that|there|let|let's|to|not|as|step|based|sorry|cannot|can't|no idea)\b.*"
    r"|un(?:clear|known|sure|certain|determined|available|changed)|(?:in)?correct|right|wrong"
    r"|clear|obvious|simple|straightforward|consistent|accurate|the same|below|above"
    r"|reasonable|confirmed|verified"
    r"|h+m+|ok(?:ay)?|thanks|thank you|sure|agreed?|hello|hi|done|maybe|pass|terminate|.*:)",
    re.IGNORECASE,
)
_ONLY_DESCRIBES = ("negative", "positive", "valid")
"""In prose these describe the answer. After a label they are one."""
_MOST_WORDS = 12


class Choices:
    """A question's options. With none declared, any capital but the placeholder X may be one."""

    def __init__(self, texts: Mapping[str, str] | None) -> None:
        self.declared = bool(texts)
        self.is_free = texts is not None and not texts
        self.texts = dict.fromkeys(ascii_uppercase.replace("X", ""), "") if texts is None else texts
        self._by_capital = {label.upper(): label for label in self.texts}

    def label(self, written: str) -> str | None:
        return written if written in self.texts else self._by_capital.get(written.upper())

    def named_by(self, clause: str) -> Named:
        """The option with which some undressed words open, by its label or its text."""
        opening = _OPENING_LABEL.match(clause)
        spelt = self._spelt_out(clause)
        # "D. melanogaster" is that option, and not option D.
        if spelt and (not opening or " " in self._words[spelt].strip()):
            named = self.mentioned_in(_first_clause(clause), denials=False)
            return named or (None if self._is_a_number(spelt) else spelt)
        if not opening or not _is_a_label(opening, clause):
            return None
        label = self.label(opening["label"])
        if label is None:
            is_letter = opening["label"].isupper() and opening["label"] != "X"
            # Among options that have no letters, a model may still write "(B) Lima".
            words = clause[opening.end() :].lstrip(".):]*_ ")
            if is_letter and (meant := self._spelt_out(words)) and not self.texts[meant]:
                return self.mentioned_in(_first_clause(words))
            return Unclear.NO_OPTION if self.declared and is_letter and not spelt else None
        return Unclear.HEDGE if self._has_rival(label, clause, opening.end()) else label

    def mentioned_in(self, clause: str, *, denials: bool = True) -> Named:
        """The one option whose text stands among some words."""
        said = _words(clause)
        found = {label: words for label, words in self._words.items() if words in said}
        if not found:
            return self._equal_in_value(clause)
        # "Mr. X" is no mention where it is only the start of "Mr. X's son".
        longest = max(found, key=lambda label: len(found[label]))
        spelling = found.pop(longest)
        rest = said.replace(spelling, " ")
        rivals = [words for words in found.values() if words in rest or words == spelling]
        if denials and _DENIAL.search(rest):
            return None
        if any(f" not{words}" not in rest for words in rivals):
            return Unclear.HEDGE
        if self._is_a_number(longest) and re.search(r"\d| sqrt | pi ", rest):
            value = _number_in(clause)  # The option may be only a term of it.
            return self._equal_in_value(value) if isinstance(value, str) else value
        return longest

    def quoted_in(self, text: str) -> str | None:
        """The one option that stands in a text with both its label and its own words."""
        quoted = {
            label
            for mark in re.finditer(r"(?<![^\s(])([A-Z])[.):] ", text)
            if (label := mark[1]) in self._words
            and _words(text[mark.end() :]).startswith(self._words[label])
        }
        return quoted.pop() if len(quoted) == 1 else None

    @cached_property
    def _words(self) -> dict[str, str]:
        """Each option's text, or its name where that is a word."""
        names = {label: text or label for label, text in self.texts.items()}
        return {
            label: words
            for label, name in names.items()
            if (len(name) > 1 or name != label) and (words := _words(undress(name))).strip()
        }

    def _spelt_out(self, clause: str) -> str | None:
        said = _words(clause) if self.declared else ""
        opening = (label for label, words in self._words.items() if said.startswith(words))
        return max(opening, key=lambda label: len(self._words[label]), default=None)

    def _is_a_number(self, label: str) -> bool:
        return quantity(undress(self.texts[label])) is not None

    def _equal_in_value(self, clause: str) -> str | None:
        value = canonical(clause) if self.declared else None
        equal = [label for label, text in self.texts.items() if value and canonical(text) == value]
        return equal[0] if len(equal) == 1 and not (len(clause) == 1 and clause.isalpha()) else None

    def _has_rival(self, label: str, clause: str, at: int) -> bool:
        """Whether another label is offered beside this one."""
        glossed = _words(_first_clause(clause[at:].lstrip(".):]*_ ")))
        if glossed != self._words.get(label) and glossed in self._words.values():
            return True  # The letter is one option's, and the text another's.
        if _words(clause[at:]).startswith(self._words.get(label, "\0")):
            clause = clause.replace(undress(self.texts[label]), "", 1)  # It may be "(A) and (B)".
        if second := _NEXT_LABEL.match(clause, at):
            is_remark = "or" not in second["joint"] and _IS_A_SUBJECT.match(clause, second.end())
            rival = self.label(second["label"]) if _is_a_label(second, clause) else None
            return rival not in (None, label) and not is_remark
        if later := _OR_ANOTHER.match(clause, at):
            is_remark = _END_OF_CLAUSE.search(clause, at, later.end() - 2) or _DENIAL.search(
                _words(later[0])
            )
            is_remark = is_remark or _IS_A_SUBJECT.match(clause, later.end())
            rival = self.label(later["bracketed"] or later["bare"])
            return rival not in (None, label) and not is_remark
        return False


def read_clause(written: str, choices: Choices, *, in_prose: bool = False) -> Named:
    """The answer with which some words open. Words ``in_prose`` must also look like an answer."""
    text = undress(written).lstrip(":*_ ✅✔✓👉→\ufe0f")
    text = text[_length(_ROUGHLY, text) :]
    if "X" not in choices.texts:
        text = text.removeprefix("(X)").lstrip(": ")
    if re.match(r"(?:either|both) ", text, re.IGNORECASE) and not choices.mentioned_in(text):
        return Unclear.HEDGE
    if named := choices.named_by(text):
        return named
    clause = _unbracketed(_first_clause(text).strip("*_\"'“” "))
    if choices.declared:
        return choices.label(clause) or choices.mentioned_in(clause)
    if (glossed := re.fullmatch(r"[^()]+ \(([A-J])\)", clause)) and not choices.is_free:
        return None if _DENIAL.search(_words(clause)) else glossed[1]
    stressed = [undress(part) for part in re.findall(r"\*\*(.+?)\*\*", written)]
    in_bold = quantity(stressed[0]) if len(stressed) == 1 and stressed[0] in clause else None
    if named := _number_in(clause) or in_bold:
        return named
    if verdict := _YES_OR_NO.match(clause):
        return canonical(verdict[1])
    words = clause.split()
    is_marked = written.lstrip().startswith(("*", '"', "“", "$", "\\", "`")) or is_formula(clause)
    is_a_word = len(words) == 1 and clause not in _ONLY_DESCRIBES
    stands_out = is_marked or is_a_word or not clause.removeprefix("the ")[:1].islower()
    if len(words) > _MOST_WORDS or _NO_ANSWER.fullmatch(clause) or (in_prose and not stands_out):
        return None
    return Unclear.HEDGE if " or " in clause and not is_formula(clause) else canonical(clause)


def _number_in(clause: str) -> Named:
    two = _TWO_NUMBERS.match(clause)
    if two and not re.fullmatch(NUMBER, clause):
        one = quantity(two["one"])
        return one if one == quantity(two["other"]) else Unclear.HEDGE
    if re.search(r"\d", before_working := _WORKING.sub("", clause)):
        clause = before_working
    if "=" in clause and not re.search(r"=.*(?:,|\band\b|\bor\b).*=", clause):
        clause = clause.rpartition("=")[2].strip()
    if (number := quantity(_END_OF_QUANTITY.split(clause)[0])) is not None:
        return number
    # "She makes 18 a day" is a number, and "Apollo 11" a name.
    numbers = _ANY_NUMBER.findall(clause)
    is_sentence = sum(word.isalpha() and word.islower() for word in clause.split()) >= 2
    if len(numbers) == 1 and is_sentence and not is_formula(clause):
        return None if _DENIAL.search(_words(clause)) else canonical_number(numbers[0])
    return None


def _is_a_label(match: re.Match[str], clause: str) -> bool:
    """Whether a letter is no word. "A" and "I" are words too, as is any letter in lower case."""
    written = match["label"]
    may_be_a_word = written in "AI" or written.islower()
    return not (may_be_a_word and _GOES_ON_AS_PROSE.match(clause, match.end()))


def _first_clause(text: str) -> str:
    return _END_OF_CLAUSE.split(text, maxsplit=1)[0]


def _unbracketed(clause: str) -> str:
    """Without the brackets round an opening number, or one that closes what the cue stood in."""
    for opens, closes in ("()", "{}"):
        if clause.count(closes) > clause.count(opens) and "[" not in clause:
            clause = clause.rpartition(closes)[0].rstrip(". ")
    return re.sub(rf"^\(({NUMBER})\)(?= [a-z]|$)", r"\1", clause)


def _length(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0


def _words(text: str) -> str:
    """Lower-case words and whole numbers, each between spaces."""
    found = _WORD.finditer(_NO_AS_A_PREFIX.sub("no", text.casefold()).replace("percent", "%"))
    return f" {' '.join((word[1] and canonical_number(word[1])) or word[0] for word in found)} "
