"""How simulated members come to read the options: the three shapes of a room.

Arrays have the axes room, member and option, in that order.
"""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from hivekit.core.sizes import MAX_MEMBERS, MAX_OPTIONS
from hivekit.core.values import Policy
from hivekit.lab.questions.draws import Keys
from hivekit.lab.rooms.chunk import Ints
from hivekit.lab.rooms.room import BASE_SCORE
from hivekit.lab.simulation.splitmix import Rng, draw, mix

Shape = Literal["uniform", "hidden", "specialists"]

TRUTH_SCORE = 100
DECOY_BONUS = 100
NOBODY = -1

_TRUTH_SALT = 0x72757468
_EXPERT_SALT = 0x65787072


class SimulationSettings(Policy, tag="SimulationSettings"):
    """What kind of question the simulated members face."""

    shape: Shape = "uniform"
    """``uniform``: all read alike. ``hidden``: all but one are drawn to a decoy, and that one has
    a fact against it. ``specialists``: some members each read one option well."""
    options: int = Field(default=4, ge=2, le=MAX_OPTIONS)
    """How many options there are. One is best."""
    noise: int = Field(default=90, ge=0, le=100_000)
    """How far a reading may be from the option's quality: 100 for the best, 40 for the others."""
    specialists: int = Field(default=2, ge=0, le=MAX_MEMBERS)
    """In that shape, how many members own an option."""


class Readings(NamedTuple):
    """What is drawn for some rooms."""

    truth: Ints
    scores: Ints
    owners: Ints
    """The member who owns each option, or -1."""


def draw_readings(seeds: Keys, members: int, settings: SimulationSettings) -> Readings:
    """The rooms that these seeds stand for."""
    options, noise = settings.options, settings.noise
    truth = (mix(seeds, _TRUTH_SALT) % options).astype(np.int32)
    is_truth = (truth[:, None] == np.arange(options))[:, None, :]
    quality = np.where(is_truth, TRUTH_SCORE, BASE_SCORE)
    owners = np.full((len(seeds), options), NOBODY, dtype=np.int32)
    spread = np.asarray(noise)
    seat = np.arange(members)[:, None]
    if settings.shape == "specialists":
        _appoint_specialists(owners, seeds, members, settings.specialists)
        owner = owners[:, None, :]
        spread = np.select([owner == seat, owner != NOBODY], [noise // 6, noise * 3 // 2], noise)
    elif settings.shape == "hidden":
        holder = _plant_decoy(owners, seeds, members, truth)[:, None, None]
        quality = quality + DECOY_BONUS * ((owners != NOBODY)[:, None, :] & (holder != seat))
        spread = np.where(is_truth & (holder == seat), noise // 6, noise)
    scores = quality + _errors(seeds, members, options, spread)
    return Readings(truth, scores.astype(np.int32), owners)


def _errors(seeds: Keys, members: int, options: int, spread: Ints) -> Ints:
    """Each member draws once for each option, evenly between ``-spread`` and ``spread``."""
    streams = mix(seeds[:, None], np.arange(members, dtype=np.uint64))
    drawn = draw(streams[:, :, None], np.arange(options, dtype=np.uint64))
    errors: Ints = (drawn % (2 * spread + 1).astype(np.uint64)).astype(np.int64) - spread
    return errors


def _plant_decoy(owners: Ints, seeds: Keys, members: int, truth: Ints) -> Ints:
    """Give one wrong option of each room to one member, and return those members."""
    rng = Rng(mix(seeds, _EXPERT_SALT))
    decoy = rng.below(owners.shape[1] - 1)
    decoy += decoy >= truth
    holder: Ints = rng.below(members)
    owners[np.arange(len(seeds)), decoy] = holder
    return holder


def _appoint_specialists(owners: Ints, seeds: Keys, members: int, count: int) -> None:
    rng = Rng(mix(seeds, _EXPERT_SALT))
    rooms, options = owners.shape
    free_members: Ints = np.tile(np.arange(members), (rooms, 1))
    free_options: Ints = np.tile(np.arange(options), (rooms, 1))
    for _ in range(min(count, members, options)):
        member, free_members = _pop(free_members, rng)
        option, free_options = _pop(free_options, rng)
        owners[np.arange(rooms), option] = member


def _pop(free: Ints, rng: Rng) -> tuple[Ints, Ints]:
    """One item drawn from each row, and the rows without them."""
    rooms, left = free.shape
    taken = rng.below(left)[:, None] == np.arange(left)
    return free[taken], free[~taken].reshape(rooms, left - 1)
