"""The analyses of a history, each one call."""

from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd

from hivekit.lab.history import comparison
from hivekit.lab.history.analysis import losses, minds, performance, rounds, spending, talk
from hivekit.lab.history.analysis.grouping import By
from hivekit.lab.history.comparison import GroupComparison
from hivekit.lab.history.joined import JoinedFrames
from hivekit.lab.verdicts import ScoreTable

Result = TypeVar("Result")


class Analyses:
    """The part of :class:`History` that answers questions about its frames."""

    frames: JoinedFrames

    def accuracy(self, by: By = "policy") -> pd.DataFrame:
        """The share of episodes, or of a desk's posts, that were right.

        A log's own verdict stands. Otherwise the final answer counts, and no answer is wrong.
        ``unscored`` counts those with a truth that are unfinished or met an outage.

        >>> history.accuracy(by="subject")
        """
        return self._scored(lambda f: performance.accuracy(f.scores, f.groups, by))

    def compare(
        self, first: Any = None, second: Any = None, *, by: str = "policy", on: str = "accuracy"
    ) -> GroupComparison:
        """Two groups, paired by question or message. With just two, they need not be named.

        ``on`` is "accuracy", "turns", "calls", "tokens" or "cost". The last three count what a
        group needs, so a reply that came from the cache counts as if it had been bought.

        >>> history.compare("strict", "lenient", by="arm", on="cost").difference
        """
        return self._scored(lambda f: comparison.compare(f, first, second, by, on))

    def score_table(self, metric: str = "accuracy", by: str | None = None) -> ScoreTable:
        """The scores that ``hk.expect`` judges, by the label ``arm`` or else by policy.

        >>> history.score_table().versus("strict")
        """
        return self._scored(lambda f: comparison.score_table(f, metric, by))

    def by_round(self, by: By = None) -> pd.DataFrame:
        """After each round: accuracy, agreement, and the mean replies, tokens and cost so far.

        ``accuracy`` is that of a vote, and ``agreement`` the share of seats in the largest camp. An
        episode that has ended stays in the later rounds as it was, and is no longer ``running``.
        A tie goes to the seat that answered first, while on :meth:`rooms` it is drawn.

        >>> history.by_round(by="team")[["accuracy", "agreement", "replies"]]
        """
        return self._graded(
            lambda f: rounds.by_round(f.courses, f["finals"], f["turns"], f["calls"], f.groups, by)
        )

    def votes(self) -> pd.DataFrame:
        """For each finished episode: a vote on the first turns, and the final answer.

        That is the decision or, where an imported log states none, a vote on the last answers.
        A tie goes to the seat that answered first, and no answer counts as wrong.

        >>> history.votes().query("vote_correct and not final_correct")
        """
        return self._graded(lambda f: rounds.votes(f.courses, f["finals"]))

    def vote_versus_final(self, by: By = None) -> pd.DataFrame:
        """The accuracy of both sides of :meth:`votes`, and the paired gain from talking.

        >>> history.vote_versus_final()[["difference", "low", "high"]]
        """
        return rounds.vote_versus_final(self.votes(), self.frames.groups, by)

    def flips(self) -> pd.DataFrame:
        """Each time that a seat changed its answer. A turn without one changes nothing.

        >>> history.flips().query("was_correct")
        """
        steps = self._graded(lambda f: minds.steps(f.courses))
        return steps[steps["before"] != steps["answer"]].reset_index(drop=True)

    def flip_rates(self, by: By = None) -> pd.DataFrame:
        """How often a seat's next answer differs from its last.

        ``right_to_wrong`` is out of the right answers that another followed, and ``wrong_to_right``
        out of the wrong ones. ``conformed`` is out of the times that the other seats' latest
        answers in earlier rounds had one clear leader, which was not the seat's own.

        >>> history.flip_rates(by="seat")
        """
        return self._graded(lambda f: minds.flip_rates(minds.steps(f.courses), f.groups, by))

    def peer_pressure(self, by: By = None) -> pd.DataFrame:
        """How often a right answer is given up, by the number of peers ``against`` it.

        >>> history.peer_pressure()["rate"]
        """
        return self._graded(lambda f: minds.peer_pressure(minds.steps(f.courses), f.groups, by))

    def influence(self, by: By = None) -> pd.DataFrame:
        """Who moves whom: how often a ``seat`` took up the answer of a ``mover`` who disagreed.

        Each peer who held that answer gets the credit, so this shows association and not cause.

        >>> history.influence()["rate"].unstack()
        """
        return self._graded(lambda f: minds.influence(f.courses, f.groups, by))

    def losses(self) -> pd.DataFrame:
        """For each wrong episode, the ``turn`` at which the right answer was lost, and the cause.

        It was "given up" by the last seat to hold it; or held to the end, but "outvoted" or left
        "undecided"; or it "never came up". With no truth or no answers, the cause is "unknown".

        >>> history.losses().query("cause == 'given up'")
        """
        return self._graded(lambda f: losses.losses(f.courses, f["finals"]))

    def loss_rates(self, by: By = None) -> pd.DataFrame:
        """The share of :meth:`losses` with each cause.

        >>> history.loss_rates().loc["never came up"]
        """
        return losses.loss_rates(self.losses(), self.frames.groups, by)

    def parse_failures(self, by: By = "policy") -> pd.DataFrame:
        """The share of replies with no valid marker or, in an imported log, no answer found.

        >>> history.parse_failures(by="seat")
        """
        f = self.frames
        return performance.parse_failures(f["turns"], f["traces"], f["answers"], f.groups, by)

    def outcomes(self, by: By = "policy") -> pd.DataFrame:
        """The share of episodes with each outcome.

        >>> history.outcomes(by=None).loc["converged"]
        """
        return performance.outcomes(self.frames.groups, by)

    def turns_to_quorum(self, by: By = "policy") -> pd.DataFrame:
        """How many finished deliberations saw exactly one option carry, and their mean turn.

        >>> history.turns_to_quorum(by="quorum.threshold")
        """
        return performance.turns_to_quorum(self.frames["standings"], self.frames.groups, by)

    def costs(self, by: By = ("seat", "role")) -> pd.DataFrame:
        """Calls, with the tokens and cost that were needed, and those that were paid for.

        A cached reply is needed but not paid for. A total is missing if a part is.

        >>> history.costs(by="policy")[["cost", "paid_cost"]]
        """
        return spending.costs(self.frames["calls"], self.frames.groups, by)

    def floor_share(self, by: By = "seat") -> pd.DataFrame:
        """A seat's share of the agents' messages, as a mean over the episodes that it sat in.

        >>> history.floor_share()["share"]
        """
        return talk.floor_share(self.frames["messages"], self.frames.groups, by)

    def interactions(self, by: By = None) -> pd.DataFrame:
        """In how many messages each speaker cites, objects to, silences or refers to each other.

        An objection silences if the policy then strikes its target's backing. To refer is to
        ``@mention``, address or hand over to. What a speaker does to itself is not counted.

        >>> history.interactions()["count"].unstack()
        """
        f = self.frames
        links = talk.links(f["episodes"], f["messages"], f["traces"], f["standings"])
        return talk.interactions(links, f.groups, by)

    def repetition(self, by: By = "seat", *, overlap: float = 0.8) -> pd.DataFrame:
        """How often a message after a seat's first says again what that seat has said.

        It does if the share ``overlap`` of its three-word phrases are in the seat's earlier ones.

        >>> history.repetition(overlap=0.6)
        """
        return talk.repetition(self.frames["messages"], self.frames.groups, by, overlap)

    def private_facts(self, *, match: talk.Matcher | None = None) -> pd.DataFrame:
        """Each fact in the label ``private_facts``, and the message in which its holder told it.

        By default a message tells a fact if it has 60% of the fact's numbers and longer words,
        other than those of the task. That misses a paraphrase: ``match(fact, text)`` replaces it.

        >>> history.private_facts(match=lambda fact, text: fact in text)
        """
        return talk.private_facts(self.frames["episodes"], self.frames["messages"], match)

    def disclosure(self, by: By = "policy", *, match: talk.Matcher | None = None) -> pd.DataFrame:
        """The share of :meth:`private_facts` that were told.

        >>> history.disclosure(by="arm")
        """
        return self.frames.groups.rate(self.private_facts(match=match), by, "disclosed")

    def _graded(self, work: Callable[[JoinedFrames], Result]) -> Result:
        """The result of work that rests on the answers found, with any warning about those."""
        try:
            return work(self.frames)
        finally:
            self.frames.warn_of_grading()

    def _scored(self, work: Callable[[JoinedFrames], Result]) -> Result:
        """The same for work on scores, which rest on the answers only if a log has no verdicts."""
        try:
            return work(self.frames)
        finally:
            if self.frames.has_unscored:
                self.frames.warn_of_grading()
