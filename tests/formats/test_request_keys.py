"""What release 1 paid for is found again. Never write ``v1/requests.*`` again."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.host.models.identity import CannotTell, fingerprint, versioned
from hivekit.host.spending import meter_for
from hivekit.host.store.files import file_digest
from tests.formats import request_samples as samples
from tests.support.mock_openai import MockOpenAI, says

V1 = Path(__file__).with_name("v1")
RELEASED = json.loads((V1 / "requests.json").read_text())


@pytest.fixture
def meter(tmp_path):
    return meter_for(shutil.copy(V1 / "requests.db", tmp_path), None, id="rerun")


def test_every_kind_of_model_meets_its_replies_and_keeps_its_seats_fingerprint(meter):
    with MockOpenAI() as server:
        models = [samples.served(server.url), *samples.scripts()]
        models += samples.functions() if sys.version_info[:2] == (3, 11) else []
        replies = [samples.ask_everything(meter, model) for model in models]
    assert (replies, meter.spent.calls) == (RELEASED["replies"][: len(models)], 0)
    seats = [fingerprint(hk.ChatSeat(model, persona="You are Ana.")) for model in models]
    assert seats == RELEASED["seats"][: len(models)]


def test_an_objects_replies_are_reused_once_the_user_vouches_for_them(meter):
    with pytest.raises(CannotTell, match="Counter"):
        samples.ask_everything(meter, samples.Counter())
    first, again = (
        samples.ask_everything(meter, versioned(samples.Counter(), version=0)) for _ in range(2)
    )
    assert sorted(first) == sorted(RELEASED["replies"][-1])
    assert (again, meter.spent.calls) == (first, 0)


def test_a_failure_that_was_stored_as_a_reply_is_asked_again(meter):
    assert meter.store.run("outage").scored_an_outage()
    with MockOpenAI(says("Back.")) as server, meter.charging():
        assert samples.served(server.url)("Outage?") == "Back."


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        names = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
        schema = db.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall()
        return schema, {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in names}


def test_an_upgrade_keeps_every_row_and_gives_the_tables_of_a_new_store(tmp_path):
    path = shutil.copy(V1 / "store.db", tmp_path)
    _, before = contents(path)
    hk.Store(path).close(), hk.Store(tmp_path / "new.db").close()
    schema, after = contents(path)
    assert schema == contents(tmp_path / "new.db")[0]
    before["tool_calls"] = before.pop("completion_tool_calls")
    for table, rows in before.items():
        assert [new[: len(old)] for old, new in zip(rows, after[table], strict=True)] == rows


def test_reading_an_old_store_leaves_it_as_it_is_and_follows_its_upgrade(tmp_path):
    path = shutil.copy(V1 / "store.db", tmp_path)
    reader = hk.Store(path, readonly=True)
    count = len(reader.runs())
    assert file_digest(path) == file_digest(V1 / "store.db")
    hk.Store(path).open_run("later", kind="episode", setup={})
    assert len(reader.runs()) == count + 1


def test_an_upgrade_that_fails_changes_nothing(tmp_path):
    path = shutil.copy(V1 / "store.db", tmp_path)
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE version_1_replies (in_the_way)")
    before = contents(path)
    with pytest.raises(sqlite3.OperationalError, match="already exists"):
        hk.Store(path)
    assert contents(path) == before
