"""The demo: the course's first notebook, on the bundled answers or the user's."""

from pathlib import Path

from hivekit.host.files import shipped
from hivekit.scenarios.runner import run_scenario
from hivekit.scenarios.runs import Run

_COLUMNS = {
    **dict.fromkeys(("accuracy", "low", "high", "decided"), "{:.1%}".format),
    **dict.fromkeys(("calls", "rounds"), "{:.2f}".format),
}


def run_demo(answers: Path | None, out: Path) -> tuple[Run, str]:
    """The run, and its finding as text for a terminal."""
    if answers is not None:
        from hivekit.lab.readers import read_answers

        read_answers(answers)  # A bad file is better refused here than in a cell's traceback.
    parameters = {} if answers is None else {"answers": answers}
    run = run_scenario(shipped("notebooks") / "tune_quorum.ipynb", parameters, out=out)
    if run.error:
        return run, run.error
    recorded = run.values()
    table = recorded["held_out"][list(_COLUMNS)].to_string(formatters=_COLUMNS, index_names=False)
    return run, f"{table}\n\n{recorded['headline']}\n"
