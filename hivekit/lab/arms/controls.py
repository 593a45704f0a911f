"""The simple arms that a policy has to beat to be worth its complexity."""

from hivekit.lab.arms.base import Arm
from hivekit.lab.arms.pooling import Mean, Vote
from hivekit.lab.arms.responders import BestSolo
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.base import require_rooms


def baselines(train: Rooms) -> dict[str, Arm]:
    """The simple arms that suit rooms like these, by name, fitted on them where need be.

    They are ``vote``, ``best solo``, ``best by subject`` where there are subjects, and ``mean``
    where it can differ from the vote. Live rooms get only the vote, since each arm is paid for, and
    rooms that hold only scores get no vote.

    >>> hk.compare(test, {"hive": hk.arms.Hive(), **hk.arms.baselines(train)})
    """
    require_rooms(train)
    arms: dict[str, Arm] = {"vote": Vote()} if "answers" in train.offers else {}
    if "record" not in train.offers:
        return arms
    if not Mean().reduces_to(train):
        arms["mean"] = Mean()
    arms["best solo"] = BestSolo().fit(train)
    if len(train.subjects) > 1:
        arms["best by subject"] = arms["best solo"].replace(by_subject=True)
    return arms
