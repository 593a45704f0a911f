"""Who answers: the responder ladder as an object to try, score and tune."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from hivekit.core.errors import InputError, suggest
from hivekit.core.findings import Findings
from hivekit.core.routing import Desk, Router, RoutingPolicy, lint_routing
from hivekit.host.bridge import acall
from hivekit.host.desks import DesksLike
from hivekit.host.limits import Limits
from hivekit.host.routers import Response, Selector
from hivekit.host.routers.arguments import RouterLike
from hivekit.host.routers.examples import Examples, check_examples, check_message
from hivekit.host.routers.fitted import FittedRouter
from hivekit.host.routers.walk import DEFAULT_TIMEOUT
from hivekit.host.store import StoreLike
from hivekit.lab.ladder import tuning
from hivekit.lab.ladder.building import build_walker, fit_router, starting_policy
from hivekit.lab.ladder.evidence import DECLINED, Evidence, Numbers, agent_numbers
from hivekit.lab.ladder.kept import KeptSelector
from hivekit.lab.ladder.results import LadderResults
from hivekit.lab.ladder.team import Agents, assemble
from hivekit.lab.ladder.walker import Account, Walker
from hivekit.lab.readers.normalisers import two_spellings


class SeenMessagesWarning(UserWarning):
    """A ladder was scored on messages that it was fitted or tuned on."""


class Ladder:
    """Chooses who answers a message: a mentioned agent, the router's pick, or a fallback.

    ``agents`` is a list of ids or ``RoutingCandidate``s, or a dict from id to description.
    ``router`` is ``"lexical"``, ``"embedding"``, any ``Router``, a chat model, or a function that
    names an agent. ``reasoning`` is asked when the router is unsure. The lexical and embedding
    routers give their own second opinion by default, which lets them decline.

    ``desks`` are as a workspace's. Without them everyone sits at one auto desk, led by the
    ``orchestrator``, which is by default the first agent. Model calls are cached in ``store`` and
    held to ``limits``, counted under ``id``. A ladder never changes: tuning returns a new one.
    """

    def __init__(
        self,
        agents: Agents,
        *,
        router: RouterLike = "lexical",
        reasoning: RouterLike = None,
        policy: RoutingPolicy | Mapping[str, Any] | None = None,
        desks: DesksLike = None,
        orchestrator: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        store: StoreLike = None,
        limits: Limits | None = None,
        id: str = "ladder",
    ) -> None:
        team = assemble(agents, desks, orchestrator)
        self._walker = build_walker(team, router, reasoning, timeout, Account(store, limits, id))
        self._policy = starting_policy(self._walker, policy)
        self._examples = router.examples if isinstance(router, FittedRouter) else Examples()
        self._tuned_on: frozenset[str] = frozenset()

    @classmethod
    def from_examples(
        cls,
        texts: Iterable[str],
        agents: Iterable[object],
        *,
        router: RouterLike = "lexical",
        descriptions: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Self:
        """A ladder over the agents that label these messages. None means nobody should answer.

        ``"lexical"`` and ``"embedding"`` are fitted on the messages; any other router is used as
        it is. ``descriptions`` reach routers that read them, and may add agents with no example.
        """
        examples = check_examples(texts, agents)
        if not isinstance(descriptions, Mapping | None):
            raise InputError("descriptions is no dict. Give one from each agent's id to a text.")
        described = {**dict.fromkeys(examples.agent_ids), **(descriptions or {})}
        if twins := two_spellings([str(agent) for agent in described]):
            raise InputError("The agents are both {!r} and {!r}. Spell it one way.".format(*twins))
        if "reasoning" in options:
            options["reasoning"] = fit_router(options["reasoning"], examples)
        ladder = cls(described, router=fit_router(router, examples), **options)
        ladder._examples = examples
        return ladder

    @property
    def agents(self) -> tuple[str, ...]:
        return self._walker.team.agent_ids

    @property
    def desks(self) -> tuple[Desk, ...]:
        return self._walker.team.desks.desks

    @property
    def policy(self) -> RoutingPolicy:
        """The thresholds by which a router's evaluations are judged."""
        return self._policy

    @property
    def thresholds_apply(self) -> bool:
        """Whether there is a ``Router`` to judge. A selector's answer meets no threshold."""
        return self._walker.router is not None

    @property
    def router(self) -> Router | Selector | None:
        kept = self._walker.selector
        return kept.selector if isinstance(kept, KeptSelector) else self._walker.router

    @property
    def reasoning(self) -> Router | None:
        """The router that is asked when the first is unsure. It may be the same one."""
        return self._walker.reasoning.router if self._walker.reasoning else None

    @property
    def examples(self) -> Examples:
        """The ``texts`` and ``agents`` that this ladder was built from, if any."""
        return self._examples

    def __repr__(self) -> str:
        return f"<Ladder of {len(self.agents)} agents, router={self.router!r}>"

    def replace(self, changes: Mapping[str, Any] | None = None, /, **fields: Any) -> Self:
        """A ladder with other policy fields, which shares the evaluations kept so far."""
        changed = copy.copy(self)
        changed._policy = self._policy.replace(changes, **fields)
        return changed

    def respond(self, text: str, *, desk: str | None = None) -> Response:
        """Who answers ``text``, on which rung and why, with the rungs passed over.

        ``desk`` is a desk's id or name, ``"dm:<agent>"`` or ``"General"``. None is the first.
        """
        check_message(text)
        return self._walker.walk(text, self._walker.team.chat(desk), self._policy)

    async def arespond(self, text: str, *, desk: str | None = None) -> Response:
        """:meth:`respond`, without blocking the event loop."""
        return await acall(lambda: self.respond(text, desk=desk))

    def evaluate(
        self,
        texts: Iterable[str],
        agents: Iterable[object],
        *,
        desk: str | None = None,
        progress: bool = True,
    ) -> LadderResults:
        """Score labelled messages. It warns if the ladder was fitted or tuned on any of them."""
        labelled = check_examples(texts, agents)
        notes = _seen_notes(labelled, self._walker.taught | self._tuned_on, "fitted or tuned")
        results = self._score(self._walker, labelled, desk, notes, progress)
        for note in notes:
            warnings.warn(note, SeenMessagesWarning, stacklevel=2)
        return results

    def cross_validate(self, *, desk: str | None = None, progress: bool = True) -> LadderResults:
        """Score the ladder's own examples, each by a fit that saw neither it nor a paraphrase."""
        if not self._examples.texts:
            raise InputError("This ladder has no examples. Use evaluate(texts, agents).")
        notes = _seen_notes(self._examples, self._tuned_on, "tuned")
        return self._score(self._walker.holding_out, self._examples, desk, notes, progress)

    def tune(
        self,
        texts: Iterable[str],
        agents: Iterable[object],
        *,
        min_accuracy: float | None = None,
        max_calls: float | None = None,
        desk: str | None = None,
        progress: bool = True,
    ) -> Self:
        """A new ladder, with the thresholds that do best on these labelled messages.

        It declines as many out-of-scope messages as it can while ``min_accuracy`` of in-scope ones,
        plus one standard error, reach the right agent; it warns if no thresholds reach that. With
        no floor, the two shares count equally. ``max_calls`` caps the mean calls a message.

        Messages that the router was fitted on are judged out of fold. Each router is asked once
        about each message. A router with no reasoning router becomes its own, so it can decline.
        """
        tuning.check_goals(min_accuracy, max_calls)
        if not self.thresholds_apply:
            raise InputError(
                "This ladder has no Router, so it has no threshold to tune. For a chat model, "
                "pass router=ChatRouter(model), from hivekit.host.routers."
            )
        labelled = check_examples(texts, agents)
        expected = self._expected(labelled)
        if (expected == DECLINED).all():
            raise InputError("Every agent is None. Tuning needs messages that should be answered.")

        tuned = copy.copy(self)
        tuned._walker = self._walker.with_own_second_opinion()
        escalate_all = self._policy.replace(clarification_threshold=0)
        evidence = Evidence.collect(
            tuned._walker.holding_out,
            labelled.texts,
            self._walker.team.chat(desk),
            escalate_all,
            progress=progress,
        )
        tuned._policy = tuning.best_policy(
            evidence, expected, self._policy, min_accuracy, max_calls
        )
        tuned._tuned_on = self._tuned_on.union(labelled.texts)
        return tuned

    def lint(self) -> Findings:
        """Names that no mention can reach, and desks that collide."""
        return Findings(lint_routing(self._walker.team.roster, self._walker.team.desks))

    def _score(
        self, walker: Walker, labelled: Examples, desk: str | None, notes: list[str], progress: bool
    ) -> LadderResults:
        expected = self._expected(labelled)
        evidence = Evidence.collect(
            walker, labelled.texts, self._walker.team.chat(desk), self._policy, progress=progress
        )
        return LadderResults(self, evidence, expected, notes)

    def _expected(self, labelled: Examples) -> Numbers:
        number = agent_numbers(self.agents)
        for agent in labelled.agent_ids:
            if agent not in number:
                raise InputError(
                    f"agents[{labelled.agents.index(agent)}] is {agent!r}, which is no agent of "
                    f"this ladder. {suggest(agent, self.agents)} Use None for nobody."
                )
        return np.array([number[agent] for agent in labelled.agents], dtype=np.int32)


def _seen_notes(labelled: Examples, seen: set[str] | frozenset[str], how: str) -> list[str]:
    if not (count := sum(text in seen for text in labelled.texts)):
        return []
    return [
        f"The ladder was {how} on {count:,} of these {len(labelled.texts):,} messages, so the "
        "score flatters it. Score messages that it has not seen."
    ]
