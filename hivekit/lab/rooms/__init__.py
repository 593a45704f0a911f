"""Rooms: questions, with each member's private reading of the options."""

from hivekit.lab.rooms.base import Rooms
from hivekit.lab.rooms.chunk import Chunk, ChunkRoom
from hivekit.lab.rooms.offers import Offer, require
from hivekit.lab.rooms.recorded import RecordedRooms
from hivekit.lab.rooms.room import Absent, Kind, Reading, Room, RoomError, TruthHidden

__all__ = [
    "Absent",
    "Chunk",
    "ChunkRoom",
    "Kind",
    "Offer",
    "Reading",
    "RecordedRooms",
    "Room",
    "RoomError",
    "Rooms",
    "TruthHidden",
    "require",
]
