"""The search itself."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from hivekit.core.errors import InputError
from hivekit.core.values import PolicyError, Value, explained
from hivekit.host.limits import LimitReached
from hivekit.host.progress import is_watched, last_attempt, watching
from hivekit.host.store import StoreLike
from hivekit.host.tasks.calls import dispatchable
from hivekit.lab.arms import Arm, Fittable, Solo
from hivekit.lab.arms import baselines as simple_baselines
from hivekit.lab.arms.base import SearchSpace
from hivekit.lab.arms.custom import Arms, as_arm, named_arms
from hivekit.lab.rooms import Rooms
from hivekit.lab.running.cells import Engine
from hivekit.lab.running.progress import ProgressBar
from hivekit.lab.running.runner import ready
from hivekit.lab.studies.compare import compare
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.results.measures import caps_of, over_the_cap
from hivekit.lab.studies.results.results import column_for
from hivekit.lab.studies.sweep import cell_name
from hivekit.lab.studies.tuning.scoring import HOPELESS, FoldScorer, Goal, Score
from hivekit.lab.studies.tuning.space import Proposer, Settings, space_for
from hivekit.lab.studies.tuning.tuned import TO_MATCH, Trial, Tuned, finalised
from hivekit.lab.verdicts.caveats import Caveat, IncompleteWarning, listed

BATCH = 4
"""Trials scored together. It is fixed, so that the number of workers cannot change the search."""

Cost = Literal["calls", "rounds", "cost", "tokens"]


class _Options(Value):
    max_calls: float | None = Field(gt=0)
    max_cost: float | None = Field(gt=0)
    tolerance: float = Field(ge=0, lt=1)
    cost: Cost | None
    trials: int = Field(ge=1, le=100_000)
    seed: int = Field(ge=0, lt=2**32)


@dispatchable("sweep")
def tune(
    rooms: Rooms,
    arm: Arm,
    space: SearchSpace | None = None,
    *,
    max_calls: float | None = None,
    max_cost: float | None = None,
    match: Any = None,
    tolerance: float = 0.01,
    cost: Cost | None = None,
    trials: int = 40,
    test: float = 0.5,
    seed: int = 0,
    baselines: Arms | None = None,
    engine: Engine = "auto",
    executor: Any = None,
    store: StoreLike = None,
    progress: bool = True,
) -> Tuned:
    """Search an arm's settings on some of the rooms, and score the winner on the share ``test``.

    The winner is the most accurate trial whose means stay within ``max_calls`` and ``max_cost``.
    With ``match``, an arm or a member, it is instead the cheapest by ``cost`` that is shown to be
    at most ``tolerance`` less accurate. A tie goes to the cheaper or more accurate trial.
    ``cost`` defaults to money for a match or a ``max_cost`` on priced rooms, and else to calls.

    ``space`` gives each setting a list of choices or a ``(low, high)`` range; by default the arm
    says what is worth trying. An arm that learns is fitted here, as are such baselines.
    ``baselines`` defaults to :func:`hivekit.arms.baselines`. The rest is as in :func:`compare`.

    If it is interrupted, it warns and returns its trials and the best so far, with no hold-out.

    >>> tuned = hk.tune(hk.simulate(2000), hk.arms.Sequential(), max_calls=3, trials=12)
    >>> tuned.best, tuned.verdict
    """
    with explained("tune"):
        _Options(
            max_calls=max_calls,
            max_cost=max_cost,
            tolerance=tolerance,
            cost=cost,
            trials=trials,
            seed=seed,
        )
    given_rooms = rooms
    rooms, opened = ready(rooms, store)
    arm = as_arm(arm)
    train, holdout = rooms.split(test, seed)
    searched = space_for(arm, train, space, max_cost)
    proposer = Proposer(searched, trials, seed)
    run = partial(compare, engine=engine, executor=executor, store=opened, progress=progress)
    given = simple_baselines(train) if baselines is None else named_arms(baselines)
    rivals = {name: _learnt(rival, train) for name, rival in given.items()}
    if taken := {"tuned", "start"} & rivals.keys():
        raise InputError(f"A baseline cannot be called {taken.pop()!r}. Give it another name.")
    match = Solo(member=match) if isinstance(match, str) else match
    target = None if match is None else as_arm(match, "match")

    caps = caps_of(max_calls, max_cost, priced="costs" in rooms.offers)
    call = (id(given_rooms), arm, target, caps, tolerance, cost, test, seed)
    search = _Search(arm, repr(call), cost or ("cost" if "cost" in caps else "calls"))
    bar = ProgressBar(proposer.total, "trials", show=progress, partial=search.progress)
    outside = copy_context()

    def run_quietly(some: Rooms, arms: Mapping[str, Arm]) -> Results:
        # The watcher hears of trials, not rooms, but can still stop the work between chunks.
        with watching(lambda _: outside.run(bar.advance, 0, "Searching")):
            return run(some, arms)

    rival, stopped = None, None
    try:
        with bar:
            scorer = FoldScorer(train, run_quietly)
            to_match = None if target is None else scorer.score([target])[0]
            if cost is None and to_match and to_match.figures.get("cost", 0) > 0:
                search.cost = "cost"
            goal = Goal(search.cost, caps, to_match, tolerance, scorer.clusters)
            if space is None:
                search.attempt([_held(arm, train, searched)], scorer, goal)
            for start in range(0, proposer.total, BATCH):
                batch = proposer.ask(min(BATCH, proposer.total - start))
                proposer.tell(search.attempt(batch, scorer, goal))
                bar.advance(len(batch), "Searching")
        search.check_winner(caps)
        best = finalised(search.winner.arm, train)
        if target is not None:
            target = _learnt(target, train)
            rival = next((name for name, other in rivals.items() if other == target), TO_MATCH)
            rivals[rival] = target
        # A task keeps the trials as its progress and its partial result to the end.
        score = run_quietly if is_watched() else run
        results = score(holdout, {"tuned": best, "start": _learnt(arm, train), **rivals})
    except (KeyboardInterrupt, BrokenExecutor, LimitReached) as stop:
        if not search.trials:
            raise
        rerun = "A rerun goes on" if opened else "With store=, a rerun would go on"
        stopped = (
            f"The search was interrupted after {len(search.trials)} trials, so this is only the "
            f"best so far. {rerun} from here. The cause: {str(stop) or type(stop).__name__}"
        )
        warnings.warn(stopped, IncompleteWarning, stacklevel=3)
        best, results = finalised(search.winner.arm, train), Results(holdout, [], 1, {}, stopped)
    return Tuned(
        best=best,
        winner=search.trials.index(search.winner),
        holdout=results,
        trials=search.frame(),
        cost=search.cost,
        rival=rival or _strongest(results, [*rivals]),
        tolerance=None if target is None else tolerance,
        caveats=tuple(search.caveats(stopped, tolerance)),
        search_rooms=train,
        _tried=search.trials,
    )


class _Search:
    """The trials so far. Settings that are proposed twice are scored once.

    A task that was killed and is resumed makes the same ``call``, and keeps its trials.
    """

    def __init__(self, arm: Arm, call: str, cost: str) -> None:
        self.cost = cost
        self._arm, self._call = arm, call
        self._trials: dict[str, Trial] = {}
        self._refused: dict[str, PolicyError] = {}
        earlier = last_attempt()
        self._earlier = earlier.attrs.get(call, {}) if isinstance(earlier, pd.DataFrame) else {}

    def attempt(self, batch: list[Settings], scorer: FoldScorer, goal: Goal) -> list[float]:
        """Score some settings, and return their merits."""
        fresh: dict[str, tuple[Settings, Arm]] = {}
        for settings in batch:
            if (name := cell_name(settings)) not in self._trials:
                try:
                    fresh[name] = settings, self._arm.replace(settings)
                except PolicyError as refusal:
                    self._refused[name] = refusal
        unscored = {name: arm for name, (_, arm) in fresh.items() if name not in self._earlier}
        found = dict(self._earlier)
        for name, score in zip(unscored, scorer.score([*unscored.values()]), strict=True):
            for cost in (goal.cost, *goal.caps):
                _require_cost(score, cost)
            found[name] = score.figures, *goal.merits(score)
        self._trials |= {name: Trial(*given, *found[name]) for name, given in fresh.items()}
        tried = (self._trials.get(cell_name(settings)) for settings in batch)
        return [HOPELESS if trial is None else trial.merit for trial in tried]

    @property
    def winner(self) -> Trial:
        return max(
            self._trials.values(),
            key=lambda trial: (trial.merit, trial.figures["accuracy"], -trial.figures[self.cost]),
        )

    def check_winner(self, caps: Mapping[str, float]) -> None:
        if not self._trials:
            raise next(iter(self._refused.values()))
        if self.winner.merit == HOPELESS:
            raise InputError("No trial could be scored. Run the arm with hk.compare to see why.")
        for spend, cap in caps.items():
            if not (least := self.winner.figures[spend]) <= cap:
                refusal = over_the_cap("trial", spend, cap, least)
                raise InputError(f"{refusal} Raise the cap, or widen the space.")

    def caveats(self, stopped: str | None, tolerance: float) -> Iterator[Caveat]:
        winner = self.winner
        if stopped:
            yield Caveat("missing", stopped)
        elif winner.merit < 0:
            yield Caveat(
                "note",
                f"No trial was shown to come within {tolerance:.1%} of the arm to match, so "
                "this is the closest. More rooms or a wider tolerance could settle it.",
            )
        others = ((name, trial) for name, trial in self._trials.items() if trial is not winner)
        if threats := tuple(name for name, trial in others if trial.most_merit > winner.merit):
            yield Caveat(
                "missing",
                f"The search is not settled: rooms with no score could put {listed(threats)} "
                "ahead. See the `missing` column of the trials, and hk.compare for the cause.",
                threats,
            )
        if self._refused:
            first = next(iter(self._refused.values()))
            yield Caveat("note", f"{len(self._refused)} invalid setting(s) were skipped. {first}")

    @property
    def trials(self) -> list[Trial]:
        return list(self._trials.values())

    def frame(self) -> pd.DataFrame:
        rows = [
            {column_for(name, one.figures): value for name, value in one.settings.items()}
            | one.figures
            for one in self.trials
        ]
        frame = pd.DataFrame(rows).rename_axis("trial")
        return (
            frame.fillna({"missing": 0}).astype({"missing": int}) if "missing" in frame else frame
        )

    def progress(self) -> pd.DataFrame:
        """The trials, carrying what a resumed search needs. One with gaps is tried again."""
        frame, trials = self.frame(), list(self._trials.items())
        frame.attrs[self._call] = self._earlier | {
            name: (trial.figures, trial.merit, trial.most_merit)
            for name, trial in trials
            if "missing" not in trial.figures
        }
        return frame


def _held(arm: Arm, rooms: Rooms, names: Iterable[str]) -> Settings:
    """The values that an arm has now, so that the search can do no worse than its start."""
    values = (arm if isinstance(arm, Fittable) else arm.prepare(rooms)).flatten()
    return {name: values.get(arm.path_of(name)) for name in names}


def _require_cost(score: Score, cost: str) -> None:
    if cost not in score.figures:
        raise InputError(
            f"cost is {cost!r}, which these rooms do not record. Use cost='calls', or read the "
            "answers with hk.read_answers(path, columns={'cost': 'COLUMN'})."
        )


def _learnt(arm: Arm, train: Rooms) -> Arm:
    return arm.fit(train) if isinstance(arm, Fittable) and arm.fitted is None else arm


def _strongest(results: Results, names: list[str]) -> str | None:
    ran = [name for name in names if name in results.arms and name not in results.ceilings]
    return next(iter(results.score_table().ranked(ran)), None)
