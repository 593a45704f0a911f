"""Which option a piece of text names, however it is spelt."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from hivekit.core.answers import canonical_number

_OPENERS = "*_`([{\"'“‘«"
_CLOSERS = "*_`)]}\"'”’».,;:!?…。，"
_PAIRS = {")": "(", "]": "[", "}": "{"}
_MATH = re.compile(r"(?:\$|\\\(|\\(?:text|math)\w{0,4}\{)++(?P<inner>[^${}\\]++)(?:\$|\\\)|\})++")
_JOINS_WORDS = re.compile(r"_|(?<=[^\W\d]{2})-(?=[^\W\d]{2})")
_LONGEST_NAME = 400


def trimmed(word: str) -> str:
    """A word without the quotes, emphasis or punctuation around it. ``f(x)`` keeps its bracket."""
    if word.isalnum():
        return word
    body = word.lstrip(_OPENERS)
    bare = body.rstrip(_CLOSERS)
    if dressed := _MATH.fullmatch(bare) or _MATH.fullmatch(body.rstrip("*_`.,;:!?")):
        return dressed["inner"]
    for closer in body[len(bare) :][:8]:
        if bare.count(_PAIRS.get(closer, "\n")) <= bare.count(closer):
            break
        bare += closer
    return bare or word


def folded(text: str) -> str:
    """What all spellings of one option have in common."""
    plain = unicodedata.normalize("NFC", trimmed(text.strip())).replace("’", "'")
    words = " ".join(_JOINS_WORDS.sub(" ", plain).casefold().split())
    if any(map(str.isalpha, words)):
        return words.replace(" ", "")
    return ("%" not in words and canonical_number(words)) or words


def as_topic(answer: str) -> str:
    """A free answer as one word."""
    return "_".join(answer.split())


class DeclaredOptions:
    """A task's options, found by their ids or their texts."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        # An id wins over another option's text. A spelling that two options share names neither.
        self._named = _unshared((folded(text), option) for option, text in texts.items())
        self._named |= _unshared((folded(option), option) for option in texts)
        self._most_words = max(
            len(_JOINS_WORDS.sub(" ", text).split()) for text in [*texts, *texts.values()]
        )

    def opening(self, text: str) -> tuple[str, str] | None:
        """The option that ``text`` begins with, and what follows it."""
        words = list(re.finditer(r"\S++", text[:_LONGEST_NAME]))[: self._most_words]
        for word in reversed(words):
            if option := self.named(text[: word.end()]):
                return option, text[word.end() :]
        return None

    def named(self, written: str) -> str | None:
        """The option whose id or text this is."""
        for spelling in (written, written.rstrip("*_`.,;:!?"), trimmed(written)):
            if spelling in self.texts:
                return spelling
        return self._named.get(folded(written))


@lru_cache(maxsize=256)
def declared_options(texts: tuple[tuple[str, str], ...]) -> DeclaredOptions:
    return DeclaredOptions(dict(texts))


def _unshared(named: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    options: dict[str, str | None] = {}
    for name, option in named:
        options[name] = None if name in options else option
    return options
