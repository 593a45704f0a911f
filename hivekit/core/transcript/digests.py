"""Folding a conversation's older rows into one summary that every viewer shares.

Because it is shared, a digest is made from rows addressed to the whole desk, never from asides.
"""

from collections.abc import Iterable
from typing import Annotated, Literal, Protocol, Self, runtime_checkable

from pydantic import Field

from hivekit.core.errors import Fault
from hivekit.core.transcript.conversation import Conversation
from hivekit.core.transcript.log import SessionLog, Walk
from hivekit.core.transcript.pins import Pin
from hivekit.core.transcript.rows import SessionMessage
from hivekit.core.values import Policy, Value

_CHARS_PER_TOKEN = 4


class DigestGap(Fault):
    """The rows to be folded reach further back than one scan."""

    template = "No digest: {scanned} rows were read without reaching the last one, at {after}."
    after: int | None
    scanned: int


class DigestConversationChanged(Fault):
    """A digest was offered for a conversation other than its own."""

    template = "The digest held is of {held!r}, not of {requested!r}. Keep one per conversation."
    held: str
    requested: str


class DigestPolicy(Policy, tag="DigestPolicy"):
    """When older rows are folded, and into how much."""

    keep_live: int = Field(default=30, ge=0)
    """The newest rows, which are never folded."""
    fold_after: int = Field(default=20, ge=0)
    """Fold once more than this many rows lie between the digest and the live ones."""
    fold_after_chars: int = Field(default=400_000, ge=0)
    """Fold sooner once the text not yet covered is longer than this. 0 turns that off."""
    input_limit: int = Field(default=60, ge=1)
    """The most rows that one fold takes in."""
    budget_chars: int = Field(default=4000, ge=1)
    """The longest digest that is accepted."""

    @classmethod
    def from_token_budget(cls, tokens: int) -> Self:
        """The default policy, folding early at about ``tokens`` of uncovered text."""
        return cls(fold_after_chars=_CHARS_PER_TOKEN * tokens)


class ChannelDigest(Value):
    """A summary of a conversation up to a row."""

    conversation: Conversation
    through: int
    """The last sequence that it accounts for."""
    covered: int
    """How many rows went into it."""
    generation: int
    """How many times it has been written."""
    text: str


class ChannelHead(Value):
    """Where a conversation has got to."""

    sequence: int
    unfolded_chars: int = 0
    """The length of the desk's text that no digest covers, live rows included."""


class DigestRequest(Value):
    """All that a digester may see."""

    conversation: Conversation
    prior: str | None = None
    """The digest so far, which the new one replaces."""
    messages: tuple[SessionMessage, ...]
    through: int
    budget_chars: int
    pinned: tuple[int, ...] = ()
    """Rows that the desk pinned, and whose facts should survive."""


@runtime_checkable
class Digester(Protocol):
    """Whatever writes digests."""

    def digest(self, request: DigestRequest) -> str:
        """The new digest, of at most ``request.budget_chars``. It may raise."""
        ...


class DigestCurrent(Value):
    """Nothing needs folding."""

    type: Literal["current"] = "current"


class DigestFold(Value):
    """Fold the rows above ``after``, up to and including ``through``."""

    type: Literal["fold"] = "fold"
    after: int | None
    through: int


class DigestEmpty(Value):
    """The digester wrote nothing."""

    type: Literal["empty"] = "empty"


class DigestTooLarge(Value):
    """The digester wrote past its budget."""

    type: Literal["too_large"] = "too_large"
    limit: int
    actual: int


class DigestRegressed(Value):
    """The new digest reaches no further than the one held."""

    type: Literal["regressed"] = "regressed"
    through: int
    held: int


DigestPlan = Annotated[DigestCurrent | DigestFold, Field(discriminator="type")]
DigestRejection = Annotated[
    DigestEmpty | DigestTooLarge | DigestRegressed, Field(discriminator="type")
]


class DigestFolded(ChannelDigest):
    """A new digest, for the host to store."""

    type: Literal["folded"] = "folded"

    @property
    def digest(self) -> ChannelDigest:
        """The digest alone."""
        return ChannelDigest(**{name: getattr(self, name) for name in ChannelDigest.model_fields})


class DigestUnavailable(Value):
    """A fold is due, but there is no digester or it raised."""

    type: Literal["unavailable"] = "unavailable"


class DigestRejected(Value):
    """The digester's text was not accepted."""

    type: Literal["rejected"] = "rejected"
    reason: DigestRejection


DigestOutcome = Annotated[
    DigestCurrent | DigestFolded | DigestUnavailable | DigestRejected, Field(discriminator="type")
]


class DigestedHistory(Value):
    """A digest, and the rows that come after it."""

    digest: str | None = None
    covered_through: int | None = None
    messages: tuple[SessionMessage, ...]


def plan_digest(held: ChannelDigest | None, head: ChannelHead, policy: DigestPolicy) -> DigestPlan:
    """The next fold, if enough rows or enough text have piled up behind the live rows.

    >>> plan_digest(None, ChannelHead(sequence=100), DigestPolicy())
    DigestFold(type='fold', after=None, through=60)
    """
    done = held.through if held else 0
    top = head.sequence - policy.keep_live
    too_long = 0 < policy.fold_after_chars < head.unfolded_chars
    if top > done and (top - done > policy.fold_after or too_long):
        after = held.through if held else None
        return DigestFold(after=after, through=min(top, done + policy.input_limit))
    return DigestCurrent()


def collect_digest_input(
    log: SessionLog, conversation: Conversation, after: int | None, through: int
) -> list[SessionMessage]:
    """The non-blank rows to the whole desk in ``(after, through]``, replies too, oldest first.

    >>> [row.sequence for row in collect_digest_input(log, lab, None, 3)]
    [1, 2]
    """
    walk = Walk(log, through + 1)
    rows = []
    for row in walk:
        if after is not None and row.sequence <= after:
            break
        if conversation.holds(row) and row.audience.kind == "desk" and not row.is_blank:
            rows.append(row.as_message())
    else:
        if not walk.log_ended:
            raise DigestGap(after=after, scanned=walk.scanned)
    return rows[::-1]


def accept_digest(
    held: ChannelDigest | None, request: DigestRequest, text: str
) -> ChannelDigest | DigestRejection:
    """The digest that ``text``, stripped, makes, or why it makes none.

    >>> request = DigestRequest(conversation=lab, messages=(), through=2, budget_chars=5)
    >>> accept_digest(None, request, "Too long.")
    DigestTooLarge(type='too_large', limit=5, actual=9)
    """
    text = text.strip()
    if not text:
        return DigestEmpty()
    if len(text) > request.budget_chars:
        return DigestTooLarge(limit=request.budget_chars, actual=len(text))
    if held and request.through <= held.through:
        return DigestRegressed(through=request.through, held=held.through)
    held = held or blank_digest(request.conversation)
    return ChannelDigest(
        conversation=request.conversation,
        through=request.through,
        covered=held.covered + len(request.messages),
        generation=held.generation + 1,
        text=text,
    )


def refold(
    log: SessionLog,
    digester: Digester | None,
    conversation: Conversation,
    held: ChannelDigest | None,
    head: ChannelHead,
    pins: Iterable[Pin],
    policy: DigestPolicy,
) -> DigestOutcome:
    """Take one step towards a current digest, calling ``digester`` at most once.

    A stretch with nothing to summarise moves ``through`` without a call.

    >>> refold(log, None, lab, None, ChannelHead(sequence=3), [], DigestPolicy()).type
    'current'
    """
    if held and not held.conversation.equivalent_to(conversation):
        raise DigestConversationChanged(
            held=held.conversation.desk_id, requested=conversation.desk_id
        )
    plan = plan_digest(held, head, policy)
    if plan.type == "current":
        return plan
    if digester is None:
        return DigestUnavailable()
    messages = collect_digest_input(log, conversation, plan.after, plan.through)
    if not messages:
        return DigestFolded(**dict(held or blank_digest(conversation)) | {"through": plan.through})
    request = DigestRequest(
        conversation=conversation,
        prior=_text_of(held),
        messages=tuple(messages),
        through=plan.through,
        budget_chars=policy.budget_chars,
        pinned=tuple(sorted({pin.sequence for pin in pins if pin.sequence <= plan.through})),
    )
    try:
        text = digester.digest(request)
    except Exception:
        return DigestUnavailable()
    verdict = accept_digest(held, request, text if isinstance(text, str) else "")
    if isinstance(verdict, ChannelDigest):
        return DigestFolded(**dict(verdict))
    return DigestRejected(reason=verdict)


def apply_digest(held: ChannelDigest | None, messages: Iterable[SessionMessage]) -> DigestedHistory:
    """``messages`` without those that the digest accounts for.

    Project with a window of at least ``head.sequence - held.through``, or rows between the digest
    and the window will be in neither.

    >>> held = ChannelDigest(conversation=lab, through=1, covered=1, generation=1, text="Wood.")
    >>> len(apply_digest(held, [question.as_message(), reply.as_message()]).messages)
    1
    """
    if held is None:
        return DigestedHistory(messages=tuple(messages))
    return DigestedHistory(
        digest=_text_of(held),
        covered_through=held.through,
        messages=tuple(message for message in messages if message.sequence > held.through),
    )


def blank_digest(conversation: Conversation) -> ChannelDigest:
    """A digest of nothing."""
    return ChannelDigest(conversation=conversation, through=0, covered=0, generation=0, text="")


def _text_of(held: ChannelDigest | None) -> str | None:
    return held.text if held and held.text else None
