"""When a debate has gone on long enough."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

Answers = Sequence[str | None]
"""What each member answered in one round. None is no answer."""


@dataclass(frozen=True, slots=True)
class StopRule:
    """Stop after ``rounds``, or once one answer has held a ``quorum`` for ``stable`` rounds."""

    rounds: int
    quorum: float | None = None
    stable: int = 1

    def stops(self, answers_by_round: Sequence[Answers]) -> bool:
        """Whether the debate is over after these rounds."""
        return len(answers_by_round) >= self.rounds or self.agreed(answers_by_round) is not None

    def agreed(self, answers_by_round: Sequence[Answers]) -> str | None:
        """The answer that has had the quorum in each of the last ``stable`` rounds, if any."""
        if self.quorum is None or len(answers_by_round) < self.stable:
            return None
        held = {backed(answers, self.quorum) for answers in answers_by_round[-self.stable :]}
        return held.pop() if len(held) == 1 else None


def needed(share: float, members: int) -> int:
    """How many members make up a share. 0.67 and 0.667 are taken to mean two thirds."""
    if 2 / 3 < share <= 0.67:
        share = 2 / 3
    return max(1, math.ceil(share * members - 1e-9))


def backed(answers: Answers, share: float) -> str | None:
    """The answer that leads alone with at least this share of all members, silent ones too."""
    ranked = Counter(answer for answer in answers if answer is not None).most_common(2)
    if not ranked or ranked[0][1] < needed(share, len(answers)):
        return None
    return None if len(ranked) == 2 and ranked[0][1] == ranked[1][1] else ranked[0][0]
