import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.routing import RoutingPolicy
from hivekit.host.routers import ChatRouter, LexicalRouter
from hivekit.lab.ladder import SeenMessagesWarning, sample_messages
from tests.lab.ladder.scripted import Reads
from tests.support.mock_openai import MockOpenAI, says


def test_a_loaded_ladder_responds_alike_and_knows_what_it_has_seen(tmp_path):
    messages = sample_messages()
    fit, tune, test = messages[:100], messages[100:170], messages[170:]
    desks = {"front": {"members": ["returns", "billing", "shipping"], "responder_mode": "auto"}}
    ladder = hk.Ladder.from_examples(fit.text, fit.agent, desks=desks, orchestrator="billing")
    tuned = ladder.tune(tune.text, tune.agent)
    loaded = hk.load(hk.save(tuned, tmp_path / "ladder.json"))
    assert [*map(loaded.respond, test.text)] == [*map(tuned.respond, test.text)]
    assert loaded.respond("hi", desk="General").responder_id == "billing"
    for seen in (fit, tune):
        with pytest.warns(SeenMessagesWarning, match="100%"):
            loaded.evaluate(seen.text, seen.agent)


def test_routers_keep_their_own_examples_or_descriptions(tmp_path):
    second = LexicalRouter(["zebra", "yak"], ["NA", "EU"], nobody=())
    ladder = hk.Ladder({"EU": "Europe", "NA": "America"}, reasoning=second)
    loaded = hk.load(hk.save(ladder, tmp_path / "ladder.json"))
    assert [loaded.respond(text).responder_id for text in ("zebra", "Europe")] == ["NA", "EU"]


def test_a_tuned_chat_router_still_declines_after_loading(tmp_path):
    unclear = says('{"responder": "bo", "confidence": 0.9, "needs_clarification": 0.5}')
    clear = says('{"responder": "bo", "confidence": 0.9}')
    with MockOpenAI(clear, default=unclear) as server:
        router = ChatRouter(hk.ChatModel("m", base_url=server.url, temperature=0))
        ladder = hk.Ladder(["ana", "bo"], router=router, limits=hk.Limits(concurrency=1))
        tuned = ladder.tune(["a loan", "a joke"], ["bo", None])
        loaded = hk.load(hk.save(tuned, tmp_path / "ladder.json"))
        assert loaded.respond("a poem").declined
        assert server.requests[-1]["temperature"] == 0


def test_a_key_is_left_out_and_asked_for(tmp_path):
    model = hk.ChatModel("m", base_url="http://127.0.0.1:9/v1", api_key="sk-very-secret")
    path = hk.save(hk.Ladder(["ana", "bo"], router=model), tmp_path / "ladder.json")
    assert "very-secret" not in path.read_text()
    with pytest.raises(InputError, match=r"hk.load\(path, router="):
        hk.load(path)
    assert hk.load(path, router=model).router.model is model


def test_code_is_given_again_and_stays_its_own_second_opinion(tmp_path):
    tuned = hk.Ladder(["ana", "bo"], router=Reads()).tune(["bo 90 9 0", "bo 90 49 0"], ["bo", None])
    path = hk.save(tuned, tmp_path / "ladder.json")
    with pytest.raises(InputError, match="router was Reads"):
        hk.load(path)
    with pytest.raises(InputError, match="Did you mean 'router'"):
        hk.load(path, ruoter=Reads())
    assert hk.load(path, router=Reads()).respond("bo 90 50 0").declined


@pytest.mark.parametrize("parts", [1, 70, 564_273])
def test_a_stored_threshold_keeps_its_meaning(parts, tmp_path):
    policy = RoutingPolicy.model_validate_json(f'{{"clarification_threshold": {parts}}}')
    ladder = hk.Ladder(["ana", "bo"], policy=policy.replace(round_width=2))
    for saved, read in ((policy, lambda one: one), (ladder, lambda one: one.policy)):
        loaded = read(hk.load(hk.save(saved, tmp_path / "saved.json")))
        assert loaded.replace(minimum_confidence=0.5).clarification_threshold == parts
