"""Logs that lm-evaluation-harness 0.4.13 and Inspect AI 0.3.298 wrote for our own questions."""

import json
import shutil

import numpy as np
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.readers.files import read_json, read_json_lines
from tests.lab.readers.saved import FIXTURES, column, notes, save

pytestmark = pytest.mark.filterwarnings("ignore:No answer was found")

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


def test_choices_and_free_answers_are_read_together():
    rooms = hk.read_answers(FIXTURES / "lm_eval")
    apart = [is_right(hk.read_answers(paths), GPT2) for paths in (QUIZ, SUMS)]
    assert is_right(rooms, GPT2) == apart[0] + apart[1]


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
    log["samples"][0] |= {"error": {"message": "Timed out"}, "scores": None}
    log["samples"][1]["scores"] = None
    empty = save(tmp_path, json.dumps(log | {"samples": None}), "empty.json")
    rooms = hk.read_answers([empty, save(tmp_path, json.dumps(log), "part.json")])
    assert column(rooms, "answer") == ["A", None, "A"]
    assert "empty.json is from a run that did not finish" in notes(rooms)
    assert "left out 1 sample that failed" in notes(rooms)
    with pytest.raises(InputError, match="holds no samples"):
        hk.read_answers(empty)


def accuracies(rooms):
    arms = {member: hk.arms.Solo(member) for member in rooms.members}
    return hk.compare(rooms, arms, progress=False).summary()["accuracy"].tolist()


def inspect_log(folder, model, *samples):
    listed = [{"id": n, "input": f"Item {n}?", **sample} for n, sample in enumerate(samples)]
    log = {"status": "success", "eval": {"task": "quiz", "model": model}, "samples": listed}
    return save(folder, json.dumps(log), f"{model}.json")


def scored(target, answer, value, **more):
    score = {"value": value, "answer": answer}
    return {"target": target, "output": {"completion": answer}, "scores": {"s": score}, **more}


def test_inspects_verdicts_are_kept_unless_regraded(tmp_path):
    path = inspect_log(
        tmp_path,
        "ana",
        scored("Lima", "That would be the city of Lima.", "C"),
        scored(["Kyiv", "Kiev"], "Kiev", "I"),
        scored("4", "5", "P"),
        scored("", "", 1),
        scored(["A", "C"], "A, C", {"all": True}, choices=["x", "y", "z"]),
    )
    assert accuracies(hk.read_answers(path)) == accuracies(hk.read_scores(path)) == [0.7]
    assert accuracies(hk.read_answers(hk.read_answers(path).to_frame())) == [0.7]
    assert accuracies(hk.read_answers(path, regrade=True)) == [0.5]
    assert accuracies(hk.read_answers(path, score=lambda answer, gold: gold in answer)) == [0.75]


def test_a_verdict_on_another_scale_is_refused(tmp_path):
    path = inspect_log(tmp_path, "ana", scored("4", "4", 7))
    with pytest.raises(InputError, match=r"the score is 7.*regrade=True"):
        hk.read_answers(path)
    assert accuracies(hk.read_answers(path, regrade=True)) == [1]


def test_an_early_inspect_log_has_one_score_and_no_completion(tmp_path):
    output = {"choices": [{"message": {"content": [{"type": "text", "text": "So ANSWER: 12"}]}}]}
    path = inspect_log(
        tmp_path, "ana", {"target": "a dozen", "output": output, "score": {"value": "C"}}
    )
    rooms = hk.read_answers(path)
    assert (column(rooms, "answer"), accuracies(rooms)) == (["12"], [1])


def test_options_that_were_shuffled_apart_are_aligned(tmp_path):
    inspect_log(tmp_path, "ana", scored("A", "B", "I", choices=["oak", "elm", "ash"]))
    inspect_log(tmp_path, "bo", scored("C", "A", "I", choices=["elm", "ash", "oak"]))
    rooms = hk.read_answers(tmp_path)
    assert (column(rooms, "gold"), column(rooms, "answer")) == (["A", "A"], ["B", "B"])


def test_probabilities_follow_their_shuffled_options(tmp_path):
    sample = samples(QUIZ[0])[0]
    turned = sample | {
        "arguments": dict(reversed(sample["arguments"].items())),
        "filtered_resps": sample["filtered_resps"][::-1],
        "target": str(3 - int(sample["target"])),
    }
    paths = [save(tmp_path, json.dumps(s), f"{n}.jsonl") for n, s in enumerate([sample, turned])]
    one, other = hk.read_answers(paths).to_frame().drop(columns="model").to_dict("records")
    assert one == pytest.approx(other)


def test_the_harness_keeps_its_verdicts_on_aliases_and_shares(tmp_path):
    def line(number, target, answer, **metrics):
        sample = {"doc_id": number, "target": target, "filtered_resps": [answer], **metrics}
        return json.dumps(sample) + "\n"

    aliases = line(0, "['Mumbai', 'Bombay']", "Bombay", em=1) + line(1, "7", "7.0", em=0)
    path = save(tmp_path, aliases, "ana.jsonl")
    assert accuracies(hk.read_answers(path)) == [0.5]
    assert accuracies(hk.read_answers(path, regrade=True)) == [1]
    shares = line(0, "x y", "x", word_perplexity=0.5, f1=0.625) + line(1, "z", "z", f1=1.0)
    assert accuracies(hk.read_answers(save(tmp_path, shares, "bo.jsonl"))) == [0.8125]


def test_early_harness_logs_are_lists_named_after_the_models_arguments(tmp_path):
    for model, path in zip((SMOL, GPT2), QUIZ, strict=True):
        early = [
            {
                **{name: sample[name] for name in ("doc_id", "doc", "acc")},
                "target": int(sample["target"]),
                "arguments": [list(request.values()) for request in sample["arguments"].values()],
                "filtered_resps": [[float(r[0]), False] for r in sample["filtered_resps"]],
            }
            for sample in samples(path)
        ]
        name = f"pretrained__{model.replace('/', '__')}_quiz.jsonl"
        save(tmp_path, json.dumps(early, indent=2), name)
    assert hk.read_answers(tmp_path).fingerprint == hk.read_answers(QUIZ).fingerprint


def test_a_harness_log_of_programs_keeps_its_pass_rate(tmp_path):
    samples = [
        {
            "doc_id": n,
            "target": "check(f)",
            "filtered_resps": [[f"def f(): return {n}"]],
            "pass@1": n,
        }
        for n in (0, 1)
    ]
    (path := tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, samples)))
    assert hk.compare(hk.read_answers(path), {"m": hk.arms.Solo("m")}).accuracy("m").value == 0.5
