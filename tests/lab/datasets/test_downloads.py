"""The published data sets, fetched from a server on loopback."""

import hashlib
import json
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab import datasets
from hivekit.lab.datasets.downloads import PUBLICATIONS

BANKING = {
    "banking_data/train.csv": 'text,category\n"\nWhere is my card?",card_arrival\n',
    "banking_data/test.csv": "text,category\nNone,top_up\n",
}


class Mirror:
    def __init__(self, folder, monkeypatch):
        self.root, self.cache, self._patch = folder / "served", folder / "cache", monkeypatch
        self.root.mkdir()
        handler = partial(SimpleHTTPRequestHandler, directory=self.root)
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        self.at = {"base_url": f"http://127.0.0.1:{self.server.server_port}", "cache": self.cache}

    def place(self, path):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        return self.root / path

    def pin(self, name, path):
        """Have a made-up file pass for the published one."""
        digest = hashlib.sha256((self.root / path).read_bytes()).hexdigest()
        self._patch.setitem(PUBLICATIONS[name].hashes, path, digest)

    def publish(self, name, files):
        for path, text in files.items():
            self.place(path).write_bytes(text.encode())
            self.pin(name, path)

    def stop(self):
        self.server.shutdown()
        self.server.server_close()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    served = Mirror(tmp_path, monkeypatch)
    yield served
    served.stop()


def test_addresses_and_hashes_are_the_publishers(shared):
    for name, listed in json.loads((shared / "data/upstream/files.json").read_bytes()).items():
        assert PUBLICATIONS[name].base_url == listed["base_url"]
        assert PUBLICATIONS[name].hashes == {p: f["sha256"] for p, f in listed["files"].items()}


def test_a_set_is_downloaded_once_and_carries_its_credit(mirror):
    mirror.publish("banking77", BANKING)
    messages = datasets.banking77(**mirror.at)
    assert messages.to_numpy().tolist() == [
        ["banking77-00000", "train", "Where is my card?", "card_arrival"],
        ["banking77-00001", "test", "None", "top_up"],
    ]
    assert messages.attrs["licence"] == "CC BY 4.0"
    assert "Casanueva" in messages.attrs["credit"]
    mirror.stop()
    assert datasets.banking77(**mirror.at).equals(messages)


def test_a_file_with_the_wrong_hash_is_refused_and_not_kept(mirror):
    mirror.publish("banking77", BANKING)
    mirror.place("banking_data/train.csv").write_text("changed")
    with pytest.raises(datasets.DownloadError, match="does not match the known hash"):
        datasets.banking77(**mirror.at)
    assert not list(mirror.cache.rglob("*.csv"))


def test_with_no_network_the_error_says_where_to_put_the_files(mirror):
    mirror.publish("banking77", BANKING)
    mirror.stop()
    with pytest.raises(datasets.DownloadError) as raised:
        datasets.banking77(**mirror.at)
    assert f"put these files in {mirror.cache / 'banking77'} by hand" in str(raised.value)
    for path in BANKING:
        assert f"{mirror.at['base_url']}/{path}" in str(raised.value)
        shutil.copy(mirror.root / path, mirror.cache / "banking77")
    assert len(datasets.banking77(**mirror.at)) == 2


def test_clinc150_gives_each_intent_its_domain(mirror):
    splits = {name: [] for name in ("val", "oos_train", "oos_val", "test")}
    splits |= {"train": [["book a flight ", "book_flight"]], "oos_test": [["why is it", "oos"]]}
    files = {"data/data_full.json": splits, "data/domains.json": {"travel": ["book_flight"]}}
    mirror.publish("clinc150", {path: json.dumps(value) for path, value in files.items()})
    assert datasets.clinc150(**mirror.at).to_numpy().tolist() == [
        ["clinc150-00000", "train", "book a flight", "travel", "book_flight"],
        ["clinc150-00001", "test", "why is it", "out_of_scope", "oos"],
    ]


def test_hiddenbench_gives_tasks(mirror, shared):
    published = shared / "data/hidden_profile/hiddenbench.json"
    shutil.copy(published, mirror.place("benchmark_all_clean.json"))
    tasks = hk.read_tasks(datasets.hiddenbench(**mirror.at))
    assert len(tasks) == 65
    assert sum(len(task.hidden_facts) == 4 for task in tasks) == 58


def test_gsm8k_gives_tasks_whose_gold_is_the_number_and_refuses_a_part(mirror):
    line = json.dumps(
        {"question": "How many?", "answer": "2 * 625 = <<2*625=1250>>1250\n#### 1,250"}
    )
    for split in ("test", "train"):
        mirror.place(f"grade_school_math/data/{split}.jsonl").write_text(f"{line}\n" * 1319)
    problems = datasets.gsm8k(**mirror.at)
    last = hk.read_tasks(problems)[-1]
    assert (last.question_id, last.options, last.gold) == ("gsm8k-1318", (), "1250")
    assert "Cobbe" in problems.attrs["credit"]
    with pytest.raises(datasets.DownloadError, match="does not hold GSM8K's 7,473 train problems"):
        datasets.gsm8k("train", **mirror.at)


def test_mmlu_pro_keeps_agreed_questions_and_blanks_guessed_letters(mirror):
    def record(number, question, reply):
        about = {"options": ["x", "y"], "answer": "A", "category": "law", "pred": "B"}
        return {"question_id": number, "question": question, "model_outputs": reply, **about}

    common = [record(1, "One?", "The answer is (B)."), record(2, "Two?", "I am lost.")]
    for model, third in [("Meta-Llama-3_1-8B-Instruct", "Three?"), ("Yi-34B", "Tree?")]:
        path = f"eval_results/model_outputs_{model}_5shots.zip"
        records = [*common, record(3, third, ""), record(4, "One?", "")]
        with zipfile.ZipFile(mirror.place(path), "w") as archive:
            archive.writestr("results.json", json.dumps(records))
        mirror.pin("mmlu_pro", path)
    rooms = datasets.mmlu_pro(models=["Llama-3.1-8B-Instruct", "Yi-34B"], **mirror.at)
    assert list(rooms.ids) == ["mmlu_pro-00001", "mmlu_pro-00002"]
    assert list(rooms.to_frame()["answer"].fillna("")) == ["B", "B", "", "B"]
    assert "Dropped 2 questions" in " ".join(rooms.notes)
    assert "Apache-2.0" in " ".join(rooms.notes)
    with pytest.raises(InputError, match="Did you mean 'Yi-34B'"):
        datasets.mmlu_pro(models=["yi-34"], **mirror.at)


@pytest.mark.slow
def test_mmlu_pro_as_published_agrees_with_an_independent_extract(mirror, shared):
    for file in shared.glob("data/upstream/*.zip"):
        shutil.copy(file, mirror.place(f"eval_results/{file.name}"))
    read = datasets.mmlu_pro(models=["Yi-34B", "jamba-1.5-large"], **mirror.at).to_frame()
    extract = pd.read_csv(shared / "data/answers/mmlu_pro.csv.gz").fillna("")
    expected = extract[extract["model"].isin(read["model"].unique())]
    assert len(expected.merge(read.fillna(""))) == len(expected) == 2 * 3945
