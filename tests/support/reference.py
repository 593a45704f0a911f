"""The reference system's arms, as hivekit spells them."""

import hivekit as hk
from hivekit.lab.arms import Hive
from hivekit.lab.participants import Advocate

HIVE = hk.EpisodePolicy(
    turn_budget=12, round_width=1, quorum={"threshold": 2, "window": 100}, weights={"half_life": 20}
)

VARIANTS = {
    "hive+": {},
    "threshold 2": {"quorum.threshold": 2},
    "threshold 5": {"quorum.threshold": 5},
    "open": {"blind_round": False},
    "blind": {"round_width": 4},
    "wide": {"round_width": 4, "revealed_width": 4},
    "ref": {"quorum.refutation_cap": 2},
    "ev": {"quorum.refutation_cap": 2, "quorum.require_evidential": True},
    "dir": {"directory": {}},
    "defer": {"defer_cap": 1},
    "dir+defer": {"directory": {}, "defer_cap": 1},
}


def hive_plus(members=5):
    sized = hk.EpisodePolicy.for_room(members)
    return HIVE.replace(
        {"quorum.threshold": sized.quorum.threshold},
        turn_budget=sized.turn_budget,
        dominance_cap=40,
        repetition_cap=2,
    )


def variant(name="hive+", members=5, *, evidence_first=False):
    policy = HIVE if name == "hive" else hive_plus(members).replace(VARIANTS[name])
    return Hive(policy, participant=Advocate(evidence_first=evidence_first))
