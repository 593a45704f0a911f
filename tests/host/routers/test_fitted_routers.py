import numpy as np
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.routing import RoutingCandidate, route_message
from hivekit.host.models.identity import identify
from hivekit.host.routers import EmbeddingRouter, EmbeddingUnavailable, LexicalRouter, embedding
from hivekit.lab.ladder import sample_messages
from tests.benchmarks.routing import clinc150
from tests.core.routing.fixture import routing_request

TEXTS = ["my card is blocked", "I lost my card", "apply for a loan", "loan rates", "tell a joke"]
AGENTS = ["cards", "cards", "loans", "loans", None]


@pytest.fixture(scope="module")
def router():
    return LexicalRouter(TEXTS, AGENTS)


@pytest.fixture(scope="module")
def embedding_model():
    pytest.importorskip("fastembed", reason="needs the embed extra")
    try:
        EmbeddingRouter()
    except EmbeddingUnavailable as error:
        pytest.skip(f"needs all-MiniLM-L6-v2: {error}")


def ask(router, message, agents=("cards", "loans"), **fields):
    return router.evaluate(routing_request(agents, message=message, **fields))


@pytest.mark.parametrize(
    ("message", "responder"), [("CARD lost!", "cards"), ("lóans?", "loans"), ("a joke", "none")]
)
def test_examples_teach_agents_and_nobody(router, message, responder):
    assert ask(router, message).primary_responder == responder


def test_unknown_words_raise_the_need_to_clarify(router):
    messages = ["card", "card zebra quartz violin", "zebra"]
    needs = [ask(router, message).needs_clarification for message in messages]
    assert needs[0] < needs[1] < needs[2] == 1_000_000


@pytest.mark.parametrize("message", ["", " ", "\ud800", "卡", "card " * 100_000], ids=len)
def test_any_message_gets_a_well_formed_evaluation(router, message):
    request = routing_request(["cards", "loans", "new"], away=["loans"], message=message)
    plan = route_message(router, router, request, None, "cards")
    assert plan.attempts[0].evaluation.disposition != "rejected"


def test_an_agent_without_examples_is_learnt_from_its_profile(router):
    tax = RoutingCandidate(id="x", label="X", description="Tax returns", capabilities=["VAT"])
    candidates = [RoutingCandidate(id="cards", label="cards"), tax]
    for one in (router, LexicalRouter()):
        answers = [ask(one, text, candidates=candidates) for text in ("VAT due", "my cards")]
        assert [answer.primary_responder for answer in answers] == ["x", "cards"]


def test_languages_without_spaces():
    router = LexicalRouter(["我的银行卡丢了", "我想申请贷款"], ["cards", "loans"])
    assert ask(router, "贷款利率是多少").primary_responder == "loans"


def test_a_held_out_example_is_judged_without_itself_or_its_twin():
    fillers = [f"{word} number {n}" for word in ("card", "loan") for n in range(100, 105)]
    router = LexicalRouter([*fillers, "zebra", "Zebra"], ["cards"] * 5 + ["loans"] * 7)
    request = routing_request(["cards", "loans"])
    (seen,), (held,) = (router.evaluate_many(request, ["zebra"], held_out=h) for h in (False, True))
    assert seen.needs_clarification < 200_000
    assert held.needs_clarification == 1_000_000


def test_any_function_can_embed():
    def counts(texts):
        return [[text.count(word) for word in ("card", "loan", "joke")] for text in texts]

    router = EmbeddingRouter(TEXTS, AGENTS, model=counts)
    assert ask(router, "a new loan").primary_responder == "loans"
    with pytest.raises(InputError, match="one vector"):
        EmbeddingRouter(TEXTS, AGENTS, model=lambda texts: np.ones(3))


@pytest.mark.slow
def test_embeddings_route_by_meaning(embedding_model):
    described = hk.Ladder({"vet": "Sick pets", "garage": "Car repairs"}, router="embedding")
    texts = ["My dog keeps vomiting", "The brakes squeal", "Who wrote Hamlet?"]
    assert [described.respond(text).responder_id for text in texts] == ["vet", "garage", None]

    messages = sample_messages()
    lexical, embedding = (
        hk.Ladder.from_examples(messages.text, messages.agent, router=name).cross_validate()
        for name in ("lexical", "embedding")
    )
    assert embedding.in_scope_accuracy > max(lexical.in_scope_accuracy, 0.9)


@pytest.mark.slow
def test_the_embedding_ladder_meets_its_target_on_clinc150(embedding_model, shared):
    untuned, results = clinc150("embedding", shared / "data" / "routing")
    assert untuned.out_of_scope_declined >= 0.5
    assert results.notes == ()
    assert results.in_scope_accuracy >= 0.945
    assert results.out_of_scope_declined >= 0.80


def test_an_untuned_ladder_learns_from_its_examples_what_is_strange():
    draw = np.random.default_rng(0)

    def messages(topic, count):
        common, own = [f"w{n}x" for n in range(40)], [f"{topic}{n}" for n in range(12)]
        return [" ".join([*draw.choice(common, 4), *draw.choice(own, 3)]) for _ in range(count)]

    texts, agents = messages("card", 200) + messages("loan", 200), ["a"] * 200 + ["b"] * 200
    ladder = hk.Ladder.from_examples(texts, agents)
    new = messages("card", 100) + messages("zebra", 100)
    results = ladder.evaluate(new, ["a"] * 100 + [None] * 100, progress=False)
    assert results.in_scope_accuracy >= 0.95
    assert results.out_of_scope_declined >= 0.9


def test_repeated_examples_do_not_make_new_wordings_strange():
    ladder = hk.Ladder.from_examples(TEXTS * 50, AGENTS * 50)
    assert ladder.respond("the card does not work today").responder_id == "cards"


def test_a_router_is_known_by_its_examples():
    same, again, edited = (
        identify(LexicalRouter(["a card", text], ["ana", "bo"])) for text in ("x", "x", "y")
    )
    assert same == again != edited
    assert same.doubt is None


def test_the_embedding_router_reads_4000_characters_whatever_its_models_limit(monkeypatch):
    class ReadsLittle:
        def embed(self, texts, batch_size):
            return [np.array([t[:512].count("card"), t[:512].count("loan"), 1e-3]) for t in texts]

    monkeypatch.setattr(embedding, "_load", lambda model: ReadsLittle())
    ladder = hk.Ladder.from_examples(["card", "loan"], ["ana", "bo"], router="embedding")
    answers = [ladder.respond("x " * words + "loan").responder_id for words in (1_990, 2_010)]
    assert answers == ["bo", None]
