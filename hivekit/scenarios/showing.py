"""Shows a claim's line where it is made."""

import sys
from typing import Any

from hivekit.scenarios.verdicts import Claim


def kernel_shell() -> Any:
    """The IPython shell, if this code runs in a Jupyter kernel."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


class _ShownClaim(Claim):
    """Shows nothing as the last expression of the cell that made it, whose line is there."""

    _cell: int

    def _ipython_display_(self) -> None:
        if kernel_shell().execution_count != self._cell:
            _display(Claim(**dict(self)))


def show(claim: Claim) -> Claim:
    """Print the line, or in a kernel display it. Gives the claim to return to the caller."""
    if kernel_shell() is None:
        print(claim)
        return claim
    _display(claim)
    shown = _ShownClaim(**dict(claim))
    shown._cell = kernel_shell().execution_count
    return shown


def _display(claim: Claim) -> None:
    from IPython.display import display

    display(claim)
