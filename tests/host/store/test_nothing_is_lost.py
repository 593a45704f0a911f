"""Copies, forks, closed descriptors and shared disks."""

import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import hivekit as hk
from hivekit.host.store import StoreError, connection, files

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX locks")
forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
COUNT = "SELECT count(*) FROM runs WHERE outcome IS NOT NULL"


def finish(store, count=1):
    for _ in range(count):
        store.open_run(None, kind="episode", setup={}).save({}, outcome="converged")


def seen_elsewhere(path):
    """By a process that then leaves, and tidies up if it thinks itself the last."""
    code = f"import sqlite3; c = sqlite3.connect({str(path)!r}); "
    code += f"print(c.execute({COUNT!r}).fetchone()[0]); c.close()"
    return int(subprocess.check_output([sys.executable, "-S", "-c", code]))


def in_the_file_itself(path):
    with closing(files.connect_to_read(path, as_it_lies=True)) as db:
        return db.execute(COUNT).fetchone()[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.db"


@posix
@pytest.mark.parametrize("copy", [shutil.copy, lambda *paths: subprocess.run(["cp", *paths])])
def test_a_copy_taken_straight_after_a_burst_holds_every_run(path, copy):
    finish(hk.Store(path), 200)
    for _ in range(20):
        finish(hk.Store(path))
    copy(path, path.with_name("copy.db"))
    assert len(hk.Store(path.with_name("copy.db")).runs()) == 220


def test_a_lone_run_reaches_the_file_at_once_and_a_burst_by_itself(path):
    store = hk.Store(path)
    finish(store)
    assert in_the_file_itself(path) == 1
    finish(store, 5)
    for _ in range(600):
        time.sleep(0.05)
        with store.lock:
            if in_the_file_itself(path) == 6:
                return
    pytest.fail("The burst never reached the file.")


def test_a_reader_holds_a_flush_back_only_while_it_reads(path, monkeypatch):
    monkeypatch.setattr(connection, "_PATIENCE_MILLISECONDS", 1)
    store = hk.Store(path)
    with hk.Store(path, readonly=True).snapshot() as reading:
        reading.execute(COUNT).fetchall()
        finish(store, 3)
    assert store.checkpoint()
    assert in_the_file_itself(path) == 3


@posix
def test_reading_the_files_by_hand_does_not_let_another_process_delete_the_log(path):
    store = hk.Store(path)
    finish(store, 5)
    shutil.copytree(path.parent, path.with_name("backup"))
    assert seen_elsewhere(path) == 5
    assert Path(f"{path}-wal").exists()
    finish(store, 10)
    assert seen_elsewhere(path) == 15
    store.close()
    assert not files.is_in_use(path)


@posix
@forks
def test_a_forked_worker_keeps_its_runs_when_the_parent_lets_go(path):
    store, context = hk.Store(path), multiprocessing.get_context("fork")
    halfway = context.Barrier(2)
    finish(store)

    def work():
        finish(store, 10)
        halfway.wait(60), halfway.wait(60)
        finish(store, 10)

    (worker := context.Process(target=work)).start()
    halfway.wait(60)
    finish(store)
    store.close()
    halfway.wait(60), worker.join()
    assert (worker.exitcode, in_the_file_itself(path)) == (0, 22)


@posix
@forks
def test_a_worker_forked_inside_a_transaction_is_refused_and_harms_nothing(path):
    def work():
        with pytest.raises(StoreError, match="forked while"):
            hk.Store(path)

    store = hk.Store(path)
    with store.transaction():
        finish(store)
        (worker := multiprocessing.get_context("fork").Process(target=work)).start()
        worker.join()
    assert (worker.exitcode, seen_elsewhere(path)) == (0, 1)


@posix
def test_a_store_that_is_deleted_while_open_leaves_the_next_one_whole(path):
    old = hk.Store(path)
    finish(old, 3)
    path.unlink()
    finish(new := hk.Store(path), 2)
    with pytest.raises(StoreError, match="deleted or replaced"):
        old.runs()
    assert len(new.runs()) == seen_elsewhere(path) == 2


def test_a_store_that_we_may_not_write_follows_its_owner(path, monkeypatch):
    def as_reader(work):
        with monkeypatch.context() as patch:
            patch.setattr(os, "access", lambda *arguments: False)
            return work()

    with hk.Store(path) as owner:
        finish(owner)
    reader = as_reader(lambda: hk.Store(path))
    assert [file.name for file in path.parent.iterdir()] == ["runs.db"]
    with hk.Store(path) as owner:
        finish(owner, 300)
    assert len(as_reader(reader.runs)) == 301
    finish(hk.Store(path))
    assert len(as_reader(reader.runs)) == 302
    with pytest.raises(StoreError, match="read-only"):
        as_reader(lambda: finish(reader))


@pytest.mark.parametrize("system", ["nfs4", "cifs", "lustre", "fuse.sshfs", "never heard of"])
def test_a_store_on_a_network_disk_has_no_write_ahead_log(path, monkeypatch, system):
    finish(old := hk.Store(path))
    old.close()
    mounts = [(path.anchor, "ext4"), (str(path.parent), system), (f"{path.parent}x", "ext4")]
    table = [SimpleNamespace(mountpoint=at, fstype=kind, opts="rw") for at, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
    files.is_local.cache_clear()
    for file, runs in ((path, 2), (path.with_name("new.db"), 1)):
        finish(store := hk.Store(file))
        assert store.query("PRAGMA journal_mode") == [("delete",)]
        assert len(hk.Store(file, readonly=True).runs()) == runs
    monkeypatch.undo()
    files.is_local.cache_clear()
    assert hk.Store(path).query("PRAGMA journal_mode") == [("delete",)]


def test_an_old_sqlite_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    connection._check_sqlite.cache_clear()
    with pytest.raises(StoreError, match=r"needs SQLite 3\.35"):
        hk.Store()


def test_a_database_is_told_and_hashed_by_its_content(tmp_path):
    path, table = tmp_path / "runs.csv", tmp_path / "table.db"
    table.write_text("question,answer\n" * 100)
    finish(store := hk.Store(path), 2)
    assert [*map(files.is_database, (path, table, tmp_path, tmp_path / "no"))] == [1, 0, 0, 0]
    assert files.is_side_file(f"{path}-wal") and not files.is_side_file(f"{table}-wal")
    while_open = files.file_digest(path)
    store.close()
    assert files.file_digest(path) == while_open
    finish(hk.Store(path))
    assert files.file_digest(path) != while_open
