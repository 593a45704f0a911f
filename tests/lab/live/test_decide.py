import asyncio
import random
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.limits import LimitReached
from hivekit.lab import arms
from hivekit.lab.rooms import RoomError
from hivekit.lab.studies.decide import adecide, decide
from hivekit.lab.verdicts.caveats import IncompleteWarning

V1 = Path(__file__).parents[2] / "formats/v1"
NAMES = ("ana", "bo", "cy", "di")


def guesser(name, answers):
    def reply(messages):
        return f"Answer: {random.Random(name + str(messages)).choice(answers)}"

    return hk.ScriptedModel(reply, price=(1, 2))


def tasks(count, options, gold):
    return [{"question": f"Item {n}?", "options": options, "gold": gold} for n in range(count)]


@pytest.mark.parametrize(
    ("options", "gold", "answers"), [(["x", "y", "z"], "x", "AABC"), (None, "7", "7789")]
)
def test_decide_gives_what_compare_gives_for_every_arm(options, gold, answers):
    models, store = {name: guesser(name, answers) for name in NAMES}, hk.Store()
    scored = tasks(3, options, gold)
    train = hk.record_answers(tasks(45, options, gold)[5:], models)
    every = [
        *(arms.Vote(), arms.Runoff(), arms.Mean(), arms.Borda(), arms.Solo("bo"), arms.Hive()),
        *(arms.RandomResponder(), arms.SelfConsistency(samples=2), arms.InformedSolo()),
        *(arms.Debate(rounds=2), arms.Sequential(max_calls=6)),
        *(kind().fit(train) for kind in (arms.BestSolo, arms.Weighted, arms.Sequential)),
        *(arms.SelfRefine(), arms.MixtureOfAgents(), arms.Router().fit(train)),
        *(arms.Cascade().fit(train), arms.Selective(arms.Vote(), max_error=0.6).fit(train)),
    ]
    results = hk.compare(hk.live_rooms(scored, models, store=store), dict(enumerate(every)))
    questions = [task["question"] for task in scored]
    for name, arm in enumerate(every):
        made, rows = (
            decide(arm, questions, models, options, store=store),
            results.to_frame(str(name)),
        )
        assert made.to_frame().answer.fillna("-").tolist() == rows.decision.fillna("-").tolist()
        assert [(one.calls, one.outcome) for one in made] == [
            *zip(rows.calls, rows.outcome, strict=True)
        ]
        assert [one.cost for one in made] == pytest.approx(rows.cost.tolist())


def test_a_ruling_says_why():
    models = {name: hk.ScriptedModel(f"Answer: {x}") for name, x in zip(NAMES, "BBA", strict=False)}
    made = decide(arms.Vote(), "Stage or ship?", models, ["stage", "ship"])
    assert (made.answer, made.text, made.calls, made.cost) == ("B", "ship", 3, None)
    assert str(made).startswith("Answer: B (ship). ")
    assert "cy said A. It took 3 calls" in str(made)
    assert asyncio.run(adecide(arms.Vote(), "Stage or ship?", models, ["stage", "ship"])) == made
    made = decide(arms.Vote(), "The capital?", [hk.ScriptedModel("Answer: Canberra.")])
    assert (made.answer, made.text) == ("canberra", "Canberra")


@pytest.mark.parametrize("file", ["sequential.json", "hive.json", "policy.json"])
def test_what_the_first_release_saved_decides(file):
    models = {name: hk.ScriptedModel("Answer: 42") for name in hk.simulate(1).members}
    assert decide(hk.load(V1 / file), "Six sevens?", models).answer == "42"


def test_one_question_raises_where_several_are_marked():
    def model(messages):
        if "down" in str(messages):
            raise ConnectionError("No route.")
        return "Answer: 1"

    with pytest.raises(RoomError, match="No route"):
        decide(arms.Vote(), "down", [model])
    with pytest.raises(LimitReached):
        decide(arms.Vote(), "up", [model], limits=hk.Limits(calls=0))
    with pytest.warns(IncompleteWarning, match="2 of 3"):
        made = decide(arms.Vote(), ["down", "up", "on"], [model], limits=hk.Limits(calls=1))
    assert [one.outcome for one in made] == ["error", "decided", "pending"]


@pytest.mark.parametrize(
    ("arm", "question", "options", "message"),
    [
        (arms.Oracle(), "Why?", None, "needs a gold"),
        (arms.Weighted(), "Why?", None, "not been fitted"),
        (arms.Solo("al"), "Why?", None, "Did you mean|not among the members"),
        (arms.Vote(), [], None, "at least one"),
        (arms.Vote(), " ", None, "question"),
        (arms.Vote(), [{"question": "Why?"}], ["a", "b"], "go with texts"),
    ],
)
def test_a_mistake_is_refused_before_any_call(arm, question, options, message):
    model = hk.ScriptedModel("Answer: 1")
    with pytest.raises(InputError, match=message):
        decide(arm, question, {"ana": model}, options)
    assert not model.requests
