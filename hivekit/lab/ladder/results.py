"""How a ladder did on labelled messages."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import CERTAIN, NOBODY, RUNGS, RoutingPolicy
from hivekit.lab.ladder.evidence import DECLINED, Evidence, Flags, Numbers, Walked
from hivekit.lab.statistics import Estimate, proportion

if TYPE_CHECKING:
    from hivekit.lab.ladder.ladder import Ladder

THRESHOLDS = (
    "clarification_threshold",
    "minimum_confidence",
    "high_impact_threshold",
    "high_impact_minimum_confidence",
)


class LadderResults:
    """A ladder's responses to labelled messages, with the raw evaluations behind them.

    A message is *in scope* if some agent should answer it, and *out of scope* if nobody should.
    Declining is correct out of scope and wrong in scope. A share of no messages is NaN.
    """

    def __init__(
        self, ladder: "Ladder", evidence: Evidence, expected: Numbers, notes: Sequence[str] = ()
    ) -> None:
        self.ladder = ladder
        """The ladder that responds as these results say."""
        self.notes = tuple(notes)
        """What to know before quoting these figures."""
        self._evidence = evidence.completed_for(ladder.policy)
        self._expected = expected
        self._verdicts = self._evidence.judge(ladder.policy)

    def __len__(self) -> int:
        return len(self._expected)

    def __repr__(self) -> str:
        return f"<LadderResults: {self.accuracy:.1%} right of {len(self):,} messages>"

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
    def calls(self) -> float:
        """The mean number of router or selector answers that a message needs."""
        return float(self._calls().mean())

    def estimate(self, measure: str) -> Estimate:
        """One share of :meth:`summary` with its interval, as ``hk.expect`` takes it."""
        measures = self._measures()
        if measure not in measures:
            raise InputError(f"There is no share called {measure!r}. {suggest(measure, measures)}")
        happened, among = measures[measure]
        return proportion(happened[among], self._evidence.repeats[among])

    def summary(self) -> pd.DataFrame:
        """Index ``measure``: ``value``, its 95% interval ``low`` to ``high``, and ``messages``.

        ``messages`` is how many the measure is over. Repeats of one text count as one cluster.
        """
        shares = {measure: self.estimate(measure) for measure in self._measures()}
        rows = {name: (one.value, one.low, one.high, one.n) for name, one in shares.items()}
        rows["calls"] = (self.calls, np.nan, np.nan, len(self))
        columns = ["value", "low", "high", "messages"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("measure")

    def to_frame(self) -> pd.DataFrame:
        """A row a message: text, expected, responder, rung, confidence, correct, and then
        ``calls``, and the ``fallback`` code and ``problem`` where selection failed.

        Nobody is None. ``confidence`` runs from 0 to 1, and is NaN where no router spoke.
        """
        evidence, verdicts = self._evidence, self._verdicts
        routed, unresolved = evidence.first.given, verdicts.unresolved
        walked = pd.DataFrame(evidence.walked, columns=Walked._fields, dtype=object)
        walked.loc[routed, ["rung", "fallback", "problem"]] = ["auto_selection", None, None]
        unsure = ["desk_default", "escalation_failed", "No router was sure enough."]
        walked.loc[unresolved, ["rung", "fallback", "problem"]] = unsure
        spoke_last = verdicts.escalated & evidence.second.given
        stated = np.where(spoke_last, evidence.second.confidence, evidence.first.confidence)
        names = np.array([*evidence.walker.team.agent_ids, None], dtype=object)
        return pd.DataFrame(
            {
                "text": evidence.texts,
                "expected": pd.Series(names[self._expected], dtype=object),
                "responder": pd.Series(names[verdicts.responder], dtype=object),
                "rung": walked["rung"].astype(str),
                "confidence": np.where(
                    routed, stated / CERTAIN, walked["confidence"].astype(float)
                ),
                "correct": verdicts.responder == self._expected,
                "calls": self._calls(),
                "fallback": walked["fallback"],
                "problem": walked["problem"],
            }
        )

    def confusion(self) -> pd.DataFrame:
        """Counts, with a row for who should answer and a column for who did. Nobody is ``none``."""
        names = [*self._evidence.walker.team.agent_ids, NOBODY]
        counts = np.zeros((len(names), len(names)), dtype=int)
        np.add.at(counts, (self._expected, self._verdicts.responder), 1)
        rows, columns = pd.Index(names, name="expected"), pd.Index(names, name="responder")
        return pd.DataFrame(counts, index=rows, columns=columns)

    def rungs(self) -> pd.DataFrame:
        """Index ``rung``, from the top: the ``messages`` it decided, their share and accuracy."""
        correct = self.to_frame().groupby("rung")["correct"]
        counts = correct.size().reindex(RUNGS, fill_value=0)
        columns = {"messages": counts, "share": counts / len(self)}
        return pd.DataFrame({**columns, "accuracy": correct.mean().reindex(RUNGS)})

    def at(self, changes: Mapping[str, Any] | None = None, /, **fields: Any) -> "LadderResults":
        """The same messages under other thresholds, such as ``at(minimum_confidence=500_000)``.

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
        return LadderResults(ladder, self._evidence, self._expected, self.notes)

    def tradeoff(self, threshold: str = "clarification_threshold") -> pd.DataFrame:
        """The measures of :meth:`summary` as one threshold goes from 0 to 1,000,000 by 10,000.

        It asks no router, so it leaves out values that need second opinions not yet given.
        """
        if threshold not in THRESHOLDS:
            raise InputError(f"threshold is {threshold!r}. Choose from: {', '.join(THRESHOLDS)}.")
        rows = {}
        for value in sorted({*range(0, CERTAIN + 1, 10_000), getattr(self.policy, threshold)}):
            ladder = self.ladder.replace({threshold: value})
            if not self._evidence.lacking(ladder.policy).size:
                moved = LadderResults(ladder, self._evidence, self._expected)
                shares = {name: _mean(*pair) for name, pair in moved._measures().items()}
                rows[value] = {**shares, "calls": moved.calls}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(threshold)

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
            "answered_accuracy": (right, ~declined),
            "decline_rate": (declined, every),
            "fallback_rate": (self._verdicts.unresolved | self._evidence.always_falls_back, every),
        }

    def _share(self, measure: str) -> float:
        return _mean(*self._measures()[measure])

    def _calls(self) -> Numbers:
        return self._evidence.calls(self._verdicts)


def _mean(happened: Flags, among: Flags) -> float:
    return float(happened[among].mean()) if among.any() else np.nan
