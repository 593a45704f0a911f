"""What the lexical and embedding routers share: fitting on examples, and judging by fit."""

import json
import math
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from hivekit.core.errors import InputError
from hivekit.core.routing import NOBODY, RoutingCandidate, RoutingEvaluation, RoutingRequest
from hivekit.core.transcript.text import storable
from hivekit.host.models.identity import Identified
from hivekit.host.progress import report_progress
from hivekit.host.routers.evaluations import evaluation_from
from hivekit.host.routers.examples import NOBODY_WORDS, Examples, check_examples

if TYPE_CHECKING:
    from hivekit.host.routers.scoring import Scores, Vectors

Encode = Callable[[Sequence[str]], "Vectors"]

READ_CHARS = 4_000
# A probability is proportional to (score + floor) ** sharpness. With these values the mean
# confidence is near the accuracy, for both routers, from 5 examples an agent upwards.
_SCORE_FLOOR, _SHARPNESS = 0.3, 10
_DEFAULT_CLARIFICATION_THRESHOLD = 0.7
_ALWAYS_FAMILIAR = 0.6
_MOST_FITS = 64


class FittedRouter(Identified):
    """A local router that learns from labelled messages, from descriptions, or from both.

    An agent with no example is learnt from its candidate's label, role, description, capabilities
    and topics. Examples whose agent is None teach the ``none`` option. ``needs_clarification``
    rises as a message grows unlike all that is known of the eligible agents, so its threshold
    decides how much is declined. From 100 examples up it is scaled so that the default threshold
    declines about 1% of messages like them. Only the first 4,000 characters of a message are read.
    """

    name: str
    weakest_fit: ClassVar[float]
    """A score that the default threshold declines, however few the examples."""

    def __init__(
        self,
        texts: Iterable[str] | None = None,
        agents: Iterable[object] | None = None,
        *,
        nobody: Iterable[str] = NOBODY_WORDS,
    ) -> None:
        self.examples = Examples()
        self._fits: dict[Examples, _Fit] = {}
        if texts is not None or agents is not None:
            self.examples = check_examples(texts, agents, nobody)  # type: ignore[arg-type]
            _check_teachable(self.examples)
        self._taught = frozenset(self.examples.agent_ids)
        if self._taught:
            self._fit(())

    @property
    def identity(self) -> tuple[object, ...]:
        return (json.dumps(self.examples),)

    @abstractmethod
    def _encoder(self, texts: Sequence[str]) -> Encode:
        """What turns messages into unit vectors, prepared on these texts."""

    def __repr__(self) -> str:
        taught = f"{len(self.examples.texts):,} examples" if self._taught else "descriptions"
        return f"<{type(self).__name__} on {taught}>"

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        return self.evaluate_many(request, [request.message])[0]

    def evaluate_many(
        self, request: RoutingRequest, messages: Sequence[str], *, held_out: bool = False
    ) -> list[RoutingEvaluation]:
        """Evaluate ``request`` with each message in turn, far faster than one by one.

        With ``held_out``, a message that is among the examples is judged by a fit that saw neither
        it nor its closest paraphrase.
        """
        fit = self._fit(request.candidates)
        scores = fit.scores(messages, held_out=held_out)
        strange = min(max(self.weakest_fit, fit.weakest_usual_score), _ALWAYS_FAMILIAR)
        power = math.log(1 - _DEFAULT_CLARIFICATION_THRESHOLD, strange)
        by_option = (dict(zip(fit.options, row, strict=True)) for row in scores)
        return [self._judge(request, scored, power) for scored in by_option]

    def _judge(
        self, request: RoutingRequest, scores: dict[str, float], power: float
    ) -> RoutingEvaluation:
        fits = {agent.id: scores[agent.id] for agent in request.eligible}
        unfamiliarity = 1 - max(fits.values(), default=0.0) ** power
        fits[NOBODY] = scores[NOBODY]
        weights = {option: (fit + _SCORE_FLOOR) ** _SHARPNESS for option, fit in fits.items()}
        return evaluation_from(request, weights, needs_clarification=unfamiliarity, model=self.name)

    def _fit(self, candidates: Sequence[RoutingCandidate]) -> "_Fit":
        untaught = [agent for agent in candidates if agent.id not in self._taught]
        pairs = [(text, agent.id) for agent in untaught for text in _profile_texts(agent)]
        profiles = Examples(*zip(*pairs, strict=True))
        if (fit := self._fits.get(profiles)) is None:
            if len(self._fits) == _MOST_FITS:
                self._fits = {}
            texts = self.examples.texts + profiles.texts
            examples = Examples(texts, self.examples.agents + profiles.agents)
            fit = self._fits[profiles] = _Fit(examples, self._encoder(_beginnings(texts)))
        return fit


class _Fit:
    """A scorer for one set of examples."""

    def __init__(self, examples: Examples, encode: Encode) -> None:
        import numpy as np

        from hivekit.host.routers.scoring import Scorer, weakest_usual_score

        self.options = [*examples.agent_ids, NOBODY]
        place = {option: number for number, option in enumerate(self.options)}
        self._texts, self._encode = examples.texts, encode
        self._labels = np.array([place[agent or NOBODY] for agent in examples.agents])
        self._vectors = encode(_beginnings(examples.texts))
        self._scorer = Scorer(self._vectors, self._labels, len(self.options))
        self.weakest_usual_score = weakest_usual_score(self._vectors, self._labels, len(place))

    def scores(self, messages: Sequence[str], *, held_out: bool) -> list[list[float]]:
        known: dict[str, Scores] = {}
        if held_out and not set(messages).isdisjoint(self._texts):
            known = {text: self._held_out[text] for text in messages if text in self._held_out}
        if new := [text for text in messages if text not in known]:
            known |= zip(new, self._scorer.scores(self._encode(_beginnings(new))), strict=True)
        return [known[text].tolist() for text in messages]

    @cached_property
    def _held_out(self) -> dict[str, "Scores"]:
        from hivekit.host.routers.scoring import held_out_scores

        by_text: dict[str, Scores] = {}
        for positions, scores in held_out_scores(self._vectors, self._labels, len(self.options)):
            by_text |= zip((self._texts[position] for position in positions), scores, strict=True)
            report_progress("Scoring held-out examples", len(by_text), len(self._texts))
        return by_text


def _check_teachable(examples: Examples) -> None:
    if not examples.agent_ids:
        raise InputError("Every agent is None. Label at least one message with an agent.")
    for position, text in enumerate(examples.texts):
        if not text.strip():
            raise InputError(f"texts[{position}] is blank, so it teaches nothing. Leave it out.")


def _profile_texts(agent: RoutingCandidate) -> list[str]:
    name = re.sub(r"[_-]+", " ", agent.label).strip() or agent.id
    summary = ". ".join(filter(None, [name, agent.role, agent.description]))
    return [summary, *agent.capabilities, *agent.learned_topics]


def _beginnings(texts: Sequence[str]) -> list[str]:
    # Encoders refuse the lone surrogates that JSON can carry.
    return [storable(text[:READ_CHARS]) for text in texts]
