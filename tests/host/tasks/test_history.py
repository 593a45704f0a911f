import gzip
import json
import os
import random
import re
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivekit import tasks
from hivekit.core.errors import InputError
from tests.host.tasks import writer
from tests.host.tasks.work import ENVELOPE, ID, NEW_YEAR, note

ENDED = {"type": "complete", "task_id": ID, "status": "killed", "ts": NEW_YEAR + 250}


def archives(history):
    return sorted(history.path.parent.glob("history-*.gz"))


def test_a_history_of_bg_subagents_reads_unchanged(tmp_path):
    spawn = {"type": "spawn", "task_id": ID, "ts": NEW_YEAR, "meta": {"agent": "é"}}
    move = {"type": "transition", "task_id": ID, "ts": NEW_YEAR + 9, "from": "running"}
    records = [spawn, note(1), move | {"to": "killed"}, ENDED, ENVELOPE]
    lines = [json.dumps(record, separators=(",", ":")) + "\n" for record in records]
    older = tmp_path / "history-20260101-000000-005.jsonl.gz"
    older.write_bytes(gzip.compress("".join(lines[:2]).encode()))
    (tmp_path / "history.jsonl").write_text("\n".join(lines[2:]), "utf-8-sig", newline="\r\n")
    history = tasks.HistoryStore(tmp_path / "history.jsonl")
    assert history.read() == records
    assert history.read(ID) == records[:4]
    assert history.read(since=NEW_YEAR + 1, until=NEW_YEAR + 250) == records[1:4]
    assert history.read(since=NEW_YEAR + 187_900) == history.read(status="error") == [ENVELOPE]
    assert history.read(status="killed") == [ENDED]
    assert len([*tmp_path.iterdir()]) == 2


def test_nothing_is_created_before_an_append(history):
    history.rotate()
    history.close()
    assert (history.read(), history.gc(), history.path.parent.exists()) == ([], 0, False)


@pytest.mark.parametrize(
    "line",
    [
        "{broken",
        "[1]",
        "[" * 5000,
        json.dumps(note() | {"task_id": "tsk_short"}),
        json.dumps(note() | {"ts": "now"}),
        json.dumps(note() | {"ts": 1e30}),
        json.dumps(note() | {"type": ["spawn"]}),
        json.dumps(ENDED | {"status": "gone"}),
        json.dumps(ENVELOPE | {"completed_at": "yesterday"}),
    ],
    ids=range(9),
)
def test_a_malformed_line_is_skipped_and_spoils_no_other(history, line):
    history.append(note(1))
    with history.path.open("a") as file:
        file.write(line)
    history.append(ENVELOPE)
    with pytest.warns(tasks.TaskWarning, match="line 2"):
        assert history.read() == [note(1), ENVELOPE]


def test_a_record_that_could_not_be_read_back_is_refused(history):
    with pytest.raises(InputError, match="message is missing"):
        history.append({"type": "progress", "task_id": ID, "ts": 1})


def test_lines_are_strict_json(history):
    loop = []
    loop.append(loop)
    frame = pd.DataFrame({"a": range(999)})
    for result in ({"x": [float("nan"), np.int64(3)]}, frame, loop):
        history.append(ENDED | {"result": result})
    assert [record["result"] for record in history.read()] == [
        {"x": [None, 3]},
        "<DataFrame of shape (999, 1)>",
        "<list>",
    ]


@given(st.lists(st.text(min_size=1) | st.just("\ud800\r\n\u2028"), max_size=5), st.integers(1, 400))
def test_any_text_comes_back_in_order_whatever_the_rotation_size(tmp_path_factory, texts, size):
    history = tasks.HistoryStore(tmp_path_factory.mktemp("h") / "history.jsonl", size)
    for text in texts:
        history.append(note(message=text))
    assert [record["message"] for record in history.read()] == texts


def test_rotation_comes_at_the_size_and_overwrites_nothing(history):
    history.max_bytes = 2 * len(json.dumps(note()) + "\n")
    history.append(note())
    assert archives(history) == []
    history.append(note(1))
    history.rotate()
    (first,) = archives(history)
    assert re.fullmatch(r"history-\d{8}-\d{6}-\d{3}\.jsonl\.gz", first.name)
    assert history.path.read_bytes() == b""
    first.rename(first.with_name("history-29990101-000000-999.jsonl.gz"))
    history.append(note(2))
    history.rotate()
    assert archives(history)[1].name == "history-29990101-000001-000.jsonl.gz"
    assert history.read() == [note(0), note(1), note(2)]


def test_only_its_own_old_archives_are_pruned(history):
    def aged(name, days):
        path = history.path.with_name(f"{name}.jsonl.gz")
        path.write_bytes(gzip.compress(b""))
        os.utime(path, (time.time() - days * 86_400,) * 2)
        return path

    history.append(note())
    stamp = "20200101-000000-00"
    kept = [aged(f"history-{stamp}1", 29), aged(f"history-b-{stamp}1", 99), aged("other", 99)]
    aged(f"history-{stamp}2", 31)
    assert history.gc() == 1
    old = aged(f"history-{stamp}3", 31)
    history.rotate()
    assert all(path.exists() for path in kept) and not old.exists()


def test_a_damaged_archive_hides_nothing_else(history):
    history.append(note())
    history.rotate()
    history.append(note(1))
    archives(history)[0].write_bytes(b"not gzip")
    with pytest.warns(tasks.TaskWarning, match="damaged"):
        assert history.read() == [note(1)]


def start_writer(history, *arguments, stdout=subprocess.PIPE):
    command = [sys.executable, writer.__file__, history.path, *map(str, arguments)]
    return subprocess.Popen(command, stdout=stdout, text=True)


def numbers(records, task_id):
    return [record["ts"] for record in records if record["task_id"] == task_id]


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_four_processes_lose_and_interleave_nothing_across_rotations(history):
    ids = [f"tsk_process{n}" for n in range(4)]
    writers = [start_writer(history, id, 10_000, stdout=subprocess.DEVNULL) for id in ids]
    assert [each.wait() for each in writers] == [0] * 4
    records = history.read()
    assert len(archives(history)) > 100
    assert [numbers(records, id) for id in ids] == [[*range(10_000)]] * 4


@pytest.mark.slow
@pytest.mark.parametrize("step", writer.STEPS)
def test_a_kill_at_each_step_of_a_rotation_loses_and_repeats_nothing(history, step):
    with start_writer(history, ID, 1000, step) as process:
        acknowledged = len(process.stdout.readlines())
    assert process.returncode == -9
    assert [*history.path.parent.glob("*.rotating")]
    assert numbers(history.read(), ID) == [*range(acknowledged + 1)]
    history.append(ENVELOPE)
    history.rotate()
    assert numbers(history.read(), ID) == [*range(acknowledged + 1)]
    assert {path.suffix for path in history.path.parent.glob("history-*")} == {".gz"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Skipped 1 line")
def test_kills_at_random_moments_lose_nothing_acknowledged(history):
    chance = random.Random(0)
    for trial in range(8):
        id = f"tsk_killtrial{trial}"
        with start_writer(history, id, 10**6) as process:
            heard = [process.stdout.readline() for _ in range(chance.randint(1, 700))]
            meanwhile = numbers(history.read(), id)
            process.kill()
            heard += process.stdout.readlines()
        assert meanwhile == [*range(len(meanwhile))]
        assert numbers(history.read(), id) in ([*range(len(heard))], [*range(len(heard) + 1)])
