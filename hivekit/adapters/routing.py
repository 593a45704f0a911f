"""A ladder's choice among another framework's agents."""

from collections.abc import Sequence

from hivekit.core.errors import InputError
from hivekit.lab.ladder import Ladder

Said = tuple[str | None, str]
"""A message's author and its text."""


def check_ladder(ladder: object) -> None:
    if not isinstance(ladder, Ladder):
        raise InputError(f"ladder is {ladder!r:.80}. Give an hk.Ladder.")


def responder(ladder: Ladder, said: Sequence[Said], *, keep_thread: bool) -> str | None:
    """Who answers the last message that has any text. None if the ladder declines it."""
    spoken = [(author, text) for author, text in said if text.strip()]
    if not spoken:
        return None
    agents = [author for author, _ in spoken if keep_thread and author in ladder.agents]
    return ladder.respond(spoken[-1][1], thread_agent=agents[-1] if agents else None).responder_id
