"""Rooms of arithmetic members. Only their seeds are kept; readings are drawn when needed."""

import copy
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field

from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.core.values import Value, explained
from hivekit.lab.questions.keys import Ints, Key
from hivekit.lab.rooms import Chunk, Offer, Rooms
from hivekit.lab.rooms.record import AnswerArrays
from hivekit.lab.simulation.shapes import NOBODY, Shape, SimulationSettings, draw_readings
from hivekit.lab.simulation.splitmix import MASK, mix

MAX_ROOMS = 50_000_000

_OFFERS: Set[Offer] = frozenset({"record", "answers", "ratings", "key"})
_OPTIONS = ("stage", "ship", "revert", "shadow", "canary", "freeze", "split", "pilot")
_MEMBERS = (
    *("planner", "critic", "archivist", "scout"),
    *("auditor", "historian", "builder", "reviewer"),
)


def simulate(
    count: int = 5000,
    *,
    members: int = 5,
    options: int = 4,
    noise: int | None = None,
    seed: int = 1,
    shape: Shape = "uniform",
    specialists: int = 2,
) -> "SimulatedRooms":
    """Rooms in which each member reads each option's quality with some noise.

    One option is best. A room depends on the seed and its own number, so a larger ``count`` only
    adds rooms. ``noise`` is 90 unless the shape is ``hidden``, where it is 50. ``specialists``
    counts only in the shape of that name.

    >>> rooms = hk.simulate(5000, members=5, options=4, seed=1)
    """
    with explained("simulate"):
        size = _Size(count=count, members=members, seed=seed)
        if noise is None:
            noise = 50 if shape == "hidden" else 90
        settings = SimulationSettings.model_validate(
            {"shape": shape, "options": options, "noise": noise, "specialists": specialists}
        )
    check_size("The number of rooms", size.count, MAX_ROOMS, "Run several seeds in turn.")
    return SimulatedRooms(size.count, size.members, size.seed, settings)


class _Size(Value):
    count: int = Field(ge=1)
    members: int = Field(ge=2, le=MAX_MEMBERS)
    seed: int = Field(ge=0, le=MASK)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SimulatedChunk(Chunk):
    """A chunk whose members may own options."""

    owners: Ints
    """The member who owns each option, or -1."""
    owners_have_facts: bool
    """Whether an owner knows that its option is wrong, as in a hidden profile."""


class SimulatedRooms(Rooms):
    """What :func:`simulate` returns."""

    kind = "simulated"

    def __init__(self, count: int, members: int, seed: int, settings: SimulationSettings) -> None:
        numbers = np.arange(count, dtype=np.uint64)
        super().__init__(
            ids=numbers.astype(np.int64),
            members=_names(_MEMBERS, "seat", members),
            keys=mix(np.array([seed], dtype=np.uint64), numbers),
        )
        self._settings = settings
        self._drawn_members = members
        self._kept_members = list(range(members))

    @property
    def agents(self) -> str:
        return (
            f"The agents are simulated: {len(self.members)} arithmetic members who read "
            f"{self._settings.options} options with noise {self._settings.noise} "
            f"(shape: {self._settings.shape}). This measures a policy, and no model."
        )

    @property
    def offers(self) -> Set[Offer]:
        return _OFFERS

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    def chunk(self) -> SimulatedChunk:
        truth, scores, owners = draw_readings(self.keys, self._drawn_members, self._settings)
        scores = scores.take(self._kept_members, axis=1)
        options = self._settings.options
        # Of equal readings the last is the favourite.
        answers = (options - 1 - scores[:, :, ::-1].argmax(axis=2)).astype(np.int32)[:, :, None]
        return SimulatedChunk(
            kind=self.kind,
            offers=self.offers,
            ids=self.ids,
            members=self.members,
            labels=_names(_OPTIONS, "topic", options),
            ratings=scores,
            record=AnswerArrays(answers),
            key=Key(truth, truth, options, answers),
            n_slots=options,
            n_options=np.full(len(self), options, dtype=np.int32),
            seeds=self.keys,
            settings=self.settings,
            owners=self._renumbered(owners),
            owners_have_facts=self._settings.shape == "hidden",
        )

    def _renumbered(self, owners: Ints) -> Ints:
        # The extra last place answers for -1.
        place = np.full(self._drawn_members + 1, NOBODY, dtype=np.int32)
        place[self._kept_members] = np.arange(len(self._kept_members))
        return place[owners]

    def _keep_members(self, indices: list[int]) -> None:
        self._kept_members = [self._kept_members[index] for index in indices]

    def _scores_per_room(self) -> int:
        return len(self.members) * self._settings.options

    def _content(self) -> Iterable[Any]:
        return (self._drawn_members,)

    def _with_settings(self, settings: dict[str, Any]) -> Self:
        rooms = copy.copy(self)
        rooms._settings = SimulationSettings(**settings)
        return rooms


def _names(first: tuple[str, ...], stem: str, count: int) -> tuple[str, ...]:
    return (*first[:count], *(f"{stem}{number}" for number in range(len(first), count)))
