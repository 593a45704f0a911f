"""Getting whole debates, on which any earlier stop is then tried for free."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import pandas as pd

from hivekit.core.answers import Extract
from hivekit.core.debate.topologies import Topology
from hivekit.core.errors import InputError
from hivekit.host.limits import Limits
from hivekit.host.store import StoreLike
from hivekit.lab.arms.debate import Debate
from hivekit.lab.live.rooms import Members, live_rooms
from hivekit.lab.questions.keys import Judge
from hivekit.lab.readers.assembly import assemble
from hivekit.lab.readers.debates import debate_source, debate_table
from hivekit.lab.readers.files import PathLike
from hivekit.lab.readers.grading import Grading
from hivekit.lab.readers.prices import Prices, read_prices
from hivekit.lab.readers.tasks import TaskSource
from hivekit.lab.rooms.debates import DebateRooms
from hivekit.lab.studies.recording import record_calls


def read_debates(
    source: PathLike | pd.DataFrame,
    *,
    topology: Topology = "full",
    show: Literal["replies", "answers"] = "replies",
    columns: Mapping[str, str | None] | None = None,
    extract: Extract = None,
    score: Judge | None = None,
    prices: Prices | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    seed: int = 0,
) -> DebateRooms:
    """Read real debates as rooms, on which any stopping rule is then tried with no calls.

    The table has a row for each reply: question_id, gold, model, round, and reply or answer. A
    debate is one question_id, with its team and repeat if there are such columns. Its first round
    must have been blind. ``topology`` and ``show`` say how it was held, as in ``Debate``, and the
    other arguments are those of :func:`read_answers`.

    >>> hk.read_debates("teams.csv").by_round()
    """
    held_under = Debate(topology=topology, show=show).held_under
    table = debate_table(source, columns=columns, encoding=encoding, sheet=sheet)
    how = Grading(extract=extract, score=score)
    arguments = assemble([debate_source(table)], how, prices=read_prices(prices))
    origin = "a DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
    return DebateRooms(**arguments, held_under=held_under, source=origin, seed=seed)


def record_debates(
    tasks: TaskSource,
    members: Members,
    debate: Debate | None = None,
    *,
    repeats: int = 1,
    store: StoreLike = None,
    limits: Limits | None = None,
    id: str = "live",
    seed: int = 0,
    shuffle: bool | None = None,
    extract: Extract = None,
    score: Judge | None = None,
    progress: bool = True,
) -> DebateRooms:
    """Let live members debate each task through every round, and give the recorded debates.

    ``debate`` says how: its rounds, topology and prompt. Its way of stopping is ignored.
    The other arguments are those of :func:`live_rooms`. With a ``store``, running again asks only
    for what is missing.

    >>> debates = hk.record_debates(tasks, models, hk.arms.Debate(rounds=3), store="runs.db")
    """
    debate = Debate() if debate is None else debate
    if not isinstance(debate, Debate) or debate.members is not None:
        raise InputError(
            f"debate is {debate!r:.80}. Give an hk.arms.Debate with no members= of its own."
        )
    rooms = live_rooms(
        tasks,
        members,
        repeats=repeats,
        store=store,
        limits=limits,
        id=id,
        seed=seed,
        shuffle=shuffle,
        extract=extract,
        score=score,
    )
    in_full = Debate(rounds=debate.rounds, **debate.held_under)
    arguments = record_calls(rooms, in_full, progress=progress, source="hk.record_debates")
    return DebateRooms(**arguments, held_under=debate.held_under)
