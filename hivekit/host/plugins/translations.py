"""A package's texts in each of its languages."""

import re
from collections.abc import Iterator, Set

from pydantic import ConfigDict, Field, ValidationError

from hivekit.core.values import Value
from hivekit.hooks import PLACEHOLDER, nearest_locale
from hivekit.host.plugins.diagnostics import Diagnostic, found, worded

MAX_KEYS = 256
MAX_TEXT_BYTES = 4096
MAX_NOTICE_KEY_BYTES = 128

_AT = "extensions.openagent.i18n"
_LANGUAGE_TAG = re.compile(
    r"""[a-z]{2,3}(-[a-z]{3}){0,3}                # language
        (-[a-z]{4})? (-([a-z]{2}|\d{3}))?         # script, region
        (-([a-z\d]{5,8}|\d[a-z\d]{3}))*           # variants
        (-[a-wyz\d](-[a-z\d]{2,8})+)*             # extensions
        (-x(-[a-z\d]{1,8})+)? | x(-[a-z\d]{1,8})+ # private use
    """,
    re.VERBOSE | re.ASCII,
)


class Translations(Value):
    """One flat map of texts for each locale. Once loaded, every tag is in lower case."""

    model_config = ConfigDict(strict=True)

    supported_locales: list[str] = Field(min_length=1, max_length=32)
    default_locale: str
    translations: dict[str, dict[str, str]]

    def lookup(self, key: str, locale: str) -> str | None:
        """The text for the exact tag, else for its base language, else for the default locale."""
        nearest = nearest_locale(locale, self.translations, self.default_locale)
        return self.translations[nearest].get(key)


def read_translations(
    given: object, required: Set[str]
) -> tuple[Translations | None, list[Diagnostic]]:
    """The translations, or None and their faults. Each locale must have the ``required`` keys."""
    try:
        written = Translations.model_validate(given)
    except ValidationError as error:
        return None, [found("bad_i18n", *worded(problem, _AT)) for problem in error.errors()]
    faults = list(_locale_faults(written)) or list(_text_faults(written.translations, required))
    if faults:
        return None, [found("bad_i18n", f"{_AT}.{at}", message) for at, message in faults]
    return Translations(
        supported_locales=[tag.lower() for tag in written.supported_locales],
        default_locale=written.default_locale.lower(),
        translations={tag.lower(): texts for tag, texts in written.translations.items()},
    ), []


def _locale_faults(written: Translations) -> Iterator[tuple[str, str]]:
    locales = [tag.lower() for tag in written.supported_locales]
    for index, tag in enumerate(locales):
        if not _LANGUAGE_TAG.fullmatch(tag):
            yield "supported_locales", f"{tag!r} is not a BCP 47 tag, such as 'en' or 'pt-BR'."
        elif tag in locales[:index]:
            yield "supported_locales", f"{tag!r} is listed twice, letter case aside."
    if written.default_locale.lower() not in locales:
        yield "default_locale", f"{written.default_locale!r} is not among the supported locales."
    maps = sorted(tag.lower() for tag in written.translations)
    if maps != sorted(set(locales)):
        yield "translations", f"It has maps for {maps}. Give one for each of {locales}."


def _text_faults(maps: dict[str, dict[str, str]], required: Set[str]) -> Iterator[tuple[str, str]]:
    notices = {key for texts in maps.values() for key in texts if _is_notice(key)}
    placeholders: dict[str, set[str]] = {}
    for locale, texts in maps.items():
        at = f"translations.{locale}"
        if len(texts) > MAX_KEYS:
            yield at, f"It has {len(texts)} keys, and the limit is {MAX_KEYS}."
            return
        for key in sorted({*required, *notices} - texts.keys()):
            yield at, f"{key!r} is missing. Every locale needs it."
        for key, text in texts.items():
            used = set(re.findall(PLACEHOLDER, text))
            if key not in required and key not in notices:
                yield (
                    at,
                    f"{key!r} matches nothing in the manifest, and is no 'notice.<key>' of at most "
                    f"{MAX_NOTICE_KEY_BYTES} bytes. Rename or remove it.",
                )
            elif not text.strip() or _size(text) > MAX_TEXT_BYTES:
                yield at, f"{key!r} must be text that is not blank, of at most 4096 bytes."
            elif used != (expected := placeholders.setdefault(key, used)):
                yield (
                    at,
                    f"{key!r} has the placeholders {sorted(used)}, "
                    f"where another locale has {sorted(expected)}.",
                )


def _is_notice(key: str) -> bool:
    return key.startswith("notice.") and len("notice.") < _size(key) <= MAX_NOTICE_KEY_BYTES


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
