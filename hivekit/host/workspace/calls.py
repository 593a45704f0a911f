"""Tool calls in agents' replies: each is approved, run at most once, and answered with a row."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from hivekit.core.completion.tool_definitions import parse_arguments
from hivekit.core.errors import InputError, suggest
from hivekit.core.masking import marker_lines
from hivekit.core.routing import DenyReason, agent_wording
from hivekit.core.transcript import LogMessage, SystemAuthor
from hivekit.host.events import Lifecycle
from hivekit.host.store import Store
from hivekit.host.store.approval_calls import ToolUse
from hivekit.host.tools import Tool
from hivekit.host.tools.approvals import Approval
from hivekit.host.tools.gate import CallSite, Gate
from hivekit.host.workspace.jobs import Errand, Job, Jobs
from hivekit.host.workspace.speech import audience_beside, block_quoted
from hivekit.host.workspace.team import WorkspaceTeam, place

MOST_CALLS_A_REPLY = 8
_TOOLS = SystemAuthor(kind="tool", label="Tools")


class Calls:
    """A workspace's tools, and the calls made to them."""

    HEADING = 'Tools (to use one, start a line with !call name {"argument": "value"})'

    def __init__(self, store: Store, jobs: Jobs, gate: Gate, tools: Iterable[Tool]) -> None:
        self.approvals = gate.approvals
        self._store = store
        self._jobs = jobs
        self._gate = gate
        self._tools = {tool.name: tool for tool in tools}
        self.tool_names = tuple(self._tools)

    def menu(self) -> tuple[str, ...]:
        """A line about each tool, for an agent's briefing."""
        return tuple(
            f"{name}({', '.join(tool.definition()['inputSchema'].get('properties', ()))}): "
            f"{tool.description}"
            for name, tool in self._tools.items()
        )

    def queue(self, turn: Errand, agent_id: str, reply: LogMessage) -> list[Job]:
        """A job for each ``!call`` line of a reply. Without tools, such a line is only text."""
        lines = (line.split(maxsplit=1) for _, line in marker_lines(reply.content))
        written = [words[1] for words in lines if self._tools and words[0] == "!call" and words[1:]]
        if len(written) > MOST_CALLS_A_REPLY:
            news = f"Only the first {MOST_CALLS_A_REPLY} calls in ^{reply.sequence} are made."
            name, audience = f"calls:{reply.sequence}", audience_beside(reply)
            self._jobs.write(turn.post, name, turn.conversation, _TOOLS, news, audience)
        common = {"post": turn.post, "conversation": turn.conversation, "agent_id": agent_id}
        errands = [
            Errand.model_validate(
                {"kind": "call", "trigger": reply.sequence, "call": text, **common}
            )
            for text in written[:MOST_CALLS_A_REPLY]
        ]
        added = (
            self._jobs.add(errand, turn.conversation, reply.sequence, slot)
            for slot, errand in enumerate(errands, start=1)
        )
        return [job for job in added if job]

    def awaiting(self, jobs: Iterable[Job]) -> dict[int, Approval]:
        """The pending approval that each of these jobs waits for, by the job's id."""
        pending = {approval.call_id: approval for approval in self.approvals.pending()}
        return {job.id: pending[job.call_id] for job in jobs if job.call_id in pending}

    def attempt(self, job: Job, turn: int, team: WorkspaceTeam, life: Lifecycle) -> None:
        """Run a call if it is allowed. One that needs a person's answer stays in the queue."""
        if not self._tools:
            return  # Another process declared the tools, and the call waits for it.
        try:
            tool, written = self._read(job.errand.call or "")
            tool.check(written)
        except InputError as error:
            self._finish(job, "was not understood:", str(error))
            return

        self.approvals.policy = team.policy.approval
        site = CallSite(
            conversation=job.errand.conversation,
            roster=team.roster,
            desks=team.desks,
            emit=partial(life.emit, desk=place(job.errand.conversation)[0]),
            word_denial=_denial,
        )
        seat, arguments = job.errand.agent_id or "", json.dumps(written)
        use = ToolUse(job.call_id, job.call_id, seat, turn, tool.name, arguments)
        use = self._gate.call(use, tool, site)
        if use.status == "asked":
            self._tell(job, "waiting", "waits for a person's approval")
        elif use.status == "denied":
            self._finish(job, f"was refused: {use.result}")
        else:
            self._finish(job, "gave:" if use.status == "ran" else "failed:", use.result)

    def _read(self, text: str) -> tuple[Tool, Mapping[str, Any]]:
        name, *rest = text.split(maxsplit=1)
        if name not in self._tools:
            raise InputError(f"There is no tool {name!r}. {suggest(name, self._tools)}")
        if (arguments := parse_arguments("".join(rest) or "{}")) is None:
            raise InputError("Give the arguments as one JSON object, on the same line.")
        return self._tools[name], arguments

    def _finish(self, job: Job, ending: str, quoted: str | None = None) -> None:
        with self._store.transaction():
            self._tell(job, "result", ending, quoted)
            self._jobs.move(job, "done")

    def _tell(self, job: Job, stage: str, news: str, quoted: str | None = None) -> None:
        errand, source = job.errand, self._jobs.trigger_of(job)
        lead = f"The call to {(errand.call or '').split()[0][:64]} in ^{source.sequence} {news}"
        content = f"{lead}." if quoted is None else block_quoted(lead, quoted)
        name = f"{job.call_id}:{stage}"
        self._jobs.write(
            errand.post, name, errand.conversation, _TOOLS, content, audience_beside(source)
        )


def _denial(reason: DenyReason) -> str:
    return "a person said no to it" if reason == "remembered_refusal" else agent_wording(reason)
