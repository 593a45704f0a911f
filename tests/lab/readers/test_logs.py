"""Logs that lm-evaluation-harness 0.4.13 and Inspect AI 0.3.298 wrote for our own questions."""

import json
import shutil

import numpy as np
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.readers import read_json, read_json_lines
from tests.lab.readers.saved import FIXTURES, column, notes, save

QUIZ = sorted(FIXTURES.glob("lm_eval/*/samples_quiz*"))
SUMS = sorted(FIXTURES.glob("lm_eval/*/samples_sums*"))
SMOL, GPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"


def samples(path):
    return [sample for _, sample in read_json_lines(path)]


def is_right(rooms, model):
    table = rooms.select(members=[model]).to_frame()
    return list(table["answer"] == table["gold"])


def read_changed(tmp_path, endings=None, **changes):
    """The first quiz sample, in which the model chose the third option and was wrong."""
    sample = samples(QUIZ[0])[0] | changes
    if endings:
        sample["arguments"] = [["Eight plus five equals", ending] for ending in endings]
    return hk.read_answers(save(tmp_path, json.dumps(sample), "ana.jsonl"))


def test_likelihoods_become_probabilities_and_agree_with_the_harness():
    rooms = hk.read_answers(QUIZ)
    assert rooms.members == (SMOL, GPT2)
    assert rooms.subjects == ("arithmetic", "chemistry", "geography", "translation")
    assert rooms.room(1).option_texts == {"A": "Se", "B": "Ni", "C": "Ga", "D": "Cu"}
    for model, path in zip(rooms.members, QUIZ, strict=True):
        logged = samples(path)
        weights = np.exp([[float(r[0]) for r in sample["filtered_resps"]] for sample in logged])
        read = rooms.select(members=[model]).to_frame().filter(like="p_")
        assert np.allclose(read, weights / weights.sum(axis=1, keepdims=True))
        assert is_right(rooms, model) == [sample["acc"] == 1 for sample in logged]


def test_an_output_folder_is_read_whole_with_or_without_its_summaries(tmp_path):
    shutil.copytree(FIXTURES / "lm_eval", tmp_path / "out", ignore=shutil.ignore_patterns("*sums*"))
    next(tmp_path.glob("out/*gpt2/results*")).unlink()
    assert hk.read_answers(tmp_path / "out").fingerprint == hk.read_answers(QUIZ).fingerprint


def test_generated_answers_are_read_through_the_first_filter():
    rooms = hk.read_answers(SUMS)
    first = [sample for sample in samples(SUMS[1]) if sample["filter"] == "first-number"]
    assert is_right(rooms, GPT2) == [sample["exact_match"] == 1 for sample in first]
    assert "Read the filter 'first-number'" in notes(rooms)


def test_choices_and_free_answers_are_not_mixed_in_silence():
    with pytest.raises(InputError, match=r"samples_sums.*line 1: .*free answers apart"):
        hk.read_answers(FIXTURES / "lm_eval")


def test_a_target_may_be_an_options_text(tmp_path):
    assert column(read_changed(tmp_path, target="thirteen"), "gold") == ["D"]
    # As an index, 2 would be the option chosen, which the log scores as wrong.
    assert column(read_changed(tmp_path, [" 1", " 2", " 3", " 4"], target="2"), "gold") == ["B"]


def test_options_may_be_contexts_with_one_ending(tmp_path):
    rooms = read_changed(
        tmp_path,
        doc={"option1": "cup", "option2": "box", "answer": "2"},
        target="is big.",
        arguments=[["The cup", " is big."], ["The box", " is big."]],
        filtered_resps=[["-1", "False"], ["-2", "False"]],
    )
    assert (column(rooms, "gold"), column(rooms, "answer")) == (["B"], ["A"])


def test_a_misshapen_log_is_explained(tmp_path):
    with pytest.raises(InputError, match=r"ana.jsonl looks like lm-evaluation-harness"):
        read_changed(tmp_path, filtered_resps=[])


def test_inspect_logs_of_both_kinds_join_by_sample():
    rooms = hk.read_answers([FIXTURES / "inspect/quiz.eval", FIXTURES / "inspect/quiz.json"])
    assert rooms.members == ("mockllm/careful", "mockllm/hasty")
    assert is_right(rooms, "mockllm/careful") == [True] * 4
    assert column(rooms.select(members=["mockllm/hasty"]), "answer") == ["A", "A", None, "A"]
    assert rooms.room(1).task == "The chemical symbol of copper is"


def test_epochs_are_repeats_of_one_question():
    rooms = hk.read_answers(FIXTURES / "inspect/sums.eval")
    assert list(rooms.questions) == ["sums/1", "sums/2"] * 2
    assert is_right(rooms, "mockllm/careful") == [True, True, True, False]


def test_a_failed_run_gives_what_it_has_and_says_so(tmp_path):
    log = read_json(FIXTURES / "inspect/quiz.json") | {"status": "error"}
    log["samples"][0]["error"] = {"message": "Timed out"}
    log["samples"][1]["scores"] = None
    empty = save(tmp_path, json.dumps(log | {"samples": None}), "empty.json")
    rooms = hk.read_answers([empty, save(tmp_path, json.dumps(log), "part.json")])
    assert column(rooms, "answer") == [None, "A", None, "A"]
    assert "empty.json is from a run that did not finish" in notes(rooms)
    assert "1 sample failed" in notes(rooms)
    with pytest.raises(InputError, match="holds no samples"):
        hk.read_answers(empty)
