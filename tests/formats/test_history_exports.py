"""Exports of each version open whole. Running this file writes the fixture of the newest."""

import json
from pathlib import Path

import pandas as pd
import pytest

import hivekit as hk
from hivekit.lab.history.frames import records

HERE = Path(__file__).parent
FILES = [HERE / "v1/history.jsonl", HERE / "v2/history.jsonl"]


@pytest.mark.parametrize("file", FILES, ids=["v1", "v2"])
def test_every_value_of_an_export_is_read(file):
    header, *lines = map(json.loads, file.read_text().splitlines())
    frames = hk.read_history(file).frames
    for name in header["rows"]:
        written = [line for line in lines if line["frame"] == name]
        read = json.loads(json.dumps(records(frames[name]), default=str))
        for line, row in zip(written, read, strict=True):
            assert line.items() <= (row | {"frame": name}).items()


def test_the_releases_export_gives_the_figures_of_its_store(tmp_path):
    (store := tmp_path / "store.db").write_bytes((HERE / "v1/store.db").read_bytes())
    exported, stored = hk.read_history(FILES[0]), hk.read_history(store)
    for name in ("costs", "flip_rates", "floor_share", "outcomes"):
        pd.testing.assert_frame_equal(getattr(exported, name)(), getattr(stored, name)())
    for name in ("correct", "score", "turns"):
        pd.testing.assert_series_equal(exported.episodes()[name], stored.episodes()[name])


def test_version_two_keeps_routes_labels_and_options():
    history = hk.read_history(FILES[1])
    assert history.routes("day")["day"].tolist() == ["mon", "tue"]
    assert history.accuracy(by="kind")["rate"].to_dict() == {"episode": 1, "workspace": 0.5}
    assert history.episodes()["options"][0] == {"A": "Refund", "B": "Deny"}


if __name__ == "__main__":
    store = hk.Store()
    seats = dict.fromkeys(
        ["ana", "bo"], lambda turn: "!commit #A" if turn.carried else "!propose #A"
    )
    options, labels = {"A": "Refund", "B": "Deny"}, {"truth": "Refund"}
    hk.Episode("Refund?", seats, options=options, labels=labels, store=store, id="case").run()
    workspace = hk.Workspace(dict.fromkeys(["ana", "bo"], lambda turn: "Yes."), store=store)
    for day, truth in {"mon": "ana", "tue": "bo"}.items():
        workspace.post("General", "@ana ready?", labels={"day": day, "truth": truth})
    hk.read_history(store).export(FILES[1], overwrite=True)
