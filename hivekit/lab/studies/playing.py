"""One arm through live rooms, keeping each room as the arm left it."""

from contextlib import closing

from hivekit.host.limits import LimitReached
from hivekit.lab.arms.base import Arm
from hivekit.lab.arms.playing import Played, ReadyArm
from hivekit.lab.live.rooms import LiveRooms
from hivekit.lab.running.progress import ProgressBar
from hivekit.lab.running.schedule import room_by_room


def play_live(
    arm: Arm, rooms: LiveRooms, name: str, *, progress: bool
) -> tuple[dict[int, Played], LimitReached | None]:
    """The rooms that were played, by position, and the limit that stopped the others."""

    def play(position: int, _: int) -> Played:
        ((room, key),) = rooms.take([position]).with_keys()
        return ReadyArm(arm, name).play(room, key)

    played: dict[int, Played] = {}
    work = room_by_room(play, rooms=len(rooms), meter=rooms.meter)
    bar = ProgressBar(len(rooms), "questions", show=progress and len(rooms) > 1)
    with rooms.meter.running(), bar, closing(work):
        rooms.check_reusable()
        if rooms.is_slow:
            bar.show()
        try:
            for position, _, one in work:
                played[position] = one
                bar.advance(1, "Asking the models")
        except LimitReached as limit:
            return played, limit
    return played, None
