"""SIGKILL forked workers at random points: ``python -m ... FOLDER TRIALS`` prints a JSON report.

It is a process of its own so that it has no threads when it forks. A worker kills itself at a
randomly chosen SQL statement, or a random few milliseconds in, which can be inside SQLite.
"""

import json
import os
import random
import signal
import sqlite3
import sys
import threading
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

import hivekit as hk
from tests.host.episode.rooms import five, follower


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_at_statement(number):
    statements, connect = count(), sqlite3.connect

    def traced(*args, **options):
        db = connect(*args, **options)
        db.set_trace_callback(lambda sql: next(statements) == number and die())
        return db

    sqlite3.connect = traced


def work(path):
    """Two seats are plain functions and three go through a model. Each notes what it is asked."""
    notes = os.open(path.with_suffix(".asked"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)

    @hk.versioned(version=1)
    def plain(turn):
        os.write(notes, f"{json.dumps(turn.seat + turn.prompt)}\n".encode())
        return follower(turn)

    @hk.versioned(version=1)
    def echo(messages):
        os.write(notes, f"{json.dumps(messages[0]['content'])}\n".encode())
        return messages[1]["content"]

    def chat(turn):
        return [
            {"role": "user", "content": turn.seat + turn.prompt},
            {"role": "assistant", "content": follower(turn)},
        ]

    modelled = dict.fromkeys(["bo", "cy", "di"], hk.ChatSeat(echo, prompt=chat))
    assert five(plain, seats=modelled, store=path, id="e").run().topic == "oak"


def fork_worker(path, arm_the_kill):
    """Whether the worker ran to its end."""
    if (pid := os.fork()) == 0:
        arm_the_kill()
        work(path)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL), code
    return code == 0


def read(path, sql):
    """From a copy, so that the next worker finds the files as the crash left them."""
    copy = path.with_name("copy.db")
    for suffix in ("", "-wal", "-journal"):
        source, target = Path(f"{path}{suffix}"), Path(f"{copy}{suffix}")
        target.unlink(missing_ok=True)
        if source.exists():
            target.write_bytes(source.read_bytes())
    with closing(sqlite3.connect(copy)) as db:
        return db.execute(sql).fetchall() if db.execute("PRAGMA user_version").fetchone()[0] else []


def stored_prompts(path):
    cached = "SELECT json_extract(request, '$.messages[0].content') FROM responses"
    return {prompt for (prompt,) in read(path, f"SELECT seat || prompt FROM turns UNION {cached}")}


def final_log(path):
    return read(
        path,
        "SELECT sequence, author_id, content, number, round, reason, prompt, outcome, state"
        " FROM messages LEFT JOIN turns USING (sequence), runs ORDER BY sequence",
    )


def main(folder, trials):
    dice, report, depths = random.Random(0), Counter(), set()
    five(hk.ScriptedModel("Warm up.")).run()
    fork_worker(folder / "unbroken.db", lambda: None)
    unbroken = final_log(folder / "unbroken.db")

    def random_kill():
        statement, seconds = dice.randrange(140), dice.uniform(0, 0.03)
        if dice.random() < 0.7:
            return lambda: die_at_statement(statement)
        return lambda: threading.Timer(seconds, die).start()

    while report["trials"] < trials:
        path, kills, ended = folder / "trial.db", 0, False
        for file in folder.glob("trial.*"):
            file.unlink()
        while not ended:
            stored = stored_prompts(path)
            depths.add(len(stored))
            path.with_suffix(".asked").write_text("")
            ended = fork_worker(path, random_kill() if kills < 3 else lambda: None)
            asked = map(json.loads, path.with_suffix(".asked").read_text().splitlines())
            report["asked_again"] += len(stored.intersection(asked))
            kills += not ended
        report.update(
            trials=int(kills > 0), kills=kills, wrong_logs=int(final_log(path) != unbroken)
        )
    print(json.dumps({**report, "turns_stored_at_kills": sorted(depths)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
