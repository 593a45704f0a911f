"""The moves of :class:`Sharer`."""

from hivekit.lab.compiled.layout import (
    COMMIT,
    EVIDENCE,
    NO_ROW,
    NONE,
    PROPOSE,
    PROSE,
    REFUTE,
    SUPPORT,
    Array,
    Record,
    compiled,
    say,
)
from hivekit.lab.compiled.quorum import backs, carries, consensus


@compiled
def speak_as_sharer(me: Record, view: Record, rules: Record, scores: Array) -> bool:
    # A blind turn is a member's first, so it ends here before anything of others is read.
    statement = view.first_evidence[me.seat]
    if statement == NO_ROW:
        return say(me, EVIDENCE, me.fact, NO_ROW, NO_ROW)
    best = favoured(me, view, rules, scores)
    carrying, winner = consensus(view, rules)
    if me.must_commit and carrying == 1 and winner == best:
        return say(me, COMMIT, best, statement, NO_ROW)
    for place in range(view.standings_size):
        topic = view.standings[place]
        if topic != best and carries(view, topic, rules) and backs(view, me.seat, topic):
            return say(me, REFUTE, topic, statement, NO_ROW)
    if not backs(view, me.seat, best):
        if view.proposed_in[best] != NO_ROW:
            return say(me, SUPPORT, best, statement, NO_ROW)
        if me.favourite != NONE:
            return say(me, PROPOSE, best, statement, NO_ROW)
    return say(me, PROSE, NONE, NO_ROW, NO_ROW)


@compiled
def favoured(me: Record, view: Record, rules: Record, scores: Array) -> int:
    """The topic with the greatest sum of stated readings. A room has at most one fact."""
    best, most = NONE, 0
    for topic in range(me.options):
        total = 0
        for seat in range(rules.members):
            if view.first_evidence[seat] != NO_ROW:
                total += scores[seat, topic]
        if not view.ruled_out[topic] and (best == NONE or total >= most):
            best, most = topic, total
    return best
