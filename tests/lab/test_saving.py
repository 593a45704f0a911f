import json
import subprocess
import sys

import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.values import Policy
from hivekit.lab import arms, saving
from hivekit.lab.participants import Advocate, Sharer
from hivekit.lab.studies.results import SeenRoomsWarning
from tests.support.recorded import drawn


class Mine(arms.Arm):
    inner: arms.Arm

    def decide(self, room):
        return self.inner.decide(room)


def through_a_file(policy, tmp_path):
    return hk.load(hk.save(policy, tmp_path / "new" / "policy.json"))


@pytest.mark.parametrize(
    "policy",
    [
        hk.EpisodePolicy.for_room(7).replace({"directory": {}, "quorum.refutation_cap": 2}),
        arms.Hive(hk.EpisodePolicy(turn_budget=9), participant=Sharer()),
        arms.Hive(participant=Advocate(slip=0.2)),
        arms.Vote(members=["a", "b"]),
        arms.Solo("gpt-4o"),
        Mine(inner=arms.Borda()),
    ],
    ids=lambda policy: type(policy).__name__,
)
def test_a_policy_loads_back_equal(policy, tmp_path):
    assert through_a_file(policy, tmp_path) == policy


def test_every_policy_of_hivekit_has_its_own_name_and_loads_back(tmp_path):
    list(saving._importing_more())
    kinds = [kind for kind in set(saving._subclasses(Policy)) if saving.is_built_in(kind)]
    assert len({kind.__name__ for kind in kinds}) == len(kinds) > 20
    for kind in kinds:
        required = any(field.is_required() for field in kind.model_fields.values())
        if not required and not kind.__abstractmethods__:
            assert through_a_file(kind(), tmp_path) == kind()


@pytest.mark.parametrize("kind", [arms.Sequential, arms.Weighted, arms.BestSolo])
def test_a_fitted_arm_decides_alike_and_remembers_what_it_saw(kind, tmp_path):
    train, test = drawn(200).split()
    arm = kind(by_subject=True).fit(train)
    loaded = through_a_file(arm, tmp_path)
    pd.testing.assert_frame_equal(*(hk.compare(test, one).to_frame() for one in (arm, loaded)))
    with pytest.warns(SeenRoomsWarning):
        hk.compare(train, loaded)


@pytest.mark.slow
def test_a_fresh_process_finds_the_class(tmp_path):
    path = hk.save(hk.Limits(calls=7), tmp_path / "limits.json")
    code = "import sys, hivekit as hk; print(hk.load(sys.argv[1]).calls)"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "7"


def test_a_file_of_version_1_loads_however_an_editor_saved_it(tmp_path):
    text = '{"format": "hivekit.policy", "version": 1, "policy": {"$type": "Solo", "member": "é"}}'
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "solo.json").write_text(text + "\r\n", encoding=encoding)
        assert hk.load(tmp_path / "solo.json") == arms.Solo("é")


def document(policy, version=1):
    return json.dumps({"format": "hivekit.policy", "version": version, "policy": policy})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ("[1]", "not a saved arm or policy"),
        (document({"$type": "Vote"}, version=3), "Upgrade hivekit"),
        (document({}), r"\$type"),
        (document({"$type": "this.Zen"}), "Define or import its class first"),
        (document({"$type": "Sequential", "margn": 1}), "Did you mean 'margin'"),
        (document({"$type": "Sequential", "seen": {"keys": "AAAA"}}), "cut short"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_the_cause(text, message, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        hk.load(tmp_path / "bad.json")
    assert "this" not in sys.modules


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    path = hk.save(arms.Vote(), tmp_path / "arm.json")
    wrapped = hk.compare(drawn(), {"own": lambda room: None}).arms["own"]
    for unsavable in (print, wrapped):
        with pytest.raises(InputError, match=r"subclass"):
            hk.save(unsavable, path)
    assert hk.load(path) == arms.Vote()
    with pytest.raises(InputError, match="Cannot read"):
        hk.load(tmp_path / "missing.json")
