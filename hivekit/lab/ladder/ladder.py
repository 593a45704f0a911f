"""Who answers: the responder ladder as an object to try, score and tune."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np

from hivekit.core.errors import InputError, suggest
from hivekit.core.findings import Findings
from hivekit.core.routing import Desk, Router, RoutingCandidate, RoutingPolicy, lint_routing
from hivekit.core.values import Policy
from hivekit.host.bridge import acall
from hivekit.host.desks import DesksLike
from hivekit.host.limits import Limits
from hivekit.host.routers import Response, Selector
from hivekit.host.routers.arguments import RouterLike, as_router
from hivekit.host.routers.examples import NOBODY_WORDS, Examples, check_examples, check_message
from hivekit.host.routers.fitted import FittedRouter
from hivekit.host.routers.walk import DEFAULT_TIMEOUT
from hivekit.host.store import StoreLike
from hivekit.lab.ladder import tuning
from hivekit.lab.ladder.building import (
    Agents,
    build_team,
    build_walker,
    fit_router,
    starting_policy,
)
from hivekit.lab.ladder.evidence import DECLINED, Evidence, agent_numbers
from hivekit.lab.ladder.results import Labelled, LadderResults, SeenMessagesWarning
from hivekit.lab.ladder.saved_routers import SavedRouter, saved_router
from hivekit.lab.ladder.walker import Account, Walker
from hivekit.lab.questions import Questions, Seen
from hivekit.lab.readers.spellings import two_spellings


class Ladder:
    """Chooses who answers a message: a mentioned agent, the router's pick, or a fallback.

    ``agents`` is a list of ids or of ``RoutingCandidate``, or a dict from id to description.
    ``router`` is ``"lexical"``, ``"embedding"``, any ``Router``, a chat model, or a function that
    names an agent. ``reasoning``, which takes the same, is asked when the router is unsure. The
    lexical and embedding routers give their own second opinion by default, so they can decline.

    ``desks`` are as a workspace's. Without them everyone sits at one auto desk, led by the
    ``orchestrator``, which is by default the first agent. Model calls are cached in ``store`` and
    held to ``limits``, counted under ``id``. A ladder never changes: tuning returns a new one.

    >>> ladder = hk.Ladder({"cards": "Lost or blocked cards", "loans": "Loans and mortgages"})
    >>> ladder.respond("My card is blocked").responder_id
    'cards'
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
        team = build_team(agents, desks, orchestrator)
        self._walker = build_walker(team, router, reasoning, timeout, Account(store, limits, id))
        self._policy = starting_policy(self._walker, policy)
        self._examples = router.examples if isinstance(router, FittedRouter) else Examples()
        self._timeout = timeout
        self._tuned_on = Seen()

    @classmethod
    def from_examples(
        cls,
        texts: Iterable[str],
        agents: Iterable[object],
        *,
        router: RouterLike = "lexical",
        descriptions: Mapping[str, str] | None = None,
        nobody: Iterable[str] = NOBODY_WORDS,
        reasoning: RouterLike = None,
        **options: Any,
    ) -> Self:
        """A ladder over the agents that label these messages.

        None, or a ``nobody`` word such as ``oos``, means that nobody should answer.
        ``"lexical"`` and ``"embedding"`` are fitted on the messages; any other router is used as
        it is. ``descriptions`` reach routers that read them, and may add agents with no example.
        ``options`` are the other arguments of :class:`Ladder`, such as ``policy`` and ``store``.

        >>> ladder = hk.Ladder.from_examples(["I lost my card", "A loan?"], ["cards", "loans"])
        """
        if not isinstance(descriptions, Mapping | None):
            raise InputError("descriptions is no dict. Give one from each agent's id to a text.")
        examples = check_examples(texts, agents, nobody, known=descriptions or ())
        described = {**dict.fromkeys(examples.agent_ids), **(descriptions or {})}
        if twins := two_spellings([str(agent) for agent in described]):
            raise InputError("The agents are both {!r} and {!r}. Spell it one way.".format(*twins))
        router, reasoning = (fit_router(one, examples) for one in (router, reasoning))
        ladder = cls(described, router=router, reasoning=reasoning, **options)
        ladder._examples = examples
        return ladder

    @property
    def agents(self) -> tuple[str, ...]:
        """The agents' ids."""
        return self._walker.agent_ids

    @property
    def desks(self) -> tuple[Desk, ...]:
        """The desks that were given, or else the one at which everyone sits."""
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
        """What is asked first at an auto desk."""
        return self._walker.selector.inner if self._walker.selector else None

    @property
    def reasoning(self) -> Router | None:
        """The router that is asked when the first is unsure. It may be the same one."""
        return self._walker.reasoning.inner if self._walker.reasoning else None

    @property
    def examples(self) -> Examples:
        """The ``texts`` and ``agents`` that this ladder was built from, if any."""
        return self._examples

    def __repr__(self) -> str:
        return f"<Ladder of {len(self.agents)} agents, router={self.router!r}>"

    def replace(self, changes: Mapping[str, Any] | None = None, /, **fields: Any) -> Self:
        """A ladder with other policy fields, which shares the evaluations made so far."""
        changed = copy.copy(self)
        changed._policy = self._policy.replace(changes, **fields)
        return changed

    def respond(
        self, text: str, *, desk: str | None = None, thread_agent: str | None = None
    ) -> Response:
        """Who answers ``text``, on which rung and why, with the rungs passed over.

        ``desk`` is a desk's id or name, ``"dm:<agent>"`` or ``"General"``. None is the first.
        ``thread_agent`` keeps the message, unless it clearly belongs elsewhere.

        >>> ladder.respond("yes please", thread_agent="loans").responder_id
        'loans'
        """
        check_message(text)
        if thread_agent is not None and thread_agent not in self.agents:
            advice = suggest(thread_agent, self.agents)
            raise InputError(f"thread_agent is {thread_agent!r}, which is no agent. {advice}")
        return self._walker.walk(text, self._walker.chat(desk), self._policy, thread_agent)

    async def arespond(
        self, text: str, *, desk: str | None = None, thread_agent: str | None = None
    ) -> Response:
        """:meth:`respond`, without blocking the event loop."""
        return await acall(lambda: self.respond(text, desk=desk, thread_agent=thread_agent))

    def evaluate(
        self,
        texts: Iterable[str],
        agents: Iterable[object],
        *,
        desk: str | None = None,
        progress: bool = True,
    ) -> LadderResults[Self]:
        """Score labelled messages. No claim rests on any that the ladder was fitted or tuned on.

        >>> ladder.evaluate(["A new card", "Tell me a joke"], ["cards", None]).summary()
        """
        seen = self._tuned_on.including(self._walker.taught)
        results = self._score(self._walker, self._labelled(texts, agents, seen), desk, progress)
        for caveat in results.caveats:
            if caveat.kind == "seen":
                warnings.warn(caveat.text, SeenMessagesWarning, stacklevel=2)
        return results

    def cross_validate(
        self, *, desk: str | None = None, progress: bool = True
    ) -> LadderResults[Self]:
        """Score the ladder's own examples, each by a fit that saw neither it nor a paraphrase."""
        if not self._examples.texts:
            raise InputError("This ladder has no examples. Use evaluate(texts, agents).")
        labelled = self._labelled(*self._examples, self._tuned_on)
        return self._score(self._walker.holding_out, labelled, desk, progress)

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

        >>> tuned = ladder.tune(texts, agents, min_accuracy=0.9)
        """
        tuning.check_goals(min_accuracy, max_calls)
        if not self.thresholds_apply:
            raise InputError(
                "This ladder has no Router, so it has no threshold to tune. For a chat model, "
                "pass router=ChatRouter(model), from hivekit.host.routers."
            )
        labelled = self._labelled(texts, agents, self._tuned_on)
        if (labelled.expected == DECLINED).all():
            raise InputError("Every agent is None. Tuning needs messages that should be answered.")

        tuned = copy.copy(self)
        tuned._walker = self._walker.with_own_second_opinion()
        escalate_all = self._policy.replace(clarification_threshold=0)
        evidence = Evidence.collect(
            tuned._walker.holding_out,
            labelled.texts,
            self._walker.chat(desk),
            escalate_all,
            progress=progress,
        )
        tuned._policy = tuning.best_policy(
            evidence, labelled.expected, self._policy, min_accuracy, max_calls
        )
        tuned._tuned_on = self._tuned_on.including(Questions.of_texts(labelled.texts))
        return tuned

    def lint(self) -> Findings:
        """Names that no mention can reach, and desks that collide."""
        return Findings(lint_routing(self._walker.team.roster, self._walker.team.desks))

    def to_saved(self) -> "SavedLadder":
        """What :func:`hivekit.save` writes."""
        team, own = self._walker.team, self.reasoning is not None and self.reasoning is self.router
        return SavedLadder(
            policy=self._policy,
            agents=team.profiles,
            desks=self.desks,
            orchestrator=team.orchestrator,
            router=saved_router(self.router, self._examples),
            reasoning="itself" if own else saved_router(self.reasoning, self._examples),
            timeout=self._timeout,
            id=self._walker.account.id,
            limits=self._walker.account.limits,
            examples=self._examples,
            tuned_on=self._tuned_on,
        )

    def _score(
        self, walker: Walker, labelled: Labelled, desk: str | None, progress: bool
    ) -> LadderResults[Self]:
        evidence = Evidence.collect(
            walker, labelled.texts, self._walker.chat(desk), self._policy, progress=progress
        )
        return LadderResults(self, evidence, labelled)

    def _labelled(self, texts: Iterable[str], agents: Iterable[object], seen: Seen) -> Labelled:
        number = agent_numbers(self.agents)
        examples = check_examples(texts, agents, known=set(self.agents))
        for agent in examples.agent_ids:
            if agent not in number:
                raise InputError(
                    f"agents[{examples.agents.index(agent)}] is {agent!r}, which is no agent of "
                    f"this ladder. {suggest(agent, self.agents)} Use None for nobody."
                )
        expected = np.array([number[agent] for agent in examples.agents], dtype=np.int32)
        return Labelled(examples.texts, expected, seen)


class SavedLadder(Policy, tag="Ladder"):
    """A whole ladder as plain values."""

    policy: RoutingPolicy
    agents: tuple[RoutingCandidate, ...]
    desks: tuple[Desk, ...]
    orchestrator: str
    router: SavedRouter | None
    reasoning: SavedRouter | Literal["itself"] | None
    timeout: float | None
    id: str
    limits: Limits | None
    examples: Examples
    tuned_on: Seen

    def restore(self, **parts: Any) -> Ladder:
        """The ladder. ``parts`` give what the file lacks, or replace what it holds."""
        known = ("router", "reasoning", "store", "limits", "timeout", "id")
        for name in parts.keys() - set(known):
            raise InputError(f"A ladder is not loaded with {name}=. {suggest(name, known)}")
        routers: dict[str, Any] = {}
        for name, saved in (("router", self.router), ("reasoning", self.reasoning)):
            if name in parts:
                routers[name] = fit_router(parts.pop(name), self.examples)
            elif isinstance(saved, str):
                # It was tuned as a router, so a bare chat model or function stands for one.
                routers["router"] = routers[name] = as_router(routers["router"])
            else:
                routers[name] = saved and saved.rebuilt(name, self.examples)
        held = ("policy", "desks", "orchestrator", "timeout", "id", "limits")
        options = {name: getattr(self, name) for name in held} | routers | parts
        ladder = Ladder(self.agents, **options)
        ladder._examples, ladder._tuned_on = self.examples, self.tuned_on
        return ladder
