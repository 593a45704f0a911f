"""The one place where scores become conclusions: pairing, correction, caveats and advice."""

from hivekit.lab.verdicts.advising import advice
from hivekit.lab.verdicts.caveats import Caveat, NoVerdict
from hivekit.lab.verdicts.table import Entry, ScoreTable

__all__ = ["Caveat", "Entry", "NoVerdict", "ScoreTable", "advice"]
