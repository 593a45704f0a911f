"""The HTML that views are made of.

Every function escapes the text it is given and passes ``Markup`` through, so they nest freely and
text from users and models stays text.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from numbers import Integral, Real
from typing import Any, Literal

import pandas as pd
from markupsafe import Markup, escape

from hivekit.core.findings import Finding

Tone = Literal["plain", "info", "good", "warn", "bad"]

# MathJax leaves these classes alone, so that "$x$" in a reply is not typeset.
ROOT_CLASSES = ("hk", "tex2jax_ignore", "mathjax_ignore")
MISSING = "–"


@cache
def stylesheet() -> Markup:
    css = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    return Markup("<style>{}</style>").format(Markup(re.sub(r"/\*.*\*/\n", "", css)))


def styled(body: Markup) -> Markup:
    """A whole cell output: ``body`` with the shared look."""
    return Markup('<div class="{}">{}{}</div>').format(" ".join(ROOT_CLASSES), stylesheet(), body)


def join(*parts: object) -> Markup:
    """The parts one after another, leaving out ``None``."""
    return Markup().join(escape(part) for part in parts if part is not None)


def block(css_class: str, *parts: object) -> Markup:
    return Markup('<div class="{}">{}</div>').format(css_class, join(*parts))


def title(name: object, subtitle: object = "") -> Markup:
    return block("hk-title", name, " ", muted(subtitle))


def card(name: object, *parts: object, subtitle: object = "") -> Markup:
    """The frame of a static view."""
    return block("hk-card", title(name, subtitle), *parts)


def heading(name: object) -> Markup:
    return block("hk-heading", name)


def muted(*parts: object) -> Markup:
    return Markup('<span class="hk-muted">{}</span>').format(join(*parts))


def text(content: object) -> Markup:
    """Prose with its line breaks kept."""
    return block("hk-text", content)


def code(content: object) -> Markup:
    """A prompt or program, exactly as written."""
    return block("hk-code", content)


def folded(summary: object, *parts: object) -> Markup:
    return Markup("<details><summary>{}</summary>{}</details>").format(summary, join(*parts))


def badge(label: object, tone: Tone = "plain") -> Markup:
    return Markup('<span class="hk-badge hk-{}">{}</span>').format(tone, label)


def note(message: object, tone: Tone = "info") -> Markup:
    return block(f"hk-note hk-{tone}", message)


def findings(found: Iterable[Finding]) -> Markup:
    """Lint findings, each with its remedy."""
    return join(*(note(join(each.message, " ", muted(each.remedy)), "warn") for each in found))


def footnotes(notes: Iterable[str]) -> Markup:
    return join(*(block("hk-footnote", each) for each in notes))


def pickable(key: object) -> Markup:
    """The attributes that let a tag be picked within a ``Clickable``, by pointer or by Enter."""
    return Markup(' data-pick="{}" tabindex="0"').format(key)


def facts(values: Mapping[str, object]) -> Markup:
    """A row of headline values, each under its label."""
    pair = Markup("<div>{}<b>{}</b></div>")
    return block("hk-facts", *(pair.format(muted(k), cell(v)) for k, v in values.items()))


def columns(*parts: object) -> Markup:
    """Parts side by side, which wrap on a narrow page."""
    return block("hk-columns", *(block("", part) for part in parts))


def bar(fraction: float, tone: Tone = "info") -> Markup:
    width = 100 * min(max(fraction, 0), 1)
    shape = Markup('<span class="hk-bar hk-{}"><span style="width:{:.1f}%"></span></span>')
    return shape.format(tone, width)


def percent(fraction: float | None) -> str:
    return MISSING if fraction is None or math.isnan(fraction) else f"{fraction:.1%}"


def points(fraction: float | None) -> str:
    """A difference of two fractions, in signed percentage points."""
    return MISSING if fraction is None or math.isnan(fraction) else f"{100 * fraction:+.1f}"


def interval(low: float, high: float, form: Callable[[float], str] = percent) -> str:
    return MISSING if math.isnan(low) else f"{form(low)} to {form(high)}"


def shorten(content: str, limit: int = 160) -> str:
    return content if len(content) <= limit else f"{content[:limit]}…"


def cell(value: object) -> Markup:
    """A value as a table shows it. What is missing is a dash, never a zero."""
    if value is None or value is pd.NA or value is pd.NaT:
        return escape(MISSING)
    if isinstance(value, bool) or not isinstance(value, Real):
        return escape(value)
    if isinstance(value, Integral):
        return escape(f"{value:,}")
    return escape(MISSING if math.isnan(value) else f"{value:,.2f}")


def table(
    rows: pd.DataFrame | Sequence[Mapping[str, object]],
    *,
    formats: Mapping[str, Callable[[Any], object]] | None = None,
    marked: Collection[int] = (),
    keys: Sequence[object] = (),
    limit: int = 20,
) -> Markup:
    """A table of at most ``limit`` rows, with those at the ``marked`` positions highlighted.

    A frame's index is not shown. ``keys`` makes the rows :func:`pickable`.
    """
    shown: Sequence[Mapping[Any, object]] = (
        rows.head(limit).to_dict("records") if isinstance(rows, pd.DataFrame) else rows[:limit]
    )
    if not shown:
        return block("hk-muted", "None.")
    forms = formats or {}
    aligned = {
        name: "hk-number" if any(_is_number(row[name]) for row in shown) else ""
        for name in shown[0]
    }

    def line(tag: str, values: Mapping[Any, object], place: int | None = None) -> Markup:
        entry = Markup('<{0} class="{1}">{2}</{0}>')
        cells = (entry.format(tag, aligned[name], cell(values[name])) for name in aligned)
        key = pickable(keys[place]) if keys and place is not None else ""
        shade = "hk-marked" if place in marked else ""
        return Markup('<tr class="{}"{}>{}</tr>').format(shade, key, join(*cells))

    body = (
        line(
            "td",
            {name: forms.get(str(name), cell)(value) for name, value in row.items()},
            position,
        )
        for position, row in enumerate(shown)
    )
    whole = Markup('<table class="hk-table"><thead>{}</thead><tbody>{}</tbody></table>').format(
        line("th", {name: name for name in aligned}), join(*body)
    )
    more = muted(f"The first {limit} of {len(rows):,} rows.") if len(rows) > limit else None
    return block("hk-scroll", whole, more)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
