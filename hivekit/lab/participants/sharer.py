"""A participant that tells the room what it knows, and goes by what the room knows."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hivekit.core.deliberation import SeatView, Trace
from hivekit.lab.participants.base import FACT_PHRASE, Member, Participant, best, is_fact

_READING = re.compile(r" \((\S+) (-?\d+)\)")


class Sharer(Participant, tag="Sharer"):
    """States its readings and any fact first, then backs what the visible readings favour.

    That is the option with the greatest sum (of equals, the last) among those that no visible fact
    rules out. If late news goes against an option that carries, its backers withdraw.

    >>> hk.compare(hk.simulate(500), hk.arms.Hive(participant=hk.participants.Sharer()))
    """

    def speak(self, me: Member, view: SeatView) -> str:
        """Share, else commit, else withdraw, else back the favoured option."""
        statements = [trace for trace in view.traces if trace.kind == "evidence"]
        mine = next((trace.sequence for trace in statements if trace.agent_id == me.name), None)
        if mine is None:
            return _statement(me)
        favoured = _favoured(me.scores, statements)
        carrying = [s.topic for s in view.standings if s.carries(me.policy.quorum)]
        backed = [s.topic for s in view.standings if me.name in s.supporters]
        if view.phase == "commit" and carrying == [favoured]:
            return f"!commit #{favoured} ^{mine}"
        for topic in carrying:
            if topic != favoured and topic in backed:
                return f"!refute #{topic} ^{mine} I withdraw: the readings no longer favour it."
        # It cites its own statement, since citing a peer would hand that peer the floor again.
        if favoured not in backed:
            if any(trace.kind == "propose" and trace.topic == favoured for trace in view.traces):
                return f"!support #{favoured} ^{mine}"
            if me.favourite is not None:
                return f"!propose #{favoured} ^{mine} The readings favour it."
        return "I have nothing to add."


def _statement(me: Member) -> str:
    fact = f"#{me.fact} It is {FACT_PHRASE}. " if me.fact else ""
    readings = " ".join(f"({option} {score})" for option, score in me.scores.items())
    return f"!evidence {fact}I read {readings}"


def _favoured(options: Iterable[str], statements: list[Trace]) -> str | None:
    totals = dict.fromkeys(options, 0)
    for statement in statements:
        for option, score in _readings(statement.text):
            totals[option] += score
    ruled_out = {statement.topic for statement in statements if is_fact(statement)}
    return best(totals, lambda option: (option not in ruled_out, totals[option]))


@lru_cache(maxsize=1024)
def _readings(statement: str) -> tuple[tuple[str, int], ...]:
    return tuple((option, int(score)) for option, score in _READING.findall(statement))
