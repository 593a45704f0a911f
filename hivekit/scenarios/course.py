"""The notebooks that ship with hivekit. The demo is the first of them."""

import re
import shutil
from pathlib import Path
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.files import shipped
from hivekit.scenarios.runner import run_scenario
from hivekit.scenarios.runs import Run

_WHERE_OPTIONS_GO = (
    "\nThe demo takes --encoding. To set another option, run `hivekit init DIR` and edit "
    "tune_quorum.ipynb."
)
_COLUMNS = {
    **dict.fromkeys(("accuracy", "low", "high", "decided"), "{:.1%}".format),
    **dict.fromkeys(("calls", "rounds"), "{:.2f}".format),
}


def copy_course(folder: Path) -> list[Path]:
    """Copy the notebooks, their suite and its baselines. No file that differs is overwritten."""
    course = shipped("notebooks")
    sources = [
        path
        for pattern in ("*.ipynb", "*.toml", "*.md", "baselines/*.json")
        for path in sorted(course.glob(pattern))
    ]
    targets = {source: folder / source.relative_to(course) for source in sources}
    for source, target in targets.items():
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise InputError(
                f"{target} exists and differs. Move it away, or choose another folder."
            )
    for source, target in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    return list(targets.values())


def demo_parameters(answers: Path | None, encoding: str) -> dict[str, Any]:
    """The notebook's parameters. A bad file is better refused here than in a cell's traceback."""
    if answers is None:
        return {}
    from hivekit.lab.readers import read_answers

    try:
        read_answers(answers, encoding=encoding).split()
    except InputError as error:
        where = _WHERE_OPTIONS_GO if re.search(r"\b\w+=", str(error)) else ""
        raise InputError(f"{error}{where}") from error
    return {"answers": answers, "encoding": encoding}


def run_demo(parameters: dict[str, Any], out: Path) -> tuple[Run, str]:
    """The run, and its finding as text for a terminal."""
    run = run_scenario(shipped("notebooks") / "tune_quorum.ipynb", parameters, out=out)
    if run.error:
        return run, run.error
    recorded = run.values()
    table = recorded["held_out"][list(_COLUMNS)].to_string(formatters=_COLUMNS, index_names=False)
    return run, f"{table}\n\n{recorded['headline']}\n"
