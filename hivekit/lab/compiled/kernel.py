"""The way in: a chunk of rooms goes to the compiled loop, on as many threads as help."""

import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from hivekit.core.deliberation import EpisodePolicy
from hivekit.lab.compiled.episode import play
from hivekit.lab.compiled.layout import BOARD, NONE, ROUND, RULES, SPEAKER, Array
from hivekit.lab.participants import Participant, Sharer
from hivekit.lab.participants.play import keeps_reference_rules
from hivekit.lab.rooms import Chunk
from hivekit.lab.simulation import SimulatedChunk

TURNS_PER_THREAD = 100_000
"""With less work than about this, starting a thread costs more than it saves."""


def decide_compiled(
    chunk: Chunk, policy_for: Callable[[int], EpisodePolicy], participant: Participant
) -> tuple[Array, Array, Array, Array]:
    """Each room's ending, decided slot, rounds and turns by member.

    A room plays under the policy for as many members as are present in it.
    """
    rooms, members = len(chunk), len(chunk.members)
    owners = chunk.owners if isinstance(chunk, SimulatedChunk) else None
    tables = (
        chunk.seeds,
        chunk.by_seat(chunk.scores),
        chunk.by_seat(chunk.favourites),
        np.full((rooms, chunk.n_slots), NONE) if owners is None else owners,
        chunk.n_options,
    )
    results, turns = np.zeros((rooms, 3), np.int32), np.zeros((rooms, members), np.int32)
    groups: dict[int, Any] = {members: slice(None)}
    if chunk.present is not None:
        sizes = chunk.present.sum(axis=1)
        groups = {size: sizes == size for size in np.unique(sizes).tolist()}
    for size, rows in groups.items():
        rules = _rules(chunk, size, policy_for(size), participant)
        results[rows], turns[rows] = _play(rules, *(table[rows] for table in tables))
    ending, choice, rounds = results.T
    return ending, choice, rounds, chunk.by_member(turns)


def _play(rules: Array, seeds: Array, *tables: Array) -> tuple[Array, Array]:
    """Results, and turns by seat. ``NUMBA_NUM_THREADS`` caps the threads, which change neither."""
    rooms, members = tables[0].shape[:2]
    # One type for each argument means that one compiled version serves every kind of room.
    inputs = [np.require(table, np.int32, ["C", "W"]) for table in tables]
    seeds = np.require(seeds, np.uint64, ["C", "W"])
    results, turns = np.empty((rooms, 3), np.int32), np.zeros((rooms, members), np.int32)
    play_rooms = _compiled_loop()

    def run(part: slice) -> None:
        memory = (np.zeros(1, layout) for layout in (BOARD, ROUND, SPEAKER))
        play_rooms(*memory, rules, *(table[part] for table in (seeds, *inputs, results, turns)))

    if not play_rooms.signatures:
        _load(play_rooms, lambda: run(slice(0)))
    threads = min(numba.config.NUMBA_NUM_THREADS, 1 + rooms * members // TURNS_PER_THREAD)
    parts = [slice(rooms * n // threads, rooms * (n + 1) // threads) for n in range(threads)]
    if threads == 1:
        run(parts[0])
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, parts))
    return results, turns


def _rules(chunk: Chunk, members: int, policy: EpisodePolicy, participant: Participant) -> Array:
    is_simulated = keeps_reference_rules(chunk)
    settings = {
        **vars(policy),
        **vars(policy.quorum),
        **vars(policy.weights),
        **vars(participant),
        "shares_readings": isinstance(participant, Sharer),
        "slips_per_thousand": participant.slips_per_thousand if is_simulated else 0,
        "last_commit_counts": not is_simulated,
        "members": members,
        "owners_have_facts": isinstance(chunk, SimulatedChunk) and chunk.owners_have_facts,
    }
    return np.array([tuple(settings.get(name) or 0 for name in RULES.names or ())], RULES)


@cache
def _compiled_loop() -> Any:
    # numba's disk cache watches this file alone, but also keys on what a function closes over.
    sources = code_digest()

    def play_rooms(
        boards: Array,
        states: Array,
        speakers: Array,
        all_rules: Array,
        seeds: Array,
        scores: Array,
        favourites: Array,
        owners: Array,
        n_options: Array,
        results: Array,
        turns: Array,
    ) -> int:
        board, state, me, rules = boards[0], states[0], speakers[0], all_rules[0]
        for room in range(len(seeds)):
            me.options = n_options[room]
            for topic in range(me.options):
                me.owners[topic] = owners[room, topic]
            results[room, 0], results[room, 1] = play(
                board, state, me, rules, seeds[room], scores[room], favourites[room]
            )
            results[room, 2] = state.number
            for seat in range(rules.members):
                turns[room, seat] = state.turns_taken[seat]
        return sources

    loop = numba.njit(nogil=True, error_model="numpy", _nrt=False)(play_rooms)
    # With nowhere to write a cache, each process compiles for itself.
    with suppress(RuntimeError):
        loop.enable_caching()
    return loop


def _load(loop: Any, first_call: Callable[[], None]) -> None:
    """Fetch the loop from numba's disk cache, or compile it if the cache is damaged."""
    try:
        first_call()
    except Exception:  # An emptied or truncated file fails in many ways, as any pickle does.
        loop.recompile()  # This clears the cache's index.
        first_call()


def code_digest() -> int:
    """Changes with any code or constant that is compiled in, wherever it is defined."""
    return zlib.crc32(repr(list(_made_of(play, set()))).encode())


def _made_of(function: Any, met: set[object]) -> Iterator[object]:
    """A function's code and the constants that it reads, and so on for all that it calls."""
    met.add(function)
    codes = [function.__code__]
    for code in codes:
        codes += (constant for constant in code.co_consts if isinstance(constant, CodeType))
        yield (
            code.co_code,
            code.co_names,
            [c for c in code.co_consts if not isinstance(c, CodeType)],
        )
        for value in map(function.__globals__.get, code.co_names):
            if isinstance(value, FunctionType):
                yield from () if value in met else _made_of(value, met)
            elif not isinstance(value, ModuleType):
                yield value.tolist() if isinstance(value, np.ndarray) else value
