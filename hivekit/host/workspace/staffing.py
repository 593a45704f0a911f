"""The stored team, and the changes that can be made to it while a workspace runs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hivekit.core.errors import InputError
from hivekit.core.routing import DeskMember, DeskOrder, DeskSet, ResponderMode
from hivekit.core.values import as_policy
from hivekit.host.desks import as_desk
from hivekit.host.store import RunEntry, Store
from hivekit.host.store.workspace_posts import PostTables
from hivekit.host.tools import Tool
from hivekit.host.tools.rules import check_rules
from hivekit.host.workspace.declaration import PolicyLike
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.team import WorkspaceTeam


class Staffing:
    """A workspace's roster, desks and policy. Every process on the store sees a change at once.

    Making a workspace again replaces what it declares (agents, people and desks), and keeps what
    was changed here: retirements, added desks, added members, orders and the policy.
    """

    def __init__(self, store: Store, run: RunEntry, tools: Collection[Tool]) -> None:
        self._store = store
        self._run = run
        self._tools = tools
        self._loaded: tuple[int, WorkspaceTeam] | None = None

    def stored(self) -> WorkspaceTeam | None:
        """The team as it stands, or None for a workspace that is being made."""
        return self.now() if self._run.load().state else None

    def declare(self, declared: WorkspaceTeam) -> None:
        """Put a declared team in place of the last one declared."""
        with self._store.transaction():
            stored = self.stored()
            team = _carry_over(stored, declared) if stored else declared
            check_rules(team.policy.approval, self._tools)
            self._keep(team, changed=team != stored)

    def now(self) -> WorkspaceTeam:
        """The team as it stands."""
        return self.latest()[1]

    def latest(self) -> tuple[int, WorkspaceTeam]:
        """The team as it stands, after the number that it is stored under."""
        checkpoint, loaded = self._run.load(), self._loaded
        if loaded is None or loaded[0] != checkpoint.revision:
            team = WorkspaceTeam.model_validate(checkpoint.state, context={"stored": True})
            loaded = self._loaded = checkpoint.revision, team
        return loaded

    def retire(self, agent_id: str, *, for_good: bool = False) -> None:
        """Take an agent off every desk. Its rows stay, and its id stays taken."""
        with self._changing(agent_id) as team:
            listing = "tombstoned" if for_good else "retired"
            departed = _distinct(getattr(team.roster, listing), [agent_id])
            self._save(team, roster=team.roster.model_copy(update={listing: departed}))

    def restore(self, agent_id: str) -> None:
        """Bring a retired agent back to its desks."""
        with self._changing(agent_id) as team:
            if agent_id in team.roster.tombstoned:
                raise InputError(f"{agent_id!r} was retired for good. Add an agent with a new id.")
            retired = tuple(agent for agent in team.roster.retired if agent != agent_id)
            self._save(team, roster=team.roster.model_copy(update={"retired": retired}))

    def add_desk(
        self,
        desk_id: str,
        members: Sequence[str],
        *,
        name: str | None = None,
        description: str | None = None,
        responder_mode: ResponderMode = "lead",
    ) -> None:
        """Open another desk. Its name is its id unless one is given."""
        details = {"description": description, "responder_mode": responder_mode}
        details["name"] = desk_id if name is None else name
        with self._changing() as team:
            agents = [member.id for member in team.roster.members]
            desk = as_desk(desk_id, {"members": members, **details}, agents)
            self._save(
                team, desks=team.desks.model_copy(update={"added": (*team.desks.added, desk)})
            )

    def add_member(self, desk: str, agent_id: str) -> None:
        """Seat an agent at a desk, after its other members."""
        with self._changing(agent_id) as team:
            added = DeskMember(desk_id=team.desks.resolve_id(desk, team.roster), agent_id=agent_id)
            additions = _distinct(team.desks.additions, [added])
            self._save(team, desks=team.desks.model_copy(update={"additions": additions}))

    def reorder(self, desk: str, members: Sequence[str]) -> None:
        """Put all of a desk's members in a new order. The first leads it."""
        members = [members] if isinstance(members, str) else members
        with self._changing(*members) as team:
            desk_id = team.desks.resolve_id(desk, team.roster)
            others = [order for order in team.desks.orders if order.desk_id != desk_id]
            orders = (*others, DeskOrder(desk_id=desk_id, ordered=tuple(members)))
            desks = team.desks.model_copy(update={"orders": orders})
            desks.check(team.roster)
            self._save(team, desks=desks)

    def reset_desks(self) -> None:
        """Forget every added desk, added member and order."""
        with self._changing() as team:
            self._save(team, desks=DeskSet(declared=team.desks.declared))

    def set_policy(self, policy: PolicyLike) -> None:
        """Change the fields in a dict, or set a whole policy, from the next decision on."""
        with self._changing() as team:
            self._save(team, policy=as_policy(policy, WorkspacePolicy, team.policy))

    def __repr__(self) -> str:
        team = self.now()
        return f"<Staffing: {len(team.roster.active)} active agents, {len(team.desks.desks)} desks>"

    @contextmanager
    def _changing(self, *agent_ids: str) -> Iterator[WorkspaceTeam]:
        with self._store.transaction():
            team = self.now()
            for agent_id in agent_ids:
                team.agent(agent_id)
            yield team

    def _save(self, team: WorkspaceTeam, **changes: Any) -> None:
        changed = team.model_copy(update=changes)
        changed = changed.model_copy(update={"desks": _with_whole_orders(changed)})
        changed.check()
        check_rules(changed.policy.approval, self._tools)
        self._keep(changed)

    def _keep(self, team: WorkspaceTeam, *, changed: bool = True) -> None:
        revision = self._run.save(team) if changed else self.latest()[0]
        PostTables(self._store, self._run.log.name).keep_team(revision, team.model_dump_json())


def _with_whole_orders(team: WorkspaceTeam) -> DeskSet:
    """The desks, with newcomers at the end of each order, which would be invalid without them."""
    unordered = team.desks.model_copy(update={"orders": ()})
    orders = tuple(
        DeskOrder(
            desk_id=order.desk_id,
            ordered=_distinct(order.ordered, unordered.members(order.desk_id, team.roster)),
        )
        for order in team.desks.orders
    )
    return team.desks.model_copy(update={"orders": orders})


def _carry_over(stored: WorkspaceTeam, declared: WorkspaceTeam) -> WorkspaceTeam:
    old, new = stored.desks, declared.desks
    now_declared = {desk.id for desk in new.desks}
    reordered = {order.desk_id for order in old.orders}
    desks = DeskSet(
        declared=new.declared,
        added=(*new.added, *(desk for desk in old.added if desk.id not in now_declared)),
        additions=_distinct(new.additions, old.additions),
        orders=(*(order for order in new.orders if order.desk_id not in reordered), *old.orders),
    )
    departed = {"retired": stored.roster.retired, "tombstoned": stored.roster.tombstoned}
    roster = declared.roster.model_copy(update=departed)
    return declared.model_copy(update={"roster": roster, "desks": desks})


def _distinct(first: Iterable[Any], then: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys([*first, *then]))
