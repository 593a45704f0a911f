"""One turn, as the loop hands it to a runner and as it comes back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hivekit.core.completion import EpisodeBrief, ToolRefusal, Utterance
from hivekit.core.transcript import SessionMessage
from hivekit.host.events import Lifecycle


class Park(Exception):
    """Raise this in an agent to stop its turn until a person releases the seat."""


@dataclass
class Usage:
    """What a turn's model calls used. An agent of your own may add to it."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True, kw_only=True)
class TurnJob:
    """A turn that is open, and ready to run."""

    number: int
    """From 1 within the episode."""
    wave: int
    opened_at: int
    """The row of the episode's task."""
    brief: EpisodeBrief
    request: str
    """The brief in words."""
    history: tuple[SessionMessage, ...]
    task: str
    work: str


@dataclass(frozen=True, kw_only=True)
class TurnEnd:
    """How a turn ended. Whatever the status, the calls accepted before it count."""

    status: Literal["replied", "failed", "parked"]
    text: str | None = None
    """The agent's prose, which never becomes a row."""
    reason: str | None = None
    """Why it failed or parked."""
    error: BaseException | None = None
    """What failed it."""
    prompt: str = ""
    """The history and the request that the agent was given."""
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True, kw_only=True)
class TurnReport:
    """All that is known of a turn once it is recorded."""

    job: TurnJob
    end: TurnEnd
    calls: tuple[Utterance, ...]
    refusals: tuple[ToolRefusal, ...]


def emitter(lifecycle: Lifecycle | None) -> Callable[..., Sequence[str]]:
    """A lifecycle's ``emit`` or, for a host without one, a function that tells nobody."""
    return lifecycle.emit if lifecycle else lambda name, **details: ()
