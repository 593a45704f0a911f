"""A ladder and a quorum as LangGraph edges, and a graph or other runnable as a member."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from hivekit.adapters.members import AgentModel
from hivekit.adapters.routing import check_ladder, responder
from hivekit.adapters.stopping import Follower, Rule, Stop, follow
from hivekit.core.answers import Extract
from hivekit.core.errors import InputError
from hivekit.host.episode.setup import Options
from hivekit.host.extras import needing_extra
from hivekit.host.models.model import Model
from hivekit.host.spending.reply import Message, Reply
from hivekit.lab.ladder import Ladder

with needing_extra("langgraph"):
    from langchain_core.messages import BaseMessage, convert_to_messages
    from langchain_core.runnables import Runnable
    from langgraph.graph import END
    from langgraph.pregel import Pregel

__all__ = ["QuorumEdge", "member", "route", "stop"]


def route(
    ladder: Ladder, *, declined: str = END, keep_thread: bool = False, key: str = "messages"
) -> Callable[[Any], str]:
    """A conditional edge to the node named after the agent that answers the last message.

    >>> graph.add_conditional_edges(START, route(ladder))

    A message that the ladder declines goes to the node ``declined``. ``keep_thread`` keeps a
    follow-up with the agent that spoke last. ``key`` names the state's list of messages.
    """
    check_ladder(ladder)

    def route_by_ladder(state: Any) -> str:
        said = [(one.name, one.text) for one in _messages(state, key) if one.type != "tool"]
        return responder(ladder, said, keep_thread=keep_thread) or declined

    return route_by_ladder


def stop(
    rule: Rule,
    members: Iterable[str],
    *,
    options: Options | None = None,
    extract: Extract = None,
    then: str | None = None,
    end: str = END,
    key: str = "messages",
) -> "QuorumEdge":
    """A conditional edge that leads to ``end`` where a Debate or EpisodePolicy would stop.

    >>> graph.add_conditional_edges("ana", stop(hk.arms.Debate(), members=["ana", "bo", "cy"]))

    Until then it leads to the node named after the member that hivekit would hear next, or to the
    node ``then``. A member's messages must carry its ``name``. ``options`` and ``extract`` say how
    to find an answer in one, as for ``hk.find_answer``.
    """
    first = follow(rule, members, options, extract)
    return QuorumEdge(partial(follow, rule, first.members, options, extract), then, end, key)


class QuorumEdge:
    """Keeps nothing between calls, so one edge serves every node, thread and run of a graph."""

    def __init__(self, begin: Callable[[], Follower], then: str | None, end: str, key: str) -> None:
        self._begin, self._then, self._end, self._key = begin, then, end, key

    def __call__(self, state: Any) -> str:
        follower = self._follow(state)
        return self._end if follower.stop else self._then or follower.next_speaker

    def stop(self, state: Any) -> Stop | None:
        """The ``answer`` and ``reason``, if the conversation in this state is over."""
        return self._follow(state).stop

    def _follow(self, state: Any) -> Follower:
        follower, messages = self._begin(), _messages(state, self._key)
        for message in messages:
            if follower.stop and message.type == "human":  # A thread goes on to a new question.
                follower = self._begin()
            elif _is_a_turn(message) and message.name in follower.members and not follower.stop:
                follower.hear(message.name, message.text)
            elif _is_a_turn(message) and message.name:
                follower.check_outsider(message.name)
        if messages and _is_a_turn(messages[-1]) and not messages[-1].name and not follower.stop:
            raise InputError(
                f"The message {messages[-1].text!r:.60} has no name, so it counts for no member. "
                f"Write it as AIMessage(text, name={follower.members[0]!r})."
            )
        return follower


def member(
    runnable: Runnable[Any, Any],
    *,
    name: str | None = None,
    price: tuple[float, float] | None = None,
    version: int | str | None = None,
    key: str = "messages",
) -> Model:
    """A compiled graph, chat model or chain as a model, to be a seat or a member of live rooms.

    >>> hk.live_rooms(tasks, {"ana": member(graph.compile())})

    A graph gets the messages under ``key``, in a new thread each time, and anything else gets the
    list. ``price`` is as for ``hk.ChatModel``; ``name`` and ``version`` as for ``hk.versioned``.
    """
    if not isinstance(runnable, Runnable):
        raise InputError(f"runnable is {runnable!r:.80}. Give a compiled graph or other Runnable.")

    async def ask(messages: Sequence[Message]) -> Reply:
        sent = convert_to_messages(messages)
        given = {key: list(sent)} if isinstance(runnable, Pregel) else sent
        output = await runnable.ainvoke(given, {"configurable": {"thread_id": uuid.uuid4().hex}})
        if isinstance(output, str):
            return Reply(text=output)
        written = [output] if isinstance(output, BaseMessage) else _messages(output, key)
        return _reply([message for message in written if message not in sent])

    return AgentModel(ask, name or runnable.get_name(), version, price)


def _reply(written: Sequence[BaseMessage]) -> Reply:
    if not written:
        return Reply()
    usage = [used for message in written if (used := getattr(message, "usage_metadata", None))]
    return Reply(
        text=str(written[-1].text),
        finish_reason=written[-1].response_metadata.get("finish_reason"),
        input_tokens=sum(used["input_tokens"] for used in usage) if usage else None,
        output_tokens=sum(used["output_tokens"] for used in usage) if usage else None,
    )


def _messages(state: Any, key: str) -> list[BaseMessage]:
    held = state.get(key) if isinstance(state, Mapping) else getattr(state, key, state)
    if not isinstance(held, list | tuple):
        raise InputError(f"The state {state!r:.80} has no list {key!r}. Name its list with key=.")
    return list(convert_to_messages(held))


def _is_a_turn(message: BaseMessage) -> bool:
    return message.type == "ai" and not getattr(message, "tool_calls", None)
