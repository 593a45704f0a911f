"""Using an arm on new questions, which need no gold."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from inspect import signature
from typing import Any, overload

import pandas as pd

from hivekit.core.answers import Extract
from hivekit.core.deliberation import EpisodePolicy
from hivekit.core.errors import InputError
from hivekit.host.bridge import acall
from hivekit.host.limits import LimitReached, Limits
from hivekit.host.store import StoreLike
from hivekit.lab.arms.base import Arm, Outcome, Poll
from hivekit.lab.arms.custom import as_arm, default_name
from hivekit.lab.arms.hive import Hive
from hivekit.lab.arms.playing import Played
from hivekit.lab.live.rooms import Members, live_rooms
from hivekit.lab.readers.tasks import TaskSource
from hivekit.lab.rooms import Room, RoomError
from hivekit.lab.running.rows import Mishaps, warn_if_unparsed
from hivekit.lab.studies.playing import play_live
from hivekit.lab.verdicts.caveats import IncompleteWarning

_COLUMNS = [
    *("question_id", "question", "answer", "text", "outcome"),
    *("calls", "rounds", "tokens", "cost", "reason"),
]


@dataclass(frozen=True)
class Ruling:
    """What an arm made of one question. ``str()`` of it says why.

    >>> print(hk.decide(hk.arms.Vote(), "Six sevens?", models))
    """

    question_id: str
    question: str
    answer: str | None
    """A free answer or an option's label, or None if there was no decision."""
    text: str | None
    """The free answer as a member wrote it, or the text of the option."""
    outcome: Outcome
    reason: str
    calls: int
    rounds: int
    tokens: int | None
    cost: float | None
    """What the calls cost at the models' prices, cached or not. None if a price is unknown."""
    episode: Any = field(default=None, repr=False, compare=False)
    """The full record: an episode, or else a poll of the readings."""

    def __str__(self) -> str:
        is_label = (self.text or "").casefold() != (self.answer or "").casefold()
        shown = f"{self.answer} ({self.text})" if is_label else self.text
        head = f"No answer ({self.outcome})" if self.answer is None else f"Answer: {shown}"
        spent = [f"{self.calls} call{'s' * (self.calls != 1)}"]
        spent += [] if self.tokens is None else [f"{self.tokens:,} tokens"]
        spent += [] if self.cost is None else [f"cost {self.cost:.3g}"]
        return f"{head}. {self.reason} It took {', '.join(spent)}."

    def to_frame(self) -> pd.DataFrame:
        """One row, in the columns of :meth:`Rulings.to_frame`."""
        return Rulings([self]).to_frame()


class Rulings(tuple[Ruling, ...]):
    """A :class:`Ruling` for each question, in the order given.

    >>> hk.decide(hk.arms.Vote(), ["Six sevens?", "Two twos?"], models).to_frame()
    """

    def __repr__(self) -> str:
        answered = sum(ruling.answer is not None for ruling in self)
        calls = sum(ruling.calls for ruling in self)
        return f"<Rulings: {answered:,} of {len(self):,} questions answered, in {calls:,} calls>"

    def to_frame(self) -> pd.DataFrame:
        """A row for each question: its answer, outcome, calls, rounds, tokens, cost and reason."""
        rows = [[getattr(ruling, name) for name in _COLUMNS] for ruling in self]
        numbers = {"calls": int, "rounds": int, "tokens": float, "cost": float}
        return pd.DataFrame(rows, columns=_COLUMNS, dtype=object).astype(numbers)


@overload
def decide(arm: Any, question: str, models: Members, **options: Any) -> Ruling: ...
@overload
def decide(
    arm: Any, question: Sequence[str] | TaskSource, models: Members, **options: Any
) -> Rulings: ...
def decide(  # type: ignore[misc]
    arm: Any,
    question: str | Sequence[str] | TaskSource,
    models: Members,
    options: Sequence[str] | None = None,
    subject: str | None = None,
    store: StoreLike = None,
    limits: Limits | None = None,
    *,
    id: str = "decide",
    seed: int = 0,
    extract: Extract = None,
    progress: bool = True,
) -> Ruling | Rulings:
    """Answer a question with an arm, as :func:`compare` would on live rooms.

    ``question`` is a text, a list of texts, or tasks. ``options`` and ``subject`` go with texts;
    with no options the answer is free. ``models`` must have the names that the arm was fitted on.
    An episode policy stands for a ``Hive``. The other arguments are those of :func:`live_rooms`.

    For one text, an outage or a limit raises. Among several, it marks that question as ``error``
    or ``pending``, with a warning.

    >>> made = hk.decide(hk.arms.Vote(), "Six sevens?", models)
    >>> made.answer, made.calls
    """
    tasks = _tasks(question, options, subject)
    rooms = live_rooms(tasks, models, store=store, limits=limits, id=id, seed=seed, extract=extract)
    given = Hive(policy=arm) if isinstance(arm, EpisodePolicy) else arm
    ready = as_arm(given).ready_for(rooms)
    played, limit = play_live(ready, rooms, default_name(given), progress=progress)
    errors = [one.error for one in played.values() if one.outcome == "error"]
    if isinstance(question, str) and (limit or errors):
        raise limit or RoomError(errors[0])
    if limit or errors:
        warnings.warn(
            f"{len(rooms) - len(played) + len(errors):,} of {len(rooms):,} questions have no "
            f"ruling. With a store, running again asks only for those. {limit or errors[0]}",
            IncompleteWarning,
            stacklevel=2,
        )
    warn_if_unparsed([Mishaps.joined([Mishaps.of(p.room) for p in played.values()])], stacklevel=3)
    rulings = Rulings(
        _ruling(ready, played[at]) if at in played else _pending(rooms.room(at), limit)
        for at in range(len(rooms))
    )
    return rulings[0] if isinstance(question, str) else rulings


async def adecide(*arguments: Any, **options: Any) -> Any:
    """:func:`decide`, without blocking the event loop.

    >>> made = await hk.adecide(hk.arms.Vote(), "Six sevens?", models)
    """
    return await acall(partial(decide, *arguments, **options))


adecide.__signature__ = signature(decide)  # type: ignore[attr-defined]


def _tasks(question: Any, options: Sequence[str] | None, subject: str | None) -> TaskSource:
    is_list = isinstance(question, Iterable) and not isinstance(question, Mapping | pd.DataFrame)
    texts = list(question) if is_list and not isinstance(question, str) else [question]
    if not texts or not all(isinstance(text, str) for text in texts):
        if options is not None or subject is not None:
            raise InputError("options and subject go with texts. Give each task its own instead.")
        return texts if isinstance(question, Mapping) else question
    if not all(map(str.strip, texts)):
        raise InputError("A question is blank. Give each one some text.")
    shared = {"options": options, "subject": subject}
    shared = {name: value for name, value in shared.items() if value is not None}
    return [{"question": text, **shared} for text in texts]


def _ruling(arm: Arm, played: Played) -> Ruling:
    room, decision = played.room, played.decision
    reason = played.error or arm.why(room, decision)
    episode = decision.episode
    return _of_room(
        room,
        decision.option,
        decision.outcome or played.outcome,
        reason,
        Poll.of(room, decision.option, reason) if episode is None else episode,
    )


def _pending(room: Room, limit: LimitReached | None) -> Ruling:
    return _of_room(room, None, "pending", str(limit), None)


def _of_room(room: Room, answer: str | None, outcome: Outcome, reason: str, episode: Any) -> Ruling:
    text = answer and (room.option_texts.get(answer) or _as_written(answer, room))
    spent = (room.calls, room.rounds, room.tokens, room.cost)
    return Ruling(room.id, room.task, answer, text, outcome, reason, *spent, episode)


def _as_written(answer: str, room: Room) -> str:
    """A free answer in the letter case of a member who gave it."""
    for _, reading in room.heard:
        if reading.favourite == answer:
            for found in reversed(re.findall(re.escape(answer), reading.text or "", re.IGNORECASE)):
                return str(found)
    return answer
