"""How members change their minds, as learnt from recorded debates."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from random import Random
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field

from hivekit.core.debate.stopping import Answers, backed
from hivekit.core.debate.topologies import peers_of
from hivekit.core.deliberation import SeatView
from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.lab.participants.base import Member, Participant
from hivekit.lab.questions.seen import Seen
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.debates import Course, courses_of

TERMS = (
    "own answer",
    "share of peers",
    "any peer",
    "right answer",
    "new answer",
    "new answer when opposed",
    "no answer",
    "no answer again",
    "no answer when opposed",
)
_NEW = "\0new"
_PENALTY = 0.05
_GOLD_PENALTY = 0.1
_ROLLS = 5

Terms = tuple[float, ...]


class Minds(Value):
    """The weight of each of the terms."""

    with_gold: dict[str, float]
    without_gold: dict[str, float]


class Learned(Participant, tag="Learned"):
    """Members who keep or change their answers as those of some recorded debates did.

    A member's next answer is drawn from a conditional logit over its own last answer, each of its
    peers', a new one and none. Results that rest on it are a model's prediction, and say so.

    >>> minds = hk.participants.Learned().fit(debates)
    >>> hk.arms.Debate(rounds=5, topology="ring", participant=minds)
    """

    drawn_to_gold: bool = True
    """Whether the modelled members find the right answer more persuasive, as real ones do. The arm
    hears only their answers. Off, and in a Hive, the gold plays no part."""
    fitted: Minds | None = Field(default=None, repr=False)
    """What :meth:`fit` learnt."""
    seen: Seen = Field(default=Seen(), repr=False)
    """The questions that it was fitted on."""

    def fit(self, debates: Rooms) -> Self:
        """A copy fitted on recorded debates."""
        courses = courses_of(debates, "Learned.fit")
        questions = len(set(debates.identities.tolist()))
        minds = Minds(
            with_gold=_fit(courses, questions, with_gold=True),
            without_gold=_fit(courses, questions, with_gold=False),
        )
        return self.replace(fitted=minds, seen=self.seen.including(debates))

    def weights(self) -> "pd.Series[float]":
        """How much each term adds to the log odds of an answer."""
        return pd.Series(self._weights(self.drawn_to_gold), name="weight")

    def next_round(
        self,
        answers: Mapping[str, str | None],
        peers: Mapping[str, Sequence[str]],
        *,
        options: Sequence[str],
        gold: str | None,
        seed: object,
    ) -> dict[str, str | None]:
        """Each member's next answer. With no ``options``, a new answer is unlike any other."""
        drawn = {}
        for member, own in answers.items():
            heard = [answers[peer] for peer in peers[member]]
            luck = Random(f"{seed} {member}")
            drawn[member] = self._draw(own, heard, options, gold, luck)
        return drawn

    def evaluate(self, debates: Rooms) -> pd.DataFrame:
        """How well it predicts debates that it was not fitted on, beside two simple rules.

        ``next_answer`` is how often the likeliest next answer was the one given. The other columns
        describe the last round, rolled forward from the first, beside what was ``recorded``.
        """
        if share := self.seen.share_of(debates):
            raise InputError(
                f"Learned was fitted on {share:.0%} of these debates' questions. Split them with "
                "`train, test = debates.split()`, fit on train and evaluate on test."
            )
        courses = courses_of(debates, "Learned.evaluate")
        changes = [change for course in courses for change in _changes(course)]
        rolled = [(c, self._rolled(c, roll)) for c in courses for roll in range(_ROLLS)]
        predictions: dict[str, tuple[Answers, Sequence[tuple[Course, Answers]]]] = {
            "recorded": ([], [(c, c.rounds[-1]) for c in courses]),
            "learned": ([self._likeliest(*change[:3]) for change in changes], rolled),
            "nobody changes": ([own for own, *_ in changes], [(c, c.rounds[0]) for c in courses]),
            "everyone joins the plurality": (
                [backed([own, *heard], 0) or own for own, heard, *_ in changes],
                [(c, [backed(c.rounds[0], 0) or own for own in c.rounds[0]]) for c in courses],
            ),
        }
        rows = {}
        for name, (guesses, endings) in predictions.items():
            hits = [guess == change[3] for guess, change in zip(guesses, changes, strict=False)]
            rows[name] = {"next_answer": np.mean(hits) if hits else math.nan, **_describe(endings)}
        return pd.DataFrame.from_dict(rows, orient="index")

    def speak(self, me: Member, view: SeatView) -> str:
        """Back its first answer, and then whichever it draws from what the room backs."""
        latest: dict[str, str | None] = {}
        for trace in view.traces:
            if trace.kind in ("propose", "support") and trace.agent_id:
                latest[trace.agent_id] = trace.topic
        mine = [trace.sequence for trace in view.traces if trace.agent_id == me.name]
        carrying = [s.topic for s in view.standings if s.carries(me.policy.quorum)]
        if view.phase == "commit" and len(carrying) == 1:
            return f"!commit #{carrying[0]} ^{view.messages[-1].sequence}"
        own = latest.pop(me.name, me.favourite)
        choice = own
        if mine and view.visibility != "blind":
            luck = Random(f"{me.seed} {me.name} {mine[-1]}")
            choice = self._draw(own, list(latest.values()), list(me.scores), None, luck)
        if choice is None:
            return "I have no answer."
        tabled = [t.sequence for t in view.traces if t.kind == "propose" and t.topic == choice]
        backing = f"!support #{choice} ^{tabled[0]}" if tabled else f"!propose #{choice}"
        withdraws = mine and own not in (None, choice)
        return f"!refute #{own} ^{mine[-1]} I withdraw.\n{backing}" if withdraws else backing

    def _weights(self, with_gold: bool) -> dict[str, float]:
        if self.fitted is None:
            raise InputError("Learned has not been fitted. Use Learned().fit(debates).")
        return self.fitted.with_gold if with_gold else self.fitted.without_gold

    def _odds(self, own: str | None, heard: Answers, gold: str | None) -> dict[str | None, float]:
        gold = gold if self.drawn_to_gold else None
        weights = [self._weights(gold is not None)[term] for term in TERMS]
        return {
            answer: math.exp(
                sum(weight * term for weight, term in zip(weights, terms, strict=True))
            )
            for answer, terms in _candidates(own, heard, gold).items()
        }

    def _likeliest(self, own: str | None, heard: Answers, gold: str | None) -> str | None:
        odds = self._odds(own, heard, gold)
        return max(odds, key=odds.__getitem__)

    def _draw(
        self,
        own: str | None,
        heard: Answers,
        options: Sequence[str],
        gold: str | None,
        luck: Random,
    ) -> str | None:
        odds = self._odds(own, heard, gold)
        (answer,) = luck.choices(list(odds), list(odds.values()))
        if answer != _NEW:
            return answer
        if not options:
            return f"other-{luck.getrandbits(24):06x}"
        return luck.choice(sorted(set(options) - odds.keys()) or [own or min(options)])

    def _rolled(self, course: Course, roll: int) -> Answers:
        answers = dict(zip(course.members, course.rounds[0], strict=True))
        peers = peers_of(course.topology, course.members)
        for number in range(1, len(course.rounds)):
            seed = (course.seed, roll, number)
            answers = self.next_round(
                answers, peers, options=course.options, gold=course.gold, seed=seed
            )
        return list(answers.values())


def _candidates(own: str | None, heard: Answers, gold: str | None) -> dict[str | None, Terms]:
    """The terms of each thing that a member might say next. The gold counts only once said."""
    backers, size = Counter(heard), max(1, len(heard))
    opposed = (len(heard) - backers[own] * (own is not None)) / size
    said = sorted({answer for answer in (own, *heard) if answer is not None})
    return {
        **{a: (a == own, backers[a] / size, a in backers, a == gold, 0, 0, 0, 0, 0) for a in said},
        _NEW: (0, 0, 0, 0, 1, opposed, 0, 0, 0),
        None: (0, 0, 0, 0, 0, 0, 1, own is None, opposed),
    }


def _changes(course: Course) -> Iterator[tuple[str | None, Answers, str | None, str | None]]:
    """For each member and later round: its last answer, its peers', the gold, and its next one."""
    peers = peers_of(course.topology, course.members)
    for earlier, later in pairwise(course.rounds):
        said = dict(zip(course.members, earlier, strict=True))
        for member, answer in zip(course.members, later, strict=True):
            yield said[member], [said[peer] for peer in peers[member]], course.gold, answer


def _fit(courses: Sequence[Course], questions: int, *, with_gold: bool) -> dict[str, float]:
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    cases: Counter[tuple[tuple[Terms, ...], int]] = Counter()
    for course in courses:
        for own, heard, gold, answer in _changes(course):
            offered = _candidates(own, heard, gold if with_gold else None)
            taken = list(offered).index(answer if answer in offered else _NEW)
            cases[tuple(offered.values()), taken] += 1
    width = max(len(offered) for offered, _ in cases)
    terms, barred = np.zeros((len(cases), width, len(TERMS))), np.full((len(cases), width), -1e9)
    for row, (rows, _) in enumerate(cases):
        terms[row, : len(rows)], barred[row, : len(rows)] = rows, 0
    chosen = np.arange(len(cases)), np.array([taken for _, taken in cases])
    counts = np.array(list(cases.values()))
    penalties = np.full(len(TERMS), _PENALTY)
    # The gold's pull is a trait of questions, so many replies to one question tell little of it.
    penalties[TERMS.index("right answer")] += _GOLD_PENALTY * counts.sum() / questions

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(terms @ weights + barred, axis=1)
        expected = np.einsum("cw,cwt->ct", np.exp(logs), terms)
        slope = 2 * penalties * weights - counts @ (terms[chosen] - expected)
        return penalties @ weights**2 - counts @ logs[chosen], slope

    best = minimize(loss, np.zeros(len(TERMS)), jac=True, method="L-BFGS-B").x
    return dict(zip(TERMS, best.round(6).tolist(), strict=True))


def _describe(endings: Sequence[tuple[Course, Answers]]) -> dict[str, float]:
    rows = []
    for course, answers in endings:
        votes = Counter(answer for answer in answers if answer is not None)
        leading = [answer for answer, count in votes.items() if count == max(votes.values())]
        vote = (course.gold in leading) / max(1, len(leading))
        rows.append((vote, votes[course.gold or ""] / len(answers), backed(answers, 1) is not None))
    names = ("vote_accuracy", "member_accuracy", "unanimous")
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))
