import csv
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.transcript import OPERATOR
from hivekit.lab.history.frames import COLUMNS
from tests.lab.history.samples import DEBATES, mixed_store, rows, scripted
from tests.lab.history.test_formats import CHAT

FRAMES = (*(name for name in COLUMNS if name != "row_labels"), "traces", "answers")
ANALYSES = (
    *("floor_share", "interactions", "flips", "flip_rates", "votes", "vote_versus_final"),
    *("repetition", "private_facts", "disclosure", "outcomes", "accuracy", "parse_failures"),
    *("turns_to_quorum", "costs", "by_round", "peer_pressure", "influence", "losses", "loss_rates"),
)
pytestmark = pytest.mark.filterwarnings("ignore:No answer was found")
FORMULAS = ["=1+1", "+x", "-2+3", "@SUM(A1)", "'=quoted", "'plain"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return mixed_store(tmp_path_factory.mktemp("store") / "runs.db")


@pytest.fixture(scope="module")
def history(path):
    return hk.read_history(path)


def assert_same_frames(one, other):
    for name in FRAMES:
        pd.testing.assert_frame_equal(getattr(one, name)(), getattr(other, name)(), obj=name)


def test_episodes_workspaces_and_completions_share_the_frames(history):
    episodes = history.episodes("subject", "quorum.threshold")
    assert rows(episodes, "episode", "kind", "seats", "outcome", "correct", "subject") == [
        ("hooked", "episode", ("ana", "bo", "cy"), "converged", True, "art"),
        ("models", "episode", ("ana", "di"), "converged", None, None),
        ("workspace", "workspace", ("mira", "pia"), "open", None, None),
        ("restock", "completion", ("lead",), "completed", None, None),
    ]
    assert "turn_budget=10" in episodes["policy"][1]
    assert episodes["policy"][3] == "default"
    for name in ("messages", "turns"):
        counts = getattr(history, name)()["episode"].value_counts().to_dict()
        assert counts == dict(rows(episodes, "episode", name))
    joined = history.turns().merge(history.messages(), on=["episode", "sequence"])
    assert len(joined) == history.turns()["sequence"].count()
    assert (joined["seat"] == joined["speaker"]).all()


def test_frames_agree_with_the_episodes_own(history):
    episode, one = history.open("models"), history.select(episode="models")
    for name in ("standings", "calls"):
        own = getattr(episode, name)()
        assert len(own)
        assert rows(getattr(one, name)(), *own.columns) == rows(own, *own.columns)
    assert one.prompts()["prompt"].tolist() == episode.turns()["prompt"].tolist()
    assert history.open("restock").status == "completed"
    with pytest.raises(InputError, match="cannot be opened"):
        history.open("workspace")
    with pytest.raises(InputError, match="Did you mean 'models'"):
        history.open("model")


def test_notices_hooks_and_referrals_are_kept(history):
    assert rows(history.notices(), "episode", "text") == [("hooked", "Watch the budget.")]
    assert [len(hooks) for hooks in history.episodes()["hooks"]] == [1, 0, 0, 0]
    assert history.interactions().loc[("refers", "mira", "pia"), "count"] == 1


def test_dtypes_are_the_same_for_every_source_even_an_empty_one(history):
    empty = hk.read_history(hk.Store())
    for other in (empty, hk.read_history(DEBATES), history.select(lambda episode: False)):
        for name in FRAMES:
            expected = getattr(history, name)().dtypes
            pd.testing.assert_series_equal(getattr(other, name)().dtypes, expected)
    for name in ANALYSES:
        assert list(getattr(empty, name)().columns) == list(getattr(history, name)().columns)


def test_a_history_is_its_store_as_it_was_while_others_write(tmp_path):
    seats = {name: hk.ChatSeat(lambda messages, n=name: f"!propose #{n}") for name in "abc"}
    episode = hk.Episode("Which?", seats, store=tmp_path / "runs.db")
    episode.step()
    early, late = (hk.read_history(tmp_path / "runs.db") for _ in range(2))
    early.export(tmp_path / "read_now.jsonl")
    episode.run()
    scripted(episode.store, "newer")
    with episode.store.transaction():
        episode.store.log("uncommitted").append(OPERATOR, "Held.")
        assert_same_frames(late, early)
        assert len(hk.read_history(tmp_path / "runs.db")) == 2
    assert late.open(episode.id).store.readonly


def test_an_episode_at_a_desk_is_apart_from_its_workspace():
    agents = dict.fromkeys("ab", lambda turn: "!propose #x ^1\n!commit #x")
    workspace = hk.Workspace(agents, {"lab": ["a", "b"]})
    workspace.post("lab", "Hello.")
    episode = workspace.episode("lab", "Decide.")
    episode.run()
    workspace.post("lab", "Thanks.")
    history = hk.read_history(workspace.store)
    assert history.select(kind="workspace").episodes()["messages"][0] == 4
    assert history.select(kind="episode").messages()["text"][0] == "Decide."
    cites = history.interactions("episode")["count"]
    assert cites[episode.id, "cites", "b", "operator"] == 1


def test_a_folder_of_stores_keeps_ids_apart(tmp_path):
    for name in ("a.db", "b.db"):
        scripted(tmp_path / name, "same", ("ana", f"!propose #{name[0]}"))
    history = hk.read_history(tmp_path)
    assert rows(history.traces(), "episode", "topic") == [("a.db#same", "a"), ("b.db#same", "b")]
    assert history.open("b.db#same").store.path.name == "b.db"


def test_select_and_changing_a_frame(history):
    assert len(history.select(seat="ana")) == 2
    assert len(history.select(seat="ana").select(subject="art")) == 1
    assert len(history.select(kind=["workspace", "completion"], subject=None)) == 2
    with pytest.raises(InputError, match="Did you mean 'subject'"):
        history.select(subjet="art")
    with pytest.raises(InputError, match=r"Did you mean 'converged'.*holds 'converged', 'open'"):
        history.select(outcome=["open", "convergd"])
    with pytest.raises(InputError, match="No episode has the seat 'zed'"):
        history.select(seat="zed")
    chosen = {
        "hooked models restock": history.select(seat=["ana", "lead"]),
        "models": history.select(seats=["di", "ana"]),
        "restock": history.select(seat=lambda seat: seat.startswith("l")),
        "hooked": history.select(subject=lambda subject: subject.startswith("a")),
        "workspace": history.select(lambda episode: episode.outcome == "open"),
        "": history.select(correct=False),
    }
    for ids, selection in chosen.items():
        assert selection.episodes()["episode"].tolist() == ids.split()
    frame = history.messages()
    frame.loc[:, "text"] = "gone"
    assert "gone" not in history.messages()["text"].tolist()


@pytest.mark.parametrize("name", ["all.jsonl", "all.jsonl.gz"])
def test_an_export_gives_the_same_frames_back(history, tmp_path, name):
    for original in (history, hk.read_history(CHAT), hk.read_history(DEBATES)):
        file = original.export(tmp_path / name, overwrite=True)
        assert_same_frames(hk.read_history(file), original)


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.lists(st.text(st.characters()), min_size=1, max_size=4))
def test_any_text_survives_an_export(texts):
    original = hk.read_history([{"role": "assistant", "content": text} for text in texts])
    with tempfile.TemporaryDirectory() as folder:
        again = hk.read_history(original.export(Path(folder) / "all.jsonl"))
    pd.testing.assert_frame_equal(again.messages(), original.messages())


def test_a_newer_or_cut_export_is_refused(history, tmp_path):
    file = history.export(tmp_path / "all.jsonl")
    lines = file.read_text().splitlines()
    file.write_text("\n".join(lines[:-1]))
    with pytest.raises(InputError, match=r"cut short.* 5 of its 6 rows of"):
        hk.read_history(file)
    file.write_text(lines[0].replace('"version": 2', '"version": 3'))
    with pytest.raises(InputError, match=r"version 3.*Upgrade"):
        hk.read_history(file)


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    history = hk.read_history([{"role": "user", "name": "=A1", "content": t} for t in FORMULAS])
    with history.export(tmp_path / "m.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    workbook = openpyxl.load_workbook(history.export(tmp_path / "m.xlsx"))
    kinds = {cell.value: cell.data_type for sheet in workbook for row in sheet for cell in row}
    assert kinds["=1+1"] == kinds["=A1"] == "s"
    for name in ("m.csv", "m.xlsx"):
        messages = hk.read_history(tmp_path / name).messages()
        assert rows(messages, "speaker", "text") == [("=A1", text) for text in FORMULAS]


@pytest.mark.parametrize("name", ["m.csv", "m.xlsx"])
def test_messages_come_back_from_a_spreadsheet(history, tmp_path, name):
    for original in (history, hk.read_history(CHAT)):
        again = hk.read_history(original.export(tmp_path / name, overwrite=True))
        expected, found = (each.messages() for each in (original, again))
        pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("filler", ["a word ", "😀"])
def test_a_workbook_keeps_the_whole_of_a_long_reply(tmp_path, filler):
    long = (filler * 40_000)[:40_000] + " Answer: B"
    history = hk.read_history([{"role": "assistant", "content": text} for text in (long, "\x07")])
    file = history.export(tmp_path / "m.xlsx")
    assert hk.read_history(file).messages()["text"].tolist() == [long, "\ufffd"]
    written = (str(cell.value) for row in openpyxl.load_workbook(file).active for cell in row)
    assert max(len(text.encode("utf-16-le")) // 2 for text in written) <= 32_767


@pytest.mark.parametrize("name", ["m.csv", "m.xlsx", "m.jsonl", "m.jsonl.gz"])
def test_an_export_replaces_no_file_unasked_and_never_its_source(tmp_path, name):
    history, file = hk.read_history(CHAT), tmp_path / name
    file.write_text("mine")
    with pytest.raises(InputError, match="overwrite=True"):
        history.export(file)
    assert (file.read_text(), list(tmp_path.iterdir())) == ("mine", [file])
    written = history.export(file, overwrite=True).read_bytes()
    if name != "m.xlsx":
        history.export(file)
    with pytest.raises(InputError, match="was read from"):
        hk.read_history(tmp_path).select(seat="assistant").export(file, overwrite=True)
    assert file.read_bytes() == written


def test_a_fork_does_not_count_towards_its_parents_arm():
    store = hk.Store()
    scripted(store, "e", labels={"arm": "hive"}).fork({"turn_budget": 2})
    scripted(store, "as released", labels={"arm": "hive", "forked_from": "e"})
    assert hk.read_history(store).select(arm="hive").episodes()["episode"].tolist() == ["e"]


def test_a_store_is_known_by_its_content(tmp_path):
    scripted(tmp_path / "runs.json", "e")
    assert len(hk.read_history(tmp_path / "runs.json")) == 1
    with pytest.raises(InputError, match="is a database"):
        hk.read_history(tmp_path / "runs.json", format="table")


def test_a_bad_export_request_writes_nothing(history, path):
    with pytest.raises(InputError, match="must end in"):
        history.export(path)
    with pytest.raises(InputError, match="Did you mean 'turns'"):
        history.export(path.with_suffix(".csv"), frame="turn")
    with pytest.raises(InputError, match="cannot be written"):
        history.export(path / "under_a_file.csv")
