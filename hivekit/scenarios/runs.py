"""The result of one scenario run, its JSON file, and many of them as a frame."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from markupsafe import Markup
from pydantic import ConfigDict, Field

from hivekit.core.errors import InputError
from hivekit.core.values import Value, explained
from hivekit.scenarios.baselines import Baseline
from hivekit.scenarios.claims import Claim, Verdict, claim_html
from hivekit.views.common import html

if TYPE_CHECKING:
    import pandas as pd

RESULT_FILE = "result.json"
REPORT_FILE = "report.html"


class Run(Value):
    """One execution of a notebook with one set of parameters."""

    model_config = ConfigDict(ser_json_inf_nan="null")

    format: Literal["hivekit.run"] = "hivekit.run"
    version: Literal[1] = 1
    notebook: str
    verdict: Verdict
    claims: tuple[Claim, ...]
    error: str | None
    """Which cell stopped the run, and why."""
    parameters: dict[str, Any]
    """Every parameter, with its default where none was given."""
    seed: Any
    recorded: dict[str, Any]
    """The recorded values in JSON form. :meth:`values` gives frames as frames."""
    versions: dict[str, str]
    inputs: dict[str, str]
    """SHA-256 by file name."""
    started_at: str
    seconds: float
    folder: Path = Field(default=Path(), exclude=True)
    """Where the executed notebook, the report and the result are."""
    baselines: tuple[Baseline, ...] = Field(default=(), exclude=True)
    """What ``hivekit check --update`` would store. A run read from its file has none."""
    broken: tuple[Claim, ...] = Field(default=(), exclude=True)
    """The failed claims that no new baseline would mend."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(
                f"{path} is not valid JSON: {error}. Run the scenario again."
            ) from None
        with explained(f"{path} is no result that this hivekit can read"):
            return cls.model_validate(stored).model_copy(update={"folder": path.parent})

    @property
    def executed(self) -> Path:
        return self.folder / self.notebook

    @property
    def report(self) -> Path:
        return self.folder / REPORT_FILE

    def values(self) -> dict[str, Any]:
        """Everything that the notebook recorded, read back from the executed notebook."""
        from hivekit.scenarios.recording import recorded_in

        return recorded_in(json.loads(self.executed.read_bytes()))

    def explanation(self) -> list[str]:
        """A line for each claim that holds, then :meth:`problems`."""
        return [str(claim) for claim in self.claims if claim] + self.problems()

    def problems(self) -> list[str]:
        """A line for each thing that kept the run from passing."""
        if self.verdict is Verdict.NO_CLAIMS:
            return ["NO CLAIMS  The notebook ran, but never called hk.expect."]
        unmet = [str(claim) for claim in self.claims if not claim]
        return [*unmet, f"ERROR  {self.error}"] if self.error else unmet

    def __repr__(self) -> str:
        held = f"{sum(map(bool, self.claims))} of {len(self.claims)}"
        return f"<Run of {self.notebook}: {self.verdict}, {held} claims hold>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        files = html.block("hk-footnote", f"The files are in {self.folder}")
        return str(html.styled(run_html(self) + files))


def read_runs(folder: str | Path) -> "pd.DataFrame":
    """Every run under ``folder``, one to a row.

    The columns are ``notebook``, ``verdict``, ``claims``, ``passed``, ``started_at``, ``seconds``
    and ``folder``, then ``parameters.NAME`` and ``recorded.NAME``. A recorded frame gives a column
    for each cell, such as ``recorded.results.hive.accuracy``.

    >>> hk.read_runs("hivekit-runs").groupby("notebook")["verdict"].value_counts()
    """
    import pandas as pd

    runs = [Run.read(path) for path in sorted(Path(folder).rglob(RESULT_FILE))]
    if not runs:
        raise InputError(f"There is no {RESULT_FILE} under {folder}. Pass the --out of a run.")
    rows = [
        {
            "notebook": run.notebook,
            "verdict": run.verdict.value,
            "claims": len(run.claims),
            "passed": sum(map(bool, run.claims)),
            "started_at": pd.Timestamp(run.started_at),
            "seconds": run.seconds,
            "folder": str(run.folder),
            "parameters": run.parameters,
            "recorded": run.recorded,
        }
        for run in runs
    ]
    return pd.json_normalize(rows)


def run_html(run: Run) -> Markup:
    """A run's verdict and headline, over its claims. These are folded away if all is well."""
    headline, passed = run.recorded.get("headline"), run.verdict is Verdict.PASS
    tally = f"{sum(map(bool, run.claims))} of {len(run.claims)} claims hold"
    lines = html.join(*map(claim_html, run.claims))
    return html.card(
        html.join(run.notebook, " ", html.badge(run.verdict, run.verdict.tone)),
        html.note(run.error, "bad") if run.error else None,
        html.note(html.text(headline)) if isinstance(headline, str) else None,
        html.folded(tally, lines) if passed else html.join(html.muted(tally), lines),
        subtitle=run.started_at,
    )
