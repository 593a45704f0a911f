"""A cell that gives the figures which the tuner shows."""

from textwrap import indent

from hivekit.lab.arms import Arm
from hivekit.lab.studies.results import Results
from hivekit.views.common.widget import View
from hivekit.views.experiments.code import as_code, variable_of
from hivekit.views.experiments.tuner.bench import CURRENT, Bench

_TRAIN = "tuner_train"


def script_of(bench: Bench, arm: Arm, rooms: str, *, held_out: bool) -> str:
    """``rooms`` is an expression for the rooms that ``bench`` split."""
    extra = {name: bench.fitted(each) for name, each in bench.extra.items()}
    arms = {CURRENT: arm, **extra, **bench.pinned}
    entries = [f"{name!r}: {as_code(each, _TRAIN)}," for name, each in arms.items()]
    entries.insert(1, f"**hk.arms.baselines({_TRAIN}),")
    lines = [
        "import hivekit as hk",
        "",
        f"{_TRAIN}, tuner_test = {rooms}.split(test={bench.test_share!r}, seed={bench.seed!r})",
        "tuner_arms = {",
        indent("\n".join(entries), "    "),
        "}",
        f"print(hk.compare({_TRAIN}, tuner_arms).summary())",
    ]
    return "\n".join(lines + ["print(hk.compare(tuner_test, tuner_arms).summary())"] * held_out)


def rooms_in_code(tuner: View) -> str:
    """An expression for a tuner's rooms, in the names that the notebook has."""
    subject = variable_of({"{}": tuner.subject, "{}.subject": tuner})
    if isinstance(tuner.subject, Results):
        return variable_of({"{}": tuner.subject.rooms}) or f"{subject or 'results'}.rooms"
    return subject or "rooms"
