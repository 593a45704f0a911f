"""One agent's turn: what it is shown, and what its reply leads to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hivekit.core.briefing import BriefingNote, SessionContext
from hivekit.core.transcript import (
    AgentViewer,
    AsideAudience,
    ChannelDigest,
    Conversation,
    LogMessage,
    SessionMessage,
    SystemAuthor,
    fold_pins,
    quote,
)
from hivekit.host.events import Lifecycle, render_context
from hivekit.host.seats import Answer, Seat, Turn, ask_seat
from hivekit.host.seats.turn import paragraphs
from hivekit.host.spending import Meter, charging
from hivekit.host.store import RunEntry, Store, TurnRecord
from hivekit.host.store.workspace import WorkspaceTables
from hivekit.host.workspace.calls import Calls
from hivekit.host.workspace.digests import Digests
from hivekit.host.workspace.jobs import Errand, Job, Jobs
from hivekit.host.workspace.projection import answered_threads
from hivekit.host.workspace.referrals import Referrals, decide
from hivekit.host.workspace.sessions import Sessions, SessionStep
from hivekit.host.workspace.speech import audience_of
from hivekit.host.workspace.team import WorkspaceTeam, place

HOST = SystemAuthor(kind="notice", label="Workspace")
# One sentence for every reason, so that it tells nothing of who exists.
_ASIDE_REFUSED = "your aside was not allowed, and nobody has seen it"


@dataclass(frozen=True, kw_only=True, repr=False)
class DeskTurn(Turn):
    """A turn in a workspace. ``messages`` is the agent's whole session, ending with the trigger."""

    conversation: Conversation
    new: tuple[SessionMessage, ...]
    """The messages that this agent has not had before, for a seat that keeps its own history."""
    fresh: bool
    """Whether the session starts again, so that such a seat should forget what it holds."""


@dataclass(frozen=True, kw_only=True)
class Turns:
    """Takes turns, and commits all that follows from each in one transaction."""

    store: Store
    tables: WorkspaceTables
    run: RunEntry
    seats: Mapping[str, Seat]
    meter: Meter
    timeout: float | None
    jobs: Jobs
    sessions: Sessions
    digests: Digests
    referrals: Referrals
    calls: Calls

    def take(self, job: Job, agent_id: str, team: WorkspaceTeam, life: Lifecycle) -> list[Job]:
        """Give ``agent_id`` the job's turn, and return the jobs that its reply gave rise to."""
        errand, desk = job.errand, place(job.errand.conversation)[0]
        if not team.roster.is_active(agent_id):
            with self.store.transaction():
                self._record(job, agent_id, "", Answer(status="error", error="target_unavailable"))
            return []

        trigger = self.jobs.trigger_of(job)
        sample = {"sample": job.turn, "repeat": job.attempt}
        with self.meter.charging(run=self.run.id, turn=job.turn, seat=agent_id, **sample):
            digest_problem = self._refresh_digest(errand, team, life)
            digest = self.digests.standing(errand.conversation, errand.trigger)
            window = team.policy.brevity.window
            step = self.sessions.plan(agent_id, errand.conversation, trigger, window, digest)
            context = life.emit("before_model", role_id=agent_id, turn=job.turn, desk=desk)
            turn = DeskTurn(
                seat=agent_id,
                conversation=errand.conversation,
                instructions=self._instructions(agent_id, errand, team, digest),
                # A turn that waited in the queue may hold the agent's replies to later rows.
                messages=tuple(row for row in step.held if row.sequence <= errand.trigger),
                new=step.new,
                fresh=step.fresh,
                request=_request(errand) + render_context(context),
            )
            answer = ask_seat(self.seats[agent_id], turn, self.timeout)

        with self.store.transaction():
            following = self._commit(job, team, step, turn, answer, digest_problem)
        life.emit("after_model", role_id=agent_id, turn=job.turn, desk=desk)
        return following

    def _refresh_digest(self, errand: Errand, team: WorkspaceTeam, life: Lifecycle) -> str | None:
        def announce(starting: bool) -> None:
            life.emit(
                "pre_compact" if starting else "post_compact", desk=place(errand.conversation)[0]
            )

        # A digest is everyone's, so it is not cached under the seat that happens to need it first.
        with charging(role="digester", seat=None):
            return self.digests.catch_up(
                errand.conversation, errand.trigger, team.policy.digests, announce
            )

    def _instructions(
        self, agent_id: str, errand: Errand, team: WorkspaceTeam, digest: ChannelDigest | None
    ) -> str:
        log = self.tables.log_of(errand.conversation)
        viewer, before = AgentViewer(id=agent_id), errand.trigger + 1
        context = SessionContext(
            threads=answered_threads(log, errand.conversation, viewer, before),
            pins=tuple(fold_pins(log.pin_rows(before), viewer)),
            notes=(
                BriefingNote(heading="Other desks", lines=_desks_in_reach(errand, team)),
                BriefingNote(heading=self.calls.HEADING, lines=self.calls.menu()),
            ),
        )
        summary = ""
        if digest and digest.text:
            summary = f"Summary of the messages through ^{digest.through}: {quote(digest.text)}"
        return paragraphs(
            team.briefing(agent_id, errand.conversation).system_text(
                team.policy.referrals, errand.hop
            ),
            summary,
            context.system_text() or "",
        )

    def _commit(
        self,
        job: Job,
        team: WorkspaceTeam,
        step: SessionStep,
        turn: DeskTurn,
        answer: Answer,
        digest_problem: str | None,
    ) -> list[Job]:
        """The reply, then the watermark, then what the reply starts, then the record of it all."""
        detail: dict[str, Any] = {"fresh": step.fresh, "digest_problem": digest_problem}
        reply = following = None
        if answer.status == "replied":
            reply, detail["aside_refused"] = self._post(job, turn.seat, team, answer.text)
        if answer.status != "error":
            self.sessions.commit(step, reply)
        if reply:
            following = self.calls.queue(job.errand, turn.seat, reply)
            child, detail["hand_over"] = self._hand_over(job.errand, turn.seat, team, reply)
            following += [child] if child else []
        self._record(job, turn.seat, turn.prompt, answer, reply, detail)
        return following or []

    def _post(
        self, job: Job, agent_id: str, team: WorkspaceTeam, text: str
    ) -> tuple[LogMessage | None, str | None]:
        """The reply's row, or why it has none. A refused aside is never posted to the desk."""
        errand, trigger = job.errand, self.jobs.trigger_of(job)
        where = (errand.post, f"turn:{job.turn}", errand.conversation)
        log = self.tables.log_of(errand.conversation)
        audience = audience_of(text, agent_id, trigger, errand.conversation, team, log)
        if isinstance(audience, str):
            self.jobs.write(*where, HOST, _ASIDE_REFUSED, AsideAudience(members=(agent_id,)))
            return None, audience
        row = self.jobs.write(*where, team.agent(agent_id), text, audience)
        self.jobs.move(job, "done", row.sequence)
        return row, None

    def _hand_over(
        self, errand: Errand, agent_id: str, team: WorkspaceTeam, reply: LogMessage
    ) -> tuple[Job | None, str]:
        """The child turn that a reply starts, if any, and the outcome or the reason for none."""
        decision = decide(team, errand, agent_id, reply)
        if decision.kind == "none":
            return None, decision.reason
        outcome, reason, child = self.referrals.enqueue(decision.referral)
        return child, reason or outcome

    def _record(
        self,
        job: Job,
        agent_id: str,
        prompt: str,
        answer: Answer,
        reply: LogMessage | None = None,
        detail: Mapping[str, Any] | None = None,
    ) -> None:
        errand, (desk, thread) = job.errand, place(job.errand.conversation)
        refusal = (detail or {}).get("aside_refused")
        sequence = reply.sequence if reply else None
        where = {
            "desk": desk,
            "thread": thread or None,
            "trigger": errand.trigger,
            "hop": errand.hop,
        }
        self.jobs.move(job, "done" if answer.status == "replied" else "failed", sequence)
        self.run.record_turn(
            TurnRecord(
                number=job.turn,
                round=job.turn,
                seat=agent_id,
                phase="chat",
                reason=job.route.rung if job.route else errand.kind,
                status="refused" if refusal else answer.status,
                error=refusal or answer.error,
                sequence=sequence,
                seconds=answer.seconds,
                text=answer.text,
                raw=answer.raw,
                prompt=prompt,
                detail={**where, "post": errand.post, **(detail or {})},
            )
        )


def _request(errand: Errand) -> str:
    request = f"Write your reply to ^{errand.trigger}."
    if errand.origin:
        return f"{request} If it mentions nobody, it goes back to whoever asked."
    return request


def _desks_in_reach(errand: Errand, team: WorkspaceTeam) -> tuple[str, ...]:
    """A line about each desk that this turn's reply could be referred to."""
    policy = team.policy.referrals
    if not policy.enabled or policy.reach == "local" or errand.hop >= policy.max_hops:
        return ()
    return tuple(
        f"@#{desk.id} ({desk.description or desk.name}): @{', @'.join(members)}"
        for desk in team.desks.desks
        if desk.id != errand.conversation.desk_id
        and (members := team.desks.active_members(desk.id, team.roster))
    )
