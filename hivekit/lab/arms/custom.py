"""A user's own function or object, as an arm."""

from collections.abc import Callable, Iterable, Mapping
from inspect import iscoroutine
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from hivekit.core.errors import InputError
from hivekit.core.values import Policy
from hivekit.host.bridge import run_blocking
from hivekit.lab.arms.base import Arm, Decision
from hivekit.lab.rooms import Room

Arms = Mapping[str, Any] | Iterable[Any] | Arm


class Custom(Arm, tag="Custom"):
    """Decides with a function from a room to an option, sync or async."""

    function: Callable[[Room], Any]
    """From a room to an option, or to None for no decision."""

    def decide(self, room: Room) -> Decision | str | None:
        answer = self.function(room)
        decision: Decision | str | None = run_blocking(answer) if iscoroutine(answer) else answer
        return decision

    def flatten(self) -> dict[str, Any]:
        return {}


def as_arm(given: object, name: str = "arm") -> Arm:
    """An arm as it is, or one made of a function or of an object with a ``decide`` method."""
    if isinstance(given, Arm):
        return given
    if isinstance(given, type):
        raise InputError(f"{name} is a class. Call it to make an arm: {given.__name__}().")
    function = getattr(given, "decide", given)
    if callable(function):
        return Custom(function=function)
    kind = type(given).__name__
    remedy = {
        "EpisodePolicy": "Wrap it: hk.arms.Hive(policy).",
        "str": "For one member give hk.arms.Solo(name), and for a saved arm hk.load(path).",
    }.get(kind, "Give one of hk.arms, or a function from a room to an option.")
    raise InputError(f"{name} is of type {kind}, which is not an arm. {remedy}")


HeldArm = Annotated[SerializeAsAny[Arm], BeforeValidator(lambda given: as_arm(given))]
"""The type of a field that holds another arm."""


def default_name(given: object) -> str:
    """What to call an arm that was given no name."""
    if isinstance(given, Custom):
        given = getattr(given.function, "__self__", given.function)
    return str(getattr(given, "__name__", type(given).__name__))


def named_arms(arms: Arms) -> dict[str, Arm]:
    """Arms by name, from a mapping, a list or one arm."""
    if isinstance(arms, Mapping):
        pairs = [(str(name), arm) for name, arm in arms.items()]
    else:
        several = isinstance(arms, Iterable) and not isinstance(arms, Policy | str)
        listed = arms if several else [arms]
        pairs = [(default_name(arm), arm) for arm in listed]
    named: dict[str, Arm] = {}
    for name, arm in pairs:
        if name in named:
            raise InputError(f"Two arms would be called {name!r}. Give a dict of names to arms.")
        named[name] = as_arm(arm, f"The arm {name!r}")
    return named
