"""Which arms the tuner offers on some rooms, and which values their controls have there."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as widgets
import numpy as np

from hivekit.core.debate.protocols import BALLOTS
from hivekit.core.deliberation import EpisodePolicy
from hivekit.core.settings import Setting, settings_of
from hivekit.lab.arms import Arm, BestSolo, Debate, Hive, Sequential, Weighted
from hivekit.lab.arms.custom import as_arm
from hivekit.lab.arms.routing import Cascade, Router, Selective
from hivekit.lab.arms.routing.budgets import Budgeted
from hivekit.lab.participants import Sharer
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.debates import DebateRooms
from hivekit.views.common.policy_form import PolicyForm
from hivekit.views.common.slider import stops_between
from hivekit.views.common.widget import View

_BUDGETS = 41
_FIXED_BY_A_RECORD = ("topology", "show", "named", "participant")


def is_tunable(arm: Arm) -> bool:
    has_sliders = isinstance(arm, Budgeted) or any(setting.span for setting in settings_of(arm))
    return has_sliders and not arm.ceiling


def whole_debate(rooms: Rooms) -> dict[str, Arm]:
    """On recorded debates, the arm that repeats them: the baseline for stopping early."""
    if not isinstance(rooms, DebateRooms):
        return {}
    return {"whole debate": Debate(rounds=rooms.rounds, **rooms.held_under)}


def starting_arms(
    first: Arm | EpisodePolicy | None, given: Mapping[str, Arm], rooms: Rooms
) -> dict[str, Arm]:
    """The user's arms, then the usual ones that these rooms can run."""
    starts = dict(given)
    if first is not None:
        chosen = Hive(policy=first) if isinstance(first, EpisodePolicy) else as_arm(first)
        starts = {f"your {type(chosen).__name__}": chosen, **starts}
    usual: list[Arm] = [*whole_debate(rooms).values()] or [Hive(), Hive(participant=Sharer())]
    usual += [Sequential(), Weighted(), Cascade(), Selective(arm=Weighted())]
    if "answers" not in rooms.offers:
        usual = []
    if "costs" in rooms.offers and ("text" in rooms.offers or rooms.subjects):
        usual.append(Router())
    # An arm that was given no name is called after its class, and must not give way to the default.
    named = {_name(arm): arm for arm in usual or [BestSolo()]}
    return starts | {name: arm for name, arm in named.items() if name not in starts}


class ArmForm(PolicyForm):
    """A form with only the settings, and the values, that make sense on some rooms."""

    def __init__(self, view: View, changed: Callable[[], object], rooms: Rooms) -> None:
        super().__init__(view, changed, rooms.members)
        self._rooms = rooms

    def show_arm(self, arm: Arm) -> None:
        """Start from ``arm``. A ``Hive`` shows the settings that it takes from these rooms."""
        self.show(arm.prepare(self._rooms) if isinstance(arm, Hive) else arm)

    def close(self) -> None:
        self.__dict__.pop("_rooms", None)
        super().close()

    def _control(self, name: str, setting: Setting) -> widgets.Widget | None:
        arm = self.policy
        if isinstance(arm, Budgeted) and name == "max_cost":
            span = arm.replace(fitted=None).search_space(self._rooms)[name]
            stops = [*(_budgets(*span[:2]) if isinstance(span, tuple) else ()), None]
            return self._slider(name, setting, stops, {None: "no limit"})
        if isinstance(arm, Debate):
            return self._debate_control(arm, name, setting)
        return super()._control(name, setting)

    def _debate_control(self, arm: Debate, name: str, setting: Setting) -> widgets.Widget | None:
        if name == "quorum":
            size = len(arm.members or self._rooms.members)
            # Rounded down, so that each share asks for just its number of members.
            shares = {1000 * n // size / 1000: f"{n} of {size}" for n in range(1, size + 1)}
            return self._slider(name, setting, [*shares, None], {**shares, None: "never"})
        if name in ("rounds", "stable"):
            most = max(arm.search_space(self._rooms)["rounds"])
            return self._slider(name, setting, stops_between(1, most))
        is_fixed = name.partition(".")[0] in _FIXED_BY_A_RECORD
        return None if is_fixed else super()._control(name, setting)

    def _choices(self, setting: Setting) -> list[Any]:
        needs_calls = (*BALLOTS, "judge") if isinstance(self.policy, Debate) else ()
        every = super()._choices(setting)
        return [each for each in every if each == setting.value or each not in needs_calls]


def _budgets(low: float, high: float) -> list[float]:
    """Prices differ by factors, so even steps would pass over all the cheap members at once."""
    spread = np.geomspace if low > 0 else np.linspace
    return [_rounded_up(budget) for budget in spread(low, high, _BUDGETS)]


def _rounded_up(budget: float) -> float:
    """To three figures, and never down, since the lowest budget is the least that is legal."""
    step = 10.0 ** (math.floor(math.log10(budget)) - 2) if budget else 1
    return float(f"{math.ceil(budget / step - 1e-9) * step:.3g}")


def _name(arm: Arm) -> str:
    shares = isinstance(arm, Hive) and isinstance(arm.participant, Sharer)
    return "Hive with Sharer" if shares else type(arm).__name__
