"""Whether rooms of a real model reach a decision.

    python -m tests.benchmarks.live_rooms BASE_URL MODEL STORE [--structured] [--questions N]
    python -m tests.benchmarks.live_rooms BASE_URL MODEL STORE --hidden hiddenbench.json

Replies are kept in STORE, so a run that is stopped goes on, and a finished one costs nothing.
"""

import argparse
from collections import Counter
from pathlib import Path

import pandas as pd

import hivekit as hk
from tests.benchmarks.timing import report

QUESTIONS = Path(__file__).parents[2] / "data/small_models/questions.jsonl.gz"
SEATS = ["ana", "bo", "cy", "di"]


def live(tasks, size, given):
    model = hk.ChatModel(
        given.model, base_url=given.base_url, temperature=0.7, max_tokens=120, timeout=1800
    )
    seats = dict.fromkeys(SEATS[:size], hk.ChatSeat(model, structured=given.structured))
    # One call at a time lets the server reuse the prefix that the seats share.
    return hk.live_rooms(tasks, seats, store=given.store, limits=hk.Limits(concurrency=1))


def first_vote(episode):
    """What the vote of the blind answers scores. A tie earns its expected credit."""
    standings = episode.standings(through=len(episode.members))
    votes = Counter(standings.groupby("topic").backers.max().to_dict())
    leaders = [topic for topic, count in votes.items() if count == max(votes.values())]
    return leaders.count(episode.labels["truth"]) / max(1, len(leaders))


def report_turns(episodes):
    turns = pd.concat(episode.turns() for episode in episodes)
    report("Turns that were counted", f"{turns.understood.sum()} of {len(turns)}", "at least 90%")
    for raw in turns[~turns.understood].raw:
        print(f"    not counted: {raw!r}")


def easy_questions(given):
    questions = pd.read_json(QUESTIONS, lines=True).iloc[::100][: given.questions]
    rooms = live(questions.to_dict("records"), 3, given)
    results = hk.compare(rooms, {"hive": hk.arms.Hive({"turn_budget": 6})}, progress=False)
    rows, episodes = results.to_frame(), [results.episode("hive", room) for room in rooms.ids]
    report_turns(episodes)
    converged = (rows.outcome == "converged").sum()
    report("Rooms that converged", f"{converged} of {len(rows)}", "at least 90%")
    report(
        "Right: the Hive, and the vote of its own first answers",
        f"{rows.correct.sum()} and {sum(map(first_vote, episodes)):.1f}",
        "at most one fewer",
    )
    calls = pd.concat(episode.calls() for episode in episodes).query("status == 'ok'")
    blind = calls[calls.turn <= 3].input_tokens
    report(
        "Tokens in a blind turn's prompt", f"{blind.mean():.0f}; {blind.iloc[0]} in the first", ""
    )
    report("Calls in a room", f"{rows.calls.mean():.1f}", "")


def hidden_profiles(given):
    tasks = [task for task in hk.read_tasks(given.hidden) if len(task.hidden_facts) == 4]
    tasks.sort(
        key=lambda task: len("".join([task.question, *task.shared_facts, *task.hidden_facts]))
    )
    rooms = live(tasks[:6], 4, given)
    arms = {
        "hive": hk.arms.Hive({"turn_budget": 9}, free_commit=True),
        "vote": hk.arms.Vote(),
        "informed": hk.arms.InformedSolo(),
    }
    results = hk.compare(rooms, arms, progress=False)
    print(results.to_frame().to_string())
    print(results.summary().to_string())
    episodes = [results.episode("hive", room) for room in rooms.ids]
    report_turns(episodes)
    facts = hk.read_history(given.store).private_facts()
    facts = facts[facts.episode.isin([episode.id for episode in episodes])]
    report("Hidden facts that were told", f"{facts.disclosed.sum()} of {len(facts)}")


def main():
    parser = argparse.ArgumentParser()
    for name in ("base_url", "model", "store"):
        parser.add_argument(name)
    parser.add_argument("--structured", action="store_true")
    parser.add_argument("--questions", type=int, default=20)
    parser.add_argument("--hidden")
    given = parser.parse_args()
    (hidden_profiles if given.hidden else easy_questions)(given)


if __name__ == "__main__":
    main()
