"""Keeping an agent's session up to date by sending it only what it has not seen."""

from typing import Annotated, Literal

from pydantic import Field, field_serializer

from hivekit.core.errors import Fault
from hivekit.core.transcript.conversation import Conversation
from hivekit.core.transcript.identity import Viewer
from hivekit.core.transcript.log import SessionLog, Walk
from hivekit.core.transcript.rows import LogMessage, SessionMessage
from hivekit.core.transcript.stubs import project_as
from hivekit.core.values import Value

PRESENT_SET_LIMIT = 64


class PresentSetTooLarge(Fault):
    """A sharing state notes more rows than it may."""

    template = "The sharing state notes {actual} rows, above the limit of {limit}. Start afresh."
    limit: int
    actual: int


class PresentSetOverflow(Fault):
    """A full sharing state was asked to note another row."""

    template = "Row {sequence} cannot be noted: {limit} already are. Send a delta first."
    limit: int
    sequence: int


class WatermarkRegression(Fault):
    """A delta was asked for up to a row that the agent is already past."""

    template = "The trigger {before} is below the watermark {watermark}, which never moves back."
    before: int
    watermark: int


class SharingState(Value):
    """What one agent has been given of one conversation."""

    conversation: Conversation
    watermark: int
    """The agent has everything that it should have, up to and including this row."""
    present_above_watermark: frozenset[int] = Field(
        default=frozenset(), max_length=PRESENT_SET_LIMIT
    )
    """Later rows that it got another way, such as its own replies."""

    @field_serializer("present_above_watermark")
    def _in_order(self, present: frozenset[int]) -> list[int]:
        return sorted(present)


class SharingQuery(Value):
    """A request for what an agent lacks, up to its next trigger."""

    desired_conversation: Conversation
    current_conversation: Conversation
    state: SharingState
    viewer: Viewer
    before: int
    """The row that triggers the next turn. It is not part of the delta."""


class Delta(Value):
    """The rows to send, and the state to commit once the agent has accepted them."""

    type: Literal["delta"] = "delta"
    messages: tuple[SessionMessage, ...]
    next_state: SharingState


class Reinitialize(Value):
    """No delta can be made: the agent needs its briefing and history again."""

    type: Literal["reinitialize"] = "reinitialize"
    reason: Literal["conversation_changed", "gap_too_large", "watermark_unavailable"]


SharingPlan = Annotated[Delta | Reinitialize, Field(discriminator="type")]


def initialized_state(conversation: Conversation, watermark: int) -> SharingState:
    """The state of an agent that has accepted its briefing, history and the row ``watermark``.

    >>> initialized_state(lab, 1).watermark
    1
    """
    return SharingState(conversation=conversation, watermark=watermark)


def note_present(state: SharingState, sequence: int) -> SharingState:
    """``state`` with a row that the agent got another way, so that no delta repeats it.

    >>> note_present(initialized_state(lab, 1), 3).present_above_watermark
    frozenset({3})
    """
    present = _checked_present(state)
    if sequence <= state.watermark or sequence in present:
        return state
    if len(present) == PRESENT_SET_LIMIT:
        raise PresentSetOverflow(limit=PRESENT_SET_LIMIT, sequence=sequence)
    return state.model_copy(update={"present_above_watermark": present | {sequence}})


def prepare_delta(log: SessionLog, query: SharingQuery) -> SharingPlan:
    """The rows strictly between the watermark and the trigger: a thread's, or a channel's roots.

    Nothing is changed, so a retry gives the same plan. Commit ``next_state`` only once the agent
    has accepted the delta and the trigger, and only if the stored state is still ``query.state``.

    >>> here = {"desired_conversation": lab, "current_conversation": lab}
    >>> query = SharingQuery(**here, state=initialized_state(lab, 1), viewer=cy, before=4)
    >>> [row.sequence for row in prepare_delta(log, query).messages]
    [3]
    """
    state, before, conversation = query.state, query.before, query.desired_conversation
    present = _checked_present(state)
    if not all(map(conversation.equivalent_to, (query.current_conversation, state.conversation))):
        return Reinitialize(reason="conversation_changed")
    if before < state.watermark:
        raise WatermarkRegression(before=before, watermark=state.watermark)
    if before == state.watermark:
        return Delta(messages=(), next_state=state)

    walk = Walk(log, before)
    unseen = []
    for row in walk:
        if row.sequence <= state.watermark:
            break
        if row.sequence not in present and _belongs_in_delta(row, conversation):
            unseen.append(row.as_message())
    else:
        return Reinitialize(
            reason="gap_too_large" if walk.budget_spent else "watermark_unavailable"
        )
    next_state = SharingState(
        conversation=state.conversation,
        watermark=before,
        present_above_watermark=frozenset(noted for noted in present if noted > before),
    )
    return Delta(messages=tuple(project_as(unseen[::-1], query.viewer)), next_state=next_state)


def _belongs_in_delta(row: LogMessage, conversation: Conversation) -> bool:
    is_reply_in_channel = conversation.thread_root is None and row.parent is not None
    return conversation.holds(row) and not row.is_blank and not is_reply_in_channel


def _checked_present(state: SharingState) -> frozenset[int]:
    # Loading checks the size too, but a copy or a state built without validation gets past that.
    present = state.present_above_watermark
    if len(present) > PRESENT_SET_LIMIT:
        raise PresentSetTooLarge(limit=PRESENT_SET_LIMIT, actual=len(present))
    return present
