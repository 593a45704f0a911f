"""The peer of an episode: LangGraph's ring of scripted agents, who append a fixed line."""

import operator
from typing import Annotated, TypedDict

AGENTS = [f"agent{number}" for number in range(5)]
TURNS = 7


def langgraph_player(checkpointer=None):
    """A function that plays one episode under an id."""
    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        messages: Annotated[list, operator.add]

    graph = StateGraph(State)
    for name, following in zip(AGENTS, [*AGENTS[1:], AGENTS[0]], strict=True):
        line = f"{name}: !propose #a It bounds the damage."
        graph.add_node(name, lambda _state, line=line: {"messages": [line]})
        graph.add_conditional_edges(
            name,
            lambda state, following=following: END if len(state["messages"]) > TURNS else following,
            [following, END],
        )
    ring = graph.add_edge(START, AGENTS[0]).compile(checkpointer=checkpointer)

    def play(id):
        thread = checkpointer and {"configurable": {"thread_id": id}}
        assert len(ring.invoke({"messages": ["Choose."]}, thread)["messages"]) == 1 + TURNS

    play("check")
    return play
