"""One episode, from its first round to its outcome."""

import numpy as np

from hivekit.lab.compiled.advocate import speak_as_advocate
from hivekit.lab.compiled.attention import choose_speakers
from hivekit.lab.compiled.coverage import ENDINGS
from hivekit.lab.compiled.layout import (
    EVIDENCE,
    FIRST_ROW,
    NO_ROW,
    NONE,
    PROSE,
    Array,
    Record,
    compiled,
    say,
)
from hivekit.lab.compiled.quorum import all_back_one_that_carries, append, clear, consensus
from hivekit.lab.compiled.sharer import speak_as_sharer
from hivekit.lab.participants.base import SLIP_SALT
from hivekit.lab.simulation import splitmix

CONVERGED, DEADLOCKED, EXHAUSTED, IDLE = range(len(ENDINGS))

# numba turns a mix of signed and unsigned integers into floats.
_GAMMA, _SPREAD = np.uint64(splitmix.GAMMA), np.uint64(splitmix.SPREAD)
_FIRST, _SECOND = np.uint64(splitmix.FIRST_MULTIPLIER), np.uint64(splitmix.SECOND_MULTIPLIER)


@compiled
def play(
    board: Record,
    state: Record,
    me: Record,
    rules: Record,
    seed: np.uint64,
    scores: Array,
    favourites: Array,
) -> tuple[int, int]:
    """The outcome and its topic. ``me`` comes with the room's options and their owners."""
    clear(board)
    state.number, state.unheard, state.commit_boundary = 0, rules.members, NO_ROW
    for seat in range(rules.members):
        state.turns_taken[seat] = 0
    while board.last + 1 - FIRST_ROW < rules.turn_budget:
        carrying, topic = consensus(board, rules)
        if carrying == 1:
            state.commit_boundary = state.commit_boundary or board.last
            if board.committed_in[topic] > state.commit_boundary:
                return CONVERGED, topic
        elif carrying > 1 and all_back_one_that_carries(board, rules):
            return DEADLOCKED, NONE
        me.is_blind = rules.blind_round != 0 and state.unheard > 0
        me.must_commit = state.commit_boundary != NO_ROW
        if choose_speakers(board, state, rules, me.is_blind != 0) == 0:
            return IDLE, NONE
        run_round(board, state, me, rules, seed, scores, favourites)
    if rules.last_commit_counts and state.commit_boundary != NO_ROW:
        carrying, topic = consensus(board, rules)
        if carrying == 1 and board.committed_in[topic] > state.commit_boundary:
            return CONVERGED, topic
    return EXHAUSTED, NONE


@compiled
def run_round(
    board: Record,
    state: Record,
    me: Record,
    rules: Record,
    seed: np.uint64,
    scores: Array,
    favourites: Array,
) -> None:
    """All speak from the same board. Their rows are taken in only once the last has spoken."""
    row = board.last
    revealed = NONE
    for seat in range(rules.members):
        if not state.speaks[seat]:
            continue
        take_seat(me, seat, rules, scores, favourites)
        if slips(seed, seat, state.turns_taken[seat], rules):
            say(me, PROSE, NONE, NO_ROW, NO_ROW)
        elif rules.shares_readings:
            speak_as_sharer(me, board, rules, scores)
        else:
            speak_as_advocate(me, board, rules)
        row += 1
        board.author[row], board.kind[row], board.topic[row] = seat, me.kind, me.topic
        board.cite[row], board.target[row] = me.cite, me.target
        if me.fact != NONE and me.kind == EVIDENCE and me.topic == me.fact:
            revealed = me.fact
        state.unheard -= state.turns_taken[seat] == 0
        state.turns_taken[seat] += 1
        state.speaks[seat] = False
    while board.last < row:
        append(board, rules)
    if revealed != NONE:
        board.ruled_out[revealed] = True
    state.number += 1


@compiled
def take_seat(me: Record, seat: int, rules: Record, scores: Array, favourites: Array) -> None:
    me.seat, me.favourite, me.owned = seat, favourites[seat], NONE
    for topic in range(me.options):
        me.scores[topic] = scores[seat, topic]
        if me.owners[topic] == seat:
            me.owned = topic
    me.fact = me.owned if rules.owners_have_facts else NONE


@compiled
def slips(seed: np.uint64, seat: int, turns_taken: int, rules: Record) -> bool:
    stream = draw(seed ^ (np.uint64(SLIP_SALT ^ seat) * _SPREAD), 0)
    return bool(np.int64(draw(stream, turns_taken) % np.uint64(1000)) < rules.slips_per_thousand)


@compiled
def draw(seed: np.uint64, index: int) -> np.uint64:
    z = seed + np.uint64(index + 2) * _GAMMA
    z = (z ^ z >> np.uint64(30)) * _FIRST
    z = (z ^ z >> np.uint64(27)) * _SECOND
    return z ^ z >> np.uint64(31)
