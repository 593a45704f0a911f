"""The arguments of a :class:`Completion`, checked."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hivekit.core.completion import BoundHive, CompletionDriver, CompletionPolicy
from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import ApprovalPolicy, Desk, RoutingCandidate
from hivekit.core.sizes import check_text
from hivekit.core.transcript import quote
from hivekit.core.values import Value, as_policy, explained
from hivekit.host.completion.embed import ModelAgent
from hivekit.host.completion.hosted import Agent
from hivekit.host.models import Model
from hivekit.host.seats import ChatSeat, check_seats
from hivekit.host.tools.tool import Tool, as_tools

DESK_ID = "team"

Seats = Mapping[str, Agent | ChatSeat | Model]
PolicyLike = CompletionPolicy | Mapping[str, Any]
ApprovalLike = ApprovalPolicy | Mapping[str, Any]
Tools = Sequence[Tool] | Mapping[str, Sequence[Tool]]


class Setup(Value):
    """What must be the same when a completion is opened again."""

    task: str
    seats: tuple[str, ...]
    starters: tuple[str, ...]
    roles: dict[str, str]
    policy: CompletionPolicy
    repeat: int

    @property
    def desk(self) -> Desk:
        return Desk(id=DESK_ID, name="Team", members=self.seats)

    @property
    def preface(self) -> str:
        """The task and who does what, which opens every prompt: a seat may have joined late."""
        lines = [f"The team's task: {quote(self.task)}"]
        lines += [f"The role of @{seat}: {quote(role)}" for seat, role in self.roles.items()]
        return "\n".join(lines)

    def driver(self) -> CompletionDriver:
        candidates = (
            RoutingCandidate(id=seat, label=seat, description=self.roles.get(seat))
            for seat in self.seats
        )
        return CompletionDriver(
            BoundHive(self.desk, candidates, {seat: seat for seat in self.seats}),
            round_width=self.policy.round_width,
            queue_depth=self.policy.queue_depth,
            broadcast_budget=self.policy.broadcast_budget,
        )


def make_setup(
    task: str,
    seats: Sequence[str],
    *,
    policy: PolicyLike | None,
    starters: str | Sequence[str] | None,
    roles: Mapping[str, str] | None,
    repeat: int,
) -> Setup:
    """Check a completion's arguments and fill in their defaults."""
    check_text("task", task, "Give the work that the team is to do.")
    for seat in seats:
        if seat != seat.strip() or seat.startswith("@") or seat == "none":
            raise InputError(
                f"A seat's id is {seat!r}, which teammates and routers could not name. "
                "Give one that is not 'none', with no leading @ and no space around it."
            )
    if isinstance(starters, str):
        starters = [starters]
    with explained("Completion"):
        setup = Setup(
            task=task,
            seats=seats,
            starters=seats[:1] if starters is None else starters,
            roles=roles or {},
            policy=check_policy(policy),
            repeat=repeat,
        )
    if not setup.starters:
        raise InputError("starters is empty. Name the seats that are given the task.")
    check_members("starters", setup.starters, seats)
    check_members("roles", setup.roles, seats)
    return setup


def check_policy(policy: PolicyLike | None) -> CompletionPolicy:
    """A policy, from itself or from a dict of changes to the defaults."""
    return as_policy(policy, CompletionPolicy)


def check_members(argument: str, given: Iterable[str], seats: Sequence[str]) -> None:
    for seat in given:
        if seat not in seats:
            raise InputError(f"{argument} names {seat!r}, who has no seat. {suggest(seat, seats)}")


def check_agents(seats: Seats) -> dict[str, Agent]:
    """The agent in each seat. A model or a ``ChatSeat`` becomes one that calls tools."""
    given: Any = seats
    return {name: _as_agent(name, seat) for name, seat in check_seats(given).items()}


def _as_agent(name: str, seat: Any) -> Agent:
    if not isinstance(seat, ChatSeat):
        agent: Agent = seat
        return agent
    if seat.prompt or seat.structured:
        raise InputError(
            f"The seat {name!r} has prompt= or structured=, which do not apply to tool calls. "
            "Leave them out, or give a function of the turn."
        )
    return ModelAgent(seat.model, seat.system)


def check_tools(tools: Tools | None, seats: Sequence[str]) -> dict[str, tuple[Tool, ...]]:
    """Each seat's own tools, from a list for all seats or a dict of lists."""
    by_seat = tools if isinstance(tools, Mapping) else dict.fromkeys(seats, tools or ())
    check_members("tools", by_seat, seats)
    return {seat: as_tools(own) for seat, own in by_seat.items()}
