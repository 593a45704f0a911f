"""What deliberation refuses."""

from hivekit.core.errors import Fault
from hivekit.core.values import PolicyError


class ZeroSetting(Fault, PolicyError):
    """A policy has 0 where that would mean nothing."""

    template = "{field} is 0. Set it to 1 or more."
    field: str


class ZeroDeferCap(ZeroSetting):
    """``defer_cap`` is 0."""

    template = "{field} is 0. Set it to 1 or more, or to None for no cap."


class ZeroRefutationCap(ZeroSetting):
    """``refutation_cap`` is 0, so that nothing could ever carry."""

    template = "{field} is 0. Set it to 1 or more, or to None for no cap."


class ZeroRoundWidth(ZeroSetting):
    """``round_width`` or ``revealed_width`` is 0."""


class ZeroDirectoryHalfLife(ZeroSetting):
    """The directory's ``half_life`` is 0."""


class ZeroDirectoryWindow(ZeroSetting):
    """The directory's ``window`` is 0."""


class ZeroHalfLife(ZeroSetting):
    """The ``half_life`` of salience is 0."""


class ZeroQuorumThreshold(ZeroSetting):
    """The quorum's ``threshold`` is 0."""


class ZeroQuorumWindow(ZeroSetting):
    """The quorum's ``window`` is 0."""


class UnknownThresholdMember(Fault):
    """The state has a threshold for someone who is not at the desk."""

    template = (
        "The state has a threshold for {agent_id!r}, who is not an active member of desk "
        "{desk_id!r}. Remove that record, or open a new episode."
    )
    agent_id: str
    desk_id: str


class DuplicateAgentThreshold(Fault):
    """One member has two thresholds."""

    template = "There are two thresholds for {agent_id!r}. Keep one."
    agent_id: str
