import pickle
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.sizes import TooLarge
from hivekit.core.transcript import OPERATOR
from hivekit.host.store import Conflict, NewerStore, NotAStore, RunMismatch, StoreError
from hivekit.testing import SessionLogContract


class TestStoredLog(SessionLogContract):
    def make_log(self, rows):
        store = hk.Store()
        store.log("another").append(OPERATOR, "elsewhere")
        log = store.log("log")
        for row in rows:
            place = {"chat_id": row.chat_id, "parent": row.parent, "audience": row.audience}
            log.append(row.author, row.content, **place)
        return log


def contents(log):
    return [row.content for row in log.read_after()]


def snapshot(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_key_seen_before_appends_nothing():
    store = hk.Store()
    first = store.log("a").append(OPERATOR, "one", key="k")
    assert store.log("a").append(OPERATOR, "two", key="k") == first
    assert store.log("b").append(OPERATOR, "three", key="k").sequence == 1
    assert contents(store.log("a")) == ["one"]


def test_text_stays_text():
    log = hk.Store().log("'; DROP TABLE messages; --")
    log.append(OPERATOR, "'); DELETE FROM messages; --\0é")
    log.append(OPERATOR, "half \ud83d")
    assert contents(log) == ["'); DELETE FROM messages; --\0é", "half ?"]
    with pytest.raises(TooLarge):
        log.append(OPERATOR, "x" * 1_000_001)


def test_an_interrupted_transaction_leaves_nothing():
    store = hk.Store()
    with pytest.raises(KeyboardInterrupt), store.transaction():
        store.log("a").append(OPERATOR, "lost")
        raise KeyboardInterrupt
    assert store.log("a").append(OPERATOR, "kept").sequence == 1


def test_the_file_is_in_wal_mode_and_reopens(tmp_path):
    path = tmp_path / "new folder" / "runs #1?.db"
    with hk.Store(path) as store:
        store.log("a").append(OPERATOR, "kept")
        assert store.query("PRAGMA journal_mode") == [("wal",)]
    assert contents(pickle.loads(pickle.dumps(store)).log("a")) == ["kept"]
    with pytest.raises(StoreError, match="closed"):
        store.log("a").head()


def test_another_setup_is_an_error_that_names_the_difference():
    store = hk.Store()
    store.open_run("x", kind="episode", setup={"policy": {"budget": 3, "width": (1, 2)}})
    store.open_run("x", kind="episode", setup={"policy": {"budget": 3, "width": (1, 2)}})
    with pytest.raises(RunMismatch, match=r"its policy\.budget is 3, not 4\."):
        store.open_run("x", kind="episode", setup={"policy": {"budget": 4, "width": (1, 2)}})
    with pytest.raises(RunMismatch, match="of kind 'episode'"):
        store.open_run("x", kind="workspace", setup={})


def test_a_checkpoint_is_saved_by_compare_and_swap():
    run = hk.Store().open_run(None, kind="episode", setup={})
    assert run.save({"n": 1}, after=0) == 1
    with pytest.raises(Conflict):
        run.save({"n": 2}, after=0)
    assert run.load().state == {"n": 1}


def test_a_newer_store_is_refused_untouched(tmp_path):
    with hk.Store(tmp_path / "runs.db") as store:
        store.query("PRAGMA user_version = 99")
    before = snapshot(tmp_path)
    with pytest.raises(NewerStore, match="version 99"):
        hk.Store(tmp_path / "runs.db")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("content", ["database", "question,answer\n1,A\n" * 20, "x"])
def test_a_file_that_is_no_store_is_refused_untouched(tmp_path, content):
    path = tmp_path / "theirs"
    if content == "database":
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE runs (id)")
    else:
        path.write_text(content)
    before = snapshot(tmp_path)
    with pytest.raises(NotAStore, match="theirs"):
        hk.Store(path)
    assert snapshot(tmp_path) == before


def test_a_folder_or_a_missing_file_gives_a_clear_error(tmp_path):
    with pytest.raises(StoreError, match="names a file"):
        hk.Store(tmp_path)
    with pytest.raises(InputError, match="no store at"):
        hk.Store(tmp_path / "typo.db", readonly=True)
    assert not list(tmp_path.iterdir())


def test_a_read_only_store_is_read_and_not_written(tmp_path):
    hk.Store(tmp_path / "runs.db").log("a").append(OPERATOR, "kept")
    log = hk.Store(tmp_path / "runs.db", readonly=True).log("a")
    with pytest.raises(StoreError, match="read-only"):
        log.append(OPERATOR, "refused")
    assert contents(log) == ["kept"]


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(tmp_path):
    store = hk.Store(tmp_path / "runs.db")
    store.log("a").append(OPERATOR, "kept")
    store.query("PRAGMA max_page_count = 1")  # SQLite raises this to the present size.
    with pytest.raises(StoreError, match="disk is full"):
        store.log("a").append(OPERATOR, "x" * 100_000)
    store.query("PRAGMA max_page_count = 100000")
    store.log("a").append(OPERATOR, "later")
    assert contents(store.log("a")) == ["kept", "later"]


def test_threads_share_a_store():
    log = hk.Store().log("a")
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(lambda n: log.append(OPERATOR, "x", key=str(n % 100)), range(300)))
    assert {row.sequence for row in rows} == set(range(1, 101))


WRITER = """
import sys
from hivekit.core.transcript import OPERATOR
from hivekit.host.store import Store
print(flush=True); input()
log = Store(sys.argv[1]).log("a")
for n in range(100):
    log.append(OPERATOR, f"{sys.argv[2]} {n}")
    log.append(OPERATOR, f"once {n}", key=str(n))
"""


def test_processes_create_and_write_one_file_while_it_is_read(tmp_path):
    path = tmp_path / "runs.db"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, w], **pipes) for w in "xyz"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    log = hk.Store(path).log("a")
    for writer in writers:
        sequences = [row.sequence for row in log.read_after()]
        assert sequences == list(range(1, len(sequences) + 1))
        writer.communicate(timeout=120)
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert len(contents(log)) == len(set(contents(log))) == 400
