"""The control of one of a ladder's thresholds."""

from hivekit.core.routing import CERTAIN, RoutingPolicy
from hivekit.core.routing.probability import PartsPerMillion
from hivekit.views.common.slider import NumberSlider, stops_between
from hivekit.views.common.widget import View


class ThresholdSlider(NumberSlider):
    """Its value is a share, which it shows as a percentage."""

    def __init__(self, view: View, name: str, policy: RoutingPolicy) -> None:
        share, meaning = (
            getattr(policy, name) / CERTAIN,
            RoutingPolicy.model_fields[name].description,
        )
        super().__init__(view, share, stops_between(0.0, 1.0), description=name, tooltip=meaning)
        self.layout.flex = "1 1 400px"

    @property
    def parts(self) -> PartsPerMillion:
        return PartsPerMillion(round(self.value * CERTAIN))

    def write(self, value: float) -> str:
        return f"{100 * value:g}%"

    def read(self, typed: str) -> float:
        """``45``, ``45%`` and ``0.45`` are all 45 in 100."""
        number = super().read(typed.replace(",", "."))
        share = number if number < 1 or typed.endswith("%") else number / 100
        if not 0 <= share <= 1:
            raise ValueError(typed)
        return float(round(share * CERTAIN) / CERTAIN)
