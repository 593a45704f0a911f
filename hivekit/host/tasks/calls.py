"""Giving a long call ``mode=`` and ``label=``."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from hivekit.core.errors import InputError
from hivekit.host.tasks.dispatcher import NATIVE, CallMode, current
from hivekit.host.tasks.strategies import Spec
from hivekit.host.tasks.task import Task

P = ParamSpec("P")
Rest = ParamSpec("Rest")
T = TypeVar("T")

_ADDED = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
    for name, kind in {"mode": CallMode | None, "label": str | None}.items()
]
_HELP = """With ``mode`` ("background", "foreground", "ask" or "policy") it returns a task instead,
whose ``wait()`` gives this result. ``label`` names the task."""


class Dispatchable(Protocol[P, T]):
    """A function that returns its result, or a task when it is given a mode."""

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T: ...
    @overload
    def __call__(self, *args: Any, mode: CallMode, **kwargs: Any) -> Task[T]: ...
    def __get__(
        self: "Dispatchable[Concatenate[Any, Rest], T]", instance: object, owner: type | None = None
    ) -> "Dispatchable[Rest, T]": ...


def dispatchable(agent_type: str) -> Callable[[Callable[P, T]], Dispatchable[P, T]]:
    """Let a function be run as a task, which the policy knows by its label and ``agent_type``.

    The label defaults to the function's name. On a driver's method it defaults to the driver's
    ``id``, its ``transcript()`` is the partial result, and its ``tool_names`` are declared.
    """

    def decorate(function: Callable[P, T]) -> Dispatchable[P, T]:
        signature = inspect.signature(function)

        @wraps(function)
        def wrapper(
            *args: Any, mode: CallMode | None = None, label: str | None = None, **kwargs: Any
        ) -> T | Task[T]:
            if mode is None and label is None:
                return function(*args, **kwargs)
            if mode is None:
                raise InputError('label names a task. Give mode="background" or "policy" with it.')
            if label is not None and not (isinstance(label, str) and label.strip()):
                raise InputError(f"label is {label!r}. Give the task a name.")
            driver = signature.bind(*args, **kwargs).arguments.get("self")
            spec = Spec(
                label or getattr(driver, "id", function.__name__),
                agent_type=agent_type,
                tools=getattr(driver, "tool_names", ()),
                host_context=NATIVE,
            )
            task = current().dispatch(spec, lambda _: function(*args, **kwargs), mode=mode)
            if driver is not None:
                task._partial = driver.transcript
            return task

        parameters = [*signature.parameters.values(), *_ADDED]
        wrapper.__dict__["__signature__"] = signature.replace(parameters=parameters)
        wrapper.__doc__ = f"{inspect.getdoc(function)}\n\n{_HELP}"
        return cast("Dispatchable[P, T]", wrapper)

    return decorate
