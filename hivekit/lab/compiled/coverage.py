"""What the compiled engine leaves to the readable one."""

from hivekit.core.deliberation import EpisodePolicy
from hivekit.lab.participants import Advocate, Participant, Sharer

MAX_TURNS = 5_000
ENDINGS = ("converged", "deadlocked", "exhausted", "idle")
"""The compiled engine gives an outcome as its place in this."""


def why_not_compiled(policy: EpisodePolicy, participant: Participant) -> str | None:
    """Why the compiled engine cannot run these, as a clause, or None if it can."""
    if type(participant) not in (Advocate, Sharer):
        return f"only Advocate and Sharer are compiled, and not {type(participant).__name__}"
    if policy.directory is not None:
        return "the policy keeps a directory, which is not compiled"
    if policy.turn_budget > MAX_TURNS:
        return f"turn_budget is above the {MAX_TURNS:,} turns that a compiled episode holds"
    import numba

    if numba.config.DISABLE_JIT:
        return "numba is switched off by NUMBA_DISABLE_JIT"
    return None
