import pytest

import hivekit as hk
from hivekit.host.tasks import dispatcher


@pytest.fixture(autouse=True)
def fresh_process(tmp_path, monkeypatch):
    """No tasks, policy or history from another test."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(dispatcher, "_current", None)
    yield
    hk.tasks.current().registry.shutdown()


@pytest.fixture
def history(tmp_path):
    return hk.tasks.HistoryStore(tmp_path / "kept" / "history.jsonl")


@pytest.fixture
def registry(history):
    made = hk.tasks.TaskRegistry(history)
    yield made
    made.shutdown()
