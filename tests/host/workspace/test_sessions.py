import pytest

import hivekit as hk
from hivekit.core.transcript import OPERATOR
from hivekit.host.limits import LimitReached
from tests.host.workspace.office import Script, office, sequences

EAGER = {"digests": {"keep_live": 2, "fold_after": 2}}


def test_a_first_turn_gets_briefing_pins_and_history_and_later_ones_a_delta():
    quin = Script()
    workspace = office({"quin": quin})
    workspace.post("ops", "oven at 180\n!pin #bake")
    workspace.post("ops", "@quin one")
    workspace.post("lab", "another desk")
    workspace.post("ops", "pia's")
    workspace.post("ops", "@quin two")
    first, second = quin.turns
    assert (first.fresh, sequences(first.new)) == (True, [1, 2, 3])
    assert (second.fresh, sequences(second.new)) == (False, [7, 8, 9])
    assert sequences(second.messages) == [1, 2, 3, 4, 7, 8, 9]
    for expected in ("You are @quin", '@pia name="Pia" role="Shipping"', 'label="bake"'):
        assert expected in second.instructions
    assert workspace.prompt(5) == second.prompt


def test_the_watermark_moves_only_once_the_agent_has_accepted_the_rows(tmp_path):
    pia = Script("ok", RuntimeError("down"), KeyboardInterrupt())
    workspace = office({"pia": pia}, store=tmp_path / "w.db")
    workspace.post("ops", "one")
    workspace.post("ops", "lost on the seat")
    with pytest.raises(KeyboardInterrupt):
        workspace.post("ops", "interrupted")
    office({"pia": pia}, store=tmp_path / "w.db").resume()
    assert (pia.turns[-1].fresh, sequences(pia.turns[-1].new)) == (False, [3, 4])


def test_a_turn_that_loses_the_swap_leaves_the_winners_watermark():
    def overtaken(turn):
        workspace.post("ops", "overtakes")
        return "slow"

    pia = Script("ok", overtaken, "quick")
    workspace = office({"pia": pia})
    for text in ("one", "two", "three"):
        workspace.post("ops", text)
    last = pia.turns[-1]
    assert [row.content for row in last.new] == ["slow", "three"]
    assert sequences(last.messages) == [1, 2, 3, 4, 5, 6, 7]


def test_a_turn_taken_late_sees_nothing_after_its_trigger_and_does_not_rewind():
    pia = Script(RuntimeError("down"))
    workspace = office({"pia": pia})
    workspace.post("ops", "one")
    workspace.post("ops", "two")
    workspace.resume(retry_failed=True)
    workspace.post("ops", "three")
    assert sequences(pia.turns[2].messages) == [1]
    assert sequences(pia.turns[3].new) == [4, 5]


def test_a_session_starts_again_from_its_own_desks_rows_when_it_outgrows_the_window():
    pia = Script()
    workspace = office({"pia": pia}, policy={"brevity.window": 2})
    for n in range(4):
        workspace.post("ops", f"post {n}")
    assert [len(turn.messages) for turn in pia.turns] == [1, 3, 3, 3]
    with workspace.store.transaction():
        for _ in range(2048):
            workspace.log.append(OPERATOR, "busy", chat_id="lab")
    workspace.post("ops", "much later")
    assert (pia.turns[-1].fresh, len(pia.turns[-1].messages)) == (True, 3)


def test_a_digest_stands_in_for_older_rows_which_stay_in_the_log():
    pia, model = Script(), hk.ScriptedModel(["first summary", "second summary"])
    heard = []
    workspace = office(
        {"pia": pia}, policy=EAGER, digester=model, hooks=lambda e: heard.append(e.name)
    )
    for n in range(6):
        workspace.post("ops", f"post {n}" + "\n!pin" * (n == 0))
    assert 'through ^8: "second summary"' in pia.turns[-1].instructions
    assert sequences(pia.turns[-1].messages) == [9, 10, 11]
    request = model.requests[-1]["messages"][-1]["content"]
    assert all(part in request for part in ("first summary", "post 2", "pinned ^1"))
    assert len(workspace.transcript()) == 12
    assert workspace.projection("ops", before=8).digest.text == "first summary"
    assert list(workspace.calls()["role"]) == ["digester", "digester"]
    assert heard.count("pre_compact") == heard.count("post_compact") == 2


@pytest.mark.parametrize(
    ("says", "problem"), [("x" * 4001, "too_large"), (OSError("no"), "no")], ids=["long", "raises"]
)
def test_when_the_digester_fails_no_row_is_lost(says, problem):
    pia = Script()
    policy = EAGER | {"brevity.window": 2}
    workspace = office({"pia": pia}, policy=policy, digester=hk.ScriptedModel([says] * 9))
    for n in range(5):
        workspace.post("ops", f"post {n}")
    assert sequences(pia.turns[-1].messages) == list(range(1, 10))
    assert problem in workspace.turns()["digest_problem"].iloc[-1]


def test_a_quiet_desk_on_a_busy_log_is_digested_in_one_call():
    async def digester(request):
        return request.messages[0].content

    workspace = office(policy=EAGER, digester=digester)
    with workspace.store.transaction():
        for n in range(600):
            workspace.log.append(OPERATOR, f"row {n}", chat_id="ops" if n == 300 else "lab")
    workspace.post("ops", "hello")
    seen = workspace.projection("ops")
    assert (seen.digest.text, seen.digest.generation) == ("row 300", 1)
    assert list(seen.to_frame()["content"]) == ["hello", "ok"]


def test_a_limit_met_by_the_digester_stops_the_turn():
    workspace = office(policy=EAGER, digester=hk.ScriptedModel("s"), limits=hk.Limits(calls=1))
    with pytest.raises(LimitReached):
        for n in range(6):
            workspace.post("ops", f"post {n}")
