"""Arms that learn from training rooms."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

from pydantic import Field

from hivekit.core.errors import InputError
from hivekit.lab.arms.base import Arm
from hivekit.lab.rooms import Rooms, require
from hivekit.lab.rooms.base import require_rooms


class Fittable(Arm):
    """An arm that learns from training rooms. :func:`hivekit.tune` fits it for you.

    It refuses to run unfitted, or after a change to a setting that its fit depends on.

    >>> class Best(hk.arms.Fittable):
    ...     def learn(self, rooms):
    ...         return rooms.member_accuracy().idxmax()
    ...     def decide(self, room):
    ...         return room.ask(self.fitted).favourite
    >>> hk.compare(test, Best().fit(train))
    """

    fit_settings: ClassVar[tuple[str, ...] | None] = None
    """The settings that :meth:`learn` reads; None means all. The others can vary after a fit."""
    runs_unfitted: ClassVar[bool] = False

    fitted: Any = Field(default=None, repr=False)
    """What :meth:`fit` learnt."""
    fitted_with: dict[str, str] = Field(default_factory=dict, repr=False)
    """The values that ``fit_settings`` had then."""

    @abstractmethod
    def learn(self, rooms: Rooms) -> Any:
        """The value of this arm's ``fitted`` field, learnt from ``rooms``."""

    def fit(self, rooms: Rooms) -> Self:
        """A copy fitted on ``rooms``. Score it on other rooms: it warns on these.

        >>> hk.compare(test, hk.arms.Weighted().fit(train))
        """
        require_rooms(rooms)
        return self.replace(_learnt(self, rooms)).having_seen(rooms)

    def fit_held(self, rooms: Rooms) -> Self:
        """A copy whose held arms are fitted, if they were not. :meth:`learn` is called on it."""
        unfitted = {
            name: arm.fit(rooms)
            for name, arm in self.held().items()
            if isinstance(arm, Fittable) and arm.fitted is None
        }
        return self.model_copy(update=unfitted) if unfitted else self

    def prepare(self, rooms: Rooms) -> Self:
        if self.fitted is None and not self.runs_unfitted:
            raise self._unfitted_error()
        for name, now in _fit_values(self).items():
            if (then := self.fitted_with.get(name, now)) != now:
                raise InputError(
                    f"{name} is {now}, but {type(self).__name__} was fitted with {then}. Call fit "
                    "again, or let hk.tune search it. An arm of your own can list the settings "
                    "that it learns with in fit_settings, which frees the others."
                )
        return self

    def _unfitted_error(self) -> InputError:
        name = type(self).__name__
        return InputError(
            f"{name} has not been fitted. Split the rooms with `train, test = rooms.split()`, "
            f"and use {name}().fit(train) on test."
        )


class SharedFits:
    """Fits arms on some rooms, learning once for all arms that would learn the same."""

    def __init__(self, rooms: Rooms) -> None:
        self._rooms = rooms
        self._learnt: dict[tuple[Any, ...], Any] = {}

    def fitted(self, arm: Arm) -> Arm:
        """The arm, fitted if it learns. It is not marked as having seen the rooms."""
        if not isinstance(arm, Fittable):
            return arm
        # A held arm that was fitted beforehand has no setting that would tell it from another.
        key = (type(arm), *_fit_values(arm).items(), *arm.held().values())
        if key not in self._learnt:
            self._learnt[key] = _learnt(arm, self._rooms)
        return arm.replace(self._learnt[key])


def _learnt(arm: Fittable, rooms: Rooms) -> dict[str, Any]:
    """The fields that a fit sets."""
    for need in sorted(arm.needs()):
        require(rooms, need, who=type(arm).__name__)
    whole = arm.fit_held(rooms)
    return {**whole.held(), "fitted": whole.learn(rooms), "fitted_with": _fit_values(whole)}


def _fit_values(arm: Fittable) -> dict[str, str]:
    return {
        path: repr(value)
        for path, value in arm.flatten().items()
        if arm.fit_settings is None or {path, path.partition(".")[0]} & {*arm.fit_settings}
    }
