"""A user's function as a tool that agents may call."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, cast, get_args

from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import Action, NamedTarget, ResourceTarget
from hivekit.core.routing.scopes import Effect
from hivekit.core.values import explained
from hivekit.host.bridge import call
from hivekit.host.seats.asking import describe

# What OpenAI-compatible servers accept as a function's name.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Tool:
    """A sync or async function that agents may call, once the approval policy lets them.

    Its annotations give the arguments' schema, and its docstring the description. ``effect`` is
    ``"read_only"`` or ``"mutating"``. Approval rules see the tool's name as the verb. The target is
    that name too, unless ``target`` or ``path`` names the argument that holds a name or a path.

    >>> def order(item: str, count: int) -> str:
    ...     "Order from the supplier."
    ...     return f"{count} {item} ordered"
    >>> Tool(order, effect="mutating", target="item")
    Tool(order, effect='mutating')
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        effect: Effect,
        name: str | None = None,
        description: str | None = None,
        target: str | None = None,
        path: str | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"A tool's function is {function!r}. Give a function.")
        self.function = function
        named = function.func if isinstance(function, partial) else function
        self.name: str = name or str(getattr(named, "__name__", ""))
        if not isinstance(self.name, str) or not _NAME.fullmatch(self.name):
            raise InputError(
                f"A tool's name is {self.name!r}. Give name= with 1 to 64 letters, digits, _ or -."
            )
        if effect not in get_args(Effect):
            raise InputError(f"effect is {effect!r}. Give 'read_only' or 'mutating'.")
        if target and path:
            raise InputError(f"The tool {self.name} has both target and path. Give one of them.")
        self.effect = effect
        self.description = description or inspect.getdoc(named) or self.name
        self.target, self.path = target, path
        self._arguments, self._schema = _describe_arguments(function, self.name)
        known = self._schema.get("properties", {})
        if (subject := target or path) and subject not in known:
            raise InputError(f"{self.name} has no argument {subject!r}. {suggest(subject, known)}")

    def definition(self) -> dict[str, Any]:
        """The tool as ``{name, description, inputSchema}``."""
        return {"name": self.name, "description": self.description, "inputSchema": self._schema}

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as the function takes them, defaults included, or an ``InputError``."""
        if missing := [name for name in self._schema.get("required", ()) if name not in arguments]:
            raise InputError(f"The arguments of {self.name} lack {', '.join(missing)}.")
        with explained(f"The arguments of {self.name}"):
            return self._arguments.validate_python(dict(arguments))

    def action(self, checked: Mapping[str, Any]) -> Action:
        """What approval rules are matched against, for arguments that :meth:`check` gave."""
        if self.path:
            # Rules split paths at "/" alone, but on Windows a backslash separates too.
            place = ResourceTarget(path=str(checked[self.path]).replace("\\", "/"))
            return Action(verb=self.name, target=place, effect=self.effect)
        name = str(checked[self.target]) if self.target else self.name
        return Action(verb=self.name, target=NamedTarget(name=name), effect=self.effect)

    def could_name(self, target: str) -> bool:
        """Whether some call could have this named target."""
        if not self.target:
            return not self.path and target == self.name
        choices = self._schema["properties"][self.target].get("enum")
        return choices is None or target in map(str, choices)

    def run(self, checked: Mapping[str, Any]) -> str:
        """Call the function, with no approval. A frame comes back as CSV, other data as JSON."""
        result = call(lambda: self.function(**checked))
        if hasattr(result, "to_csv"):
            result = plain_data(result)
        return result if isinstance(result, str) else to_json(result, fallback=plain_data).decode()

    def explain(self, error: Exception) -> str:
        """A failed call in words for its agent, who must not take a time-out for "not done"."""
        if isinstance(error, TimeoutError) and self.effect != "read_only":
            return f"{describe(error)} It may or may not have taken effect."
        return describe(error)

    def __repr__(self) -> str:
        return f"Tool({self.name}, effect={self.effect!r})"


def as_tools(tools: object) -> tuple[Tool, ...]:
    """Check a ``tools=`` argument: one tool, or several with a name each."""
    listed = (
        tuple(tools) if isinstance(tools, Iterable) and not isinstance(tools, str) else (tools,)
    )
    by_name: dict[str, Tool] = {}
    for tool in listed:
        if not isinstance(tool, Tool):
            raise InputError(f"tools holds {tool!r:.80}. Give hk.Tool(function, effect=...).")
        if by_name.setdefault(tool.name, tool) is not tool:
            raise InputError(f"Two tools are called {tool.name!r}. Give one of them another name=.")
    return tuple(by_name.values())


def plain_data(value: Any) -> Any:
    """A form for what JSON lacks. Frames and arrays stay whole, where ``str`` would cut them."""
    if hasattr(value, "to_csv"):
        return value.to_csv(lineterminator="\n")
    return value.tolist() if hasattr(value, "tolist") else str(value)


class _Untitled(GenerateJsonSchema):
    """A title only repeats its argument's name, in every prompt."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _describe_arguments(
    function: Callable[..., Any], name: str
) -> tuple[TypeAdapter[dict[str, Any]], dict[str, Any]]:
    """A validator and a schema, made from a twin of the function that returns its arguments."""

    def twin(**arguments: Any) -> dict[str, Any]:
        return arguments

    try:
        given = inspect.signature(function, eval_str=True).parameters.values()
        if unnamed := [p.name for p in given if p.kind in (p.POSITIONAL_ONLY, p.VAR_POSITIONAL)]:
            raise ValueError(f"{unnamed[0]!r} cannot be passed by name")
        named = [p if p.kind is p.VAR_KEYWORD else p.replace(kind=p.KEYWORD_ONLY) for p in given]
        twin.__dict__["__signature__"] = inspect.Signature(named)
        twin.__annotations__ = {p.name: p.annotation for p in named if p.annotation is not p.empty}
        adapter: TypeAdapter[dict[str, Any]] = TypeAdapter(cast(Any, twin))
        return adapter, adapter.json_schema(schema_generator=_Untitled)
    except (PydanticUserError, NameError, ValueError) as error:
        raise InputError(
            f"The arguments of {name} have no JSON form ({str(error).partition('.')[0]}). "
            "Give it named arguments of plain types, such as str, float and list[int]."
        ) from error
