"""The settings that a search may try, and Optuna's proposals among them."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

from hivekit.core.errors import InputError
from hivekit.core.settings import settings_of
from hivekit.lab.arms.base import Arm, SearchSpace
from hivekit.lab.rooms import Rooms
from hivekit.lab.studies.sweep import listed_values

Settings = dict[str, Any]


def space_for(
    arm: Arm, rooms: Rooms, given: SearchSpace | None, max_cost: float | None
) -> dict[str, Any]:
    """Each setting's list of choices, or its ``(low, high)`` range."""
    space = (arm.search_space(rooms) or _from_fields(arm)) if given is None else given
    if not isinstance(space, Mapping) or not space:
        raise InputError(
            f"There is nothing to tune in {type(arm).__name__}. Give an arm with settings, and "
            "if they have no bounds, a space such as {'margin': (0.0, 3.0), 'thrift': [0, 1]}."
        )
    checked = {}
    for name, values in space.items():
        arm.path_of(name)
        checked[name] = values if _is_range(values) else listed_values(f"space[{name!r}]", values)
        if _is_range(values) and not values[0] <= values[1]:
            raise InputError(f"space[{name!r}] is {values!r}. A range is (low, high).")
    if given is None and max_cost is not None and _is_range(budgets := checked.get("max_cost", ())):
        # An arm with a budget of its own would spend most trials above the cap.
        checked["max_cost"] = (budgets[0], max(budgets[0], min(budgets[1], float(max_cost))))
    return checked


class Proposer:
    """Proposes settings, and learns from how good each turned out to be.

    A space with no more combinations than there are trials is gone through in order.
    """

    def __init__(self, space: Mapping[str, Any], trials: int, seed: int) -> None:
        self._space = space
        self._open: list[Any] = []
        self._study: Any = None
        self.total = trials
        choices = [_all_values(values) for values in space.values()]
        size = math.prod(math.inf if values is None else len(values) for values in choices)
        if size <= trials:
            self._grid = itertools.product(*filter(None, choices))
            self.total = int(size)
            return
        with _quiet_optuna() as optuna:
            # A generous random start spreads trials along the whole frontier.
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(4, trials // 3))
            self._study = optuna.create_study(direction="maximize", sampler=sampler)

    def ask(self, count: int) -> list[Settings]:
        if self._study is None:
            rows = itertools.islice(self._grid, count)
            return [dict(zip(self._space, row, strict=True)) for row in rows]
        self._open = [self._study.ask() for _ in range(count)]
        return [
            {name: _suggest(trial, name, values) for name, values in self._space.items()}
            for trial in self._open
        ]

    def tell(self, merits: Sequence[float]) -> None:
        """Report on the last proposals, in order. Higher is better."""
        if self._study is not None:
            with _quiet_optuna():
                for trial, merit in zip(self._open, merits, strict=True):
                    self._study.tell(trial, merit)


@contextmanager
def _quiet_optuna() -> Iterator[Any]:
    import optuna

    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(before)


def _suggest(trial: Any, name: str, values: Any) -> Any:
    if not _is_range(values):
        # By place, since Optuna takes only plain values and a choice may be a whole policy.
        return values[trial.suggest_categorical(name, range(len(values)))]
    if _all_values(values) is not None:
        return trial.suggest_int(name, *values)
    short = float(f"{trial.suggest_float(name, *values):.4g}")
    return min(max(short, values[0]), values[1])


def _is_range(values: Any) -> bool:
    return (
        isinstance(values, tuple)
        and len(values) == 2
        and all(isinstance(end, Real) and not isinstance(end, bool) for end in values)
    )


def _all_values(values: Any) -> Sequence[Any] | None:
    if not _is_range(values):
        return list(values)
    whole = all(isinstance(end, Integral) for end in values)
    return range(values[0], values[1] + 1) if whole else None


def _from_fields(arm: Arm) -> dict[str, Any]:
    offered = {setting.path: setting.choices or setting.span for setting in settings_of(arm)}
    return {path: values for path, values in offered.items() if values}
