import subprocess
import sys
import threading
from pathlib import Path

import pytest

from hivekit.core.routing import AgentTarget, ReferralInput, referral, resolve
from tests.host.workspace.office import REFERRALS, Script, office, said

ON = {"referrals": REFERRALS}


def hand_overs(workspace):
    return workspace.turns()[["seat", "desk", "hand_over"]].values.tolist()


def test_by_default_a_mention_starts_nothing():
    workspace = office({"mira": Script("@otto over to you")})
    workspace.post("lab", "go")
    assert hand_overs(workspace) == [["mira", "lab", "disabled"]]


def test_a_chain_of_child_turns_ends_at_the_hop_limit():
    seats = {"mira": lambda turn: "@pia you", "pia": lambda turn: "@mira no, you"}
    workspace = office(seats, policy={"referrals": {"enabled": True, "max_hops": 2}})
    workspace.post("lab", "go")
    assert hand_overs(workspace) == [
        ["mira", "lab", "enqueued"],
        ["pia", "lab", "enqueued"],
        ["mira", "lab", "hop_limit_reached"],
    ]


def test_a_question_crosses_desks_and_its_answer_returns_to_the_thread():
    heard = []
    mira, quin = Script("ok", "@quin when?\n!pin", "thanks"), Script("Friday")
    workspace = office({"mira": mira, "quin": quin}, policy=ON, hooks=heard.append)
    workspace.post("lab", "root")
    exchange = workspace.post("lab", "find out", thread=1)
    assert [(row.chat_id, row.parent, row.content) for row in exchange.messages[2:]] == [
        ("ops", None, "@mira asks @quin, from Assays ^4:\n> @quin when?\n> !pin"),
        ("ops", None, "Friday"),
        ("lab", 1, "@quin answers @mira, from Operations ^6:\n> Friday"),
        ("lab", 1, "thanks"),
    ]
    assert "@#ops (Operations): @pia, @quin" in mira.turns[1].prompt
    assert "Other desks" not in mira.turns[2].prompt
    assert "find out" not in quin.turns[0].prompt
    assert workspace.projection("ops").pins == ()
    starts = [
        (e.role_id, e.conversation_id, e.parent_conv_id)
        for e in heard
        if e.name == "subagent_start"
    ]
    assert starts == [("quin", "ops", "lab"), ("mira", "lab", "ops")]


def test_the_origin_outlives_a_failed_turn_and_a_restart(tmp_path):
    seats = {"mira": Script("@#ops when?"), "pia": Script(RuntimeError("down"), "Friday")}
    office(seats, policy=ON, store=tmp_path / "w.db").post("lab", "go")
    (exchange,) = office(seats, policy=ON, store=tmp_path / "w.db").resume(retry_failed=True)
    assert [turn.reason for turn in exchange.turns] == ["desk_default", "forward", "return"]


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        (lambda team: team.set_policy({"referrals.enabled": False}), "feature_disabled"),
        (
            lambda team: team.set_policy({"referrals": REFERRALS | {"reach": "local"}}),
            "feature_disabled",
        ),
        (lambda team: team.retire("mira"), "unauthorized"),
        (lambda team: team.retire("quin"), "target_unavailable"),
    ],
)
def test_what_another_process_changed_during_the_turn_is_checked_again(tmp_path, meanwhile, reason):
    elsewhere = office(policy=ON, store=tmp_path / "w.db")

    def mira(turn):
        meanwhile(elsewhere.team)
        return "@quin when?"

    workspace = office({"mira": mira}, policy=ON, store=tmp_path / "w.db")
    workspace.post("lab", "go")
    assert hand_overs(workspace) == [["mira", "lab", reason]]
    assert (said(workspace, desk="ops"), workspace.resume()) == ([], [])


@pytest.mark.parametrize("closed", ["lab", "ops"])
def test_both_desks_must_authorize_a_crossing(closed):
    seats = {"mira": Script("@quin when?")}
    workspace = office(seats, policy=ON, authorize=lambda agent, desk: desk != closed)
    workspace.post("lab", "go")
    assert hand_overs(workspace) == [["mira", "lab", "unauthorized"]]


def test_a_referral_is_queued_once_and_only_as_the_log_has_it():
    workspace = office({"mira": Script("@quin when?")}, policy=ON)
    workspace.post("lab", "go")
    team, rows = (workspace.roster, workspace.desks), len(workspace.transcript())
    reply = ReferralInput(
        key={"trigger_sequence": 2},
        conversation=workspace.projection("lab").conversation,
        author_id="mira",
        content="@quin when?",
        mentions=resolve("@quin when?", None, AgentTarget(id="mira"), *team),
    )
    asked = referral(workspace.policy.referrals, reply, *team).referral
    assert workspace.enqueue(asked).outcome == "already"
    for change in (
        {"content": "else"},
        {"source_id": "otto"},
        {"child_hop": 2},
        {"from_": asked.to},
    ):
        assert workspace.enqueue(asked.model_copy(update=change)).reason == "unauthorized"
    assert len(workspace.transcript()) == rows


def test_a_child_turn_can_be_sent_elsewhere_and_is_dropped_if_its_agent_has_left():
    quin, handed = Script(), []
    workspace = office({"mira": lambda turn: "@quin when?", "quin": quin}, policy=ON)
    workspace.run_children_with(lambda job, work: handed.append(work))
    assert len(workspace.post("lab", "go").turns) == 1
    workspace.team.retire("quin")
    handed[0]()
    assert (workspace.exchange(1).turns[1].error, quin.turns) == ("target_unavailable", [])


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_turn_that_is_being_taken_is_left_alone(tmp_path, on_disk):
    def rival(turn):
        thread = threading.Thread(target=workspace.resume)
        thread.start()
        thread.join()
        return "once"

    otto = Script(rival)
    store = tmp_path / "w.db" if on_disk else None
    workspace = office({"mira": Script("@otto go"), "otto": otto}, policy=ON, store=store)
    workspace.post("lab", "go")
    assert (len(otto.turns), len(workspace.transcript()), list(tmp_path.glob("*.lock"))) == (
        1,
        3,
        [],
    )


WORKER = """
import sys, time
from tests.host.workspace.office import REFERRALS, office

def quin(turn):
    print(turn.messages[-1].sequence, flush=True)
    time.sleep(float(sys.argv[2]))
    return "Friday"

workspace = office({"quin": quin}, policy={"referrals": REFERRALS}, store=sys.argv[1])
print("ready", flush=True)
input()
workspace.resume()
"""


def start_worker(store, seconds):
    worker = subprocess.Popen(
        [sys.executable, "-c", WORKER, str(store), str(seconds)],
        cwd=Path(__file__).parents[3],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
    )
    assert worker.stdout.readline() == "ready\n"
    return worker


def with_queued_children(store, count):
    workspace = office({"mira": lambda turn: "@quin when?"}, policy=ON, store=store)
    workspace.run_children_with(lambda job, work: None)
    for _ in range(count):
        workspace.post("lab", "go")
    return workspace


@pytest.mark.slow
def test_racing_processes_run_each_child_turn_once(tmp_path):
    workspace = with_queued_children(tmp_path / "w.db", 20)
    workers = [start_worker(tmp_path / "w.db", 0.05) for _ in range(3)]
    for worker in workers:
        worker.stdin.write("\n")
    taken = [worker.communicate()[0].split() for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0, 0]
    assert sum(map(bool, taken)) > 1
    assert sorted(int(row) for rows in taken for row in rows) == list(range(3, 61, 3))
    turns = workspace.turns()["reason"].value_counts().to_dict()
    assert turns == {"desk_default": 20, "forward": 20, "return": 20}


@pytest.mark.slow
def test_a_child_turn_cut_off_by_a_kill_is_answered_once_after_a_restart(tmp_path):
    workspace = with_queued_children(tmp_path / "w.db", 1)
    with start_worker(tmp_path / "w.db", 60) as worker:
        worker.stdin.write("\n")
        assert worker.stdout.readline() == "3\n"
        assert len(workspace.resume()[0].turns) == 1
        worker.kill()
    restarted = office(policy=ON, store=tmp_path / "w.db")
    assert [turn.seat for turn in restarted.resume()[0].turns] == ["mira", "quin", "mira"]
    assert restarted.resume() == []
