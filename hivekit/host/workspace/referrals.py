"""Turning an agent's reply into a child turn: deciding, checking again, and queueing it once."""

from collections.abc import Callable
from inspect import isawaitable, iscoroutinefunction
from typing import Literal, NamedTuple

from hivekit.core.errors import InputError
from hivekit.core.routing import (
    AgentTarget,
    DispatchKey,
    EnqueueRefusal,
    NoTurn,
    OneReferral,
    Referral,
    ReferralInput,
    ReferralPolicy,
    referral,
    resolve,
)
from hivekit.core.transcript import AgentViewer, LogMessage, SystemAuthor, agent_id
from hivekit.host.store import Store, StoredLog
from hivekit.host.workspace.jobs import Errand, Job, Jobs
from hivekit.host.workspace.speech import block_quoted
from hivekit.host.workspace.staffing import Staffing
from hivekit.host.workspace.team import WorkspaceTeam, place

Authorize = Callable[[str, str], bool]
"""Whether an agent (by id) may start a turn from or at a desk (by id)."""

_COURIER = SystemAuthor(kind="referral", label="Referral")


class Enqueued(NamedTuple):
    """What became of a referral."""

    outcome: Literal["enqueued", "already", "refused"]
    reason: EnqueueRefusal | None = None
    job: Job | None = None


def decide(
    team: WorkspaceTeam, errand: Errand, author_id: str, reply: LogMessage
) -> NoTurn | OneReferral:
    """The child turn that a reply asks for. Its hop and origin come from the stored errand."""
    mentions = resolve(reply.content, None, AgentTarget(id=author_id), team.roster, team.desks)
    committed = ReferralInput(
        key=DispatchKey(trigger_sequence=reply.sequence),
        conversation=errand.conversation,
        author_id=author_id,
        content=reply.content,
        mentions=tuple(mentions),
        hop=errand.hop,
        origin=errand.origin,
    )
    return referral(team.policy.referrals, committed, team.roster, team.desks)


class Referrals:
    """The gate through which every child turn enters the queue."""

    def __init__(
        self,
        store: Store,
        log: StoredLog,
        staffing: Staffing,
        jobs: Jobs,
        authorize: Authorize | None,
    ) -> None:
        if not (authorize is None or callable(authorize)):
            raise InputError(f"authorize is {authorize!r}. Give a function of an agent and a desk.")
        if iscoroutinefunction(authorize):
            raise InputError("authorize is async. Give a plain function: it runs in a transaction.")
        self._store = store
        self._log = log
        self._staffing = staffing
        self._jobs = jobs
        self._authorize = authorize

    def enqueue(self, asked: Referral) -> Enqueued:
        """Check the source row, policy, authorization and target as they are now, and queue.

        It is all one transaction. A refusal writes nothing.
        """
        sequence = asked.key.trigger_sequence
        with self._store.transaction():
            team, source = self._staffing.now(), self._log.get(sequence)
            parent = self._jobs.behind(sequence)
            if not (source and parent and _is_as_stored(asked, source, parent.errand)):
                return Enqueued("refused", "unauthorized")
            if reason := self._refusal(asked, source, team):
                return Enqueued("refused", reason)
            post = parent.errand.post
            trigger = source
            if asked.crosses:
                trigger = self._jobs.write(
                    post, f"carry:{sequence}", asked.to, _COURIER, _carried(asked)
                )
            errand = Errand(
                kind=asked.kind,
                post=post,
                conversation=asked.to,
                trigger=trigger.sequence,
                agent_id=asked.target_id,
                hop=asked.child_hop,
                asked_in=asked.from_,
                origin=asked.origin,
            )
            job = self._jobs.add(errand, asked.from_, sequence)
        return Enqueued("enqueued" if job else "already", job=job)

    def _refusal(
        self, asked: Referral, source: LogMessage, team: WorkspaceTeam
    ) -> EnqueueRefusal | None:
        if not _is_allowed(asked, team.policy.referrals):
            return "feature_disabled"
        if not (team.roster.is_active(asked.source_id) and self._is_authorized(asked, source)):
            return "unauthorized"
        must_be_at_desk = asked.kind == "forward" and asked.crosses
        if not team.roster.is_active(asked.target_id) or (
            must_be_at_desk and asked.target_id not in team.present(asked.to)
        ):
            return "target_unavailable"
        return None

    def _is_authorized(self, asked: Referral, source: LogMessage) -> bool:
        # An aside may start a turn only for one of its own agents, and where it was said.
        if source.audience.kind == "aside" and (
            asked.crosses or not source.admits(AgentViewer(id=asked.target_id))
        ):
            return False
        desks = dict.fromkeys(place(conversation)[0] for conversation in (asked.from_, asked.to))
        answers = (self._authorize(asked.source_id, desk) for desk in desks if self._authorize)
        return all(answer and not isawaitable(answer) for answer in answers)


def _is_as_stored(asked: Referral, source: LogMessage, parent: Errand) -> bool:
    return (
        (agent_id(source.author), source.content) == (asked.source_id, asked.content)
        and parent.conversation.equivalent_to(asked.from_)
        and asked.child_hop == parent.hop + 1
    )


def _is_allowed(asked: Referral, policy: ReferralPolicy) -> bool:
    if not policy.enabled or asked.child_hop > policy.max_hops:
        return False
    if asked.kind == "return":
        return policy.returns
    return policy.reach != "local" or not asked.crosses


def _carried(asked: Referral) -> str:
    """The reply as the other desk reads it."""
    verb = "asks" if asked.kind == "forward" else "answers"
    lead = f"@{asked.source_id} {verb} @{asked.target_id}, from {asked.from_.desk_name}"
    return block_quoted(f"{lead} ^{asked.key.trigger_sequence}:", asked.content)
