"""Asking one model one multiple-choice question, and finding the option in its reply."""

import re
from collections.abc import Mapping

from hivekit.host.models import Reply
from hivekit.host.seats import ChatSeat

_ANNOUNCEMENT = re.compile(
    r"""(?<!wrong\ )(?<!incorrect\ )\banswer\b[*_"'\s]*+
    (?:is\b|(?P<supposed>would\ be\b)|[:=])[:*_"'\s]*+ | \\boxed\{(?:\\text\w*+\{)?""",
    re.IGNORECASE | re.VERBOSE,
)
_LABEL = re.compile(
    r"(?i:option\s++)?[#(\[{$*_\"']{0,4}(?P<label>[A-Za-z]|\d{1,4})(?![^\W_]|'\w|\.\d)"
)
_GOES_ON_AS_PROSE = re.compile(r" (?!because\b|since\b)\w")
_SECOND_LABEL = re.compile(
    r"[)*]*+\s*+(?:(?:or|and|/)\s*+[(*]*+(?:[A-Z]|\d++)\b|,\s*+[(*]*+[A-Z](?:,|\W*+$))"
)
_LONGEST_ANSWER = 400


def poll(seat: ChatSeat, question: str, options: Mapping[str, str]) -> Reply:
    """Put a question to a seat on its own. ``options`` maps each label to its text."""
    listed = "\n".join(f"{label}. {text}" for label, text in options.items())
    noun = "number" if next(iter(options)).isdecimal() else "letter"
    schema = None
    ask = f'Reason briefly if you need to. End with a line that says "Answer:" and one {noun}.'
    if seat.structured:
        ask = f'Reply with one JSON object, whose "answer" is the {noun} of the right option.'
        schema = {
            "type": "object",
            "properties": {"answer": {"type": "string", "enum": list(options)}},
            "required": ["answer"],
            "additionalProperties": False,
        }
    system = [{"role": "system", "content": seat.system}] if seat.system else []
    user = {"role": "user", "content": f"{question}\n\n{listed}\n\n{ask}"}
    return seat.model.complete([*system, user], schema=schema)


def find_choice(text: str, options: Mapping[str, str]) -> str | None:
    """The label of the option that a reply chooses, or None if that is unclear.

    The last "Answer: ..." or ``\\boxed{...}`` that names one option counts. Failing that, the reply
    may open with an option, or be one line that mentions the text of a single option.
    """
    found = list(_ANNOUNCEMENT.finditer(text))
    # "If x were negative, the answer would be C" does not take back an "Answer: B".
    starts = [m.end() for m in found if not m["supposed"]] or [m.end() for m in found]
    for start in reversed(starts[-20:]):
        line = text[start : start + _LONGEST_ANSWER].partition("\n")[0]
        if choice := _opens_with(line, options) or _only_mention(line, options):
            return choice
    if starts or "wrong answer" in text.lower():
        return None
    line, _, rest = text.strip().partition("\n")
    if len(line) > _LONGEST_ANSWER or _opens_with(rest.lstrip()[:_LONGEST_ANSWER], options):
        return None  # It goes through the options one by one.
    return _opens_with(line, options) or (None if rest else _only_mention(line, options))


def _opens_with(line: str, options: Mapping[str, str]) -> str | None:
    match = _LABEL.match(line)
    if not match or _SECOND_LABEL.match(line, match.end()):
        return None
    written = match["label"]
    # "A" and "I" are words too, and so is any letter in lower case.
    if (written in "AI" or written.islower()) and _GOES_ON_AS_PROSE.match(line, match.end()):
        return None
    return written.upper() if written.upper() in options else None


def _only_mention(line: str, options: Mapping[str, str]) -> str | None:
    said = f" {_words(line)} "
    if re.search(r" (?:not|never|isn t|cannot) ", said):
        return next((label for label, text in options.items() if said == f" {_words(text)} "), None)
    found = {label: words for label, text in options.items() if (words := _words(text))}
    found = {label: words for label, words in found.items() if f" {words} " in said}
    # "Mr. X" is no mention where it is only the start of "Mr. X's son".
    longest = max(found, key=lambda label: len(found[label]), default=None)
    if longest is None:
        return None
    rest = said.replace(f" {found.pop(longest)} ", " ")
    twin = any(
        f" {words} " in rest or words == _words(options[longest]) for words in found.values()
    )
    return None if twin else longest


def _words(text: str) -> str:
    return " ".join(re.findall(r"-?\d++(?:[./]\d++)*+|[^\W_]++", text.casefold()))
