"""The settings of an episode: who speaks, for how long, and when the room has decided."""

from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field

from hivekit.core.deliberation import errors
from hivekit.core.errors import InputError
from hivekit.core.values import Policy

_LARGEST = 1_000_000_000


def _count(default: int | None, *, usual: tuple[int, int], least: int = 0) -> Any:
    """A whole-number field. ``usual`` is the range that sliders and searches start from."""
    return Field(default, ge=least, le=_LARGEST, json_schema_extra={"usual": list(usual)})


class _RefusesZeros(Policy):
    """A policy that answers a meaningless 0 with the error named after that mistake."""

    if not TYPE_CHECKING:

        def __init__(self, /, **fields):
            _refuse_zeros(type(self), fields)
            super().__init__(**fields)

        __init__.__pydantic_base_init__ = True

    def replace(self, changes: Mapping[str, Any] | None = None, /, **fields: Any) -> Self:
        """A validated copy with some fields changed. Those that were never set stay unset."""
        changes = {**(changes or {}), **fields}
        changed = super().replace(changes)
        named = {path.partition(".")[0] for path in changes}
        changed.model_fields_set.intersection_update(self.model_fields_set | named)
        return changed


class SalienceWeights(_RefusesZeros, tag="SalienceWeights"):
    """How strongly a trace urges a member to speak. Weights are in tenths.

    >>> hk.EpisodePolicy(weights=hk.SalienceWeights(recency=10)).weights.recency
    10
    """

    recency: int = _count(5, usual=(0, 50))
    """The weight of how new the trace is."""
    importance: int = _count(30, usual=(0, 50))
    """The weight of its kind: a commit or a proposal matters more than a question."""
    relevance: int = _count(20, usual=(0, 50))
    """The weight of the member's affinity for its topic."""
    half_life: int = _count(20, least=1, usual=(1, 100))
    """The distance in rows at which recency has halved."""


class QuorumPolicy(_RefusesZeros, tag="QuorumPolicy"):
    """When an option carries.

    >>> hk.EpisodePolicy(quorum=hk.QuorumPolicy(threshold=3)).quorum.threshold
    3
    """

    threshold: int = _count(2, least=1, usual=(1, 12))
    """How many members must back an option."""
    window: int = _count(30, least=1, usual=(1, 100))
    """How many rows back a trace still counts."""
    require_grounded: bool = True
    """Whether a support or an objection must cite a row."""
    refutation_cap: int | None = _count(None, least=1, usual=(1, 5))
    """How many refuters stop an option from carrying. None: no number does."""
    require_evidential: bool = False
    """Whether a support's cites must lead to evidence, and an objector must have given some."""


class DirectoryPolicy(_RefusesZeros, tag="DirectoryPolicy"):
    """How the room learns who knows what. Weights are in tenths.

    >>> hk.EpisodePolicy(directory=hk.DirectoryPolicy(window=50)).directory.window
    50
    """

    half_life: int = _count(20, least=1, usual=(1, 100))
    """The distance in rows at which a contribution counts half."""
    specialisation: int = _count(30, usual=(0, 50))
    """The weight of a member's own grounded contributions to a topic."""
    credibility: int = _count(20, usual=(0, 50))
    """The weight of others citing those contributions."""
    prior: int = _count(10, usual=(0, 50))
    """The weight of a declared affinity."""
    discredit: int = _count(20, usual=(0, 50))
    """What an objection takes from credibility, where a cite adds 10."""
    window: int = _count(30, least=1, usual=(1, 100))
    """How many rows back a trace still counts."""
    floor: int = _count(1000, usual=(0, 5000))
    """The weight at which a member is said to know a topic."""


class EpisodePolicy(_RefusesZeros, tag="EpisodePolicy"):
    """The rules of one deliberation.

    >>> EpisodePolicy(turn_budget=15, quorum={"threshold": 3}).sized_for(5).round_width
    5

    In an episode or a ``Hive``, the fields that :meth:`for_room` scales follow the room unless they
    were set. Their plain defaults, which the functions of ``core`` use, suit about four members.
    """

    turn_budget: int = _count(12, usual=(1, 60))
    """The most turns that the episode may take."""
    round_width: int = _count(4, least=1, usual=(1, 12))
    """How many members speak at once in a blind round."""
    revealed_width: int = _count(1, least=1, usual=(1, 12))
    """How many members speak at once when they can see each other."""
    blind_round: bool = True
    """Whether members are hidden from each other until all have spoken."""
    dominance_cap: int = _count(50, usual=(0, 100))
    """The percentage of the grounded traces above which a member is held back."""
    repetition_cap: int = _count(3, usual=(0, 12))
    """The number of supporters at which supports stop urging anyone to speak. 0: never."""
    distance: Literal["sequence", "live"] = "sequence"
    """Whether windows and decay count every row of the log, or only this episode's."""
    directory: DirectoryPolicy | None = None
    """When set, the member who knows most about a contested option is called on."""
    defer_cap: int | None = _count(None, least=1, usual=(1, 5))
    """The number of deferrals at which they stop steering the directory. None: no limit."""
    quorum: QuorumPolicy = Field(default_factory=QuorumPolicy)
    """When an option carries."""
    weights: SalienceWeights = Field(default_factory=SalienceWeights)
    """How strongly a trace urges a member to speak."""

    @classmethod
    def for_room(cls, members: int) -> Self:
        """A policy for that many members: one blind round, a majority, three turns each."""
        if not isinstance(members, Integral) or members < 0:
            raise InputError(f"members is {members!r}. Give the number of members in the room.")
        budget = max(6, 3 * members)
        return cls(
            turn_budget=budget,
            round_width=max(1, members),
            quorum=QuorumPolicy(
                threshold=max(2, min(members // 2 + 1, members - 1)), window=budget
            ),
            weights=SalienceWeights(half_life=max(20, members)),
        )

    @property
    def unsized(self) -> tuple[str, ...]:
        """The dotted names of the fields that were not set, and so follow the size of the room."""
        return tuple(
            path
            for path, (part, name) in _SIZED.items()
            if name not in (getattr(self, part) if part else self).model_fields_set
        )

    def sized_for(self, members: int) -> Self:
        """This policy, with what it leaves unset as :meth:`for_room` has it."""
        if not (unsized := self.unsized):
            return self
        suited = self.for_room(members).flatten()
        return self.replace({path: suited[path] for path in unsized})


_SIZED = {
    "turn_budget": ("", "turn_budget"),
    "round_width": ("", "round_width"),
    "quorum.threshold": ("quorum", "threshold"),
    "quorum.window": ("quorum", "window"),
    "weights.half_life": ("weights", "half_life"),
}
_NEVER_ZERO: dict[type[Policy], dict[str, type[errors.ZeroSetting]]] = {
    EpisodePolicy: {
        "defer_cap": errors.ZeroDeferCap,
        "round_width": errors.ZeroRoundWidth,
        "revealed_width": errors.ZeroRoundWidth,
    },
    DirectoryPolicy: {
        "half_life": errors.ZeroDirectoryHalfLife,
        "window": errors.ZeroDirectoryWindow,
    },
    SalienceWeights: {"half_life": errors.ZeroHalfLife},
    QuorumPolicy: {
        "threshold": errors.ZeroQuorumThreshold,
        "window": errors.ZeroQuorumWindow,
        "refutation_cap": errors.ZeroRefutationCap,
    },
}
_PARTS: dict[str, type[Policy]] = {
    "directory": DirectoryPolicy,
    "weights": SalienceWeights,
    "quorum": QuorumPolicy,
}


def check_policy(policy: Policy) -> None:
    """Refuse the zeros of a policy that skipped validation, as ``model_copy`` lets one do."""
    _refuse_zeros(type(policy), vars(policy))


def _refuse_zeros(kind: type[Policy], fields: Mapping[str, Any], path: str = "") -> None:
    for name, error in _NEVER_ZERO.get(kind, {}).items():
        if isinstance(value := fields.get(name), int) and value == 0:
            raise error(field=path + name)
    for name, part_kind in _PARTS.items():
        part = fields.get(name)
        if isinstance(part, Policy | Mapping):
            _refuse_zeros(part_kind, vars(part) if isinstance(part, Policy) else part, f"{name}.")
