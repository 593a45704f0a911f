"""Several arms on the same rooms."""

from collections.abc import Iterable, Mapping
from typing import Any

from hivekit.core.errors import InputError
from hivekit.core.values import Policy
from hivekit.host.store import StoreLike
from hivekit.host.tasks.calls import dispatchable
from hivekit.lab.arms.base import Arm
from hivekit.lab.arms.custom import as_arm, default_name
from hivekit.lab.results import Results
from hivekit.lab.rooms import Rooms
from hivekit.lab.running.cells import Cell, Engine
from hivekit.lab.running.runner import Run, ready

Arms = Mapping[str, Any] | Iterable[Any] | Arm


@dispatchable("sweep")
def compare(
    rooms: Rooms,
    arms: Arms,
    *,
    engine: Engine = "auto",
    executor: Any = None,
    store: StoreLike = None,
    progress: bool = True,
) -> Results:
    """Let every arm decide every room.

    ``arms`` maps names to arms. A list, or one arm, is named after its classes. A function from a
    room to an option is an arm too.

    ``engine="auto"`` takes an arm's fast form where it has one, ``"compiled"`` refuses an arm that
    has none, and ``"readable"`` decides room by room. ``executor`` is a ``concurrent.futures``
    executor or a Dask ``Client``. Neither changes the rows. With a ``store``, a rerun skips the
    arms that were finished.
    """
    rooms, opened = ready(rooms, store)
    cells = [Cell.plan(name, arm, rooms, engine) for name, arm in named_arms(arms).items()]
    if not cells:
        raise InputError("arms is empty. Give at least one, such as {'vote': hk.arms.Vote()}.")
    run = Run(rooms, cells, opened)
    return run.to_end(executor=executor, progress=progress, keep_if_interrupted=False)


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
