import asyncio
import pickle

import numpy as np
import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.routing import Desk
from hivekit.host.routers import LexicalRouter
from hivekit.lab.ladder import SeenMessagesWarning, sample_messages
from tests.lab.ladder.scripted import Reads

TEXTS = ["is my card blocked", "I lost my card", "apply for a loan", "what is the loan rate"]
AGENTS = ["ana", "ana", "bo", "bo"]


@pytest.fixture(scope="module")
def ladder():
    return hk.Ladder.from_examples(TEXTS, AGENTS)


@pytest.mark.parametrize(
    ("text", "chat", "responder", "rung", "passed"),
    [
        ("@bo is the card blocked?", None, "bo", "explicit_mention", 0),
        ("`@ana` a loan please", None, "bo", "auto_selection", 1),
        ("zebras", None, None, "auto_selection", 1),
        ("my card", "dm:bo", "bo", "direct_agent", 3),
        ("a loan", "General", "ana", "orchestrator", 4),
    ],
)
def test_respond(ladder, text, chat, responder, rung, passed):
    response = ladder.respond(text, desk=chat)
    assert (response.responder_id, response.rung, len(response.passed)) == (responder, rung, passed)
    assert len(str(response).splitlines()) == passed + 1


def test_respond_inside_a_running_loop(ladder):
    async def both():
        return ladder.respond("card"), await ladder.arespond("loan")

    assert [one.responder_id for one in asyncio.run(both())] == ["ana", "bo"]


def test_desks_and_a_chosen_orchestrator():
    desks = [
        Desk(id="front", name="Front", members=["ana", "bo"], responder_mode="auto"),
        Desk(id="back", name="Back", members=["bo", "ana"]),
    ]
    ladder = hk.Ladder(["ana", "bo", "cy"], router=None, desks=desks, orchestrator="cy")
    answers = [ladder.respond("hi", desk=chat).responder_id for chat in (None, "Back", "main")]
    assert answers == ["ana", "bo", "cy"]
    assert (
        hk.Ladder(["ana", "bo"], router=None, orchestrator="bo").respond("hi").responder_id == "bo"
    )


def test_desks_are_written_and_named_as_for_a_workspace():
    ladder = hk.Ladder(["ana", "bo"], desks={"front": ["ana"], "back": ["bo", "ana"]})
    assert ladder.respond("hi", desk="back").responder_id == "bo"
    with pytest.raises(InputError, match="Did you mean 'back'"):
        ladder.evaluate(["hi"], ["bo"], desk="bak")


def test_examples_must_spell_an_agent_one_way():
    with pytest.raises(InputError, match="both 'Billing' and 'billing'"):
        hk.Ladder.from_examples(["a refund", "an invoice"], ["Billing", "billing"])


def test_a_lone_agent_needs_no_router():
    results = hk.Ladder(["ana"]).evaluate(["hi", "ho"], ["ana", None])
    assert (results.accuracy, results.calls) == (0.5, 0)


@pytest.mark.parametrize("nobody", [None, np.nan, pd.NA, "", "None", "oos", "Out of scope"])
def test_every_way_to_say_nobody(ladder, nobody):
    results = ladder.evaluate(
        np.array(["zebras", "card"]), pd.Series([nobody, "ana"], index=[7, 3])
    )
    assert results.to_frame()["expected"].tolist() == [None, "ana"]
    assert results.accuracy == 1


def test_half_an_emoji_does_not_break_the_frame(ladder):
    assert ladder.evaluate(["card \ud83d"], ["ana"]).to_frame()["correct"].all()


def test_numbered_agents_survive_a_gap_in_their_column():
    ladder = hk.Ladder.from_examples([*TEXTS, "a joke"], pd.Series([1, 1, 2, 2, None]))
    assert ladder.evaluate(["card"], [1]).accuracy == 1


def test_labels_mean_nobody_as_they_do_in_a_file():
    labels = ["NA", "NA", "bo", "OOS"]
    assert hk.Ladder.from_examples(TEXTS, labels).agents == ("bo",)
    regional = hk.Ladder.from_examples(TEXTS, labels, nobody=["oos"])
    assert regional.evaluate(["a card"], ["NA"]).in_scope_accuracy == 1


def test_seen_messages_warn_and_carry_no_claim(ladder):
    texts, agents = [f" {TEXTS[0].upper()}", "new card"], ["ana", "ana"]
    with pytest.warns(SeenMessagesWarning, match="50% of these messages"):
        results = ladder.evaluate(texts, agents).at(minimum_confidence=0.01)
    assert results.accuracy == 1
    assert results.estimate("accuracy").assured[0] < 0
    assert "50%" in results.notes[0]


@pytest.mark.parametrize(
    ("given", "parts"), [(0.6, 600_000), (np.float32(0.5), 500_000), (1, 10**6), (5_000, 5_000)]
)
def test_thresholds_take_fractions(ladder, given, parts):
    assert ladder.replace(minimum_confidence=given).policy.minimum_confidence == parts


@pytest.mark.parametrize("percentage", [70, 70.0, np.int64(70)])
def test_a_percentage_is_refused_with_what_to_write(percentage):
    with pytest.raises(InputError, match=r"clarification_threshold.*Write 0.7 for 70%"):
        hk.Ladder(["ana", "bo"], policy={"clarification_threshold": percentage})


@pytest.mark.parametrize(("answer", "responder"), [("Bo.", "bo"), (None, None), ("cy", "ana")])
def test_a_function_gives_the_second_opinion(answer, responder):
    async def reasoning(request):
        assert (request.message, request.desk_id) == ("ana 10 0 0", "all_agents")
        return answer

    response = hk.Ladder(["ana", "bo"], router=Reads(), reasoning=reasoning).respond("ana 10 0 0")
    assert (response.responder_id, response.calls) == (responder, 2)
    assert bool(response.outage) == (answer == "cy")


def test_cross_validation_does_not_flatter():
    messages = sample_messages()
    shuffled = messages.agent.sample(frac=1, random_state=0)
    ladder = hk.Ladder.from_examples(messages.text, shuffled)
    with pytest.warns(SeenMessagesWarning):
        assert ladder.evaluate(messages.text, shuffled).accuracy > 0.9
    assert ladder.cross_validate().accuracy < 0.3


def test_a_fitted_ladder_pickles(ladder):
    response = ladder.respond("my loan")
    copy = pickle.loads(pickle.dumps(ladder))
    assert (copy.respond("my loan"), copy.respond("a card").responder_id) == (response, "ana")


def test_lint_finds_an_agent_that_no_mention_reaches():
    (finding,) = hk.Ladder(["ana", "credit cards"]).lint()
    assert "credit cards" in finding.message


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda _: hk.Ladder.from_examples(TEXTS, AGENTS[1:]), "4 texts and 3 agents"),
        (lambda _: hk.Ladder.from_examples([], []), "texts is empty"),
        (lambda _: hk.Ladder.from_examples("ab", "ab"), "texts is a str"),
        (lambda _: hk.Ladder.from_examples(["a", None], ["x", "y"]), r"texts\[1\] is None"),
        (lambda _: hk.Ladder.from_examples(["a", " "], ["x", "y"]), r"texts\[1\] is blank"),
        (lambda _: hk.Ladder.from_examples(["a"], [None]), "Every agent is None"),
        (lambda _: hk.Ladder.from_examples(["a"], [["x", "y"]]), "one agent for each"),
        (lambda _: hk.Ladder.from_examples(["a", "a"], ["x", "y"]).cross_validate(), "too few"),
        (lambda _: hk.Ladder(["a"], router="lexicon"), "Did you mean 'lexical'"),
        (lambda _: hk.Ladder(["a"], router=5), "evaluate"),
        (lambda _: hk.Ladder(["a"], router=LexicalRouter), "evaluate"),
        (lambda ladder: hk.Ladder(["a"], router=ladder), r"a ladder's \.router"),
        (lambda _: hk.Ladder(["a", "a"]), "Two agents"),
        (lambda _: hk.Ladder(["a", "none"]), "means nobody"),
        (lambda _: hk.Ladder("ab"), "list of ids"),
        (lambda _: hk.Ladder(["ana"], orchestrator="anna"), "Did you mean 'ana'"),
        (lambda _: hk.Ladder(["a"], timeout=0), "timeout is 0"),
        (lambda _: hk.Ladder(["a"], policy={"min_confidence": 1}), "minimum_confidence"),
        (lambda _: hk.Ladder(["a"]).cross_validate(), "no examples"),
        (lambda ladder: ladder.respond(None), "must be a string"),
        (lambda ladder: ladder.respond("a" * 1_000_001), "above the limit"),
        (lambda ladder: ladder.evaluate(["a"], ["Bo"]), "Did you mean 'bo'"),
        (lambda ladder: ladder.tune(TEXTS, AGENTS, min_accuracy=95), "fraction"),
    ],
)
def test_bad_input_names_its_cause(ladder, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(ladder)
