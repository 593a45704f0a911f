import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.ladder import SeenMessagesWarning, TuningWarning, sample_messages
from tests.lab.ladder.scripted import Reads

# The need to clarify runs from 20 to 59 in scope, and from 50 to 69 out of scope.
TEXTS = [f"bo 90 {need} 0 in" for need in range(20, 60)] + [f"bo 90 {n} 0" for n in range(50, 70)]
AGENTS = ["bo"] * 40 + [None] * 20


def scored(ladder, texts, agents):
    with pytest.warns(SeenMessagesWarning):
        return ladder.evaluate(texts, agents)


@pytest.mark.parametrize(
    ("floor", "accuracy", "declined"),
    [(1, 1, 0.5), (0.9, 0.95, 0.6), (0.5, 0.75, 1), (None, 0.75, 1)],
)
def test_tuning_declines_what_the_floor_and_its_margin_allow(floor, accuracy, declined):
    router = Reads()
    ladder = hk.Ladder(["ana", "bo"], router=router)
    results = scored(ladder.tune(TEXTS, AGENTS, min_accuracy=floor), TEXTS, AGENTS)
    assert (results.in_scope_accuracy, results.out_of_scope_declined) == (accuracy, declined)
    assert router.asked == TEXTS
    assert (ladder.policy.clarification_threshold, ladder.reasoning) == (700_000, None)


def test_with_nothing_out_of_scope_it_declines_likely_mistakes():
    texts = [f"bo 90 {need} 0" for need in range(20, 40)]
    agents = ["bo"] * 17 + ["ana"] * 3
    tuned = hk.Ladder(["ana", "bo"], router=Reads()).tune(texts, agents, min_accuracy=0.5)
    summary = scored(tuned, texts, agents).summary()["value"]
    assert (summary["answered_accuracy"], summary["in_scope_accuracy"]) == (1, 0.85)


def test_it_escalates_only_as_much_as_pays_and_as_the_budget_allows():
    texts = [f"{'ana' if c < 50 else 'bo'} {c} 0 0|bo 100 0 0" for c in range(10, 100, 10)]
    agents = ["bo"] * len(texts)
    ladder = hk.Ladder(["ana", "bo"], router=Reads(), reasoning=Reads(part=1))
    free = scored(ladder.tune(texts, agents), texts, agents)
    capped = scored(ladder.tune(texts, agents, max_calls=1.25), texts, agents)
    assert (free.accuracy, free.calls) == (1, 13 / 9)
    assert (capped.accuracy, capped.calls) == (7 / 9, 11 / 9)
    assert ladder.reasoning.asked == texts


def test_goals_out_of_reach_warn():
    ladder = hk.Ladder(["ana", "bo"], router=Reads())
    with pytest.warns(TuningWarning, match="The best, 50.0%"):
        ladder.tune(["bo 90 1 0", "bo 90 2 0"], ["bo", "ana"], min_accuracy=0.9)
    with pytest.warns(TuningWarning, match="needs_clarification"):
        ladder.tune(["bo 90 0 0", "ana 90 0 0"], ["bo", None])


def test_what_cannot_be_tuned():
    with pytest.raises(InputError, match="no threshold"):
        hk.Ladder(["ana", "bo"], router=lambda request: "bo").tune(TEXTS, AGENTS)
    with pytest.raises(InputError, match=r"no usable evaluation.*ValueError"):
        hk.Ladder(["ana", "bo"], router=Reads()).tune(["garbled"], ["bo"])


def test_thresholds_tuned_on_the_fitted_messages_hold_on_new_ones():
    messages = sample_messages()
    train, test = messages[:160], messages[160:]
    ladder = hk.Ladder.from_examples(train.text, train.agent)
    tuned = ladder.tune(train.text, train.agent, min_accuracy=0.6)
    results = tuned.evaluate(test.text, test.agent)
    assert results.in_scope_accuracy >= 0.6
    assert (
        results.out_of_scope_declined > ladder.evaluate(test.text, test.agent).out_of_scope_declined
    )
    assert "already seen" in tuned.cross_validate().notes[0]


def test_a_tuned_ladder_carries_over_to_a_workspace_and_through_a_file(tmp_path):
    tuned = hk.Ladder(["ana", "bo"], router=Reads()).tune(TEXTS, AGENTS)
    workspace = hk.Workspace(
        {agent: lambda turn: f"{turn.seat} here" for agent in tuned.agents},
        {"help": {"members": tuned.agents, "responder_mode": "auto"}},
        router=tuned.router,
        reasoning=tuned.reasoning,
        policy={"routing": hk.load(hk.save(tuned.policy, tmp_path / "policy.json"))},
    )
    for text in ("bo 90 49 0", "bo 90 50 0"):
        workspace.post("help", text)
    said = workspace.transcript().to_frame()["content"]
    assert said[said.str.endswith(" here")].tolist() == ["bo here"]
