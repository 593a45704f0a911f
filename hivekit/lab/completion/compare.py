"""Running every policy on every task."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.completion import CompletionPolicy
from hivekit.core.errors import InputError, suggest
from hivekit.host.completion import Completion, ModelAgent
from hivekit.host.completion.position import FINAL
from hivekit.host.completion.setup import PolicyLike, Seats, check_agents, check_policy
from hivekit.host.limits import LimitReached, Limits
from hivekit.host.plugins import HookSet
from hivekit.host.progress import watching
from hivekit.host.spending import meter_for
from hivekit.host.store import StoreLike, open_store
from hivekit.host.store.completion import CompletionTables
from hivekit.lab.completion.places import Cell, Places
from hivekit.lab.completion.results import CompletionResults
from hivekit.lab.questions import question_codes
from hivekit.lab.running.progress import ProgressBar
from hivekit.lab.running.schedule import room_by_room
from hivekit.lab.verdicts.caveats import IncompleteWarning

_TEAM_OPTIONS = (
    *("starters", "roles", "router", "reasoning"),
    *("tools", "approval", "timeout", "hooks"),
)


def compare_completions(
    tasks: Sequence[str] | Mapping[Any, str],
    seats: Seats,
    policies: Mapping[str, PolicyLike],
    *,
    score: Callable[[Completion], float],
    repeats: int = 1,
    store: StoreLike = None,
    limits: Limits | None = None,
    id: str = "completions",
    concurrency: int = 4,
    progress: bool = True,
    **team: Any,
) -> CompletionResults:
    """Have one team work each task under each policy, and score every episode that ends.

    ``tasks`` are texts, or a dict from ids to texts; ``completion.labels["task"]`` gives ``score``
    the id. It returns a number or a bool, and also sees stalls and turn walls. An episode that is
    parked, limited or cut off by an outage has no score, and goes on when this is run again with
    the same ``store``. ``limits`` cover all that is ever spent under ``id`` in that store, and
    ``concurrency`` episodes run at once. ``team`` goes to each :class:`Completion`: its
    ``starters``, ``roles``, ``router``, ``reasoning``, ``tools``, ``approval``, ``timeout`` and
    ``hooks``.

    >>> seats = {"clerk": lambda turn: turn.tools.complete_episode("12 jars")}
    >>> policies = {"default": {}, "narrow": {"round_width": 1}}
    >>> hk.compare_completions(["Count."], seats, policies, score=lambda one: "12" in one.answer)
    <CompletionResults of 2 policies on 1 tasks>
    """
    texts, chosen = _check_tasks(tasks), _check_policies(policies)
    _check_options(score, team, repeats=repeats, concurrency=concurrency)
    agents = check_agents(seats)
    opened = open_store(store)
    if not isinstance(team.get("hooks"), HookSet | None):
        team["hooks"] = HookSet(team["hooks"])
    models = {seat: agent.model for seat, agent in agents.items() if isinstance(agent, ModelAgent)}
    meter = meter_for(opened, limits, id=id, models=models)
    names = list(chosen)
    rooms = [(task, repeat) for task in texts for repeat in range(repeats)]
    questions = dict(zip(texts, question_codes(None, list(texts.values())), strict=True))
    cells = [Cell(name, *room) for room in rooms for name in names]
    places = Places(opened, agents, team, chosen, texts).of(cells)

    def play(room: int, arm: int) -> tuple[Cell, Completion]:
        cell = Cell(names[arm], *rooms[room])
        completion = Completion(
            texts[cell.task],
            seats,
            policy=chosen[cell.policy],
            store=opened,
            id=places[cell].id,
            limits=meter,
            repeat=cell.repeat,
            labels=places[cell].labels,
            **team,
        )
        with watching(lambda wave: None):
            completion.run()
        return cell, completion

    rows: dict[tuple[int, int], dict[str, Any]] = {}
    episodes: dict[str, Completion] = {}

    def collect() -> CompletionResults:
        frame = pd.DataFrame([row for _, row in sorted(rows.copy().items())])
        return CompletionResults(frame, chosen, episodes, agents=_describe_agents(agents))

    playing = room_by_room(
        play, rooms=len(rooms), arms=len(names), meter=meter, concurrency=concurrency
    )
    bar = ProgressBar(len(rooms) * len(names), "episodes", show=progress, partial=collect)
    with meter.running(), bar, closing(playing):
        for room, arm, (cell, completion) in playing:
            episodes[completion.id] = completion
            rows[room, arm] = _measure(cell, completion, score) | {"question": questions[cell.task]}
            bar.advance(1, f"Finished {cell.policy} on task {cell.task}")
    results = collect()
    if not results.complete:
        warnings.warn(results.notes[0], IncompleteWarning, stacklevel=2)
    return results


def _measure(
    cell: Cell, completion: Completion, score: Callable[[Completion], float]
) -> dict[str, Any]:
    outcome, report = completion.outcome, completion.report
    assert outcome is not None
    step, reason = outcome.step, outcome.reason
    try:
        # A judge that is a model is paid for under the limits, but is no cost of the policy.
        with completion.meter.charging(role="judge", repeat=cell.repeat):
            value: object = score(completion) if step in FINAL else math.nan
    except LimitReached as limit:
        value, step, reason = math.nan, "limit", str(limit)
    if not isinstance(value, Real | np.bool_) or math.isinf(value):
        raise InputError(
            f"score gave {value!r:.80} for task {cell.task!r} under {cell.policy!r}. "
            "Return a number or a bool. outcome.answer is None if nobody reported."
        )
    # A reply from the cache counts too, since this policy alone would have paid for it.
    calls = CompletionTables(completion.store, completion.id).replies_used()
    tokens, cost = completion.meter.usage(completion.id) if calls else (None, None)
    return {
        **cell._asdict(),
        "score": float(value),
        "outcome": step,
        "turns": report.turns,
        "waves": report.waves,
        "calls": calls,
        "tokens": math.nan if tokens is None else tokens,
        "cost": math.nan if cost is None else cost,
        "answer": outcome.answer,
        "reason": reason,
        "findings": " ".join(finding.code for finding in completion.lint()),
        "id": completion.id,
    }


def _check_tasks(tasks: object) -> dict[str | int, str]:
    if isinstance(tasks, Mapping | pd.Series):
        pairs: list[tuple[Any, Any]] = list(tasks.items())
    else:
        listed = isinstance(tasks, Sequence | np.ndarray) and not isinstance(tasks, str)
        pairs = list(enumerate(tasks)) if listed else []  # type: ignore[arg-type]
    texts = {id if isinstance(id, int) else str(id): text for id, text in pairs}
    if not texts or len(texts) < len(pairs):
        raise InputError(f"tasks is {tasks!r:.80}. Give some texts, or a dict with distinct ids.")
    for id, text in texts.items():
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"The task {id!r} is {text!r:.80}. Give each task as text.")
    return texts


def _check_policies(policies: object) -> dict[str, CompletionPolicy]:
    if not (isinstance(policies, Mapping) and policies):
        raise InputError(
            f'policies is {policies!r:.80}. Give a dict such as {{"narrow": {{"round_width": 1}}}}.'
        )
    return {str(name): check_policy(policy) for name, policy in policies.items()}


def _check_options(score: object, team: Mapping[str, Any], **counts: int) -> None:
    if not callable(score):
        raise InputError(f"score is {score!r:.80}. Give a function from a completion to a number.")
    for name, count in counts.items():
        if not isinstance(count, int) or count < 1:
            raise InputError(f"{name} is {count!r}. Give a whole number from 1.")
    for name in team:
        if name not in _TEAM_OPTIONS:
            raise InputError(f"There is no option {name!r}. {suggest(name, _TEAM_OPTIONS)}")


def _describe_agents(agents: Mapping[str, object]) -> str:
    models = sorted({a.model.name for a in agents.values() if isinstance(a, ModelAgent)})
    own = ["your own functions"] * any(not isinstance(a, ModelAgent) for a in agents.values())
    return f"{len(agents)} seats, filled by {' and '.join([*models, *own])}."
