"""Three ways to send work to the background, and the chain that takes the first that applies."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.tasks.errors import NoViableStrategyError
from hivekit.host.tasks.policy import Mode

DETACH_PREFIX = "Treat this as a detached job: reply now with a short reference and keep working."

HostContext = Mapping[str, Any]


@dataclass(frozen=True)
class Spec:
    """A piece of work, as the policy and the strategies see it."""

    agent_name: str
    prompt: str = ""
    agent_type: str | None = None
    tools: tuple[str, ...] = ()
    host_context: HostContext = field(default_factory=dict)
    extra_input: Mapping[str, Any] = field(default_factory=dict)
    """What a rewrite adds for the host."""


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    """What to change in a spec so that it runs in the background. The empty one changes nothing."""

    agent_name: str | None = None
    prompt: str | None = None
    extra_input: Mapping[str, Any] | None = None
    note: str | None = None
    strategy: str | None = None
    """The name of the strategy that made it."""

    @property
    def detaches(self) -> bool:
        """Whether the work can leave its caller. If only the prompt changes, it runs inline."""
        return self.agent_name is not None or self.extra_input is not None

    def applied_to(self, spec: Spec) -> Spec:
        return replace(
            spec,
            agent_name=self.agent_name or spec.agent_name,
            prompt=spec.prompt if self.prompt is None else self.prompt,
            extra_input={**spec.extra_input, **(self.extra_input or {})},
        )


@dataclass(frozen=True)
class Capabilities:
    """The ways into the background that a strategy offers."""

    supports_native_bg: bool = False
    supports_subagent_swap: bool = False
    supports_prompt_injection: bool = False


class Strategy(ABC):
    """One way into the background. It never changes the spec that it is given."""

    name: str

    @abstractmethod
    def capabilities(self, host_context: HostContext | None = None) -> Capabilities: ...

    @abstractmethod
    def can_invoke_in_background(self, spec: Spec) -> bool: ...

    @abstractmethod
    def rewrite(self, spec: Spec) -> Rewrite:
        """The changes that send ``spec`` to the background."""

    def invoke_rewrite(self, spec: Spec, mode: Mode) -> Rewrite:
        """The rewrite for ``background``, and the empty one for any other mode."""
        if mode != "background":
            return Rewrite()
        made = self.rewrite(spec)
        return replace(made, strategy=made.strategy or self.name)


class NativeBackgroundStrategy(Strategy):
    """The host runs the work on a worker, if its context has ``native_bg_supported=True``."""

    name = "native"

    def capabilities(self, host_context: HostContext | None = None) -> Capabilities:
        supported = (host_context or {}).get("native_bg_supported") is True
        return Capabilities(supports_native_bg=supported)

    def can_invoke_in_background(self, spec: Spec) -> bool:
        return self.capabilities(spec.host_context).supports_native_bg

    def rewrite(self, spec: Spec) -> Rewrite:
        return Rewrite(extra_input={"background": True}, note="The host runs it on a worker.")


class SubagentSwapStrategy(Strategy):
    """The twin ``NAME-bg`` does the work, if the context's ``agent_variants[NAME]`` is True."""

    name = "subagent-swap"

    def capabilities(self, host_context: HostContext | None = None) -> Capabilities:
        return Capabilities(supports_subagent_swap=True)

    def can_invoke_in_background(self, spec: Spec) -> bool:
        variants = spec.host_context.get("agent_variants")
        return isinstance(variants, Mapping) and variants.get(spec.agent_name) is True

    def rewrite(self, spec: Spec) -> Rewrite:
        twin = spec.agent_name.removesuffix("-bg") + "-bg"
        return Rewrite(agent_name=twin, note=f"{twin} runs in place of {spec.agent_name}.")


class PromptInjectionStrategy(Strategy):
    """The agent is only asked to detach, and the call runs inline. It always applies."""

    name = "prompt-injection"

    def capabilities(self, host_context: HostContext | None = None) -> Capabilities:
        return Capabilities(supports_prompt_injection=True)

    def can_invoke_in_background(self, spec: Spec) -> bool:
        return True

    def rewrite(self, spec: Spec) -> Rewrite:
        prompt = f"{DETACH_PREFIX}\n\n{spec.prompt}"
        return Rewrite(prompt=prompt, note="The agent is asked to detach by itself.")


class StrategyChain(Strategy):
    """The first of ``strategies`` that applies: by default native, swap, then prompt injection."""

    def __init__(self, strategies: Iterable[Strategy] | None = None) -> None:
        if strategies is None:
            strategies = (
                NativeBackgroundStrategy(),
                SubagentSwapStrategy(),
                PromptInjectionStrategy(),
            )
        self.strategies = tuple(strategies)
        if not self.strategies:
            raise InputError("strategies is empty. Give at least one.")
        self.name = f"chain({','.join(each.name for each in self.strategies)})"

    def capabilities(self, host_context: HostContext | None = None) -> Capabilities:
        flags = (astuple(each.capabilities(host_context)) for each in self.strategies)
        return Capabilities(*map(any, zip(*flags, strict=True)))

    def can_invoke_in_background(self, spec: Spec) -> bool:
        return any(each.can_invoke_in_background(spec) for each in self.strategies)

    def rewrite(self, spec: Spec) -> Rewrite:
        for strategy in self.strategies:
            if strategy.can_invoke_in_background(spec):
                return strategy.invoke_rewrite(spec, "background")
        tried = ", ".join(each.name for each in self.strategies)
        raise NoViableStrategyError(spec=spec, reason=f"none of {tried} applies")
