"""How a ladder did on labelled messages."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import CERTAIN, NOBODY, RUNGS, RoutingPolicy
from hivekit.core.routing.probability import PartsPerMillion
from hivekit.lab.ladder.evidence import DECLINED, Evidence, Flags, Numbers, Walked
from hivekit.lab.questions import Questions, Seen, text_keys
from hivekit.lab.statistics import Estimate
from hivekit.lab.verdicts import Caveat, Entry, ScoreTable

THRESHOLDS = (
    "clarification_threshold",
    "minimum_confidence",
    "high_impact_threshold",
    "high_impact_minimum_confidence",
)


_ARM = "ladder"
_COUNTING_OUTAGES = ("fallback_rate", "outage_rate")


class SeenMessagesWarning(UserWarning):
    """A ladder was scored on messages that it was fitted or tuned on."""


class _HasThresholds(Protocol):
    @property
    def policy(self) -> RoutingPolicy: ...

    def replace(self, changes: Mapping[str, Any] | None = None, /, **fields: Any) -> Self: ...


AnyLadder = TypeVar("AnyLadder", bound=_HasThresholds)


@dataclass(frozen=True, eq=False)
class Labelled:
    """The messages that are scored, with the number of the agent that should answer each."""

    texts: tuple[str, ...]
    expected: Numbers
    seen: Seen
    """What the ladder was fitted or tuned on."""

    @cached_property
    def keys(self) -> Any:
        return text_keys(self.texts)

    @cached_property
    def ids(self) -> Any:
        """The same in any order of the messages: the key, and which repeat of it this is."""
        keys = pd.Series(self.keys)
        return (keys.astype(str) + "/" + keys.groupby(keys).cumcount().astype(str)).to_numpy()

    @cached_property
    def share_seen(self) -> float:
        return self.seen.share_of(Questions.of_texts(self.texts))


class LadderResults(Generic[AnyLadder]):
    """A ladder's responses to labelled messages, with the raw evaluations behind them.

    A message is *in scope* if some agent should answer it, and *out of scope* if nobody should.
    Declining is correct out of scope and wrong in scope. A message on which a router failed is an
    outage, and is neither right nor wrong. A share of no messages is NaN.

    >>> ladder.evaluate(["My card is lost", "Tell me a joke"], ["cards", None]).to_frame()
    """

    def __init__(self, ladder: AnyLadder, evidence: Evidence, labelled: Labelled) -> None:
        self.ladder = ladder
        """The ladder that responds as these results say."""
        self._evidence = evidence.completed_for(ladder.policy)
        self._labelled, self._expected = labelled, labelled.expected
        self._verdicts = self._evidence.judge(ladder.policy)

    def __len__(self) -> int:
        return len(self._expected)

    def __repr__(self) -> str:
        outages, fell_back = self._verdicts.outage, self._measures["fallback_rate"][0]
        scored, stood_in = len(self) - outages.sum(), (fell_back & ~outages).sum()
        parts = [
            f"{self.accuracy:.1%} right of {scored:,} messages" if scored else "no score",
            f"{stood_in:,} fell back" if stood_in else "",
            f"{outages.sum():,} failed. {self._commonest_outage()}" if outages.any() else "",
        ]
        return f"<LadderResults: {'; '.join(filter(None, parts))}>"

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """Seen messages and outages, which limit what can be concluded."""
        return self.score_table().caveats

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know before quoting these figures."""
        return tuple(caveat.text for caveat in self.caveats)

    @property
    def policy(self) -> RoutingPolicy:
        return self.ladder.policy

    @property
    def accuracy(self) -> float:
        """The share of all messages that went to the right agent or were rightly declined."""
        return self._share("accuracy")

    @property
    def in_scope_accuracy(self) -> float:
        """The share of in-scope messages that went to the right agent."""
        return self._share("in_scope_accuracy")

    @property
    def out_of_scope_declined(self) -> float:
        """The share of out-of-scope messages that were declined."""
        return self._share("out_of_scope_declined")

    @property
    def fallback_rate(self) -> float:
        """The share of messages left to the desk's first member because selection failed."""
        return self._share("fallback_rate")

    @property
    def outage_rate(self) -> float:
        """The share of messages on which a router or selector that was needed failed."""
        return self._share("outage_rate")

    @property
    def calls(self) -> float:
        """The mean number of requests to routers or a selector that a message needs."""
        return float(self._calls().mean())

    def estimate(self, measure: str) -> Estimate:
        """One share of :meth:`summary` with its interval, as ``hk.expect`` takes it."""
        return self.score_table(measure).score(_ARM)

    def score_table(self, metric: str = "accuracy") -> ScoreTable:
        """The messages that one share is over, as every comparison and claim reads them."""
        rows, labelled = np.flatnonzero(self._measure(metric)[1]), self._labelled
        entries = {_ARM: self._entry(metric, rows)}
        return ScoreTable(entries, labelled.keys[rows], ids=labelled.ids[rows], unit="messages")

    def versus(self, other: "LadderResults[Any]", *, confidence: float = 0.95) -> pd.DataFrame:
        """This ladder's gain over another on the same messages, paired message by message.

        Index ``measure``: ``difference``, ``low``, ``high``, ``p_value``, ``messages`` and
        ``verdict``. The intervals of the three measures hold together.

        >>> strict = ladder.replace(clarification_threshold=0.2)
        >>> strict.evaluate(texts, agents).versus(ladder.evaluate(texts, agents))
        """
        theirs = self._rows_in(other)
        measures = ("accuracy", "in_scope_accuracy", "out_of_scope_declined")
        over = {name: np.flatnonzero(self._measure(name)[1]) for name in measures}
        over = {name: rows for name, rows in over.items() if len(rows)}
        found = {}
        for name, rows in over.items():
            entries = {"this": self._entry(name, rows), "other": other._entry(name, theirs[rows])}
            table = ScoreTable(entries, self._labelled.keys[rows], unit="messages")
            gain = table.difference("this", "other", confidence=confidence, comparisons=len(over))
            found[name] = gain.value, gain.low, gain.high, gain.p_value, gain.n, gain.standing
        columns = ["difference", "low", "high", "p_value", "messages", "verdict"]
        return pd.DataFrame.from_dict(found, orient="index", columns=columns).rename_axis("measure")

    def summary(self) -> pd.DataFrame:
        """Index ``measure``: ``value``, its 95% interval ``low`` to ``high``, and ``messages``.

        ``messages`` is how many the measure is over. Repeats of one text count as one cluster.
        """
        shares = {measure: self.estimate(measure) for measure in self._measures}
        rows = {name: (one.value, one.low, one.high, one.n) for name, one in shares.items()}
        rows["calls"] = (self.calls, np.nan, np.nan, len(self))
        columns = ["value", "low", "high", "messages"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("measure")

    def to_frame(self) -> pd.DataFrame:
        """A row a message: text, expected, responder, rung, confidence, correct, and then
        ``calls``, and the ``fallback`` code and ``problem`` where selection failed, and ``outage``.

        Nobody is None. ``confidence`` runs from 0 to 1, and is NaN where no router spoke.
        """
        evidence, verdicts = self._evidence, self._verdicts
        routed, unresolved = evidence.first.given, verdicts.unresolved
        walked = pd.DataFrame(evidence.walked, columns=Walked._fields, dtype=object)
        walked.loc[routed, ["rung", "fallback", "problem"]] = ["auto_selection", None, None]
        unsure = ["desk_default", "escalation_failed", "No router was sure enough."]
        walked.loc[unresolved, ["rung", "fallback", "problem"]] = unsure
        outage = verdicts.outage
        walked.loc[outage, "problem"] = evidence.outages[outage]
        spoke_last = verdicts.escalated & evidence.second.given
        stated = np.where(spoke_last, evidence.second.confidence, evidence.first.confidence)
        names = self._names
        return pd.DataFrame(
            {
                "text": evidence.texts,
                "expected": pd.Series(names[self._expected], dtype=object),
                "responder": pd.Series(names[verdicts.responder], dtype=object),
                "rung": walked["rung"].astype(str),
                "confidence": np.where(
                    routed, stated / CERTAIN, walked["confidence"].astype(float)
                ),
                "correct": (verdicts.responder == self._expected) & ~outage,
                "calls": self._calls(),
                "fallback": walked["fallback"],
                "problem": walked["problem"],
                "outage": outage,
            }
        )

    def confusion(self) -> pd.DataFrame:
        """Counts, with a row for who should answer and a column for who did. Nobody is ``none``."""
        names = [*self._evidence.walker.agent_ids, NOBODY]
        counts = np.zeros((len(names), len(names)), dtype=int)
        scored = ~self._verdicts.outage
        np.add.at(counts, (self._expected[scored], self._verdicts.responder[scored]), 1)
        rows, columns = pd.Index(names, name="expected"), pd.Index(names, name="responder")
        return pd.DataFrame(counts, index=rows, columns=columns)

    def rungs(self) -> pd.DataFrame:
        """Index ``rung``, from the top: the ``messages`` it decided, their share and accuracy."""
        frame = self.to_frame()
        correct = frame["correct"].astype(float).mask(frame["outage"]).groupby(frame["rung"])
        counts = correct.size().reindex(RUNGS, fill_value=0)
        columns = {"messages": counts, "share": counts / len(self)}
        return pd.DataFrame({**columns, "accuracy": correct.mean().reindex(RUNGS)})

    def at(self, changes: Mapping[str, Any] | None = None, /, **fields: Any) -> Self:
        """The same messages under other thresholds, such as ``at(minimum_confidence=0.5)``.

        No router is asked about a message again. The reasoning router is asked about those that
        reach it for the first time.
        """
        ladder = self.ladder.replace(changes, **fields)
        asked = {
            (one.choice_option_limit, one.round_width > 0) for one in (self.policy, ladder.policy)
        }
        if len(asked) > 1:
            raise InputError(
                "choice_option_limit, or a round_width of 0, changes what a router is asked. "
                "Use ladder.replace(...).evaluate(texts, agents)."
            )
        return type(self)(ladder, self._evidence, self._labelled)

    def tradeoff(self, threshold: str = "clarification_threshold") -> pd.DataFrame:
        """The measures of :meth:`summary` as one threshold goes from 0 to 1,000,000 by 10,000.

        It asks no router, so it leaves out values that need second opinions not yet given.
        """
        if threshold not in THRESHOLDS:
            raise InputError(f"threshold is {threshold!r}. Choose from: {', '.join(THRESHOLDS)}.")
        rows = {}
        for value in sorted({*range(0, CERTAIN + 1, 10_000), getattr(self.policy, threshold)}):
            ladder = self.ladder.replace({threshold: PartsPerMillion(value)})
            if not self._evidence.lacking(ladder.policy).size:
                moved = LadderResults(ladder, self._evidence, self._labelled)
                shares = {name: moved._share(name) for name in moved._measures}
                rows[int(value)] = {**shares, "calls": moved.calls}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(threshold)

    @cached_property
    def _measures(self) -> dict[str, tuple[Flags, Flags]]:
        """For each measure, where it happened and which messages it is over."""
        responder, every = self._verdicts.responder, np.ones(len(self), dtype=bool)
        right, declined = responder == self._expected, responder == DECLINED
        in_scope = self._expected != DECLINED
        return {
            "accuracy": (right, every),
            "in_scope_accuracy": (right, in_scope),
            "in_scope_declined": (declined, in_scope),
            "out_of_scope_declined": (declined, ~in_scope),
            "answered_accuracy": (right, ~declined | self._verdicts.outage),
            "decline_rate": (declined, every),
            "fallback_rate": (self._verdicts.unresolved | self._evidence.always_falls_back, every),
            "outage_rate": (self._verdicts.outage, every),
        }

    def _measure(self, name: str) -> tuple[Flags, Flags]:
        if name not in self._measures:
            raise InputError(f"There is no share called {name!r}. {suggest(name, self._measures)}")
        return self._measures[name]

    def _unscored(self, measure: str) -> Flags:
        return self._verdicts.outage & (measure not in _COUNTING_OUTAGES)

    def _share(self, measure: str) -> float:
        happened, among = self._measure(measure)
        counted = happened[among & ~self._unscored(measure)]
        return float(counted.mean()) if len(counted) else np.nan

    def _entry(self, measure: str, rows: Any) -> Entry:
        scores = np.where(self._unscored(measure), np.nan, self._measure(measure)[0])
        return Entry(
            scores[rows],
            spend={"calls": self.calls},
            seen=self._labelled.share_seen,
            why_missing=f"{self._commonest_outage()} Evaluate again, which asks only about those.",
        )

    def _commonest_outage(self) -> str:
        causes = Counter(self._evidence.outages[self._verdicts.outage])
        return str(causes.most_common(1)[0][0]) if causes else ""

    def _rows_in(self, other: object) -> Any:
        """Where each of these messages is in the other results."""
        remedy = "Give another ladder's evaluate(texts, agents) on the same messages."
        if not isinstance(other, LadderResults):
            raise InputError(f"other is a {type(other).__name__}. {remedy}")
        rows = pd.Index(other._labelled.ids).get_indexer(pd.Index(self._labelled.ids))
        if len(other) != len(self) or (rows < 0).any():
            shared = f"{(rows >= 0).sum():,} of their {len(self):,} and {len(other):,} messages"
            raise InputError(f"The two results share only {shared}. {remedy}")
        differ = self._names[self._expected] != other._names[other._expected[rows]]
        if differ.any():
            text = self._labelled.texts[differ.argmax()]
            raise InputError(f"The two results expect different agents for {text!r:.80}. {remedy}")
        return rows

    @property
    def _names(self) -> Any:
        return np.array([*self._evidence.walker.agent_ids, None], dtype=object)

    def _calls(self) -> Numbers:
        return self._evidence.calls(self._verdicts)
