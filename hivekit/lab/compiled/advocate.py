"""The moves of :class:`Advocate`, under the same names. Each says its line and is true, or not.

Scanning with ``>=`` makes the last of equals the best.
"""

import numpy as np

from hivekit.lab.compiled.layout import (
    COMMIT,
    DEFER,
    EVIDENCE,
    FIRST_ROW,
    NO_ROW,
    NONE,
    OBJECT,
    PROPOSE,
    PROSE,
    REFUTE,
    REFUTING,
    SUPPORT,
    Record,
    compiled,
    say,
)
from hivekit.lab.compiled.quorum import backs
from hivekit.lab.participants.base import CRITIC_SEATS

_IS_CRITIC = np.isin(range(8), CRITIC_SEATS)


@compiled
def speak_as_advocate(me: Record, view: Record, rules: Record) -> bool:
    if me.is_blind:
        return speak_blind(me, rules)
    for topic in range(me.options):
        peers = view.supporters[topic] - backs(view, me.seat, topic)
        me.opinion[topic] = (
            me.scores[topic] + rules.peer_weight * peers - rules.fact_weight * view.ruled_out[topic]
        )
    return (
        refute(me, view, rules)
        or reveal_fact(me, view)
        or break_deadlock(me, view, rules)
        or commit(me, view)
        or propose_better(me, view, rules)
        or support(me, view, rules)
        or concede(me, view, rules)
        or defer(me, view, rules)
        or propose_favourite(me, view)
        or criticise(me, view)
        or restate(me, view)
    )


@compiled
def speak_blind(me: Record, rules: Record) -> bool:
    """A blind turn is a member's first and shows it no trace, which leaves only two moves."""
    if me.favourite == NONE:
        return say(me, PROSE, NONE, NO_ROW, NO_ROW)
    if rules.evidence_first:
        return say(me, EVIDENCE, me.favourite if me.owned == NONE else me.owned, NO_ROW, NO_ROW)
    return say(me, PROPOSE, me.favourite, NO_ROW, NO_ROW)


@compiled
def refute(me: Record, view: Record, rules: Record) -> bool:
    if rules.refutation_cap == 0 or me.favourite == NONE:
        return False
    bar = me.scores[me.favourite] - rules.refutation_margin
    best = NONE
    for place in range(view.standings_size):
        topic = view.standings[place]
        deserves_it = me.scores[topic] < bar and view.stance[me.seat, topic] != REFUTING
        if deserves_it and is_as_popular(view, topic, best):
            best = topic
    if best == NONE:
        return False
    return say(me, REFUTE, best, view.first_evidence[me.seat] or view.proposed_in[best], NO_ROW)


@compiled
def reveal_fact(me: Record, view: Record) -> bool:
    if me.fact == NONE or view.proposed_in[me.fact] == NO_ROW or view.ruled_out[me.fact]:
        return False
    return say(me, EVIDENCE, me.fact, view.proposed_in[me.fact], NO_ROW)


@compiled
def break_deadlock(me: Record, view: Record, rules: Record) -> bool:
    strongest = weakest = NONE
    for place in range(view.standings_size):
        topic = view.standings[place]
        if view.supporters[topic] >= rules.threshold:
            if strongest == NONE or me.opinion[topic] > me.opinion[strongest]:
                strongest = topic
            if weakest == NONE or me.opinion[topic] <= me.opinion[weakest]:
                weakest = topic
    if strongest == NONE or me.opinion[weakest] == me.opinion[strongest]:
        return False
    for row in range(FIRST_ROW, view.last + 1):
        if (
            is_others_backing(me, view, row)
            and view.topic[row] == weakest
            and backs(view, view.author[row], weakest)
        ):
            return say(me, OBJECT, NONE, view.proposed_in[strongest], row)
    return False


@compiled
def commit(me: Record, view: Record) -> bool:
    if not me.must_commit or view.floor_size == 0:
        return False
    best = view.floor[0]
    for place in range(1, view.floor_size):
        topic = view.floor[place]
        lead = view.supporters[topic] - view.supporters[best]
        if lead > 0 or (lead == 0 and me.opinion[topic] >= me.opinion[best]):
            best = topic
    return say(me, COMMIT, best, view.proposed_in[best], NO_ROW)


@compiled
def propose_better(me: Record, view: Record, rules: Record) -> bool:
    if not rules.evidence_first or me.favourite == NONE:
        return False
    best = NONE
    for topic in range(me.options):
        if looks_as_good(me, topic, best):
            best = topic
    for place in range(view.floor_size):
        if me.opinion[view.floor[place]] >= me.opinion[best]:
            return False
    return say(me, PROPOSE, best, NO_ROW, NO_ROW)


@compiled
def support(me: Record, view: Record, rules: Record) -> bool:
    best = NONE
    for place in range(view.floor_size):
        if looks_as_good(me, view.floor[place], best):
            best = view.floor[place]
    if best == NONE or backs(view, me.seat, best):
        return False
    if rules.evidence_first:
        for row in range(FIRST_ROW, view.last + 1):
            if (
                view.kind[row] == EVIDENCE
                and view.topic[row] == best
                and view.author[row] != me.seat
            ):
                return say(me, SUPPORT, best, row, NO_ROW)
    return say(me, SUPPORT, best, view.proposed_in[best], NO_ROW)


@compiled
def concede(me: Record, view: Record, rules: Record) -> bool:
    best = NONE
    for place in range(view.floor_size):
        topic = view.floor[place]
        one_short = view.supporters[topic] == rules.threshold - 1
        if one_short and not backs(view, me.seat, topic) and looks_as_good(me, topic, best):
            best = topic
    if best == NONE:
        return False
    bar = me.opinion[best] + rules.concession_margin
    for place in range(view.floor_size):
        if backs(view, me.seat, view.floor[place]) and me.opinion[view.floor[place]] > bar:
            return False
    return say(me, SUPPORT, best, view.proposed_in[best], NO_ROW)


@compiled
def defer(me: Record, view: Record, rules: Record) -> bool:
    if view.deferrals[me.seat] >= rules.defer_cap:
        return False
    best = NONE
    for place in range(view.standings_size):
        topic = view.standings[place]
        owner = me.owners[topic]
        if owner != NONE and owner != me.seat and is_as_popular(view, topic, best):
            best = topic
    return best != NONE and say(me, DEFER, best, NO_ROW, NO_ROW)


@compiled
def propose_favourite(me: Record, view: Record) -> bool:
    if me.favourite == NONE or view.proposed_in[me.favourite] != NO_ROW:
        return False
    return say(me, PROPOSE, me.favourite, NO_ROW, NO_ROW)


@compiled
def criticise(me: Record, view: Record) -> bool:
    if me.favourite == NONE or not _IS_CRITIC[me.seat % 8]:
        return False
    best, target = NONE, NO_ROW
    for row in range(FIRST_ROW, view.last + 1):
        topic = view.topic[row]
        if (
            is_others_backing(me, view, row)
            and me.scores[topic] < me.scores[me.favourite]
            and is_as_popular(view, topic, best)
        ):
            best, target = topic, row
    return best != NONE and say(me, OBJECT, NONE, view.proposed_in[me.favourite], target)


@compiled
def restate(me: Record, view: Record) -> bool:
    if me.favourite == NONE:
        return say(me, PROSE, NONE, NO_ROW, NO_ROW)
    return say(me, EVIDENCE, NONE, view.proposed_in[me.favourite], NO_ROW)


@compiled
def looks_as_good(me: Record, topic: int, best: int) -> bool:
    return bool(best == NONE or me.opinion[topic] >= me.opinion[best])


@compiled
def is_as_popular(view: Record, topic: int, best: int) -> bool:
    return bool(best == NONE or view.supporters[topic] >= view.supporters[best])


@compiled
def is_others_backing(me: Record, view: Record, row: int) -> bool:
    kind = view.kind[row]
    return bool((kind == PROPOSE) | (kind == SUPPORT) and view.author[row] != me.seat)
