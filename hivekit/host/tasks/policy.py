"""The task policy, and the mode that it gives to a piece of work."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, StrictBool, StrictInt, StrictStr

from hivekit.core.errors import HivekitError
from hivekit.core.values import Value

Mode = Literal["background", "foreground", "ask"]

MEGABYTE = 1024**2
_OLDER_NAMES = {"bg": "background", "fg": "foreground"}
# Far beyond any real wait, and within what every platform's timers accept.
_LONGEST_MS = 2**32 - 1000


def full_mode(mode: Any) -> Any:
    """``bg`` and ``fg`` spelt out, and anything else as it is."""
    return _OLDER_NAMES.get(mode, mode) if isinstance(mode, str) else mode


def as_seconds(milliseconds: float) -> float:
    return min(milliseconds, _LONGEST_MS) / 1000


def _whole(number: Any) -> Any:
    """JSON has one kind of number, so 2000.0 is an integer."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


_Whole = Annotated[StrictInt, BeforeValidator(_whole)]
_Modes = dict[StrictStr, Annotated[Mode, BeforeValidator(full_mode)]]


class _Section(Value):
    model_config = ConfigDict(extra="ignore")


class SecurityPolicy(_Section):
    """The limits on work in the background."""

    max_concurrent_bg_tasks: _Whole | None = Field(None, gt=0)
    """How many tasks may run at once. One more is refused."""
    timeout_per_task_ms: _Whole | None = Field(None, gt=0)
    """How long a task may run before it is killed."""
    blocked_tools_in_bg: tuple[StrictStr, ...] = ()
    """Work that has one of these tools is refused the background."""


class HistoryPolicy(_Section):
    """How much of the history of tasks is kept."""

    rotation_size_mb: float = Field(10, gt=0, strict=True, allow_inf_nan=False)
    """The size at which the history file is archived."""
    retention_days: _Whole = Field(30, gt=0)
    """How long archives are kept."""


class TelemetryPolicy(_Section):
    enabled: StrictBool = False
    """Has no effect: hivekit sends nothing anywhere."""


class TaskPolicy(_Section):
    """Which work goes to the background, and within what limits."""

    default_mode_by_agent_name: _Modes = Field(default_factory=dict)
    """The mode for a label or an agent's id."""
    default_mode_by_agent_type: _Modes = Field(default_factory=dict)
    """The mode for ``sweep``, ``episode`` or an agent's type, where the name has none."""
    timeout_ms: _Whole = Field(2000, ge=0)
    """How long the picker waits for a person. 0 waits for ever."""
    security: SecurityPolicy = Field(default_factory=SecurityPolicy.model_construct)
    history: HistoryPolicy = Field(default_factory=HistoryPolicy.model_construct)
    telemetry: TelemetryPolicy = Field(default_factory=TelemetryPolicy.model_construct)


class LoadedPolicy(Value):
    """A policy, and what there is to say about its file."""

    policy: TaskPolicy
    source: Literal["file", "default"]
    warnings: tuple[str, ...] = ()
    migrated: bool = False
    """Whether the file was written for a later minor version."""


class Resolution(Value):
    """The mode for one piece of work, and why."""

    mode: Mode
    timeout_ms: int
    source: Literal["name", "type", "global"]
    reason: str


class PolicyResolver:
    """Gives work its mode from the policy that ``loader``, such as ``load_policy``, last gave."""

    def __init__(self, loader: Callable[[], LoadedPolicy | TaskPolicy]) -> None:
        self._loader = loader
        self.loaded: LoadedPolicy | None = None
        """What is in force, or None before the first :meth:`reload`."""

    def reload(self) -> LoadedPolicy:
        """Load the policy again. If that raises, the previous one stays in force."""
        loaded = self._loader()
        if isinstance(loaded, TaskPolicy):
            loaded = LoadedPolicy(policy=loaded, source="default")
        self.loaded = loaded
        return loaded

    @property
    def policy(self) -> TaskPolicy:
        if self.loaded is None:
            raise HivekitError("No policy is loaded yet. Call reload() first.")
        return self.loaded.policy

    def resolve(self, agent_name: str, agent_type: str | None = None) -> Resolution:
        """The name's mode, else the type's, else ``ask``. Keys match exactly."""
        policy = self.policy
        source: Literal["name", "type", "global"]
        if mode := policy.default_mode_by_agent_name.get(agent_name):
            source, reason = "name", f"The policy says {mode} for the name {agent_name!r}."
        elif agent_type is not None and (mode := policy.default_mode_by_agent_type.get(agent_type)):
            source, reason = "type", f"The policy says {mode} for the type {agent_type!r}."
        else:
            mode, source, reason = "ask", "global", f"The policy has no mode for {agent_name!r}."
        return Resolution(mode=mode, timeout_ms=policy.timeout_ms, source=source, reason=reason)
