"""What the fold, the driver and the Conductor refuse. A call that raises changes nothing."""

from hivekit.core.errors import Fault

# The fold


class InvalidCompletionParticipant(Fault):
    template = "A participant id is blank or missing. Give at least one id, and no blank ones."


class DuplicateCompletionParticipant(Fault):
    template = "The participant {agent_id!r} is listed twice. List each once."
    agent_id: str


class NoCompletionParticipants(Fault):
    template = "A completion episode needs at least one participant."


class UnknownCompletionParticipant(Fault):
    template = "{agent_id!r} takes no part in this episode."
    agent_id: str


class NoOpenAssignment(Fault):
    template = "{agent_id!r} has no open assignment to complete."
    agent_id: str


class AssignmentWhileOpen(Fault):
    template = "{agent_id!r} already has open work. Queue the new work until that is complete."
    agent_id: str


class StaleCompletionEvent(Fault):
    template = "Row {sequence} is not after row {assigned_at}, where {agent_id!r} was assigned."
    agent_id: str
    sequence: int
    assigned_at: int


# The hive and its driver


class InvalidHiveId(Fault):
    template = "{id!r} cannot be an id: ids are not blank, and 'none' means nobody to a router."
    id: str


class EmptyHive(Fault):
    template = "The desk {desk_id!r} has no members. Give it at least one seat."
    desk_id: str


class DuplicateHiveId(Fault):
    template = "{id!r} is listed twice among the {among}. List each once."
    id: str
    among: str


class MembershipMismatch(Fault):
    template = "The {among} must match the members. Missing: {missing}. Outsiders: {outsiders}."
    among: str
    missing: list[str]
    outsiders: list[str]


class ZeroRoundWidth(Fault):
    template = "round_width must be at least 1, or no seat could ever run."


class ZeroQueueDepth(Fault):
    template = "queue_depth must be at least 1, or no work could wait for a busy seat."


class OutOfHiveEpisode(Fault):
    template = "This state belongs to the desk {desk_id!r}, but the hive is bound to {hive_id!r}."
    desk_id: str
    hive_id: str


class OutOfHiveParticipant(Fault):
    template = "{agent_id!r} is not a member of this hive."
    agent_id: str


class InvalidStateRevision(Fault):
    template = "The state is damaged: its revision is {revision}, but it has {receipts} receipts."
    revision: int
    receipts: int


class InvalidReceiptSequence(Fault):
    template = "The state is damaged: the receipt filed under {sequence} cannot be that row's."
    sequence: int


class InvalidFreshnessFloor(Fault):
    template = "The state is damaged: its floor is {floor}, but its newest row is {expected}."
    floor: int
    expected: int


class DuplicateCommittedSequence(Fault):
    template = "Row {sequence} was already folded with another author or utterance."
    sequence: int


class StaleCommittedEvent(Fault):
    template = "Row {sequence} is not after row {floor}. Fold rows in the order of the log."
    sequence: int
    floor: int


class EmptyDmRecipients(Fault):
    template = "An ask or a dm needs at least one recipient."


class UnknownDmRecipient(Fault):
    template = "The recipient {agent_id!r} is not a member of this hive."
    agent_id: str


class DuplicateDmRecipient(Fault):
    template = "The recipient {agent_id!r} is listed twice."
    agent_id: str


class DmTooWide(Fault):
    template = "{recipients} recipients are more than the round width of {round_width}."
    recipients: int
    round_width: int


class AwaitingReply(Fault):
    template = "{agent_id!r} cannot complete before {waiting_on} have answered."
    agent_id: str
    waiting_on: list[str]


class UndeliveredAssignment(Fault):
    template = "{agent_id!r} has not been shown the work it was given at row {assigned_at}."
    agent_id: str
    assigned_at: int


class MissingBroadcastRouting(Fault):
    template = "A broadcast needs routing inputs. Pass BroadcastRouting(), even with no router."


class BudgetSpent(Fault):
    template = "{agent_id!r} has used all {budget} broadcasts of its assignment."
    agent_id: str
    budget: int


class BroadcastTooWide(Fault):
    template = "The plan has {recipients} recipients, more than the round width of {round_width}."
    recipients: int
    round_width: int


class BroadcastIncludesAuthor(Fault):
    template = "The plan hands the work of {agent_id!r} back to {agent_id!r}."
    agent_id: str


class UnknownBoundAgent(Fault):
    template = "No agent is bound to the id {agent_id!r} in this episode."
    agent_id: str


# The Conductor


class NoStarters(Fault):
    template = "Nobody starts the episode. Name at least one starter."


class UnknownStarter(Fault):
    template = "The starter {seat!r} is not one of the members {members}."
    seat: str
    members: list[str]


class WaveInProgress(Fault):
    template = "The last wave is not drained. Call step() until it returns None."


class TurnsOutstanding(Fault):
    template = "The turns of {seats} are still open. Record each before calling step()."
    seats: list[str]


class CommitOutstanding(Fault):
    template = "A commit is not reported yet. Append it, then call committed(sequence)."


class NoCommitOutstanding(Fault):
    template = "No commit is waiting for a sequence. Call committed() once for each commit."


class InconsistentSnapshot(Fault):
    template = "The snapshot cannot be resumed: {reason}."
    reason: str


class Stalled(Fault):
    template = "The open work of {seats} stayed open, even after a reminder."
    seats: list[str]


class TurnWall(Fault):
    template = "The episode reached its wall of {wall} turns with work still open."
    wall: int
