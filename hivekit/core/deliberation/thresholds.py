"""How ready each member is to speak, and what it cares about."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from hivekit.core.deliberation.errors import DuplicateAgentThreshold
from hivekit.core.values import Value


class AgentThreshold(Value):
    """What a member's urge must reach for it to bid. A member without a record has 0."""

    agent_id: str
    threshold: int = 0
    affinity: tuple[tuple[str, Annotated[int, Field(ge=0, le=255)]], ...] = ()
    """Topics, and how much each concerns this member. 50 is neutral, and 100 is the most felt."""

    def affinities(self) -> dict[str, int]:
        """Affinity by topic. Of two entries for a topic, the first counts."""
        return dict(reversed(self.affinity))


def by_agent(thresholds: Iterable[AgentThreshold]) -> dict[str, AgentThreshold]:
    """Each agent's record. Two for one agent raise :class:`DuplicateAgentThreshold`."""
    records: dict[str, AgentThreshold] = {}
    for record in thresholds:
        if record.agent_id in records:
            raise DuplicateAgentThreshold(agent_id=record.agent_id)
        records[record.agent_id] = record
    return records
