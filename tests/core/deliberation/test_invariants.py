"""What holds of every episode, whatever its members write."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from hivekit.core import deliberation as core
from tests.core.deliberation.fixture import FOUR, OPENED, desk_of, row, rows

POLICIES = st.builds(
    core.EpisodePolicy,
    turn_budget=st.integers(0, 16),
    round_width=st.integers(1, 5),
    revealed_width=st.integers(1, 3),
    blind_round=st.booleans(),
    distance=st.sampled_from(["sequence", "live"]),
    directory=st.sampled_from([None, {}]),
    defer_cap=st.sampled_from([None, 2]),
    quorum=st.builds(
        core.QuorumPolicy,
        threshold=st.integers(1, 5),
        window=st.integers(1, 20),
        require_grounded=st.booleans(),
        require_evidential=st.booleans(),
        refutation_cap=st.sampled_from([None, 1]),
    ),
)
SEEDS = st.integers(0, 2**32)
ROSTER, DESKS = desk_of(FOUR)
KINDS = [*core.IMPORTANCE, "propose", "support", "support", "nonsense"]


def babble(rng, sequence, topic=None):
    lines = [
        f"!{rng.choice(KINDS)} #{topic or rng.choice(['oak', 'elm', 'ash'])} "
        f">{rng.randint(1, sequence)} "
        + " ".join(f"^{rng.randint(1, sequence + 1)}" for _ in range(rng.randint(0, 2)))
        for _ in range(rng.randint(1, 2))
    ]
    return "\n".join(lines)


def play(policy, rng):
    """Each state of an episode of random moves, with the rows so far and the step from there."""
    state, transcript = OPENED, rows()
    while True:
        result = core.step(state, transcript, ROSTER, DESKS, policy)
        yield state, list(transcript), result
        if result.step != "speak":
            return
        for turn in result.turns:
            sequence = len(transcript) + 1
            transcript.append(row(sequence, f"{turn.agent_id} {babble(rng, sequence)}"))
        state = result.next_state


@settings(max_examples=50)
@given(POLICIES, SEEDS)
def test_rounds_are_distinct_members_within_the_budget(policy, seed):
    *rounds, (_, transcript, _) = play(policy, random.Random(seed))
    assert len(transcript) - 1 <= policy.turn_budget
    for state, _, result in rounds:
        names = [turn.agent_id for turn in result.turns]
        assert names and names == sorted(set(names), key=FOUR.index)
        assert result.next_state.spent == state.spent + len(names)


@settings(max_examples=40)
@given(POLICIES, SEEDS)
def test_shuffled_and_repeated_rows_or_traces_change_nothing(policy, seed):
    rng = random.Random(seed)
    state, transcript, result = rng.choice(list(play(policy, rng)))
    why = core.explain(
        state, rng.sample(transcript * 2, 2 * len(transcript)), ROSTER, DESKS, policy
    )
    assert why.step == result

    traces = core.read(transcript) * 2
    rng.shuffle(traces)
    assert core.standings(traces, why.at, policy.quorum) == why.standings
    assert core.bids(traces, why.at, FOUR, policy, state.thresholds) == why.bids
    if policy.directory:
        assert core.directory(traces, why.at, policy.directory) == why.directory


def noise(rng, sequence):
    if rng.random() < 0.5:
        return row(sequence, f"stranger {babble(rng, sequence)}")
    return row(sequence, f"ana {babble(rng, sequence)}", aside=("bo",))


@settings(max_examples=40)
@given(POLICIES, SEEDS)
def test_asides_and_strangers_change_nothing(policy, seed):
    rng = random.Random(seed)
    live = [row(n, f"{rng.choice(FOUR)} {babble(rng, n)}") for n in range(2, 20, 2)]
    others = [noise(rng, n) for n in range(3, 23, 2)]
    assert core.explain(OPENED, live + others, ROSTER, DESKS, policy) == core.explain(
        OPENED, live, ROSTER, DESKS, policy
    )


@settings(max_examples=40)
@given(POLICIES, SEEDS)
def test_the_live_basis_survives_renumbering(policy, seed):
    def explained(stride):
        rng = random.Random(seed)
        transcript = [
            row(
                n * stride,
                f"{rng.choice(FOUR)} !{rng.choice(KINDS)} #{rng.choice('xy')} "
                f">{rng.randint(1, n) * stride} ^{rng.randint(1, n) * stride}",
            )
            for n in range(2, 14)
        ]
        why = core.explain(OPENED, transcript, ROSTER, DESKS, policy.replace(distance="live"))
        return why.standings, why.bids, why.directory

    assert explained(1) == explained(7)


@settings(max_examples=40)
@given(POLICIES, SEEDS)
def test_appending_row_by_row_gives_the_same_steps_and_views(policy, seed):
    history = list(play(policy, random.Random(seed)))
    final = history[-1][1]
    room = core.Deliberation(FOUR, policy, 1, rows())
    for state, transcript, result in history:
        assert room.step(state) == result
        turns = result.turns if result.step == "speak" else ()
        before = [room.view(turn) for turn in turns]
        for turn, view in zip(turns, before, strict=True):
            # Its round-mates' replies so far are in, and it must see none of them.
            assert room.view(turn) == view
            assert view.messages == core.project_for(turn, transcript)
            assert list(view.traces) == core.read(view.messages)
            room.append(final[len(room.rows)])
