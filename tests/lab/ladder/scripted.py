"""A router that reads its answer off the message."""

from hivekit.host.routers import evaluation_from


class Reads:
    """``"bo 80 30 0"`` is bo, with confidence 80%, need to clarify 30% and impact 0%.

    With several answers in a message, split by ``|``, it reads the one at ``part``.
    """

    def __init__(self, part=0):
        self.part, self.asked = part, []

    def evaluate(self, request):
        self.asked.append(request.message)
        choice, confidence, need, impact, *_ = request.message.split("|")[self.part].split()
        evaluation = evaluation_from(
            request,
            {choice: 1},
            confidence=int(confidence) / 100,
            needs_clarification=int(need) / 100,
            high_impact=int(impact) / 100,
        )
        return evaluation.model_copy(update={"roster_version": 9}) if need == "13" else evaluation
