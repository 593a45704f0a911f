"""The settings of a completion episode."""

from pydantic import Field

from hivekit.core.routing import RoutingPolicy
from hivekit.core.values import Policy

DEFAULT_ROUND_WIDTH = 4


class ConductPolicy(Policy, tag="ConductPolicy"):
    """How long an episode and its conversations may go on."""

    turn_wall: int = Field(60, ge=1, le=100_000)
    """The most turns of an episode, parked and failed ones included."""
    child_turn_wall: int = Field(6, ge=1, le=1_000)
    """The turns that a conversation may take, for each seat asked."""


class CompletionPolicy(ConductPolicy, tag="CompletionPolicy"):
    """Every setting of a completion episode: the walls, the driver's limits and routing.

    >>> hk.CompletionPolicy(turn_wall=20).turn_wall
    20
    """

    round_width: int = Field(DEFAULT_ROUND_WIDTH, ge=1, le=1_000)
    """The most turns of one channel in a wave, and the most recipients of a row."""
    queue_depth: int | None = Field(None, ge=1, le=1_000)
    """The most hand-overs that wait for one busy seat. None: the round width."""
    broadcast_budget: int | None = Field(None, ge=0, le=1_000)
    """The most broadcasts for one assignment; one more closes the author's work. None: no limit."""
    routing: RoutingPolicy = Field(default_factory=RoutingPolicy)
    """When a router's choice of taker is accepted, and how many seats it may invite."""
