"""A ladder as an AutoGen team's selector, a quorum as its termination, an agent as a member."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from hivekit.adapters.members import AgentModel
from hivekit.adapters.routing import check_ladder, responder
from hivekit.adapters.stopping import Follower, Rule, Stop, follow
from hivekit.core.answers import Extract
from hivekit.core.errors import InputError
from hivekit.host.bridge import call, holding
from hivekit.host.episode.setup import Options
from hivekit.host.extras import needing_extra
from hivekit.host.models.model import Model
from hivekit.host.spending.reply import Message, Reply
from hivekit.lab.ladder import Ladder

with needing_extra("autogen"):
    from autogen_agentchat.base import ChatAgent, TerminatedException, TerminationCondition
    from autogen_agentchat.messages import BaseChatMessage, StopMessage, TextMessage
    from autogen_core import CancellationToken

__all__ = ["QuorumTermination", "member", "selector", "termination"]

_ROUNDS_WITH_NO_MEMBER = 3


def selector(
    ladder: Ladder, *, declined: str | None = None, keep_thread: bool = False
) -> Callable[[Sequence[Any]], str | None]:
    """A ``selector_func`` that gives the last message to the agent that the ladder chooses.

    >>> SelectorGroupChat(agents, client, selector_func=selector(ladder), max_turns=1)

    A message that the ladder declines goes to the agent named ``declined``, or else to the team's
    own model to place. ``keep_thread`` keeps a follow-up with the agent that spoke last.
    """
    check_ladder(ladder)

    def select(messages: Sequence[Any]) -> str | None:
        return responder(ladder, _said(messages), keep_thread=keep_thread) or declined

    return select


def termination(
    rule: Rule, members: Iterable[str], *, options: Options | None = None, extract: Extract = None
) -> "QuorumTermination":
    """A termination condition that ends a team's run where a Debate or EpisodePolicy would.

    >>> quorum = termination(hk.arms.Debate(rounds=3, quorum=2 / 3), members=["ana", "bo", "cy"])
    >>> RoundRobinGroupChat([ana, bo, cy], termination_condition=quorum)

    ``members`` are the agents, or their names. ``options`` and ``extract`` say how to find an
    answer in a message, as for ``hk.find_answer``: for lettered options, give a dict by letter.
    """
    first = follow(rule, members, options, extract)
    return QuorumTermination(partial(follow, rule, first.members, options, extract))


class QuorumTermination(TerminationCondition):  # type: ignore[misc]
    """Counts the members' chat messages. Thoughts, tool events and others' words are no turns."""

    def __init__(self, begin: Callable[[], Follower]) -> None:
        self._begin, self._follower = begin, begin()
        self._before_any_member: list[str] | None = []
        self.stop: Stop | None = None
        """The ``answer`` and ``reason`` of the latest run, if this condition ended it."""

    @property
    def terminated(self) -> bool:
        return self._follower.stop is not None

    async def __call__(self, messages: Sequence[Any]) -> StopMessage | None:
        if self.terminated:
            raise TerminatedException("The quorum has already ended this run.")
        for author, text in _said(messages):
            if author not in self._follower.members:
                self._overhear(author)
            elif not self.terminated:
                self._before_any_member = None
                self._follower.hear(author, text)
        self.stop = self._follower.stop
        return StopMessage(content=self.stop.reason, source="hivekit") if self.stop else None

    async def reset(self) -> None:
        self._follower, self._before_any_member = self._begin(), []

    def _overhear(self, author: str) -> None:
        """Under names that no agent has, the team would never stop."""
        self._follower.check_outsider(author)
        heard, members = self._before_any_member, self._follower.members
        if heard is not None and author != "user":
            heard.append(author)
            if len(heard) > _ROUNDS_WITH_NO_MEMBER * len(members):
                raise InputError(
                    f"members is {list(members)}, and none of them has spoken in {len(heard)} "
                    f"messages. Give the agents' names. Heard: {', '.join(dict.fromkeys(heard))}."
                )


def member(
    agent: ChatAgent,
    *,
    price: tuple[float, float] | None = None,
    version: int | str | None = None,
) -> Model:
    """An AutoGen agent as a model, to be a seat of an episode or a member of live rooms.

    >>> hk.live_rooms(tasks, {"ana": member(AssistantAgent("ana", client))})

    Each call starts from an empty memory, so that no room hears of another, and the agent's own
    is put back after it. ``price`` is as for ``hk.ChatModel``, and ``version`` as for
    ``hk.versioned``.
    """
    if not isinstance(agent, ChatAgent):
        raise InputError(f"agent is {agent!r:.80}. Give an AutoGen agent.")
    one_at_a_time = threading.Lock()

    def ask(messages: Sequence[Message]) -> Reply:
        with holding(one_at_a_time):
            reply: Reply = call(_ask_afresh, agent, messages)
        return reply

    return AgentModel(ask, agent.name, version, price)


async def _ask_afresh(agent: ChatAgent, messages: Sequence[Message]) -> Reply:
    # An agent takes whatever it is sent for a user's words, and has its own system message.
    prompt = "\n\n".join(
        f"You said: {message['content']}" if message["role"] == "assistant" else message["content"]
        for message in messages
    )
    memory = await agent.save_state()
    try:
        await agent.on_reset(CancellationToken())
        task = TextMessage(content=prompt, source="user")
        response = await agent.on_messages([task], CancellationToken())
    finally:
        await agent.load_state(memory)
    written = [*(response.inner_messages or ()), response.chat_message]
    usage = [message.models_usage for message in written if message.models_usage]
    return Reply(
        text=response.chat_message.to_text(),
        input_tokens=sum(used.prompt_tokens for used in usage) if usage else None,
        output_tokens=sum(used.completion_tokens for used in usage) if usage else None,
    )


def _said(messages: Sequence[Any]) -> list[tuple[str, str]]:
    return [(one.source, one.to_text()) for one in messages if isinstance(one, BaseChatMessage)]
