"""Participants: how simulated and recorded members behave when they deliberate."""

from hivekit.lab.participants.advocate import Advocate
from hivekit.lab.participants.base import Member, Participant
from hivekit.lab.participants.learned import Learned
from hivekit.lab.participants.sharer import Sharer

__all__ = ["Advocate", "Learned", "Member", "Participant", "Sharer"]
