"""Whether a projection, and a whole post, cost the same on a long log as on a short one."""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import hivekit as hk
from hivekit.core.transcript import (
    DESK,
    AgentAuthor,
    AgentViewer,
    AsideAudience,
    Conversation,
    SessionQuery,
    project_session,
)
from tests.benchmarks.timing import report, seconds

SHORT, LONG = 10_000, 1_000_000
ROUNDS = 60
AGENTS = ["ana", "bo", "cy", "di", "eli"]
DESKS = ["lab", "ops", "qa"]
QUERY = SessionQuery(
    conversation=Conversation(desk_id="lab", desk_name="lab"), viewer=AgentViewer(id="cy")
)


def workspace_of(rows, path):
    """Three desks on one file, with a reply in every 7 rows and an aside in every 11."""
    seats = dict.fromkeys(AGENTS, lambda turn: "Noted.")
    workspace = hk.Workspace(seats, dict.fromkeys(DESKS, AGENTS), store=path)
    authors = [AgentAuthor(id=agent, label=agent) for agent in AGENTS]
    to_bo = AsideAudience(members=["bo"])
    with workspace.store.transaction():
        # Counted from the end, so that the newest rows of both logs have the same shape.
        for sequence, age in enumerate(range(rows, 0, -1), start=1):
            workspace.log.append(
                authors[age % 5],
                f"This is an ordinary message of about the usual length, number {age}.",
                chat_id=DESKS[age % 3],
                parent=sequence - 3 if age % 7 == 0 and sequence > 3 else None,
                audience=to_bo if age % 11 == 0 else DESK,
            )
    return workspace


def compare(what, work, workspaces, target=""):
    rounds = [
        [seconds(partial(work, each), repeats=1, clock=time.process_time) for each in workspaces]
        for _ in range(ROUNDS)
    ]
    short, long = map(statistics.median, zip(*rounds, strict=True))
    measured = f"{long / short:.2f}x ({long * 1000:.1f} ms and {short * 1000:.1f} ms)"
    report(f"{what}, {LONG:,} rows against {SHORT:,}", measured, target)


def main():
    with tempfile.TemporaryDirectory() as folder:
        both = [workspace_of(rows, Path(folder, f"{rows}.db")) for rows in (SHORT, LONG)]
        compare("Newest window", lambda w: project_session(w.log, QUERY), both, "at most 1.5x")
        compare("A whole post", lambda w: w.post("lab", "Any news?"), both)
        for workspace in both:
            workspace.store.close()


if __name__ == "__main__":
    main()
