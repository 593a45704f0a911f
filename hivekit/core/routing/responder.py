"""The responder ladder: exactly one agent answers each message.

The rungs, from the top: an agent mentioned by name, a selector's pick at an auto desk, the desk's
first member, the agent whose direct chat this is, and the orchestrator.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, get_args

from pydantic import Field

from hivekit.core.routing.base import RoutingFault
from hivekit.core.routing.desks import Desk, DeskSet
from hivekit.core.routing.mentions import Mention, direct_responder
from hivekit.core.routing.probability import Probability
from hivekit.core.routing.roster import Roster
from hivekit.core.routing.selection import SelectionRequest, SelectorCandidate
from hivekit.core.transcript.conversation import is_general
from hivekit.core.values import Explicit, Value

Rung = Literal["explicit_mention", "auto_selection", "desk_default", "direct_agent", "orchestrator"]
RUNGS: tuple[Rung, ...] = get_args(Rung)
SelectionDisposition = Literal[
    "not_applicable", "selected", "disabled", "unavailable", "invalid_output"
]


class DuplicateSelectorCandidate(RoutingFault):
    template = "Agent {agent_id!r} has two sets of candidate details. Keep one."
    agent_id: str


class NoActiveResponder(RoutingFault):
    template = (
        "Nobody can answer: the message falls to the orchestrator {agent_id!r}, which is not an "
        "active agent. Name an active orchestrator, or address a desk that has members."
    )
    agent_id: str


class ResponderRequest(Explicit):
    """A message that needs a responder."""

    message: str
    chat: str | None = None
    """A desk's id or name, an agent's id or name (with or without ``dm:``), or General."""
    mentions: tuple[Mention, ...] = ()
    orchestrator_id: str
    selection_policy: Literal["allowed", "disabled"] = "allowed"
    minimum_selection_confidence: Probability = 0


class ResponderDecision(Value):
    """Who answers, and on which rung."""

    responder_id: str
    rung: Rung
    disposition: SelectionDisposition = "not_applicable"
    """What became of selection, at an auto desk."""


class PassedRung(Value):
    """A rung that did not decide."""

    rung: Rung
    reason: str


class Decided(Value):
    """The ladder needs no selector."""

    kind: Literal["decided"] = "decided"
    decision: ResponderDecision
    reason: str = ""
    """Why the deciding rung applies."""
    passed: tuple[PassedRung, ...] = ()
    """Every rung above the deciding one, from the top."""


class Select(Value):
    """The host should ask a selector once, and use ``fallback`` if that yields nobody."""

    kind: Literal["select"] = "select"
    request: SelectionRequest
    fallback: ResponderDecision
    passed: tuple[PassedRung, ...] = ()


ResponderPlan = Annotated[Decided | Select, Field(discriminator="kind")]


def responder_plan(
    request: ResponderRequest,
    roster: Roster,
    desks: DeskSet,
    candidate_details: Iterable[SelectorCandidate] = (),
) -> Decided | Select:
    """Walk the ladder as far as it goes without a model.

    Raises the first fault of the roster, then of the desks, and :class:`NoActiveResponder` when
    the message falls to an orchestrator that is not active.

    >>> asked = ResponderRequest(message="Is it oak?", chat="lab", orchestrator_id="bo")
    >>> responder_plan(asked, roster, desks).reason
    'ana is the first active member of desk lab.'
    """
    roster.check()
    desks.check(roster)
    if mentioned := direct_responder(request.mentions, roster):
        return _decide(mentioned, "explicit_mention", f"The message mentions {mentioned}.", ())

    passed = _pass((), _why_no_mention(request.mentions), until="auto_selection")
    chat = request.chat
    if chat is None or is_general(chat):
        return _to_orchestrator(request, roster, _pass(passed, "The chat is General."))

    matches = desks.matching(chat, roster)
    if not matches:
        passed = _pass(passed, f"No desk is called {chat!r}.", until="direct_agent")
        return _to_direct_agent(request, chat.removeprefix("dm:"), roster, passed)
    if len(matches) > 1:
        reason = f"{len(matches)} desks are named {chat!r}."
    elif members := desks.active_members(chat, roster):
        return _at_desk(request, matches[0], members, candidate_details, passed)
    else:
        reason = f"Desk {matches[0].id} has no active member."
    return _to_orchestrator(request, roster, _pass(passed, reason))


def _at_desk(
    request: ResponderRequest,
    desk: Desk,
    members: Sequence[str],
    details: Iterable[SelectorCandidate],
    passed: tuple[PassedRung, ...],
) -> Decided | Select:
    disposition: SelectionDisposition = "not_applicable"
    if desk.responder_mode == "lead":
        reason = f"Desk {desk.id} is in lead mode."
    elif len(members) == 1:
        reason = f"Desk {desk.id} has only one active member."
    elif request.selection_policy == "disabled":
        reason, disposition = "Selection is disabled.", "disabled"
    else:
        selection = SelectionRequest(
            message=request.message,
            desk_id=desk.id,
            candidates=_candidates(members, details),
            minimum_confidence=request.minimum_selection_confidence,
        )
        fallback = ResponderDecision(
            responder_id=members[0], rung="desk_default", disposition="unavailable"
        )
        return Select(request=selection, fallback=fallback, passed=passed)
    passed = _pass(passed, reason, until="desk_default")
    leads = f"{members[0]} is the first active member of desk {desk.id}."
    return _decide(members[0], "desk_default", leads, passed, disposition)


def _candidates(
    members: Sequence[str], details: Iterable[SelectorCandidate]
) -> tuple[SelectorCandidate, ...]:
    described: dict[str, SelectorCandidate | None] = dict.fromkeys(members)
    for candidate in details:
        if described.get(candidate.id):
            raise DuplicateSelectorCandidate(agent_id=candidate.id)
        if candidate.id in described:
            described[candidate.id] = candidate
    return tuple(
        candidate or SelectorCandidate(id=member, label=member, role="Teammate", description=None)
        for member, candidate in described.items()
    )


def _to_direct_agent(
    request: ResponderRequest, identity: str, roster: Roster, passed: tuple[PassedRung, ...]
) -> Decided:
    named = [member.id for member in roster.active if member.name == identity]
    if roster.is_active(identity):
        named = [identity]
    if len(named) == 1:
        return _decide(named[0], "direct_agent", f"This is a direct chat with {named[0]}.", passed)
    who = f"{len(named)} active agents are" if named else "No active agent is"
    return _to_orchestrator(request, roster, _pass(passed, f"{who} called {identity!r}."))


def _to_orchestrator(
    request: ResponderRequest, roster: Roster, passed: tuple[PassedRung, ...]
) -> Decided:
    if not roster.is_active(request.orchestrator_id):
        raise NoActiveResponder(agent_id=request.orchestrator_id)
    reason = "The orchestrator takes what no other rung does."
    return _decide(request.orchestrator_id, "orchestrator", reason, passed)


def _why_no_mention(mentions: Sequence[Mention]) -> str:
    if not mentions:
        return "The message mentions nobody."
    if all(mention.target.kind != "agent" for mention in mentions):
        return "The message mentions no single agent."
    return "Every mention of an agent is quiet, or names one that is not active."


def _pass(
    passed: tuple[PassedRung, ...], reason: str, until: Rung = "orchestrator"
) -> tuple[PassedRung, ...]:
    """Pass over the remaining rungs above ``until``, all for one reason."""
    rungs = RUNGS[len(passed) : RUNGS.index(until)]
    return (*passed, *(PassedRung(rung=rung, reason=reason) for rung in rungs))


def _decide(
    responder_id: str,
    rung: Rung,
    reason: str,
    passed: tuple[PassedRung, ...],
    disposition: SelectionDisposition = "not_applicable",
) -> Decided:
    decision = ResponderDecision(responder_id=responder_id, rung=rung, disposition=disposition)
    return Decided(decision=decision, reason=reason, passed=passed)
