"""Rooms, policies and results as static HTML."""

from collections.abc import Collection
from functools import partial
from typing import Any

import pandas as pd
from markupsafe import Markup

from hivekit.core.settings import settings_of
from hivekit.core.values import Policy
from hivekit.lab.rooms import Rooms
from hivekit.lab.statistics import Estimate
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.tuning import Tuned
from hivekit.views.common import html
from hivekit.views.common.figures import picture
from hivekit.views.experiments import plots
from hivekit.views.experiments.heat import HeatMap, heat_html

_ROOMS_SAMPLED = 20_000
_BEST_CELLS_SHOWN = 5
_MOST_ARMS = 30
_OPTIONAL_COLUMNS = ("cost", "tokens", "errors", "pending", "absent", "ungraded", "gain")


def policy_html(policy: Policy) -> Markup:
    settings = list(settings_of(policy))
    rows = [
        {
            "setting": setting.path,
            "value": html.shorten(repr(setting.value), 60),
            "meaning": html.muted(setting.description),
        }
        for setting in settings
    ]
    changed = [place for place, setting in enumerate(settings) if not setting.is_default]
    body = html.table(rows, marked=changed, limit=60) if rows else None
    subtitle = "settings off their defaults are shaded" if changed else ""
    return html.card(type(policy).__name__, body, subtitle=subtitle)


def rooms_html(rooms: Rooms) -> Markup:
    sizes = {"rooms": len(rooms), "members": len(rooms.members), **rooms.settings}
    if rooms.subjects:
        sizes["subjects"] = len(rooms.subjects)
    members = html.text(", ".join(rooms.members[:50]))
    if {"record", "key"} <= rooms.offers and len(rooms):
        accuracy = rooms.take(slice(_ROOMS_SAMPLED)).member_accuracy().sort_values(ascending=False)
        alone = "right alone" + f" (first {_ROOMS_SAMPLED:,} rooms)" * (len(rooms) > _ROOMS_SAMPLED)
        members = html.table(
            [{"member": name, alone: share_html(share)} for name, share in accuracy.items()],
            limit=15,
        )
    shown = {name: value for name, value in sizes.items() if value is not None}
    notes = html.footnotes([rooms.agents, *rooms.notes])
    return html.card("Rooms", html.facts(shown), members, notes, subtitle=rooms.kind)


def results_html(results: Results) -> Markup:
    subtitle = f"{len(results.arms)} arms on {len(results.rooms):,} {results.kind} rooms"
    if not results.arms:
        return html.card("Results", html.footnotes(results.notes), subtitle=subtitle)
    summary = results.summary().sort_values(["accuracy", "calls"], ascending=[False, True])
    chart = tradeoff_html(results, plots.price_of(summary))
    if results.axes:
        surplus = [name for name in summary.index if name in results.swept][_BEST_CELLS_SHOWN:]
        pair = html.columns(heat_html(HeatMap(results)), chart)
        best = html.heading("The most accurate settings")
        parts = [pair, best, summary_html(summary.drop(index=surplus))]
    else:
        advice = html.note(html.text("\n".join(results.advice()))) if len(summary) > 1 else None
        parts = [html.join(advice), summary_html(summary, ceilings=results.ceilings), chart]
    return html.card("Results", *parts, html.footnotes(results.notes), subtitle=subtitle)


def tuned_html(tuned: Tuned) -> Markup:
    title = f"Tuned {type(tuned.best).__name__}"
    if not tuned.holdout.arms:
        return html.card(
            title, holdout_html(tuned), html.heading("Frontier"), html.table(tuned.frontier)
        )
    return html.card(
        title,
        holdout_html(tuned),
        tradeoff_html(tuned.holdout, tuned.cost),
        html.footnotes([tuned.holdout.agents, *(n for n in tuned.notes if n not in tuned.verdict)]),
        subtitle=f"{len(tuned.trials)} trials",
    )


def holdout_html(tuned: Tuned) -> Markup:
    """A search's verdict, and its winner's settings and held-out score."""
    if not tuned.holdout.arms:
        return html.note(tuned.verdict, "warn")
    return html.join(
        html.note(tuned.verdict),
        html.facts({name: str(value) for name, value in tuned.settings.items()}),
        html.heading(f"On {len(tuned.holdout.rooms):,} held-out rooms"),
        summary_html(tuned.holdout.summary(), marked=["tuned"], ceilings=tuned.holdout.ceilings),
    )


def tradeoff_html(results: Results | Tuned, cost: str, marked: Collection[Any] = ()) -> Markup:
    draw = partial(plots.tradeoff, results, cost=cost, marked=marked)
    return picture(lambda ax: draw(ax=ax), f"Accuracy against {cost}", (5.8, 3))


def estimate_html(estimate: Estimate) -> Markup:
    form = "{:.4g}".format
    figures = {
        "estimate": html.MISSING if pd.isna(estimate.value) else form(estimate.value),
        estimate.level: html.interval(estimate.low, estimate.high, form),
        **({} if pd.isna(estimate.p_value) else {"p": f"{estimate.p_value:.2g}"}),
        "n": estimate.n,
    }
    doubt = html.note(estimate.caveat, "warn") if estimate.caveat else None
    return html.join(html.facts(figures), doubt)


def summary_html(
    summary: pd.DataFrame,
    *,
    marked: Collection[str] = (),
    ceilings: Collection[str] = (),
    pickable: bool = False,
) -> Markup:
    """A summary frame as a table. Accuracy and cost come first, where a narrow page has them."""
    extra = [name for name in _OPTIONAL_COLUMNS if name in summary]

    def row(name: Any, values: "pd.Series[Any]") -> dict[str, object]:
        return {
            "arm": html.join(name, " ", html.badge("ceiling") if name in ceilings else None),
            "accuracy": share_html(values["accuracy"]),
            "95% interval": html.block(
                "hk-muted hk-whole", html.interval(values["low"], values["high"])
            ),
            "calls": float(values["calls"]),
            "rounds": float(values["rounds"]),
            **{column: _spent(column, values[column]) for column in extra},
            "decided": html.percent(values["decided"]),
            **({"wrong if decided": _error(values)} if "error_rate" in values else {}),
        }

    rows = [row(name, values) for name, values in summary.head(_MOST_ARMS).iterrows()]
    shaded = [place for place, name in enumerate(summary.index) if name in marked]
    keys = summary.index.tolist() if pickable else []
    table = html.table(
        rows, formats={"cost": price_label}, marked=shaded, keys=keys, limit=_MOST_ARMS
    )
    cut = html.muted(f"The first {len(rows)} of {len(summary):,} arms.")
    return html.join(table, cut if len(rows) < len(summary) else None)


def _error(values: "pd.Series[Any]") -> Markup:
    if pd.isna(values["error_rate"]):
        return html.cell(None)
    spread = html.interval(values["error_low"], values["error_high"])
    return html.block(
        "hk-whole", html.percent(values["error_rate"]), " ", html.muted(f"({spread})")
    )


def _spent(column: str, value: Any) -> Any:
    """A row of a frame holds its counts as floats."""
    return value if column in ("cost", "tokens", "gain") or pd.isna(value) else int(value)


def share_html(share: float) -> Markup:
    return html.block(
        "hk-whole", html.bar(0 if pd.isna(share) else share), " ", html.percent(share)
    )


def price_label(cost: float) -> str:
    return html.MISSING if pd.isna(cost) else f"{cost:,.4g}"
