"""Rooms: questions, with each member's private reading of the options."""

from hivekit.lab.rooms import draws
from hivekit.lab.rooms.base import Rooms
from hivekit.lab.rooms.chunk import Chunk, ChunkRoom
from hivekit.lab.rooms.recorded import RecordedRooms
from hivekit.lab.rooms.room import Kind, Reading, Room, RoomError, TruthHidden

__all__ = [
    "Chunk",
    "ChunkRoom",
    "Kind",
    "Reading",
    "RecordedRooms",
    "Room",
    "RoomError",
    "Rooms",
    "TruthHidden",
    "draws",
]
