"""The wire format of a System One service, which answers typed questions with probabilities."""

from typing import Annotated, Any, Literal, Protocol

from pydantic import ConfigDict, Field

from hivekit.core.errors import Fault
from hivekit.core.routing.base import Sparse
from hivekit.core.values import Value


class InvalidProviderResponse(Fault):
    template = "The routing service's response is unusable: {problem}"
    problem: str


class ChoiceQuestion(Value):
    """Pick one of the criteria's keys."""

    type: Literal["choice"] = "choice"
    instructions: str
    criteria: dict[str, Any]


class NoulQuestion(Sparse):
    """Yes or no."""

    omitted_at_default = ("criteria",)

    type: Literal["noul"] = "noul"
    instructions: str
    criteria: dict[Literal["true", "false"], str] | None = None


class SystemOneRequest(Value):
    """Named questions about one state."""

    state: dict[str, Any]
    model: str
    questions: dict[str, Annotated[ChoiceQuestion | NoulQuestion, Field(discriminator="type")]]


class _Received(Value):
    # A service may add fields to its responses at any time.
    model_config = ConfigDict(extra="ignore")


_Number = Annotated[float, Field(strict=True)]


class ChoiceAnswer(_Received):
    """The option picked, and how likely each was."""

    type: Literal["choice"] = "choice"
    choice: str
    probabilities: dict[str, _Number]
    confidence: _Number


class NoulAnswer(_Received):
    """The answer to a yes-or-no question."""

    type: Literal["noul"] = "noul"
    noul: _Number
    """The probability of yes."""


class SystemOneUsage(_Received):
    """The tokens that a request took."""

    input_tokens: int
    output_tokens: int


class SystemOneResponse(_Received):
    """The answers, under their questions' names."""

    model: str
    answers: dict[str, Annotated[ChoiceAnswer | NoulAnswer, Field(discriminator="type")]]
    usage: SystemOneUsage | None = None


class SystemOneTransport(Protocol):
    """Carries one request to the service. It owns the address, the key and any retries."""

    def evaluate(self, request: SystemOneRequest) -> SystemOneResponse: ...
