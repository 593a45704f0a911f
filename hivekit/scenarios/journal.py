"""How claims travel from the kernel to the runner.

They go through a file, since a cell's outputs can be captured or cleared, and a failed claim that
went with them would leave a run that passes.
"""

import os
import threading
from pathlib import Path

from hivekit.core.values import Value
from hivekit.scenarios.baselines import Baseline
from hivekit.scenarios.verdicts import Claim

JOURNAL_VARIABLE = "HIVEKIT_CLAIMS"

_writing = threading.Lock()


class Entry(Value):
    claim: Claim
    baseline: Baseline | None
    """What ``--update`` would store for it."""


def enter(claim: Claim, baseline: Baseline | None) -> None:
    """Tell the runner of a claim, if there is a runner."""
    if path := os.environ.get(JOURNAL_VARIABLE):
        with _writing, Path(path).open("a", encoding="utf-8") as journal:
            journal.write(Entry(claim=claim, baseline=baseline).model_dump_json() + "\n")


def read_journal(path: Path) -> list[Entry]:
    """The entries in order, less a last one that a dying kernel left unfinished."""
    *lines, _ = path.read_bytes().split(b"\n")
    return [Entry.model_validate_json(line) for line in lines]
