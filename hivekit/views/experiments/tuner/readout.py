"""What the tuner shows of an arm, as HTML."""

from functools import partial

import pandas as pd
from markupsafe import Markup

from hivekit.core.settings import settings_of
from hivekit.lab.arms import Arm, Hive
from hivekit.lab.arms.routing.budgets import Budgeted
from hivekit.lab.lint import lint
from hivekit.lab.rooms import Rooms
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.sweep import cell_name
from hivekit.views.common import html
from hivekit.views.common.figures import picture
from hivekit.views.experiments import plots
from hivekit.views.experiments.code import is_fitted
from hivekit.views.experiments.static import summary_html
from hivekit.views.experiments.tuner.bench import CURRENT, Bench, Trial
from hivekit.views.routing.plots import cost_curve

_TONES: dict[str, html.Tone] = {"right": "good", "wrong": "bad"}


def trial_html(bench: Bench, trial: Trial) -> Markup:
    """The headline figures, the plot and the table, then what to know before trusting them."""
    arm, rooms, table = trial.arm, bench.train, bench.table(trial)
    cost, describe = plots.price_of(table), getattr(arm, "describe", None)
    outcomes = (
        html.badge(f"{count:,} {name}", _TONES.get(str(name), "warn"))
        for name, count in trial.results.outcomes().iloc[0].items()
    )
    pins = [html.text(f"{name}: {in_words(pin.arm)}") for name, pin in bench.pins.items()]
    return html.join(
        html.facts(_headline(trial, table.iloc[0], cost)),
        html.block("", Markup(" ").join(outcomes)),
        _plot(bench, arm, table, cost),
        html.code(describe()) if callable(describe) else None,
        summary_html(table, marked=[CURRENT], pickable=True),
        html.folded(html.muted("What the pins are"), *pins) if pins else None,
        html.findings(lint(arm, members=len(rooms.members))) if isinstance(arm, Hive) else None,
        html.folded(html.muted(rooms.agents), html.footnotes(_caveats(arm, rooms))),
    )


def held_out_html(results: Results, looks: int) -> Markup:
    again = f"This is look {looks}. Choosing by these rooms makes them training rooms too."
    summary, cap = results.summary(), getattr(results.arms[CURRENT], "max_cost", None)
    spent = summary[plots.price_of(summary)].drop(CURRENT)
    dearer = ", ".join(map(repr, spent.index[spent > cap])) if cap else ""
    over = f"This advice ignores your max_cost of {cap}, which rules out {dearer}."
    return html.join(
        html.heading(f"On {len(results.rooms):,} held-out rooms"),
        html.note(again, "warn") if looks > 1 else None,
        html.note(html.text("\n".join(results.advice()))),
        html.note(over, "warn") if dearer else None,
        summary_html(summary, marked=[CURRENT], ceilings=results.ceilings),
    )


def in_words(arm: Arm) -> str:
    """Its kind and the settings that are off their defaults: ``Sequential with margin=0.5``."""
    changed = {
        setting.path.removeprefix("policy."): setting.value
        for setting in settings_of(arm)
        if not setting.is_default
    }
    return type(arm).__name__ + f" with {cell_name(changed)}" * bool(changed)


def _headline(trial: Trial, row: "pd.Series[float]", cost: str) -> dict[str, object]:
    gain = trial.gain
    # On the rooms of its own fit, an arm's gain has no honest interval.
    doubt = "flattered by its fit" if is_fitted(trial.arm) else gain.caveat and "rooms missing"
    spread = html.muted(f" ({doubt or html.interval(gain.low, gain.high, html.points)})")
    headline = {
        "accuracy": html.percent(row["accuracy"]),
        f"points against {trial.rival}": html.join(html.points(gain.value), spread),
        "calls": row["calls"],
        "rounds": row["rounds"],
    }
    if cost == "cost":
        headline["cost"] = f"{row['cost']:,.4g}"
    if "abstained" in trial.results.outcomes():
        headline["answered"] = html.percent(row["decided"])
        headline["wrong among those"] = html.percent(row["error_rate"])
    return headline


def _plot(bench: Bench, arm: Arm, table: pd.DataFrame, cost: str) -> Markup:
    draw = partial(plots.tradeoff, table, cost=cost)
    if isinstance(arm, Budgeted):
        draw = partial(cost_curve, bench.curve(arm), budget=arm.max_cost, label=type(arm).__name__)
    return picture(lambda ax: draw(ax=ax), f"Accuracy against {cost}", (5.8, 2.8))


def _caveats(arm: Arm, rooms: Rooms) -> list[str]:
    why = arm.why_readable(rooms)
    slow = [f"The readable engine runs this, since {why}."] if why else []
    flattered = "Choosing on these rooms flatters an arm. Quote the held-out score."
    return [flattered, *filter(None, [arm.modelled(rooms)]), *rooms.notes, *arm.notes(rooms), *slow]
