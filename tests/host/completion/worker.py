"""Random episodes on a store, in a process that a test may kill.

``python -m tests.host.completion.worker STORE COUNT`` prints a line as it starts each wave.
"""

import sys

import hivekit as hk
from hivekit.host.completion.position import FINAL
from hivekit.host.progress import watching
from tests.host.completion.fixture import random_episode


def stamp(turn: int) -> str:
    return f"stamp {turn}"


def run_one(store, seed):
    episode = random_episode(seed)

    def agent(turn):
        if turn.number % 4 == 0:
            turn.tools.call("stamp", turn=turn.brief.turns_ended)
        episode["agents"][turn.seat](turn)

    driver = {name: episode[name] for name in ("round_width", "queue_depth", "broadcast_budget")}
    completion = hk.Completion(
        "Count the jars.",
        dict.fromkeys(episode["seats"], agent),
        policy=episode["policy"] | driver,
        starters=episode["starters"],
        router=episode["routing"].primary,
        # It asks first, and may be run again after a kill, as a mutating tool may not.
        tools=[hk.Tool(stamp, effect="read_only")],
        approval={"rules": []},
        store=store,
        id=f"episode-{seed}",
    )
    while (outcome := completion.run()).step == "parked":
        for approval in completion.approvals.pending():
            completion.approvals.answer(approval, allow=True)
        if completion.run() == outcome:
            completion.release(outcome.report.parked[0])
    return completion


def journal_of(store, seed):
    """All that the store holds of an episode, less its timings."""
    completion = hk.Completion.open(store, f"episode-{seed}")
    frames = ("assignments", "handovers", "conversations", "refusals", "tool_calls")
    return {
        "outcome": completion.outcome,
        "rows": completion.transcript().to_frame().to_csv(),
        "turns": completion.turns().drop(columns="seconds").to_csv(),
        **{name: getattr(completion, name)().to_csv() for name in frames},
    }


if __name__ == "__main__":
    opened = hk.Store(sys.argv[1])
    with watching(lambda progress: print(progress.message, flush=True)):
        for seed in range(int(sys.argv[2])):
            if not ((run := opened.find_run(f"episode-{seed}")) and run.load().outcome in FINAL):
                run_one(opened, seed)
