"""What rooms can offer an arm, and the one refusal for when they do not."""

from collections.abc import Set
from typing import Literal, Protocol

from hivekit.core.errors import InputError

Offer = Literal[
    "answers",
    "probabilities",
    "costs",
    "tokens",
    "samples",
    "rounds",
    "text",
    "replies",
    "new calls",
    "record",
    "key",
    "ratings",
]

_MEANING_AND_REMEDY: dict[Offer, tuple[str, str]] = {
    "answers": (
        "answers that can be compared",
        "Read the answers with hk.read_answers, or use an arm that takes one member's answer, "
        "such as BestSolo or Router.",
    ),
    "probabilities": (
        "the probabilities that members gave their answers",
        "Read a table with p_A, p_B, ... or confidence columns, or an lm-eval log, or record "
        "models that were made with probabilities=True.",
    ),
    "costs": ("a cost for every member", "Give prices=, or a cost column."),
    "tokens": ("token counts", "Record models that report their usage."),
    "samples": (
        "several samples of a member",
        "Read a table with a sample column, or run it on hk.live_rooms.",
    ),
    "rounds": ("the rounds of recorded debates", "Read some with hk.read_debates."),
    "text": ("the text of the questions", "Read a table with a question column."),
    "replies": ("the text of the replies", "Read a table with a reply column."),
    "new calls": ("new calls to a model", "Run it on hk.live_rooms, or with hk.decide."),
    "record": (
        "every member's answer beforehand",
        "Record them once with hk.record_answers, and use the recorded rooms here.",
    ),
    "key": (
        "a gold or a score to judge by",
        "Give the tasks a gold, or use hk.decide to get answers without scoring them.",
    ),
    "ratings": ("a rating of every option by every member", "Use rooms from hk.simulate."),
}


class Offering(Protocol):
    """Rooms, or one room."""

    @property
    def kind(self) -> str: ...
    @property
    def offers(self) -> Set[Offer]: ...


def require(rooms: Offering, *any_of: Offer, who: str) -> None:
    """Refuse rooms that offer none of these."""
    if rooms.offers.isdisjoint(any_of):
        meanings, remedies = zip(*(_MEANING_AND_REMEDY[offer] for offer in any_of), strict=True)
        raise InputError(
            f"{who} needs {' or '.join(meanings)}, which these {rooms.kind} rooms do not offer. "
            + " ".join(remedies)
        )
