"""One arm under every combination of some settings."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hivekit.core.errors import InputError
from hivekit.core.settings import settings_of
from hivekit.core.sizes import check_size
from hivekit.core.values import Policy
from hivekit.host.limits import Limits
from hivekit.host.store import StoreLike
from hivekit.host.tasks.calls import dispatchable
from hivekit.lab.arms.base import Arm
from hivekit.lab.arms.custom import Arms, as_arm, named_arms
from hivekit.lab.rooms import Rooms
from hivekit.lab.running.cells import Cell, Engine
from hivekit.lab.running.runner import ready
from hivekit.lab.studies.compare import run_study
from hivekit.lab.studies.results import Results

MAX_CELLS = 100_000


@dispatchable("sweep")
def sweep(
    rooms: Rooms,
    arm: Arm,
    grid: Mapping[str, Sequence[Any]],
    *,
    baselines: Arms | None = None,
    engine: Engine = "auto",
    executor: Any = None,
    store: StoreLike = None,
    limits: Limits | None = None,
    progress: bool = True,
) -> Results:
    """Decide the rooms once for each combination of the values in ``grid``.

    A key is a setting of the arm (``"quorum.threshold"``) or of the rooms (``"gap"``, or
    ``"rooms.gap"``). Each combination is a cell, named like ``"quorum.threshold=3, gap=60"``.
    ``baselines`` are arms to run once beside them. Every cell is checked before any runs.

    If it is interrupted, it warns and returns the cells that were finished. The other arguments
    are those of :func:`compare`.

    >>> swept = hk.sweep(hk.simulate(500), hk.arms.Hive(), {"quorum.threshold": [2, 3, 4]})
    >>> swept.summary(), swept.best()
    """
    rooms, opened = ready(rooms, store, limits)
    axes = _axes(grid)
    arm = as_arm(arm)
    cells = [
        _cell(arm, rooms, dict(zip(axes, values, strict=True)), engine)
        for values in itertools.product(*axes.values())
    ]
    for name, baseline in named_arms(baselines or {}).items():
        cells.append(Cell.plan(name, baseline, rooms, engine))
    if len({cell.name for cell in cells}) < len(cells):
        raise InputError("Two cells would have one name. Give each value, and baseline, once.")
    return run_study(
        rooms,
        cells,
        opened,
        axes,
        executor=executor,
        progress=progress,
        limits=limits,
        keep_if_interrupted=True,
    )


def cell_name(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={'2/3' if name == 'quorum' and value == 2 / 3 else brief(value)}"
        for name, value in settings.items()
    )


def brief(value: Any) -> str:
    """A value without float dust, or a policy with only the settings that are off its defaults."""
    if isinstance(value, str):
        return value
    if not isinstance(value, Policy):
        return repr(float(f"{value:.12g}") if isinstance(value, float) else value)
    changed = {each.path: each.value for each in settings_of(value) if not each.is_default}
    return f"{type(value).__name__}({cell_name(changed)})"


def listed_values(label: str, values: Any) -> list[Any]:
    """The values to try for one setting. Text and single numbers are not lists."""
    if not hasattr(values, "__len__") or isinstance(values, str | Mapping) or not len(values):
        raise InputError(f"{label} is {values!r}. Give a list of one or more values.")
    check_size(f"The length of {label}", len(values), MAX_CELLS, "Use fewer values.")
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def _axes(grid: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping) or not grid:
        raise InputError(f"grid is {grid!r}. Give a dict such as {{'quorum.threshold': [2, 3]}}.")
    axes = {str(name): listed_values(f"grid[{name!r}]", values) for name, values in grid.items()}
    size = math.prod(map(len, axes.values()))
    check_size("The number of cells", size, MAX_CELLS, "Use fewer values, or hk.tune.")
    return axes


def is_of_rooms(axis: str, arm: Arm, rooms: Rooms) -> bool:
    """Whether an axis names a setting of the rooms, and not of the arm."""
    return axis.startswith("rooms.") or (axis in rooms.settings and axis not in dict(arm))


def _cell(arm: Arm, rooms: Rooms, settings: Mapping[str, Any], engine: Engine) -> Cell:
    of_arm, of_rooms = {}, {}
    for name, value in settings.items():
        if is_of_rooms(name, arm, rooms):
            of_rooms[name.removeprefix("rooms.")] = value
        else:
            of_arm[name] = value
    rooms = rooms.replace(**of_rooms)
    return Cell.plan(cell_name(settings), arm.replace(of_arm), rooms, engine, settings)
