"""How claims travel from the kernel to the runner: inside the outputs of their cells."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from hivekit.scenarios.baselines import Baseline
from hivekit.scenarios.notebooks import Cell
from hivekit.scenarios.verdicts import Claim

_CLAIM = "application/vnd.hivekit.claim.v1+json"


def current_kernel() -> Any:
    """The running Jupyter kernel, if this is one."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return getattr(shell, "kernel", None)


class _ShownClaim(Claim):
    def _ipython_display_(self) -> None:
        """Its line is already under the cell, also when it is the cell's last expression."""


def publish(claim: Claim, candidate: Baseline | None) -> Claim:
    """Show a claim's line. ``candidate`` is what ``--update`` would store as its baseline."""
    if current_kernel() is None:
        print(claim)
        return claim
    from IPython.display import display

    from hivekit.scenarios.claim_view import claim_html
    from hivekit.views.common.html import styled

    payload = {
        "claim": claim.model_dump(mode="json"),
        "baseline": candidate and candidate.model_dump(mode="json"),
    }
    line = {"text/plain": str(claim), "text/html": str(styled(claim_html(claim)))}
    display({**line, _CLAIM: payload}, raw=True)
    return _ShownClaim(**dict(claim))


def claims_in(cells: Iterable[Cell]) -> tuple[Claim, ...]:
    return tuple(Claim.model_validate(payload["claim"]) for payload in _payloads(cells))


def baselines_in(cells: Iterable[Cell]) -> list[Baseline]:
    candidates = (payload["baseline"] for payload in _payloads(cells))
    return [Baseline.model_validate(candidate) for candidate in candidates if candidate]


def _payloads(cells: Iterable[Cell]) -> Iterator[dict[str, Any]]:
    for cell in cells:
        for output in cell.get("outputs", ()):
            if _CLAIM in output.get("data", ()):
                yield output["data"][_CLAIM]
