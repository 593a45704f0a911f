"""What a release's studies stored is found again. Never write those folders again."""

import json
import shutil
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.lab import saving
from hivekit.lab.running.cells import Cell
from hivekit.lab.running.stored import cell_key
from hivekit.lab.verdicts.caveats import SeenRoomsWarning
from tests.formats import test_study_samples as samples

FITTED = ("BestSolo", "Weighted", "Sequential")
RELEASED_TAGS = """
    Advocate ApprovalPolicy ApprovalRule AsidePolicy Bayes BestSolo Borda BrevityPolicy
    ConductPolicy DigestPolicy DirectoryPolicy DispatchPolicy EpisodePolicy Hive InformedSolo Limits
    Mean Oracle QuorumPolicy RandomResponder ReferralPolicy RoutingPolicy Runoff SalienceWeights
    SelfConsistency Sequential Sharer Solo Vote Weighted WorkspacePolicy
"""


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "v1/study", tmp_path / "study")


@pytest.mark.filterwarnings("ignore:No answer was found")
def test_a_finished_live_study_buys_nothing_again(folder):
    results, bought = samples.live_study(folder / "study.db")
    assert (results.complete, bought) == (True, 0)


def test_every_cell_is_found_and_holds_what_is_decided_today(folder):
    fitted = {name: hk.load(folder / f"{name}.json") for name in FITTED}
    stored, fresh = (samples.stored_cells(store, fitted) for store in (folder / "study.db", None))
    released = json.loads((folder / "decisions.json").read_text())
    for found, again, decisions in zip(stored, fresh, released, strict=True):
        assert not any(note.startswith("Decided by") for note in found.notes)
        assert found.to_frame().equals(again.to_frame())
        assert "".join(again.to_frame().decision.fillna("-").str[0]) == decisions


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("name", FITTED)
def test_a_saved_arm_is_what_a_fit_gives_and_remembers_its_questions(version, name):
    arm = hk.load(Path(__file__).parent / version / "study" / f"{name}.json")
    assert arm == samples.fitted_arms()[name]
    with pytest.warns(SeenRoomsWarning, match="50%"):
        hk.compare(samples.table(), arm)


@pytest.mark.parametrize("tag", RELEASED_TAGS.split())
def test_a_released_tag_is_declared_by_a_class(tag):
    assert saving._find_type(tag).__tag__ == tag


def test_a_key_outlives_a_rename_a_move_and_a_new_field():
    class Plurality(hk.arms.Vote, tag="Vote"):
        __module__ = "hivekit.elsewhere"
        quorum: int = 0

    rooms = hk.simulate(3)
    arms = (hk.arms.Vote(), Plurality(), Plurality(quorum=2))
    old, new, other = (cell_key(Cell.plan("vote", arm, rooms, "auto")) for arm in arms)
    Plurality.__tag__ = "no longer Vote"
    assert old == new != other
