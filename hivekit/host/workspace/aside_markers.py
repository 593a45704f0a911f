"""Noticing that a message is meant as an aside, however it is dressed.

The reading is generous: a marker that is missed puts private words before the whole desk.
"""

import re

from hivekit.core.masking import code_mask

_DRESS = r"[^\w\n@]{0,12}?_{0,3}"
"""Emphasis, bullets, quotes, brackets and the like."""
_LINE_START = rf"^[ \t]*+(?:\d{{1,3}}[.)])?{_DRESS}(?:<\w{{1,9}}>)?"
_ASIDE = r"(?:aside|asdie|asied|aisde|saide|asside|asid)"
_WORDS = (
    rf"(?:{_ASIDE}s?|whisper(?:s|ing)?|dm|private(?:ly)?(?:[ ](?:aside|message|note))?"
    r"|in[ ]private)"
)
_ADDRESSED = r"[\W_]{0,6}?(?:(?:to|for|with)\b[\W_]{0,4}?)?@"
_MARKER = re.compile(
    rf"""
    {_LINE_START}(?P<opens_line>
        [!\uff01/][*_`]*+(?:{_WORDS}|pm)(?![^\W_]|/)  # !aside, with or without anyone after it
        | {_WORDS}(?=[ ]to[ ]\w++[*_]*+[:)\]])      # (Aside to bo)
        | (?<=<)aside(?=[ ]to=)                     # <aside to="bo">
        | {_WORDS}(?={_ADDRESSED})                  # Aside to @bo, /dm @bo, ! aside @bo
    )
    | (?:[!\uff01(\[][*_`]*+)aside(?={_ADDRESSED})  # the same within a line
    | (?<=[.!?][ ])(?:!aside\b|{_WORDS}(?=[ ]to[ ]@[\w-]++:))  # or opening a later sentence
    | ^[ \t]*+(?P<ahead>(?:@\w[\w-]*+[ ,:]++){{1,9}})[*_`]*+
        (?:!aside\b|[(\[]?{_WORDS}(?=[*_]*+[:)\]]))  # @bo !aside, @bo (aside), @bo, privately:
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NAME = re.compile(
    r"(?:[^\w@]|_|(?:to|for|with|and)\b){0,12}?(@#?\w[^\s,;.?!:)\]}'\"@*`~<]*)", re.IGNORECASE
)
_GOES_ON = re.compile(r"[*_`]*+(?:[ ,&]++(?:and )?)[*_`]*+@", re.IGNORECASE)
_FENCE_ALONE = re.compile(r"\s*(?:(?:```|~~~)\w*\s*)?")


def aside_addressees(text: str) -> list[str] | None:
    """The ``@names`` that a message is an aside to, which may be none. None if it is no aside.

    A marker in code is an example, unless the code opens its line or is the whole message.
    """
    markers = list(_MARKER.finditer(text))
    code = code_mask(text) if markers else ()
    for marker in markers:
        if marker.end() - 1 in code and not _is_dressed_as_code(marker):
            continue
        names = re.findall(r"@[\w-]+", marker["ahead"] or "")
        at = marker.end()
        while name := _NAME.match(text, at):
            is_emphasised = "_" in text[marker.start() : name.start(1)]
            names.append(name[1].rstrip("_") if is_emphasised else name[1])
            at = name.end()
            if not _GOES_ON.match(text, at):
                break
        return list(dict.fromkeys(names))
    return None


def _is_dressed_as_code(marker: re.Match[str]) -> bool:
    if marker["opens_line"] is None:
        return False
    opens_message = marker.start() < 80 and _FENCE_ALONE.fullmatch(marker.string, 0, marker.start())
    return "`" in marker[0] or bool(opens_message)
