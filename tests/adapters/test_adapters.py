"""The adapters, inside real AutoGen teams and LangGraph graphs."""

import asyncio
import random

import pytest
from autogen_agentchat.agents import AssistantAgent, BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.conditions import MaxMessageTermination
from autogen_agentchat.messages import TextMessage, ThoughtEvent
from autogen_agentchat.teams import SelectorGroupChat
from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph

import hivekit as hk
from hivekit.adapters import autogen, langgraph
from hivekit.core.errors import InputError

MEMBERS = ["ana", "bo", "cy"]
TASKS = [{"question": f"What is {n} and {n}?", "gold": "4"} for n in range(2, 5)]


class Reader(BaseChatAgent):
    """Says its next line, after a thought that must not count."""

    produced_message_types = (TextMessage,)

    def __init__(self, name, lines):
        super().__init__(name, name)
        self.lines = iter(lines)

    async def on_messages(self, messages, cancellation_token):
        thought = ThoughtEvent(content="Answer: 9", source=self.name)
        said = TextMessage(content=next(self.lines, "Answer: 0"), source=self.name)
        return Response(chat_message=said, inner_messages=[thought])

    async def on_reset(self, cancellation_token):
        pass


def lines_of(member, said):
    return [text for speaker, text in said if speaker == member]


def in_autogen(rule, said, **reading):
    """How many messages a team says before the rule stops it, and the answer."""
    order = iter([speaker for speaker, _ in said] + MEMBERS * 9)
    quorum = autogen.termination(rule, members=MEMBERS, **reading)
    team = SelectorGroupChat(
        [Reader(member, lines_of(member, said)) for member in MEMBERS],
        model_client=None,
        selector_func=lambda _: next(order),
        termination_condition=quorum | MaxMessageTermination(25),
    )
    messages = asyncio.run(team.run(task="Which?")).messages
    return sum(isinstance(message, TextMessage) for message in messages) - 1, quorum.stop.answer


def graph_of(said, edge):
    graph = StateGraph(MessagesState)
    for member in MEMBERS:
        lines = iter([AIMessage(text, name=member) for text in lines_of(member, said)])
        graph.add_node(member, lambda state, lines=lines: {"messages": [next(lines)]})
    for node in (START, *MEMBERS):
        graph.add_conditional_edges(node, edge)
    return graph


def in_langgraph(rule, said, **reading):
    quorum = langgraph.stop(rule, members=MEMBERS, **reading)
    state = graph_of(said, quorum).compile().invoke({"messages": ["Which?"]})
    return len(state["messages"]) - 1, quorum.stop(state).answer


@pytest.mark.parametrize("seed", range(6))
def test_a_debate_stops_at_the_same_message_everywhere(seed):
    draw = random.Random(seed)
    rule = hk.arms.Debate(rounds=4, quorum=draw.choice([2 / 3, 1.0]), stable=draw.choice([1, 2]))
    said = [(member, f"Answer: {draw.choice('7778')}") for _ in range(4) for member in MEMBERS]
    models = {member: hk.ScriptedModel(lines_of(member, said)) for member in MEMBERS}
    made = hk.decide(rule, "Which?", models)
    assert in_autogen(rule, said) == in_langgraph(rule, said) == (made.calls, made.answer)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_an_episode_policy_stops_at_the_same_message_everywhere(seed, plain):
    draw = random.Random(seed)
    rule = hk.EpisodePolicy(turn_budget=9, quorum={"threshold": draw.choice([2, 3])})
    options = draw.choice([None, ["oak", "elm"]])
    lines = {m: iter(draw.choices(["oak", "Oak", "elm"], k=9)) for m in MEMBERS}

    def seat(member):
        def with_markers(turn):
            return (
                f"!commit #{turn.carried}" if turn.carried else f"!propose #{next(lines[member])}"
            )

        model = hk.ScriptedModel([f"Answer: {tree}" for tree in lines[member]]) if plain else None
        return model or with_markers

    episode = hk.Episode("Which?", {m: seat(m) for m in MEMBERS}, policy=rule, options=options)
    outcome = episode.run()
    said = list(episode.turns()[["seat", "raw"]].itertuples(index=False))
    stopped = len(said), outcome.topic
    assert in_autogen(rule, said, options=options) == stopped
    assert in_langgraph(rule, said, options=options) == stopped


@pytest.mark.parametrize("quorum", [None, 1.0])
@pytest.mark.parametrize(
    ("protocol", "answers"), [("majority", "778"), ("unanimous", "778"), ("ranked", "777")]
)
def test_a_debates_last_round_is_decided_by_its_protocol(protocol, answers, quorum):
    rule = hk.arms.Debate(rounds=1, quorum=quorum, protocol=protocol)
    said = [(member, f"Answer: {n}") for member, n in zip(MEMBERS, answers, strict=True)]
    made = hk.decide(rule, "Which?", {member: hk.ScriptedModel(text) for member, text in said})
    assert in_langgraph(rule, said) == (3, made.answer)


def test_a_debate_ends_even_if_one_member_never_speaks():
    assert in_autogen(hk.arms.Debate(rounds=2), [("ana", "Answer: 7")] * 9) == (6, "7")


def test_a_thread_begins_afresh_with_each_question():
    said = [(member, f"Answer: {n}") for n in (1, 2) for member in MEMBERS]
    quorum = langgraph.stop(hk.arms.Debate(quorum=1.0), members=MEMBERS)
    graph = graph_of(said, quorum).compile(checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "t"}}
    answers = [
        quorum.stop(graph.invoke({"messages": [q]}, thread)).answer for q in ("One?", "Two?")
    ]
    assert answers == ["1", "2"]


def test_a_ladder_chooses_or_declines_as_it_does_alone():
    ladder = hk.Ladder.from_examples(
        ["my card is blocked", "I lost my card", "my loan rate", "repay my loan", "tell a joke"]
        * 4,
        ["cards", "cards", "loans", "loans", None] * 4,
    )
    texts = ["my loan rate", "@cards my loan rate", "tell a joke"]
    select, edge = autogen.selector(ladder), langgraph.route(ladder)
    thought = ThoughtEvent(content="my card is blocked", source="cards")
    chosen = [select([TextMessage(content=text, source="user"), thought]) for text in texts]
    assert (
        chosen == [ladder.respond(text).responder_id for text in texts] == ["loans", "cards", None]
    )
    assert [edge({"messages": [HumanMessage(text)]}) for text in texts] == ["loans", "cards", END]
    follow_up = [AIMessage("Shall I?", name="loans"), HumanMessage("yes please")]
    assert langgraph.route(ladder, keep_thread=True)(follow_up) == "loans"


class Client(ChatCompletionClient):
    """Answers 4, and notes how many messages it was sent."""

    model_info = capabilities = {"vision": False, "function_calling": False}  # noqa: RUF012
    create_stream = close = actual_usage = total_usage = count_tokens = remaining_tokens = None

    def __init__(self):
        self.lengths = []

    async def create(self, messages, **_):
        self.lengths.append(len(messages))
        usage = RequestUsage(prompt_tokens=10, completion_tokens=2)
        return CreateResult(finish_reason="stop", content="Answer: 4", usage=usage, cached=False)


def test_an_autogen_member_is_counted_and_remembers_no_other_room():
    client = Client()
    agent = AssistantAgent("ana", client, system_message=None)
    asyncio.run(agent.run(task="Remember this."))
    rooms = hk.live_rooms(TASKS, {"ana": autogen.member(agent, price=(1e6, 0))})
    summary = hk.compare(rooms, {"ana": hk.arms.Solo("ana")}, progress=False).summary()
    assert summary[["accuracy", "tokens", "cost"]].to_numpy().tolist() == [[1, 12, 10]]
    asyncio.run(agent.run(task="And now?"))
    assert client.lengths == [1, 1, 1, 1, 3]


def test_stored_replies_are_reused_only_under_a_version(tmp_path):
    def run(**version):
        client = Client()
        members = {"ana": autogen.member(AssistantAgent("ana", client), **version)}
        hk.decide(hk.arms.Vote(), "Two and two?", members, store=tmp_path / "s.db")
        return len(client.lengths)

    assert run() == 1
    with pytest.raises(InputError, match="pass version=0 to member"):
        run()
    assert [run(version=0), run(version=1), run(version=1)] == [0, 1, 0]


def test_graphs_models_and_chains_are_members_and_seats():
    def graph(answer):
        usage = {"input_tokens": 5, "output_tokens": 1, "total_tokens": 6}
        node = lambda _: {"messages": [AIMessage(answer, usage_metadata=usage)]}  # noqa: E731
        built = StateGraph(MessagesState).add_node("node", node).add_edge(START, "node")
        return built.compile(checkpointer=InMemorySaver())

    runnables = {
        "right": graph("Answer: 4"),
        "wrong": graph("Answer: 5"),
        "model": FakeListChatModel(responses=["Answer: 4"]),
        "chain": RunnableLambda(lambda messages: "Answer: 4"),
    }
    members = {name: langgraph.member(runnable) for name, runnable in runnables.items()}
    arms = {name: hk.arms.Solo(name) for name in members}
    summary = hk.compare(hk.live_rooms(TASKS, members), arms, progress=False).summary()
    assert (summary["accuracy"].tolist(), summary["tokens"]["right"]) == ([1, 0, 1, 1], 6)
    assert hk.Episode("Two and two?", members).run().topic == "4"


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: autogen.termination(hk.arms.Vote(), MEMBERS), "Debate or hk.EpisodePolicy"),
        (lambda: langgraph.stop(hk.arms.Debate(), "ana"), "each agent's name once"),
        (lambda: langgraph.stop(hk.arms.Debate(), MEMBERS)([AIMessage("7")]), "has no name"),
        (lambda: langgraph.stop(hk.arms.Debate(), MEMBERS)({"chat": []}), "key="),
        (lambda: autogen.selector("lexical"), "hk.Ladder"),
        (lambda: autogen.member(print), "an AutoGen agent"),
        (lambda: langgraph.member(StateGraph(MessagesState)), "a compiled graph"),
    ],
)
def test_misuse_is_explained(misuse, cause):
    with pytest.raises(InputError, match=cause):
        misuse()


@pytest.mark.parametrize(
    ("members", "cause"), [(["ana", "bo", "Cy"], "'cy' speaks"), (["x", "y"], "Heard: ana, bo, cy")]
)
def test_names_that_are_not_the_agents_end_the_run_with_an_error(members, cause):
    quorum = autogen.termination(hk.arms.Debate(rounds=9, quorum=None), members)
    with pytest.raises(InputError, match=cause):
        for speaker in MEMBERS * 4:
            asyncio.run(quorum([TextMessage(content="Answer: 7", source=speaker)]))


def test_the_agents_themselves_may_be_the_members_and_others_may_speak_between_them():
    agents = [Reader(member, []) for member in MEMBERS]
    quorum = autogen.termination(hk.arms.Debate(quorum=1.0), agents)
    speakers = ["user", "chair", "ana", *["chair"] * 12, "bo", "chair", "cy"]
    asyncio.run(quorum([TextMessage(content="Answer: 7", source=one) for one in speakers]))
    assert quorum.stop.answer == "7"
