"""A comparison of two groups, and a model's labels, as HTML."""

from markupsafe import Markup

from hivekit.lab.history import GroupComparison, History, ModelLabels
from hivekit.views.common import figures, html
from hivekit.views.history import plots

_TONES: dict[str, html.Tone] = {"better": "good", "worse": "bad", "in doubt": "warn"}


def comparison_html(comparison: GroupComparison) -> Markup:
    shares = ("accuracy", "low", "high") if comparison.on == "accuracy" else ()
    table = comparison.to_frame().dropna(axis="columns", how="all").reset_index()
    formats = {"cost": _amount} | dict.fromkeys(("low", "high"), _amount)
    return html.card(
        "Comparison",
        html.note(str(comparison), _TONES.get(comparison.verdict, "info")),
        *(html.note(note, "warn") for note in comparison.notes),
        html.table(table, formats=formats | dict.fromkeys(shares, html.percent)),
        figures.picture(
            lambda ax: plots.group_comparison(comparison, ax=ax), str(comparison), (6.4, 1.8)
        ),
        html.muted("Calls, tokens and cost are what a group needs: cached replies count."),
        subtitle=f"by {comparison.by}, on {comparison.on}",
    )


def _amount(value: float) -> object:
    """A cost may be far below a hundredth."""
    return f"{value:.3g}" if abs(value) < 1 else html.cell(value)


def labels_html(labels: ModelLabels[History]) -> Markup:
    table = labels.to_frame()
    counts = table[labels.name].value_counts().rename("items").reset_index()
    statuses = {str(name).capitalize(): n for name, n in table["status"].value_counts().items()}
    return html.card(
        "Model labels",
        html.facts(statuses | {"Calls paid for": labels.spent.calls}),
        *(html.note(note) for note in labels.notes),
        html.table(counts),
        subtitle=f"by {labels.model}",
    )
