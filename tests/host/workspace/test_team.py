import json
import tomllib

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.routing import IncompleteOrder, UnknownMemberDesk
from hivekit.core.transcript import OPERATOR
from hivekit.host.workspace import WorkspacePolicy
from tests.host.workspace.office import DESKS, Script, office
from tests.support.mock_openai import MockOpenAI, says


def codes(workspace):
    """The findings, less the one that any office with no router has."""
    return [one.code for one in workspace.lint() if one.code != "auto_desk_without_router"]


def test_changes_to_the_team_route_at_once_and_outlive_the_process(tmp_path):
    team = office(store=tmp_path / "w.db").team
    team.reorder("Operations", ["quin", "pia"])
    team.add_member("ops", "otto")
    team.add_desk("night", ["cy"], name="Night")
    team.retire("quin")
    again = office(store=tmp_path / "w.db")
    assert again.desks.members("ops", again.roster) == ("pia", "otto")
    assert again.post("Night", "hi").responder_id == "cy"
    team.restore("quin")
    assert again.post("ops", "hi").responder_id == "quin"


def test_a_change_that_would_break_the_desks_is_refused():
    workspace = office()
    with pytest.raises(IncompleteOrder):
        workspace.team.reorder("ops", ["quin"])
    with pytest.raises(InputError, match="Did you mean 'otto'"):
        workspace.team.add_member("ops", "oto")
    with pytest.raises(InputError):
        workspace.team.add_desk("main", ["cy"])
    workspace.team.retire("cy", for_good=True)
    with pytest.raises(InputError, match="for good"):
        workspace.team.restore("cy")
    assert codes(workspace) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": {}}, "Give a dict"),
        ({"agents": {"a": "hello"}}, "The seat 'a'"),
        ({"desks": {"lab": {"member": ["a"]}}}, "Did you mean 'members'"),
        ({"desks": {"lab": "a"}}, "Give a list"),
        ({"desks": {"lab": ["A"]}}, "lists 'A', who is no agent. Did you mean 'a'"),
        ({"desks": ["lab"]}, "Give a dict from each desk's id"),
        ({"people": "noor"}, "people is 'noor'"),
        ({"people": map(str, range(1_001))}, "above the limit of 1,000"),
        ({"timeout": "5"}, "timeout is '5'"),
        ({"tools": print}, "Give hk.Tool"),
        ({"authorize": True}, "authorize is True"),
        ({"router": "lexicon"}, "Did you mean 'lexical'"),
        ({"router": print, "reasoning": "lexical"}, "a selector never is"),
        ({"orchestrator": ["a"]}, "orchestrator is"),
        ({"orchestrator": "b"}, "orchestrator is 'b'"),
        ({"policy": {"referals": {}}}, "Did you mean 'referrals'"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        hk.Workspace(**{"agents": {"a": Script()}} | options)


def test_a_change_of_policy_keeps_every_field_that_it_does_not_name():
    workspace = office(policy={"asides.enabled": True, "referrals.enabled": True})
    workspace.team.set_policy({"referrals": {"max_hops": 3}})
    asides, referrals = workspace.policy.asides, workspace.policy.referrals
    assert (asides.enabled, referrals.enabled, referrals.max_hops) == (True, True, 3)


def test_a_retired_orchestrator_leaves_a_notice_and_holds_up_nothing():
    workspace = office()
    workspace.team.retire("hub")
    assert codes(workspace) == ["orchestrator_inactive"]
    assert "Nobody can answer" in workspace.post("General", "hi").messages[-1].content
    assert workspace.resume() == []
    workspace.team.restore("hub")
    (retried,) = workspace.resume(retry_failed=True)
    assert (retried.responder_id, retried.messages[-1].content) == ("hub", "ok")


def test_a_file_can_route_by_its_agents_descriptions(tmp_path):
    (tmp_path / "team.toml").write_text("""
        router = "lexical"
        agents.cards.description = "Lost or blocked cards"
        agents.loans.description = "Loans and mortgages"
        desks.help = { members = ["cards", "loans"], responder_mode = "auto" }
        policy.routing.round_width = 1
    """)
    workspace = hk.Workspace.from_file(tmp_path / "team.toml", seats=Script())
    asked = [workspace.post("help", text).responder_id for text in ("my mortgage", "zebras")]
    assert asked == ["loans", None]
    assert workspace.policy.routing.minimum_confidence == 0
    assert workspace.lint() == []
    assert [finding.code for finding in office().lint()] == ["auto_desk_without_router"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = " + "9" * 5_000, "Cannot read"),
        ('agents.a.model = "m"\nmodels.m.url = "http://127.0.0.1:9/v1"', "url holds an address"),
    ],
    ids=["a huge number", "a misspelt base_url"],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "team.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        hk.Workspace.from_file(tmp_path / "team.toml")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda w: w.post("lab", "hi", thread="abc"), "thread is 'abc'"),
        (lambda w: w.post("lab", "hi", thread=1.5), "thread is 1.5"),
        (lambda w: w.post("lab", "hi", thread=True), "thread is True"),
        (lambda w: w.post("lab", "hi", to=5), "no agent 5"),
        (lambda w: w.post("lab", "hi", by=["u1"]), "by is"),
        (lambda w: w.post("dm:mria", "hi"), "Did you mean 'mira'"),
        (lambda w: w.projection("lab", before=float("nan")), "before is nan"),
        (lambda w: w.exchange("x"), "post is 'x'"),
        (lambda w: w.approvals.grant("pia", "send"), "action is 'send'"),
    ],
)
def test_a_bad_call_is_named_and_writes_nothing(mistake, message):
    workspace = office()
    workspace.post("lab", "first")
    with pytest.raises(InputError, match=message):
        mistake(workspace)
    assert len(workspace.projection("lab", before=10**30).messages) == 2


def test_lint_explains_an_overlay_record_that_voids_all_mentions(tmp_path):
    office(store=tmp_path / "w.db").team.add_member("ops", "otto")
    without_ops = office(desks={"lab": DESKS["lab"]}, store=tmp_path / "w.db")
    assert codes(without_ops) == ["mentions_voided"]
    with pytest.raises(UnknownMemberDesk):
        without_ops.post("General", "hi")
    without_ops.team.reset_desks()
    assert without_ops.post("lab", "@otto hi").responder_id == "otto"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"policy": {"referrals.enabled": True}}, "too_few_hops"),
        ({"policy": {"asides.enabled": True}}, "no_aside_budget"),
        ({"policy": {"approval.approver": {"kind": "absent"}}}, "nobody_to_ask"),
        (
            {"policy": {"approval": {"default": "ask", "approver": {"kind": "person", "id": "x"}}}},
            "nobody_to_ask",
        ),
        (
            {
                "tools": [hk.Tool(lambda: "", name="look", effect="read_only")],
                "policy": {"approval.enabled": False},
            },
            "tools_switched_off",
        ),
    ],
)
def test_lint_of_the_set_up(options, code):
    assert code in codes(office(**options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seats": {"dr.who": Script()}}, "No mention can reach the agent 'dr.who'"),
        ({"seats": {"Mira": Script()}}, "both the agent 'mira' and the agent 'Mira'"),
        ({"seats": {"lab": Script()}}, "both the agent 'lab' and the desk 'lab'"),
        ({"seats": {"here": Script()}}, "and everyone"),
        ({"seats": {"noor_haddad": Script()}}, "and the person 'u1'"),
        ({"desks": {"a": {"name": "b"}, "b": []}}, "both the desk 'a' and the desk 'b'"),
        ({"desks": {"front office": ["cy"]}}, "No mention can reach the desk"),
        ({"desks": {"main": ["cy"]}}, "spelling of General"),
    ],
)
def test_names_that_collide_or_are_out_of_reach_are_refused(options, message):
    store = hk.Store()
    with pytest.raises(hk.HivekitError, match=message):
        office(**options, store=store)
    assert store.runs() == []


def test_a_desk_cannot_be_added_under_a_name_that_is_taken():
    with pytest.raises(InputError, match="would mean both"):
        office().team.add_desk("Otto", ["cy"])


@pytest.mark.parametrize("busy", ["lab", "ops"])
def test_pins_outlast_any_traffic_and_history_outlasts_other_desks(busy):
    pia = Script()
    workspace = office({"pia": pia})
    workspace.post("ops", "The code is 4711.")
    workspace.post("ops", "!pin ^1", thread=1)
    with workspace.store.transaction():
        for _ in range(2100):
            workspace.log.append(OPERATOR, "busy", chat_id=busy)
    workspace.post("ops", "What is it?")
    assert "4711" in pia.turns[-1].instructions
    if busy == "lab":
        assert pia.turns[-1].messages[0].sequence == 1
        assert [line.root for line in workspace.projection("ops").threads] == [1]


def test_another_team_is_refused_the_default_id():
    store = hk.Store()
    hk.Workspace({"ana": Script(), "bo": Script()}, store=store, labels={"team": "a"})
    with pytest.raises(InputError, match=r"agents bo.*id="):
        hk.Workspace({"ana": Script(), "zed": Script()}, store=store, labels={"team": "z"})
    assert hk.Workspace.open(store).labels == {"team": "a"}
    hk.Workspace({"ana": Script(), "bo": Script(), "cy": Script()}, store=store)
    assert len(hk.Workspace({"zed": Script()}, store=store, id="workspace").roster.active) == 1


@pytest.mark.parametrize(
    "policy", [None, {}, {"brevity.window": 5}, WorkspacePolicy(brevity={"window": 5})]
)
def test_making_it_again_changes_only_the_settings_that_are_named(policy):
    store, rules = hk.Store(), [{"verb": "look", "verdict": "deny"}]
    office(store=store).team.set_policy({"approval.rules": rules})
    again = office(store=store, policy=policy).policy
    assert [rule.verdict for rule in again.approval.rules] == ["deny"]
    assert (again.brevity.window == 5) == bool(policy)


def test_a_stored_workspace_opens_to_read(tmp_path):
    made = office(store=tmp_path / "w.db", id="lab-team")
    made.post("lab", "@otto hello")
    opened = hk.Workspace.open(tmp_path / "w.db")
    assert opened.transcript() == made.transcript()
    assert opened.turns().equals(made.turns())
    assert opened.projection("lab", "otto").messages == made.projection("lab", "otto").messages
    with pytest.raises(InputError, match="opened to read"):
        opened.post("lab", "hello")
    with pytest.raises(InputError, match="no store"):
        hk.Workspace.open(tmp_path / "other.db")


TEAM = """
people = { u1 = "Noor" }
router = "local"

[models.local]
base_url = "http://127.0.0.1:9/v1"

[agents.mira]
model = "local"
persona = "You run assays."

[agents.otto]
role = "Statistician"

[desks.lab]
members = ["otto", "mira"]
responder_mode = "auto"

[policy.referrals]
enabled = true
max_hops = 1
"""


@pytest.mark.parametrize("suffix", [".toml", ".JSON"])
def test_a_file_describes_a_workspace_on_a_model_server(tmp_path, suffix):
    with MockOpenAI(says("mira"), says("@otto check")) as server:
        text = TEAM.replace("http://127.0.0.1:9/v1", server.url)
        path = tmp_path / f"team{suffix}"
        path.write_text(text if suffix == ".toml" else json.dumps(tomllib.loads(text)), "utf-8-sig")
        exchange = hk.Workspace.from_file(path, seats={"otto": Script()}).post("lab", "hi", by="u1")
    assert [row.content for row in exchange.messages] == ["hi", "@otto check", "ok"]
    assert server.requests[1]["messages"][0]["content"].startswith("You run assays.")


OPENING = """
[[messages]]
desk = "lab"
author = "mira"
text = "between us"
to = ["otto"]

[[messages]]
desk = "lab"
author = "u1"
text = "I can read that"
thread = 1
"""


def test_a_files_messages_are_written_once_and_all_or_none(tmp_path):
    def opened(messages):
        (tmp_path / "team.toml").write_text(TEAM + messages)
        options = {"seats": Script(), "router": None, "store": tmp_path / "w.db"}
        return hk.Workspace.from_file(tmp_path / "team.toml", **options)

    with pytest.raises(InputError, match="message 2: author is 'u2'"):
        opened(OPENING.replace("u1", "u2"))
    with pytest.raises(InputError, match="message 2: thread is 2"):
        opened(OPENING.replace("thread = 1", "thread = 2"))
    assert len(opened("").transcript()) == 0
    opened(OPENING)
    aside, reply = opened(OPENING).log.read_after()
    assert (aside.audience.members, reply.author.label, reply.parent) == (("otto",), "Noor", 1)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.toml", TEAM, "'otto' has no seat"),
        ("a.toml", TEAM.replace("role", "rol"), "Did you mean 'role'"),
        ("a.toml", TEAM.replace('model = "local"', 'model = "locl"'), "Did you mean 'local'"),
        ("a.toml", "version = 2" + TEAM, "version is 2"),
        ("a.toml", "[agents", "Cannot read"),
        ("a.json", '{"agents": {"a": {}, "a": {}}}', "'a' twice"),
        ("a.json", "[" * 100_000, "Cannot read"),
        ("a.yaml", "", "Give a .toml or a .json"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_explained(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        hk.Workspace.from_file(tmp_path / name)


def test_a_files_messages_can_be_added_to_but_not_edited(tmp_path):
    def opened(*texts):
        file = tmp_path / "team.toml"
        file.write_text("[agents.ada]\n" + "".join(f'[[messages]]\ntext="{t}"\n' for t in texts))
        return hk.Workspace.from_file(file, seats=Script(), store=tmp_path / "w.db")

    opened("5 mg")
    with pytest.raises(InputError, match="message 1: the store holds another in its place, '5 mg'"):
        opened("50 mg", "daily")
    assert [row.content for row in opened("5 mg", "daily").transcript()] == ["5 mg", "daily"]


def test_async_functions_are_awaited_as_commands_and_refused_as_authorizers():
    async def echo(text, desk=None):
        return text

    workspace = office()
    workspace.commands["echo"] = echo
    assert workspace.post("ops", "/echo hello").output == "hello"
    with pytest.raises(InputError, match="authorize is async"):
        office(authorize=echo)


def test_a_router_that_no_desk_would_ask_is_a_finding():
    workspace = office(desks={"ops": ["pia", "quin"]}, router="lexical")
    assert [finding.code for finding in workspace.lint()] == ["router_without_auto_desk"]
