"""What a release stored opens whole in every later one. Never write these samples again."""

import shutil
from pathlib import Path

import pytest

import hivekit as hk
from tests.formats import samples


@pytest.fixture(params=["v1"])
def folder(request, tmp_path):
    return shutil.copytree(Path(__file__).parent / request.param, tmp_path / request.param)


def test_an_ended_episode_reads_explains_and_replays(folder):
    episode = hk.Episode.open(folder / "store.db", "ended")
    assert (episode.task, episode.outcome.topic) == (samples.TASK, "stage")
    assert [row.sequence for row in episode.transcript()] == [1, 2, 3, 4, 5]
    assert episode.why(3).raw.startswith("<think>")
    assert samples.TASK in episode.why(3).prompt
    assert episode.replay().outcome == "converged"


def test_an_open_episode_goes_on_without_asking_again(folder):
    model = samples.dissenter()
    assert samples.episode(folder / "store.db", "open", model).run().topic == "stage"
    assert not model.requests


def test_a_workspace_goes_on(folder):
    workspace = samples.workspace(folder / "store.db")
    assert [row.content for row in workspace.transcript()][-1] == "On Friday."
    assert [turn.seat for turn in workspace.post("lab", "Sure?").turns] == ["mira", "pia"]


def test_a_parked_completion_goes_on_once_approved(folder):
    completion = samples.completion(folder / "store.db")
    completion.approvals.answer(*completion.approvals.pending(), allow=True)
    assert completion.run().answer == "12 ordered"


def test_stored_cells_are_not_decided_again(folder):
    results = samples.comparison(folder / "store.db")
    assert any("from the store" in note for note in results.notes)
    assert results.to_frame().equals(samples.comparison().to_frame())


def test_an_export_holds_what_its_store_does(folder):
    exported, stored = (hk.read_history(folder / name) for name in ("history.jsonl", "store.db"))
    assert len(exported.episodes()) == 4
    assert exported.messages().equals(stored.messages())


def test_saved_policies_and_arms_load(folder):
    assert hk.load(folder / "policy.json").quorum.threshold == 4
    assert hk.load(folder / "hive.json") == hk.arms.Hive(participant="sharer")
    assert sorted(hk.load(folder / "sequential.json").order()) == sorted(hk.simulate(1).members)


def test_a_baseline_and_a_run_result_open(folder, monkeypatch):
    monkeypatch.chdir(folder)
    claim = hk.expect(samples.comparison(), "hive", baseline="hive", tolerance=0.05)
    assert (claim.verdict, claim.estimate) == ("pass", 0)
    assert hk.read_runs(folder).loc[0, ["verdict", "recorded.size"]].tolist() == ["pass", 2]
