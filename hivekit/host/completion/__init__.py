"""Completion episodes on a store, and the runners and loop for a host with its own journal."""

from hivekit.host.completion.completion import Completion
from hivekit.host.completion.driver import PlayedWave
from hivekit.host.completion.embed import EmbedRunner, ModelAgent
from hivekit.host.completion.gate import ToolGate
from hivekit.host.completion.hosted import AgentTurn, HostedRunner
from hivekit.host.completion.journal import Journal, JournalDefaults
from hivekit.host.completion.loop import TurnRunner, resume_episode, run_episode
from hivekit.host.completion.position import Outcome
from hivekit.host.completion.seat_tools import SeatTools
from hivekit.host.completion.stored import StoreJournal
from hivekit.host.completion.turn import Park, TurnEnd, TurnJob, TurnReport, Usage

__all__ = [
    "AgentTurn",
    "Completion",
    "EmbedRunner",
    "HostedRunner",
    "Journal",
    "JournalDefaults",
    "ModelAgent",
    "Outcome",
    "Park",
    "PlayedWave",
    "SeatTools",
    "StoreJournal",
    "ToolGate",
    "TurnEnd",
    "TurnJob",
    "TurnReport",
    "TurnRunner",
    "Usage",
    "resume_episode",
    "run_episode",
]
