import asyncio
import threading

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.limits import LimitReached
from hivekit.host.routers import evaluation_from
from tests.host.workspace.office import Script, office, said
from tests.support.model_server import live_url  # noqa: F401


@pytest.mark.parametrize(
    ("desk", "text", "responder", "rung"),
    [
        ("lab", "@quin look", "quin", "explicit_mention"),
        ("Operations", "@everyone", "pia", "desk_default"),
        ("Assays", "anyone?", "otto", "auto_selection"),
        ("dm:Pia", "hello", "pia", "direct_agent"),
        ("General", "hello", "hub", "orchestrator"),
        (None, "hello", "hub", "orchestrator"),
    ],
)
def test_a_post_is_answered_by_whom_the_ladder_picks(desk, text, responder, rung):
    workspace = office(router=lambda request: "otto")
    exchange = workspace.post(desk, text, by="u1")
    assert (exchange.responder_id, exchange.route.rung, exchange.reply) == (responder, rung, "ok")
    assert [row[1:] for row in said(workspace)] == [("u1", text), (responder, "ok")]
    assert workspace.turns()[["seat", "reason"]].values.tolist() == [[responder, rung]]


@pytest.mark.parametrize(
    ("selector", "fallback"),
    [
        (lambda request: 1 / 0, "unavailable"),
        (lambda request: threading.Event().wait(2), "unavailable"),
        (hk.ScriptedModel("I think otto is best"), "invalid_output"),
    ],
)
def test_a_selector_that_raises_hangs_or_rambles_leaves_it_to_the_lead(selector, fallback):
    exchange = office(router=selector, timeout=0.5).post("lab", "anyone?")
    assert (exchange.responder_id, exchange.route.fallback) == ("mira", fallback)


def test_a_router_that_declines_starts_no_turn_and_says_so():
    class Unsure:
        def evaluate(self, request):
            return evaluation_from(request, {"none": 1.0})

    workspace = office(router=Unsure())
    exchange = workspace.post("lab", "what is the weather?")
    assert (exchange.responder_id, exchange.turns, workspace.resume()) == (None, (), [])
    assert "mention an agent" in exchange.messages[-1].content


@pytest.mark.parametrize(
    ("desk", "text", "options", "message"),
    [
        ("labb", "hi", {}, "Did you mean 'lab'"),
        ("lab", " ", {}, "blank"),
        ("lab", "x" * 1_000_001, {}, "above the limit"),
        ("lab", "hi", {"by": "u2"}, "Did you mean 'u1'|Choose from: u1"),
        ("lab", "hi", {"to": "oto"}, "Did you mean 'otto'"),
        ("lab", "hi", {"to": []}, "one or more"),
        ("lab", "hi", {"thread": 1}, "no row of 'lab'"),
    ],
    ids=range(7),
)
def test_a_bad_post_is_refused_and_writes_nothing(desk, text, options, message):
    workspace = office()
    workspace.post("ops", "first")
    with pytest.raises(InputError, match=message):
        workspace.post(desk, text, **options)
    assert len(workspace.transcript()) == 2


def test_a_reply_in_a_thread_stays_there():
    mira = Script()
    workspace = office({"mira": mira})
    workspace.post("lab", "root")
    workspace.post("lab", "elsewhere")
    exchange = workspace.post("lab", "more", thread=1)
    assert [row.parent for row in exchange.messages] == [1, 1]
    assert [row.content for row in mira.turns[-1].messages] == ["root", "more"]
    assert workspace.post("lab", "under a reply", thread=6).messages[0].parent == 1


def test_an_exchange_is_whole_when_its_row_number_comes_from_a_column_of_floats():
    workspace = office()
    posted = workspace.post("ops", "Hello?")
    assert workspace.exchange(float(posted.messages[0].sequence)) == posted


def test_a_failed_turn_is_recorded_and_can_be_repeated():
    workspace = office({"pia": Script(RuntimeError("down"), "<think>hm</think>", "back")})
    assert workspace.post("ops", "hello").turns[0].error == "RuntimeError: down"
    assert workspace.resume() == []
    assert workspace.resume(retry_failed=True)[0].turns[0].status == "empty"
    assert workspace.resume(retry_failed=True)[0].reply == "back"
    assert len(workspace.transcript()) == 2


def test_a_spending_limit_stops_the_turn_and_a_later_opening_finishes_it(tmp_path):
    model = hk.ScriptedModel("paid for")
    first = office({"pia": model}, store=tmp_path / "w.db", limits=hk.Limits(calls=1))
    first.post("ops", "one")
    with pytest.raises(LimitReached):
        first.post("ops", "two")
    assert "1 waiting" in repr(first)
    second = office({"pia": model}, store=tmp_path / "w.db")
    assert [exchange.reply for exchange in second.resume()] == ["paid for"]
    assert second.calls()[["turn", "seat", "role"]].values.tolist() == [
        [1, "pia", "seat"],
        [2, "pia", "seat"],
    ]


def test_async_seats_and_posts():
    async def pia(turn):
        await asyncio.sleep(0)
        return "awaited"

    workspace = office({"pia": pia})
    assert workspace.post("ops", "one").reply == "awaited"
    assert asyncio.run(workspace.apost("ops", "two")).reply == "awaited"


def test_a_registered_slash_command_posts_nothing_and_other_slashes_are_text():
    workspace = office()
    workspace.commands["shout"] = str.upper
    assert workspace.post("lab", " /shout  hello there ").output == "HELLO THERE"
    assert len(workspace.transcript()) == 0
    assert workspace.post("lab", "/etc/hosts is wrong").reply == "ok"


def test_hooks_hear_the_turn_add_context_and_can_wake_it():
    heard, pia = [], Script()

    def hook(event):
        heard.append(event.name)
        if event.name == "user_prompt_submit":
            event.add_context("it is raining")
        if event.name == "stop" and heard.count("stop") == 1:
            event.wake("and then?")

    workspace = office({"pia": pia}, hooks=hook)
    exchange = workspace.post("ops", "hello")
    turn = ["before_model", "after_model", "stop"]
    assert heard == ["session_start", "user_prompt_submit", *turn, *turn, "session_end"]
    assert [row.content for row in exchange.messages] == ["hello", "ok", "and then?", "ok"]
    assert ["it is raining" in turn.prompt for turn in pia.turns] == [True, False]


def test_a_desk_deliberates_on_the_same_log():
    def member(turn):
        if turn.phase == "chat":
            return f"I can see {len(turn.messages)} rows"
        return "!commit #stage" if turn.phase == "commit" else "!propose #stage It is safer."

    workspace = office(dict.fromkeys(["mira", "otto", "cy"], member))
    workspace.post("ops", "unrelated")
    episode = workspace.episode("lab", "Stage or ship?", options=["stage", "ship"], by="u1")
    assert (episode.run().topic, episode.members) == ("stage", ("mira", "otto", "cy"))
    rows = said(workspace, desk="lab")
    assert rows[0] == ("lab", "u1", "Stage or ship?")
    assert len(rows) == len(episode.transcript())
    assert workspace.post("lab", "well?").reply == f"I can see {len(rows) + 1} rows"


@pytest.mark.slow
def test_a_real_model_fills_a_seat_and_writes_the_digest(live_url):  # noqa: F811
    model = hk.ChatModel("local", base_url=live_url, max_tokens=24, temperature=0)
    policy = {"digests": {"keep_live": 0, "fold_after": 1}}
    workspace = office({"pia": model}, digester=model, policy=policy)
    replies = [workspace.post("ops", text).reply for text in ("Say hello.", "Now say goodbye.")]
    assert all(replies)
    assert list(workspace.calls()["role"]) == ["seat", "digester", "seat"]
    assert workspace.projection("ops").digest.covered == 2
