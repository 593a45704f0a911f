"""What a live run would still have to buy, found by running its arms on made-up replies."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import count

import pandas as pd

from hivekit.host.limits import Limits
from hivekit.host.models import Model, Reply, Request
from hivekit.host.spending import Quote
from hivekit.host.store import Store, StoreLike
from hivekit.lab.arms.custom import Arms, named_arms
from hivekit.lab.arms.playing import ReadyArm
from hivekit.lab.live.rooms import LiveRooms
from hivekit.lab.rooms import Room, require
from hivekit.lab.rooms.base import require_rooms

_USUAL_REPLY_TOKENS = 300
_FILLER = "and "
"""About one token."""

Answering = Callable[[Sequence[str], int], str | None]
"""From a room's options and the number of a call there, to the answer that is made up."""

_WAYS_TO_ANSWER: tuple[tuple[Answering, bool], ...] = (
    (lambda options, call: options[0], False),
    (lambda options, call: options[call % len(options)], True),
    (lambda options, call: None, True),
)
"""Members who agree briefly, who differ at length, and who never get to an answer."""

_deciding: ContextVar[tuple[Room, Iterator[int]]] = ContextVar("deciding")


@dataclass(frozen=True)
class Preview:
    """What is still to be bought. Each figure is a range, from the least likely to the most."""

    calls: tuple[int, int]
    tokens: tuple[int, int]
    cost: tuple[float, float] | None
    """None if a model that would be called has no price."""
    calls_left: int | None = None
    """What the limit on calls still allows."""
    by_model: tuple[tuple[str, "Preview"], ...] = ()

    def __repr__(self) -> str:
        if not self.calls[1]:
            return "Nothing is left to buy: the store holds every reply."
        cost = "an unknown cost, as a model has no price"
        if self.cost is not None:
            cost = f"a cost of {_span(self.cost, '.3g')}"
        text = f"Still to buy: {_span(self.calls, ',')} calls, {_span(self.tokens, ',')} tokens"
        is_short = self.calls_left is not None and self.calls_left < self.calls[1]
        return f"{text} and {cost}." + is_short * f" The limit allows {self.calls_left} more calls."

    def to_frame(self) -> pd.DataFrame:
        """A row for each model, with the low and high ends of its calls, tokens and cost."""
        rows = {m: [*p.calls, *p.tokens, *(p.cost or (None, None))] for m, p in self.by_model}
        ends = [f"{name}_{end}" for name in ("calls", "tokens", "cost") for end in ("low", "high")]
        return pd.DataFrame.from_dict(rows, "index", columns=ends).rename_axis("model")


def preview(
    rooms: LiveRooms, arms: Arms, *, store: StoreLike = None, limits: Limits | None = None
) -> Preview:
    """What :func:`compare` would still buy with these arguments. It spends and stores nothing.

    The arms run on the cached replies, and on made-up ones that agree, differ or give no answer.
    Tokens are judged from the prompts, ``max_tokens`` and the models' earlier replies. The calls
    of a ``score=`` judge are not counted.

    >>> hk.preview(hk.live_rooms(tasks, models), {"debate": hk.arms.Debate()})
    """
    require_rooms(rooms)
    require(rooms, "new calls", who="hk.preview")
    rooms = rooms.using(store, limits)
    ready = {name: arm.ready_for(rooms) for name, arm in named_arms(arms).items()}
    runs = []
    for answering, at_length in _WAYS_TO_ANSWER:
        dry = rooms.meter.preview(_StandIn(answering, at_length))
        # Runs of made-up replies must not reach the real store, where a study would resume them.
        dry.store = Store()
        with dry.running():
            dry.check_reusable(rooms.models)
            for name, arm in ready.items():
                for room, key in rooms.paid_by(dry).with_keys():
                    _deciding.set((room, count()))
                    ReadyArm(arm, name).play(room, replace(key, judge=None))
        runs.append(dry.wanted)
        if not dry.wanted:
            break
    names = dict.fromkeys(quote.model for run in runs for quote in run)
    by_model = tuple((m, _summed([[q for q in r if q.model == m] for r in runs])) for m in names)
    return replace(_summed(runs), calls_left=rooms.meter.calls_left, by_model=by_model)


@dataclass(frozen=True)
class _StandIn:
    answering: Answering
    at_length: bool

    def __call__(self, model: Model, request: Request) -> Reply:
        room, calls = _deciding.get()
        options = [*room.option_texts] or [str(seat) for seat in range(len(room.members) + 1)]
        answer = self.answering(options, next(calls))
        most = request.get("max_completion_tokens") or request.get("max_tokens")
        length = (most or _USUAL_REPLY_TOKENS) if self.at_length else 1
        text = _FILLER * length + (f"\nAnswer: {answer}" if answer else "")
        if "response_format" in request:
            text = json.dumps({"answer": answer})
        prompt = len(json.dumps(request["messages"])) // len(_FILLER)
        return Reply(text=text, input_tokens=prompt, output_tokens=length)


def _summed(runs: Sequence[Sequence[Quote]]) -> Preview:
    calls = [len(run) for run in runs]
    tokens = [[sum(quote.tokens[end] for quote in run) for run in runs] for end in (0, 1)]
    cost = None
    if all(quote.cost for run in runs for quote in run):
        costs = [[sum(q.cost[end] for q in run if q.cost) for run in runs] for end in (0, 1)]
        cost = min(costs[0]), max(costs[1])
    return Preview((min(calls), max(calls)), (min(tokens[0]), max(tokens[1])), cost)


def _span(ends: tuple[float, float], form: str) -> str:
    return " to ".join(dict.fromkeys(format(end, form) for end in ends))
