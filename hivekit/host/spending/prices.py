"""Money from tokens: for calls that were made, and for calls that would be."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hivekit.host.limits import Spending
from hivekit.host.spending.charges import Payable
from hivekit.host.spending.reply import Request
from hivekit.host.store.calls import CallTotals

# Prose has about 4 characters a token, code fewer.
_CHARS_A_TOKEN = (6, 2)
_TEMPLATE_TOKENS = 300
_UNSEEN_OUTPUT = (1, 4000)


def cost_at(price: tuple[float, float], input_tokens: int, output_tokens: int) -> float:
    return (input_tokens * price[0] + output_tokens * price[1]) / 1e6


class PriceList:
    """The models that a meter has met, so that their stored calls cost what they would today."""

    def __init__(self, models: Mapping[str, Payable]) -> None:
        self._models: dict[tuple[str | None, str], Payable] = {}
        for seat, model in models.items():
            self.note(seat, model)

    def note(self, seat: str | None, model: Payable) -> None:
        self._models[seat, model.name] = model

    def add_up(self, groups: Iterable[CallTotals], *, known_part: bool = False) -> Spending:
        """With ``known_part``, calls of unknown usage or price add nothing, and nothing is None."""
        calls, tokens, cost, counted, priced = 0, 0, 0.0, 0, 0
        for group in groups:
            calls += group.calls
            counted += group.counted
            tokens += group.input_tokens + group.output_tokens
            model = self._models.get((group.seat, group.model))
            if model and model.price is not None:
                priced += group.counted
                cost += cost_at(model.price, group.input_tokens, group.output_tokens)
            else:
                priced += group.priced
                cost += group.cost
        return Spending(
            calls,
            tokens if known_part or counted == calls else None,
            cost if known_part or priced == calls else None,
        )


class Quote(NamedTuple):
    """What one call is likely to take, from the least to the most."""

    model: str
    tokens: tuple[int, int]
    cost: tuple[float, float] | None


def quote(model: Payable, request: Request, seen: Sequence[int]) -> Quote:
    """``seen`` holds the output tokens of the model's earlier calls."""
    said = [*(message.get("content") for message in request["messages"]), request.get("tools")]
    size = sum(len(part if isinstance(part, str) else json.dumps(part)) for part in said if part)
    inputs = size // _CHARS_A_TOKEN[0], size // _CHARS_A_TOKEN[1] + _TEMPLATE_TOKENS
    outputs = (min(seen), max(seen)) if seen else _UNSEEN_OUTPUT
    if most := request.get("max_completion_tokens") or request.get("max_tokens"):
        outputs = min(outputs[0], most), most
    low, high = zip(inputs, outputs, strict=True)
    cost = model.price and (cost_at(model.price, *low), cost_at(model.price, *high))
    return Quote(model.name, (sum(low), sum(high)), cost)
