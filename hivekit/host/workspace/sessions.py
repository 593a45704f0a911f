"""What each agent has been given of each conversation, so that a turn adds only what is new."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from hivekit.core.transcript import (
    AgentViewer,
    ChannelDigest,
    Conversation,
    LogMessage,
    PresentSetOverflow,
    SessionMessage,
    SessionQuery,
    SharingQuery,
    SharingState,
    apply_digest,
    initialized_state,
    note_present,
    prepare_delta,
    project_as,
)
from hivekit.host.store.workspace import WorkspaceTables
from hivekit.host.workspace.projection import recent_rows
from hivekit.host.workspace.team import place

_WINDOWS_BEFORE_RESTART = 2


@dataclass(frozen=True, kw_only=True)
class SessionStep:
    """What an agent is about to be given. Nothing is stored until it has accepted it."""

    agent_id: str
    planned_from: SharingState | None
    next_state: SharingState
    held: tuple[SessionMessage, ...]
    """All that the agent will then have."""
    new: tuple[SessionMessage, ...]
    fresh: bool


class Sessions:
    """The sessions of one log's agents."""

    def __init__(self, tables: WorkspaceTables) -> None:
        self._tables = tables

    def plan(
        self,
        agent_id: str,
        conversation: Conversation,
        trigger: LogMessage,
        window: int,
        digest: ChannelDigest | None,
    ) -> SessionStep:
        """A delta up to ``trigger`` if one can be made, and otherwise a fresh history."""
        viewer, before = AgentViewer(id=agent_id), trigger.sequence
        state, held = self._load(agent_id, conversation)
        log = self._tables.log_of(conversation)
        asked = project_as([trigger.as_message()], viewer)
        if state and state.watermark < before:
            query = SharingQuery(
                desired_conversation=conversation,
                current_conversation=state.conversation,
                state=state,
                viewer=viewer,
                before=before,
            )
            plan = prepare_delta(log, query)
            if plan.type == "delta":
                new = apply_digest(digest, [*plan.messages, *asked]).messages
                held = _in_order([*apply_digest(digest, held).messages, *new])
                # With no digest to trim it, a session would outgrow any model's context.
                if digest or len(held) <= _WINDOWS_BEFORE_RESTART * window:
                    return SessionStep(
                        agent_id=agent_id,
                        planned_from=state,
                        next_state=plan.next_state,
                        held=held,
                        new=new,
                        fresh=False,
                    )
        recent = SessionQuery(conversation=conversation, viewer=viewer, window=window)
        new = (*recent_rows(log, recent, before, digest), *asked)
        return SessionStep(
            agent_id=agent_id,
            planned_from=state,
            next_state=initialized_state(conversation, before),
            held=new,
            new=new,
            fresh=True,
        )

    def commit(self, step: SessionStep, reply: LogMessage | None) -> bool:
        """Store a step that the agent accepted, with its reply, and say whether it was stored.

        It is not if another turn has moved the session meanwhile, or had already passed this
        trigger. The reply then reaches the agent in its next delta.
        """
        state, held, old = step.next_state, step.held, step.planned_from
        if reply:
            with suppress(PresentSetOverflow):
                state, held = note_present(state, reply.sequence), (*held, reply.as_message())
        with self._tables.transaction():
            if self.state(step.agent_id, state.conversation) != old:
                return False
            if old and old.watermark > state.watermark:
                return False
            kept = state.model_dump_json(), _messages().dump_json(held).decode()
            self._tables.keep_session(place(state.conversation), step.agent_id, *kept)
        return True

    def state(self, agent_id: str, conversation: Conversation) -> SharingState | None:
        """An agent's watermark in a conversation, if it has had a turn there."""
        return self._load(agent_id, conversation)[0]

    def _load(
        self, agent_id: str, conversation: Conversation
    ) -> tuple[SharingState | None, tuple[SessionMessage, ...]]:
        found = self._tables.session(place(conversation), agent_id)
        if not found:
            return None, ()
        return SharingState.model_validate_json(found[0]), _messages().validate_json(found[1])


@cache
def _messages() -> TypeAdapter[tuple[SessionMessage, ...]]:
    return TypeAdapter(tuple[SessionMessage, ...])


def _in_order(messages: Iterable[SessionMessage]) -> tuple[SessionMessage, ...]:
    return tuple(sorted(messages, key=lambda message: message.sequence))
