"""What stands between some figures and a conclusion."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from hivekit.core.errors import InputError

CaveatKind = Literal["missing", "seen", "searched", "model", "note"]


@dataclass(frozen=True)
class Caveat:
    """One thing to know before trusting a figure."""

    kind: CaveatKind
    """Rooms that are ``missing`` a score or were ``seen`` in fitting; arms that were ``searched``
    through or rest on a ``model`` of the members; or a ``note`` that no conclusion depends on."""
    text: str
    arms: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text


class NoVerdict(InputError):
    """Missing or seen rooms could overturn the conclusion that was asked for."""


class SeenRoomsWarning(UserWarning):
    """An arm was scored on rooms that it was fitted or chosen on."""


class UnparsedWarning(UserWarning):
    """No answer was found in many of the replies."""


class IncompleteWarning(UserWarning):
    """A run stopped early, and its results hold only what was finished."""


def seen_caveat(share: float, arms: Sequence[str], unit: str = "rooms") -> Caveat:
    """That some arms were fitted or chosen on a share of the rooms."""
    part = f"{share:.0%}" if share >= 0.01 else "under 1%"
    text = (
        f"{listed(arms)} {'was' if len(arms) == 1 else 'were'} fitted or chosen on {part} of these "
        f"{unit}. A score on {unit} already seen is too high: use held-out {unit}"
    )
    how = ", from train, test = rooms.split()." if unit == "rooms" else "."
    return Caveat("seen", text + how, tuple(arms))


def seen_caveats(shares: Mapping[str, float], unit: str = "rooms") -> Iterator[Caveat]:
    """One for each share of the rooms that some of these arms have seen."""
    for share in filter(None, dict.fromkeys(shares.values())):
        yield seen_caveat(share, [arm for arm in shares if shares[arm] == share], unit)


def listed(names: Sequence[str], most: int = 4) -> str:
    """Some names in a sentence: ``'a', 'b' and 'c'``, or the first few and a count."""
    words = [repr(name) for name in names[: most if len(names) <= most else most - 1]]
    if len(names) > most:
        words.append(f"{len(names) - len(words):,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
