"""One spelling for each answer, so that equal answers are equal strings."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

LONGEST_ANSWER = 400

_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–’\u00a0\u2009\u202f\u3000。【】", "--'    .[]"
)
_LATEX_WRAPPER = re.compile(
    r"\\(?:text\w{0,6}|math(?:rm|bf|it|sf|tt)|boldsymbol|mbox|boxed|fbox)\s?\{([^{}]{0,400}+)\}"
)
_THOUSANDS_MARK = re.compile(r"(?<=\d)(?:\{,\}|,\\!|\\[,!])\s?(?=\d{3})")
_DEGREES = re.compile(r"\^\s?(?:\\circ|\{\\circ\})|\\degree")
_DRESS = re.compile(
    r"\\[()\[\]!]|\\(?:left|right|displaystyle)\b|\\(?=[%#&])"
    r"|\b(?:US(?=\\?\$)|(?:USD|EUR|GBP|INR|Rs\.?) ?(?=\d))"
    r"|(?<!\d)(?:\\?[$€£¥₹]|\*\*|__|`)++|(?:\\?[$€£¥₹]|\*\*|__|`)++(?!\d)"
)
_SPELT_SIGN = re.compile(r"(?:^|(?<= is ))(?:[Nn]egative|[Mm]inus) (?=\d)")
_LATEX_SPACE = re.compile(r"\\[,;: ]|\\q?quad\b|~")

_VULGAR = "[¼½¾⅐-⅞]"
_FRACTION = rf"(?:\\[dt]?frac(?:\{{-?\d++\}}\{{\d++\}}|\d\d)|(?!0\d)\d++ ?/ ?\d++|{_VULGAR})"
_SPACED = r"[1-9]\d{0,2}(?: \d{3}(?![-\d/]))++"
_DECIMAL = rf"(?:[1-9]\d{{0,2}}(?:,\d{{3}})++(?:\.\d++)?|(?:{_SPACED}|\d++)(?:[.,]\d++)?|\.\d++)"
_POWER = r"(?:[eE][-+]?\d{1,3}|\s?(?:\\times|\\cdot|[×x*])\s?10\^\{?-?\d{1,3}\}?)"
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
NUMBER = (
    rf"[-+]?(?:(?:\d++(?: and | |(?=\\|{_VULGAR})))?{_FRACTION}"
    rf"|{_DECIMAL}{_POWER}?(?: (?:{'|'.join(_SCALES)})\b)?)(?![.,/:]?\d)"
)
"""A whole written number: never a part of a longer one, of a date or of a time."""

_PARTS = re.compile(
    rf"(?P<sign>[-+]?)(?:(?:(?P<whole>\d++)(?: and | |(?=\\|{_VULGAR})))?(?P<fraction>{_FRACTION})"
    rf"|(?P<decimal>{_DECIMAL})(?P<power>{_POWER})?(?: (?P<scale>{'|'.join(_SCALES)}))?)"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_MONTHS = r"jan|feb|apr|aug|sept|octob|novem|decem|(?:mar|march|may|june?|july?|sep|oct|nov|dec)\b"
_NOT_A_UNIT = (
    rf"(?i:{_MONTHS}|[ap]\.?m\b|b\.?c|or\b|pi\b|π|(?-i:(?![JNVW]))[a-fijn-rtu-z]\b"
    r"|(?<=\d )(?:squared|cubed|factorial|hundred|halves|thirds?|(?:four|fif|six|eigh|ten)ths)\b)"
)
_UNIT = (
    r"(?: ?[%°][CF]?|(?:[kcm]?[gm](?:/[hs])?|m[lL]|ft|lbs?|oz|mph|min|hrs?|st|nd|rd|th)\b)?"
    rf"(?: (?!{_NOT_A_UNIT})[^\W\d]++(?:[/'.-][^\W\d]++)*+)*+"
)
_QUANTITY = re.compile(rf"(?P<number>{NUMBER}){_UNIT}(?:(?<=[a-z])(?:\^\{{?[23]\}}?|[²³]))?")
_LETTER = re.compile(r"[(\[]?([A-Za-z])[)\]]?|\(?([A-Z])\)\s.*")
_LETTERS = re.compile(r"[A-Za-z](?: ?, ?[A-Za-z])++")
_RAISED = re.compile("[⁰¹²³⁴-⁹⁻]+")
_FORMULA = re.compile(r"\\[a-z]|[\^=]|[\w)] ?[+*] ?[\w(]")
_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_COUNTS = f"zero {_ONES} {_TEENS}".split() + [
    f"{tens}-{ones}".rstrip("-") for tens in _TENS.split() for ones in ("", *_ONES.split())
]
_SAME_AS = {"true": "yes", "false": "no"} | {word: str(n) for n, word in enumerate(_COUNTS)}


def plain_characters(text: str) -> str:
    """Text with full-width forms, odd spaces and minus signs as their ASCII twins."""
    return text if text.isascii() else text.translate(_PLAIN_FORMS)


def undress(text: str) -> str:
    """Text without Markdown emphasis, LaTeX wrappers and currency signs. No digits are joined."""
    text = _DEGREES.sub("°", _THOUSANDS_MARK.sub(",", plain_characters(text)))
    for _ in range(3):
        text = _LATEX_WRAPPER.sub(r" \1 ", text)
    return _SPELT_SIGN.sub("-", " ".join(_LATEX_SPACE.sub(" ", _DRESS.sub("", text)).split()))


def canonical_text(answer: str) -> str | None:
    """Text that ignores case, spacing, surrounding quotes and closing punctuation.

    >>> canonical_text(' "Media  Tour." ')
    'media tour'
    """
    if not answer.isascii():  # Or the compatibility forms would make 102 of 10², and 21 of 2½.
        answer = re.sub(rf"(?<=\d)(?={_VULGAR})", " ", _RAISED.sub(r"^\g<0>", answer))
    words = " ".join(unicodedata.normalize("NFKC", answer).casefold().split())
    return words.lstrip("\"'“‘* ").rstrip("\"'”’*.!?,;: ") or words or None


def canonical_number(answer: str) -> str | None:
    """The exact value: ``0.5``, ``1/2``, ``0,50``, ``50%`` and ``$\\frac{1}{2}$`` are all ``0.5``.

    A comma or space before three digits, as in ``1,250``, marks thousands. No number gives None.

    >>> canonical_number("50%")
    '0.5'
    """
    if len(answer) > LONGEST_ANSWER // 2:
        return None
    text = _bare(undress(answer))
    if text.startswith("\\boxed{"):
        text = text.removeprefix("\\boxed{").removesuffix("}").strip()
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    parts = _PARTS.fullmatch(text)
    value = parts and _value(parts)
    if value is None:
        return None
    value /= scale
    decimal = Decimal(value.numerator) / value.denominator
    return f"{decimal:f}" if decimal == value else str(value)


def quantity(text: str) -> str | None:
    """The number in undressed text such as ``18``, ``18 eggs a day`` or ``25%``, or None."""
    found = _QUANTITY.fullmatch(re.sub(r" an? ", " per ", text))
    return canonical_number(found["number"] if found else text.removesuffix("%"))


def canonical(answer: object) -> str | None:
    """One spelling for an answer or a gold, as :func:`find_answer` gives it.

    ``(b)`` is ``B``, ``$1,250.00`` is ``1250`` and ``True`` is ``yes``. A unit is dropped, and a
    percent sign is one.

    >>> canonical("$1,250.00")
    '1250'
    """
    if answer is None:
        return None
    written = str(answer).strip()
    if len(written) > LONGEST_ANSWER:
        return canonical_text(written)
    text = _bare(undress(written))
    if letter := _LETTER.fullmatch(text):
        return (letter[1] or letter[2]).upper()
    if _LETTERS.fullmatch(text):
        return text.replace(" ", "").lower()
    if (number := quantity(text)) is not None:
        return number
    if is_formula(text):
        return re.sub(r"\\[dt]frac", r"\\frac", re.sub(r"(?<![a-z]) | (?![a-z])", "", text))
    folded = canonical_text(text)
    return folded and _SAME_AS.get(folded, folded.removeprefix("the "))


def is_formula(text: str) -> bool:
    return bool(_FORMULA.search(text))


def _bare(text: str) -> str:
    return text.lstrip("*_\"'“ ").rstrip("*_\"'”. ")


def _value(parts: re.Match[str]) -> Fraction | None:
    if fraction := parts["fraction"]:
        if len(fraction) == 1:
            fraction = unicodedata.normalize("NFKC", fraction)
        terms = re.findall(r"-?\d+", fraction)
        above, below = terms if len(terms) == 2 else terms[0]  # \frac12 has no braces.
        if not int(below):
            return None
        value = int(parts["whole"] or 0) + Fraction(int(above), int(below))
    else:
        digits = parts["decimal"]
        comma = "" if _THOUSANDS.fullmatch(digits) else "."
        value = Fraction(digits.replace(",", comma).replace(" ", ""))
        if parts["power"]:
            value *= Fraction(10) ** int(re.findall(r"-?\d+", parts["power"])[-1])
        value *= _SCALES.get(parts["scale"], 1)
    return -value if parts["sign"] == "-" else value
