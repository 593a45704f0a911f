"""The one way to pay for a model call: the cache, the allowance, prices and the queue of calls."""

from hivekit.host.spending.allowance import UnknownSpending
from hivekit.host.spending.charges import charging, tally
from hivekit.host.spending.meter import Meter, PreviewMeter, Sitting, meter_for
from hivekit.host.spending.prices import Quote
from hivekit.host.spending.reply import OutOfCredit

__all__ = [
    "Meter",
    "OutOfCredit",
    "PreviewMeter",
    "Quote",
    "Sitting",
    "UnknownSpending",
    "charging",
    "meter_for",
    "tally",
]
