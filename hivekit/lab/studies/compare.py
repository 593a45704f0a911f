"""Several arms on the same rooms."""

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.limits import LimitReached, Limits
from hivekit.host.progress import last_attempt
from hivekit.host.store import Store, StoreLike
from hivekit.host.tasks.calls import dispatchable
from hivekit.lab.arms.custom import Arms, named_arms
from hivekit.lab.rooms import Rooms
from hivekit.lab.running.cells import Cell, Engine
from hivekit.lab.running.progress import ProgressBar
from hivekit.lab.running.rows import warn_if_unparsed
from hivekit.lab.running.runner import Runner, ready
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.results.notes import seen_shares
from hivekit.lab.verdicts.caveats import IncompleteWarning, SeenRoomsWarning, seen_caveats


@dispatchable("sweep")
def compare(
    rooms: Rooms,
    arms: Arms,
    *,
    engine: Engine = "auto",
    executor: Any = None,
    store: StoreLike = None,
    limits: Limits | None = None,
    progress: bool = True,
) -> Results:
    """Let every arm decide every room.

    ``arms`` maps names to arms. A list, or one arm, is named after its classes. A function from a
    room to an option is an arm too.

    ``engine="auto"`` takes an arm's fast form where it has one, ``"compiled"`` refuses an arm that
    has none, and ``"readable"`` decides room by room. ``executor`` is a ``concurrent.futures``
    executor or a Dask ``Client``. Neither changes the rows. With a ``store``, a rerun skips the
    arms that were finished. ``limits`` cover every model call that the arms make.

    >>> results = hk.compare(rooms, {"vote": hk.arms.Vote(), "hive": hk.arms.Hive()})
    >>> results.versus("vote")
    """
    rooms, opened = ready(rooms, store, limits)
    cells = [Cell.plan(name, arm, rooms, engine) for name, arm in named_arms(arms).items()]
    if not cells:
        raise InputError("arms is empty. Give at least one, such as {'vote': hk.arms.Vote()}.")
    return run_study(rooms, cells, opened, executor=executor, progress=progress, limits=limits)


def run_study(
    rooms: Rooms,
    cells: Sequence[Cell],
    store: Store | None,
    axes: Mapping[str, Sequence[Any]] | None = None,
    *,
    executor: Any,
    progress: bool,
    limits: Limits | None = None,
    keep_if_interrupted: bool = False,
) -> Results:
    """Run cells on rooms that are :func:`ready`, and warn of whatever weakens their results."""
    runner = Runner(rooms, cells, store, limits)

    def results(stopped: str | None = None) -> Results:
        return Results(rooms, runner.finished(), len(cells), axes or {}, stopped)

    for caveat in seen_caveats(seen_shares(cells)):
        warnings.warn(caveat.text, SeenRoomsWarning, stacklevel=4)
    # A background task that was killed and started again goes on from what it had.
    last = last_attempt()
    earlier = last._finished.values() if isinstance(last, Results) and last.rooms is rooms else ()
    bar = ProgressBar(len(cells) * len(rooms), "rooms", show=progress, partial=results)
    reason = None
    try:
        with bar:
            runner.work(executor, bar, earlier)
    except LimitReached as limit:
        reason = f"A spending limit stopped the run: {limit}"
    except (KeyboardInterrupt, BrokenExecutor) as stop:
        if not (keep_if_interrupted and runner.finished()):
            raise
        rerun = "A rerun goes on" if store else "With store=, a rerun would go on"
        cause = f"{type(stop).__name__} ({stop!s:.200})" if str(stop) else type(stop).__name__
        reason = f"The run was interrupted by {cause}. {rerun} from here."
    if reason:
        done = f"{len(runner.finished())} of {len(cells)} arms were finished"
        runner.close_partial_cells()
        if pending := max((one.tally.outcomes["pending"] for one in runner.finished()), default=0):
            share = f"{len(rooms) - pending:,} of {len(rooms):,} rooms"
            done = f"{done}, and each has at least {share}" if cells[1:] else f"It finished {share}"
        reason = f"{done}. {reason}"
        warnings.warn(reason, IncompleteWarning, stacklevel=4)
    warn_if_unparsed((done.tally.mishaps for done in runner.finished()), stacklevel=5)
    return results(reason)
