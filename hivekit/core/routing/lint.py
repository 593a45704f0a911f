"""Rosters, desks and approval rules that are legal, or fail quietly, but mislead."""

from collections.abc import Iterator

from hivekit.core.findings import Finding
from hivekit.core.routing.aliases import Aliases, MentionTarget
from hivekit.core.routing.approval_policy import ApprovalPolicy, ApprovalRule
from hivekit.core.routing.base import RoutingFault, ascii_lower
from hivekit.core.routing.desk_faults import ReservedDeskIdentity
from hivekit.core.routing.desks import DeskSet
from hivekit.core.routing.roster import Roster
from hivekit.core.routing.scopes import ResourceScope, within


def lint_routing(roster: Roster, desks: DeskSet) -> list[Finding]:
    """Faults that void every mention, desk names that collide, and names out of reach.

    >>> lint_routing(Roster.of(["ana"]), desks)[0].message
    "Desk lab lists 'bo', who is not on the roster."
    """
    return [
        *_faults(roster, desks),
        *_desk_collisions(desks),
        *_unreachable_names(Aliases(roster, desks)),
        *_unregistered_members(roster, desks),
    ]


def _faults(roster: Roster, desks: DeskSet) -> Iterator[Finding]:
    try:
        roster.check()
        desks.check(roster)
    except RoutingFault as fault:
        yield Finding(
            code="mentions_voided",
            message="No mention resolves, and no message can be routed, while this fault stands.",
            remedy=str(fault),
        )
        if isinstance(fault, ReservedDeskIdentity):
            yield Finding(
                code="desk_name_collision",
                message=f"The desk called {fault.identity!r} collides with General.",
                remedy="Rename the desk.",
            )


def _desk_collisions(desks: DeskSet) -> Iterator[Finding]:
    claimants: dict[str, dict[str, None]] = {}
    for desk in desks.desks:
        for identity in (desk.id, desk.name):
            claimants.setdefault(identity, {})[desk.id] = None
    for identity, desk_ids in claimants.items():
        if len(desk_ids) > 1 and ascii_lower(identity) != "general":
            yield Finding(
                code="desk_name_collision",
                message=f"Desks {' and '.join(desk_ids)} all answer to {identity!r}, so a message "
                "sent to that name may miss its desk, and rows stored under it show on each.",
                remedy="Give each desk a name that is no other desk's name or id.",
            )


def _unreachable_names(aliases: Aliases) -> Iterator[Finding]:
    for target, names in aliases.names.items():
        if target.kind == "everyone":
            continue
        handle = aliases.handle(target)
        # A person's label with a space in it is normal: the slug is there to reach them.
        if target.kind == "person" and handle:
            continue
        for name in dict.fromkeys(names):
            if not aliases.reaches(name, target):
                yield Finding(
                    code="unreachable_name",
                    message=f"No mention reaches {_describe(target)} by the name {name!r}: "
                    f"{_why_unreachable(name, target, aliases)}.",
                    remedy=f"Write {handle}, or rename it."
                    if handle
                    else "Give it a one-word id or name of its own.",
                )


def _why_unreachable(name: str, target: MentionTarget, aliases: Aliases) -> str:
    rivals = [_describe(other) for other in aliases.matches(f"@{name}") if other != target]
    if rivals:
        return f"it also means {' and '.join(rivals)}"
    return "a mention starts with a letter, digit or _ and ends at a space or punctuation"


def _describe(target: MentionTarget) -> str:
    return "everyone" if target.kind == "everyone" else f"{target.kind} {target.id}"


def _unregistered_members(roster: Roster, desks: DeskSet) -> Iterator[Finding]:
    known = {member.id for member in roster.members} | roster.departed
    seats = [(desk.id, agent_id) for desk in desks.desks for agent_id in desk.members]
    seats += [(addition.desk_id, addition.agent_id) for addition in desks.additions]
    for desk_id, agent_id in dict.fromkeys(seats):
        if agent_id not in known:
            yield Finding(
                code="unregistered_member",
                message=f"Desk {desk_id} lists {agent_id!r}, who is not on the roster.",
                remedy="Add the agent, or correct the id. Ids are case-sensitive.",
            )


def lint_approval(policy: ApprovalPolicy) -> list[Finding]:
    """Ask rules that an allow rule outranks, and asks whose answer cannot count.

    >>> lint_approval(ApprovalPolicy(default="ask", allow_grants=False))[0].code
    'ask_without_grants'
    """
    numbered = list(enumerate(policy.rules, start=1))
    asks = [(number, rule) for number, rule in numbered if rule.verdict == "ask"]
    findings = [
        Finding(
            code="shadowed_ask_rule",
            message=f"Allow rule {allow_number} outranks ask rule {ask_number}, so an action that "
            "matches both runs and nobody is asked.",
            remedy="Narrow the allow rule so that the two do not overlap.",
        )
        for ask_number, ask in asks
        for allow_number, allow in numbered
        if allow.verdict == "allow" and _overlap(ask, allow)
    ]
    if policy.asks and not policy.allow_grants:
        findings.append(
            Finding(
                code="ask_without_grants",
                message="The policy asks a person but ignores grants, so a yes allows nothing.",
                remedy="Set allow_grants.",
            )
        )
    return findings


def _overlap(one: ApprovalRule, other: ApprovalRule) -> bool:
    def agree(a: object, b: object) -> bool:
        return a is None or b is None or a == b

    if not (agree(one.effect, other.effect) and agree(one.verb, other.verb)):
        return False
    a, b = one.target, other.target
    if isinstance(a, ResourceScope) and isinstance(b, ResourceScope):
        return within(a.root, b.root) or within(b.root, a.root)
    return agree(a, b)
