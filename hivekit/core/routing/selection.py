"""What a selector is shown at an auto desk, and how its answer is judged."""

from collections.abc import Iterable

from hivekit.core.routing.base import Sparse, ascii_lower
from hivekit.core.routing.probability import CandidateProbability, Probability, distribution_flaw
from hivekit.core.routing.router import RoutingCandidate
from hivekit.core.values import Explicit, Value


class SelectorCandidate(Explicit):
    """An agent as a selector sees it."""

    id: str
    label: str
    role: str
    description: str | None = None


class SelectionRequest(Sparse):
    """All that a selector may see."""

    omitted_at_default = ("thread_agent",)

    message: str
    desk_id: str
    candidates: tuple[SelectorCandidate, ...]
    minimum_confidence: Probability = 0
    thread_agent: str | None = None
    """The agent that has the thread, and should keep it unless another clearly fits better."""

    def __contains__(self, word: object) -> bool:
        # Any value can be iterated over, so this would otherwise be False without a word.
        raise TypeError("A router is given a request. Its text is request.message.")


class SelectionEvaluation(Value):
    """A selector's answer as a distribution."""

    choice: str
    probabilities: tuple[CandidateProbability, ...]
    confidence: Probability
    """How peaked the distribution is, which is not how often it is right."""


def accept_selection(
    text: str, candidates: Iterable[SelectorCandidate | RoutingCandidate]
) -> str | None:
    """The candidate id that ``text`` spells, or None for anything else, prose included.

    ASCII case, outer whitespace, one final full stop and one pair of quotes are forgiven.

    >>> accept_selection("'Bo'.", [bo]), accept_selection("Ask bo", [bo])
    ('bo', None)
    """
    answer = text.strip().removesuffix(".").strip()
    if len(answer) >= 2 and answer[0] == answer[-1] and answer[0] in "'\"`":
        answer = answer[1:-1].strip()
    answer = ascii_lower(answer)
    matches = [candidate.id for candidate in candidates if ascii_lower(candidate.id) == answer]
    return matches[0] if len(matches) == 1 else None


def accept_evaluation(
    evaluation: SelectionEvaluation, candidates: Iterable[SelectorCandidate], minimum: int
) -> str | None:
    """The evaluation's choice, if it is confident enough and tops a whole distribution.

    Confidence equal to ``minimum`` is enough, and the choice may share the top with others.

    >>> sure = [CandidateProbability(candidate_id="bo", probability=CERTAIN)]
    >>> evaluation = SelectionEvaluation(choice="bo", probabilities=sure, confidence=CERTAIN)
    >>> accept_evaluation(evaluation, [SelectorCandidate(id="bo", label="Bo", role="Joiner")], 0)
    'bo'
    """
    ids = (candidate.id for candidate in candidates)
    flaw = distribution_flaw(evaluation.probabilities, ids, evaluation.choice)
    return evaluation.choice if flaw is None and evaluation.confidence >= minimum else None
