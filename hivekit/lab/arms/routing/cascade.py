"""Cheap calls first, going on while the answer is in doubt."""

from collections.abc import Sequence, Set
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from hivekit.lab.arms.base import Decision, Decisions
from hivekit.lab.arms.routing.agreement import Replies, gain_terms, weighed
from hivekit.lab.arms.routing.budgets import Budgeted, Frontier, worthwhile
from hivekit.lab.arms.routing.cascade_search import CascadeSearch, Step, samples_of
from hivekit.lab.arms.routing.features import QuestionText
from hivekit.lab.rooms import Chunk, Offer, Room, Rooms
from hivekit.lab.rooms.chunk import Flags, Floats, Ints

Plan = tuple[Step, ...]


class CascadeFit(Frontier):
    plans: tuple[Plan, ...]

    @model_validator(mode="after")
    def _one_cost_for_each_plan(self) -> Self:
        if not len(self.costs) == len(self.plans) > 0 or not all(self.plans):
            raise ValueError("each plan needs a cost and at least one step")
        return self


class Cascade(Budgeted, tag="Cascade"):
    """Asks cheap members first, and goes on while that is worth its price, within a mean cost.

    It learns whom to ask, in what order, and when to stop: from who agrees with whom, from stated
    confidence, and from the question. A member with samples may be asked more than once. The
    likeliest of the answers heard is given. Each call is a round.

    >>> cascade = hk.arms.Cascade(max_cost=9).fit(train)
    >>> print(cascade.describe())
    """

    max_calls: int = Field(default=6, ge=1, le=20)
    """The most calls in any one room."""
    fitted: CascadeFit | None = Field(default=None, repr=False)
    """What :meth:`fit` learnt."""

    def needs(self) -> Set[Offer]:
        return {"answers"}

    def learn(self, rooms: Rooms) -> CascadeFit:
        lesson = self._lesson(rooms)

        def by_member(table: Floats | Ints) -> Floats:
            return np.ascontiguousarray(table[:, :, : self.max_calls].transpose(1, 2, 0))

        chunk, columns = lesson.chunk, lesson.columns
        found = CascadeSearch(
            answers=by_member(chunk.samples[:, columns]).astype(np.int32),
            scores=by_member(lesson.scores),
            confidences=by_member(_confidences(chunk)[:, columns]),
            forecasts=np.ascontiguousarray(lesson.held_out.T),
            costs=np.ascontiguousarray(lesson.costs.T),
            most_calls=self.max_calls,
        ).plans()
        costs = [lesson.safe_cost(plan.costs) for plan in found]
        plans = worthwhile(costs, [plan.scores.mean() for plan in found])
        return CascadeFit(
            **lesson.fields,
            costs=[costs[plan] for plan in plans],
            plans=[found[plan].steps for plan in plans],
        )

    def decide(self, room: Room) -> Decision:
        fit = self._fit
        plan = fit.plans[fit.plans_for([room.seed], self.max_cost)[0]]
        forecasts = fit.forecast.chances([QuestionText.in_room(room)], [room.seed]).T
        answers: list[str | None] = []
        codes, confidences = np.full((len(plan), 1), -1), np.full((len(plan), 1), np.nan)
        for at, step in enumerate(plan):
            member, answer = fit.members[step.member], None
            if member in room.members and room.samples_left(member):
                reading = room.ask(member)
                answer = reading.favourite
                confidences[at] = np.nan if reading.confidence is None else reading.confidence
            answers.append(answer)
            codes[at] = -1 if answer is None else answers.index(answer)
            best, chance, going = _after(plan[: at + 1], codes, confidences, forecasts)
            if not going[0]:
                break
        if not room.calls:
            return Decision(None, "absent")
        said = ", then ".join(
            f"{one.member} " + (f"said {one.favourite}" if one.favourite else "gave no answer")
            for _, one in room.heard
        )
        answer = answers[best[0]]
        verdict = f" {answer} has a {chance[0]:.0%} chance of being right." if answer else ""
        stop = " Another call was not worth its cost." if step is not plan[-1] else ""
        return Decision(answer, reason=f"{said}.{verdict}{stop}")

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        fit = self._fit
        forecasts, stated = (
            fit.forecast.chances(QuestionText.in_chunk(chunk), chunk.seeds).T,
            _confidences(chunk),
        )
        choice, asked = np.full(len(chunk), -1), np.zeros(chunk.favourites.shape, dtype=np.int32)
        plan_of = fit.plans_for(chunk.seeds, self.max_cost)
        for number in np.unique(plan_of):
            plan, rows = fit.plans[number], np.flatnonzero(plan_of == number)
            order = tuple(step.member for step in plan)
            columns, samples = fit.columns(chunk)[[*order]], np.array(samples_of(order))
            made = (samples < chunk.sample_counts[:, columns]).T
            held = samples.clip(max=chunk.samples.shape[2] - 1)
            answers = np.where(made, chunk.samples[:, columns, held].T, -1)
            confidences = np.where(made, stated[:, columns, held].T, np.nan)
            for at, column in enumerate(columns):
                asked[rows, column] += made[at, rows]
                known = answers[:, rows], confidences[:, rows], forecasts[:, rows]
                best, _, going = _after(plan[: at + 1], *known)
                choice[rows] = answers[best, rows]
                rows = rows[going]
            # Asking for one who is not there marks a room with no call as absent.
            asked[(plan_of == number) & ~asked.any(axis=1), columns[0]] = 1
        return Decisions.asking(chunk, choice, asked, (asked * chunk.here).sum(axis=1))

    def describe(self) -> str:
        plan, mixed = self._fit.mixture(self.max_cost)
        shares = {plan: 1 - mixed, plan + 1: mixed}
        shown = {number: share for number, share in shares.items() if share >= 0.005}
        lines = []
        for number, share in shown.items():
            if len(shown) > 1:
                lines.append(f"For {share:.0%} of questions, drawn by lot to meet the budget:")
            lines += self._lines(self._fit.plans[number])
        closing = (
            "It judges doubt by who agrees, how sure they say they are, and the question, "
            "and gives the likeliest answer that it has heard."
        )
        return "\n".join([*lines, closing])

    def reduces_to(self, rooms: Rooms) -> str | None:
        plans = self._plans() if self.fitted else ()
        if len(plans) == 1 and len(plans[0]) == 1:
            return f"Solo({self._members_asked()[0]!r}), as no second call pays within its budget"
        return None

    @property
    def _fit(self) -> CascadeFit:
        if self.fitted is None:
            raise self._unfitted_error()
        return self.fitted

    @property
    def _most_samples(self) -> int:
        return self.max_calls

    def _plans(self) -> Sequence[Plan]:
        plan, mixed = self._fit.mixture(self.max_cost)
        return self._fit.plans[plan : plan + 1 + bool(mixed)]

    def _members_asked(self) -> Sequence[str]:
        return [self._fit.members[step.member] for plan in self._plans() for step in plan]

    def _lines(self, plan: Plan) -> list[str]:
        lines, before = [], 1.0
        for at, step in enumerate(plan):
            again = " again" * any(one.member == step.member for one in plan[:at])
            name, price = self._fit.members[step.member], self._fit.prices[step.member]
            ask = "If still in doubt, ask" if step.reached < before else "Ask"
            share = f"{step.reached:.0%}" if step.reached >= 0.01 else "under 1%"
            reach = f": {share} of questions" * (step.reached < 1)
            lines.append(f"{at + 1}. {ask} {name}{again}, at {price:g} a call{reach}.")
            before = step.reached
        return lines


def _after(
    steps: Plan, answers: Ints, confidences: Floats, forecasts: Floats
) -> tuple[Ints, Floats, Flags]:
    """After these calls in each room: the best call, its chance, and whether to go on."""
    last, asked = steps[-1], [step.member for step in steps]
    calls = np.argsort(asked, kind="stable")
    members = sorted(asked)
    replies = Replies(members, answers[calls], confidences[calls], forecasts[members])
    best, chance = replies.likeliest(np.array(last.weights))
    going = np.zeros(len(best), dtype=bool)
    if last.gain_weights:
        terms = gain_terms(chance, forecasts[asked], forecasts[last.strongest_left])
        going = weighed(last.gain_weights, terms) > last.least_gain
    return calls[best], chance, going


def _confidences(chunk: Chunk) -> Floats:
    """The probability that each answer was given by its own member, by room, member and sample."""
    record = chunk.record
    own = np.full(chunk.samples.shape, np.nan) if record.confidences is None else record.confidences
    if record.probabilities is not None:
        stated = np.take_along_axis(record.probabilities, chunk.samples[..., None], axis=3)[..., 0]
        own = np.where(np.isnan(record.probabilities).all(axis=3), own, np.nan_to_num(stated))
    return np.where(chunk.samples >= 0, own, np.nan)
