"""A router that puts typed questions to a System One service."""

from collections.abc import Collection, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal

from hivekit.core.routing.base import RoutingFault
from hivekit.core.routing.probability import CERTAIN, CandidateProbability
from hivekit.core.routing.router import (
    NOBODY,
    RoutingCandidate,
    RoutingEvaluation,
    RoutingRequest,
    unusable_id,
)
from hivekit.core.routing.system_one import (
    ChoiceAnswer,
    ChoiceQuestion,
    InvalidProviderResponse,
    NoulAnswer,
    NoulQuestion,
    SystemOneRequest,
    SystemOneResponse,
    SystemOneTransport,
)

_CHOICE = "primary_responder"
_SIGNALS = {
    "needs_collaboration": "Is one agent too few to deal with the message well?",
    "needs_clarification": "Is a fact missing without which the message cannot be routed?",
    "high_impact": "Would it be grave if the message were handled wrongly?",
}


class InvalidCandidateIds(RoutingFault):
    template = "The candidate id {candidate_id!r} is blank, repeated or 'none'. Rename that agent."
    candidate_id: str


class NoEligibleCandidates(RoutingFault):
    template = "No candidate is available, so there is nothing to ask the router."


class InvalidChoiceOptionLimit(RoutingFault):
    template = "choice_option_limit is {limit}. Give at least 2: one candidate and 'none'."
    limit: int


class JevRouter:
    """A :class:`Router` on a System One service.

    It sends one request, or two when the candidates and ``none`` exceed the policy's option limit:
    the first shortlists them by what each would contribute, with ties in desk order.
    """

    def __init__(self, transport: SystemOneTransport, *, model: str = "jev-latest") -> None:
        self.transport = transport
        self.model = model

    def __repr__(self) -> str:
        return f"JevRouter({self.transport!r}, model={self.model!r})"

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        """Raises :class:`InvalidProviderResponse` if an answer is missing or makes no sense."""
        _check(request)
        eligible, room = request.eligible, request.policy.choice_option_limit - 1
        questions: dict[str, ChoiceQuestion | NoulQuestion] = {}
        if len(eligible) <= room:
            questions[_CHOICE] = _choice_question(request, eligible)
        response = self._ask(request, questions | _noul_questions(eligible))
        signals = {name: _noul(response, name) for name in _SIGNALS}
        adds = {agent.id: _noul(response, f"contributes_{agent.id}") for agent in eligible}

        offered = sorted(eligible, key=lambda agent: -adds[agent.id])[:room]
        if len(eligible) > room:
            response = self._ask(request, {_CHOICE: _choice_question(request, offered)})
        answer = response.answers.get(_CHOICE)
        if not isinstance(answer, ChoiceAnswer):
            raise InvalidProviderResponse(problem=f"{_CHOICE} is missing or is not a choice.")
        shares = _distribution(answer, {NOBODY, *(agent.id for agent in offered)})
        return RoutingEvaluation(
            primary_responder=answer.choice,
            primary_probabilities=_entries({i: shares.get(i, 0) for i in sorted([*adds, NOBODY])}),
            confidence=_parts_per_million(answer.confidence, "confidence"),
            needs_collaboration=signals["needs_collaboration"],
            needs_clarification=signals["needs_clarification"],
            high_impact=signals["high_impact"],
            contributions=_entries(adds),
            model_identity=response.model,
            question_schema_version=2,
            roster_version=request.roster_version,
        )

    def _ask(
        self, request: RoutingRequest, questions: dict[str, ChoiceQuestion | NoulQuestion]
    ) -> SystemOneResponse:
        state = request.model_copy(update={"candidates": request.eligible}).model_dump(mode="json")
        state["routing_policy"] = state.pop("policy")
        return self.transport.evaluate(
            SystemOneRequest(state=state, model=self.model, questions=questions)
        )


def _check(request: RoutingRequest) -> None:
    if (bad_id := unusable_id(candidate.id for candidate in request.candidates)) is not None:
        raise InvalidCandidateIds(candidate_id=bad_id)
    if not request.eligible:
        raise NoEligibleCandidates()
    if request.policy.choice_option_limit < 2:
        raise InvalidChoiceOptionLimit(limit=request.policy.choice_option_limit)


def _choice_question(
    request: RoutingRequest, offered: Sequence[RoutingCandidate]
) -> ChoiceQuestion:
    instructions = "Which agent is best placed to answer the message?"
    if request.source.kind == "agent_broadcast":
        author = request.source.author_id
        instructions = (
            f"Agent {author} hands this work over. Which agent is best placed to take it?"
        )
    profiles = {
        agent.id: agent.model_dump(mode="json", exclude={"id", "available"}) for agent in offered
    }
    criteria = {**profiles, NOBODY: "None of the agents fits the message."}
    return ChoiceQuestion(instructions=instructions, criteria=criteria)


def _noul_questions(eligible: Sequence[RoutingCandidate]) -> dict[str, NoulQuestion]:
    asked = _SIGNALS | {
        f"contributes_{agent.id}": f"Would agent {agent.id} add expertise that the others lack?"
        for agent in eligible
    }
    return {name: NoulQuestion(instructions=instructions) for name, instructions in asked.items()}


def _noul(response: SystemOneResponse, name: str) -> int:
    answer = response.answers.get(name)
    if not isinstance(answer, NoulAnswer):
        raise InvalidProviderResponse(problem=f"{name} is missing or is not a noul.")
    return _parts_per_million(answer.noul, name)


def _distribution(answer: ChoiceAnswer, offered: Collection[str]) -> dict[str, int]:
    if unknown := [label for label in answer.probabilities if label not in offered]:
        raise InvalidProviderResponse(problem=f"{unknown[0]!r} was not among the options.")
    if answer.choice not in answer.probabilities:
        raise InvalidProviderResponse(problem=f"the choice {answer.choice!r} has no probability.")
    shares = {
        label: _parts_per_million(share, f"the probability of {label!r}")
        for label, share in answer.probabilities.items()
    }
    # Rounding can cost each entry one part. The chosen entry makes up for it.
    total = sum(shares.values())
    shares[answer.choice] += CERTAIN - total
    if abs(CERTAIN - total) > len(shares) or shares[answer.choice] < 0:
        raise InvalidProviderResponse(problem=f"the probabilities total {total / CERTAIN}, not 1.")
    return shares


def _parts_per_million(number: float, what: str) -> int:
    if not 0 <= number <= 1:  # NaN fails this too
        raise InvalidProviderResponse(problem=f"{what} is {number}, not a number from 0 to 1.")
    return int((Decimal(repr(number)) * CERTAIN).to_integral_value(ROUND_HALF_UP))


def _entries(by_id: Mapping[str, int]) -> tuple[CandidateProbability, ...]:
    return tuple(CandidateProbability(candidate_id=i, probability=p) for i, p in by_id.items())
