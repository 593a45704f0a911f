"""What an episode and a completion share: opening, resuming, stepping and limits."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.host.bridge import acall, call, check_abandoned, holding
from hivekit.host.limits import Limits
from hivekit.host.models import Model
from hivekit.host.models.identity import CannotTell, fingerprint, identify
from hivekit.host.plugins.hub import Events, Hooks
from hivekit.host.spending import Meter, meter_for
from hivekit.host.store import RunEntry, RunMismatch, Store, StoreLike
from hivekit.host.tasks.calls import dispatchable

if TYPE_CHECKING:
    import pandas as pd

Step = TypeVar("Step")
Ending = TypeVar("Ending")

PlayedBy = dict[str, str] | str
"""The fingerprint of each part that played a run, by its name. Version 1 has one for all seats."""


def existing_store(store: StoreLike) -> Store:
    """The store that holds a run. A path with no file is an error, and makes none."""
    return store if isinstance(store, Store) else Store(store, create=False)


def open_or_create(
    store: Store,
    id: str | None,
    kind: str,
    setup: Value,
    *,
    log: str | None = None,
    labels: Mapping[str, Any] | None = None,
) -> RunEntry:
    """The run with this id if its set-up is the same, or a new one.

    A stored set-up is read as today's before it is compared, so a field that has since been added
    with a default is no difference.
    """
    given = setup.model_dump(mode="json")
    try:
        return store.open_run(id, kind=kind, setup=given, log=log, labels=labels)
    except RunMismatch:
        run = store.run(str(id))
        if run.kind != kind:
            raise
    as_stored = run.setup
    as_today = type(setup).model_validate(as_stored, context={"stored": True})
    run.setup = as_today.model_dump(mode="json")
    run.check_same(kind, given)
    return store.open_run(id, kind=kind, setup=as_stored, log=log, labels=labels)


def fingerprint_parts(parts: Mapping[str, object]) -> dict[str, str]:
    """What a run stores as it ends. Name each part as a message would: "the seat 'ana'"."""
    distinct = {id(part): part for part in parts.values()}
    digests = {place: fingerprint(part) for place, part in distinct.items()}
    return {name: digests[id(part)] for name, part in parts.items() if part is not None}


def seat_parts(seats: Mapping[str, object]) -> dict[str, object]:
    """The seats under the names that :func:`fingerprint_parts` takes."""
    return {f"the seat {name!r}": seat for name, seat in seats.items()}


def could_have_played(seats: Mapping[str, object], played_by: str) -> bool:
    """Whether these may be the seats of a run of version 1, which saw more of a doubtful one."""
    now = identify(tuple(seats.values()))
    is_opaque = bool(now.doubt) or now.is_vouched
    return now.digest == played_by or (is_opaque and now.versions <= {0})


class StoredRun(ABC, Generic[Step, Ending]):
    """A run that is played step by step on a store, by one caller at a time."""

    kind: ClassVar[str]
    members: tuple[str, ...]
    seats: Mapping[str, Any] = MappingProxyType({})
    """Set before :meth:`_attach`, so that stored calls are priced as their models are now."""

    def _attach(
        self, store: Store, run: RunEntry, *, limits: Limits | Meter | None, hooks: Hooks, desk: str
    ) -> None:
        self.store = store
        self.id = run.id
        self.labels = run.labels
        held = {name: getattr(seat, "model", None) for name, seat in self.seats.items()}
        models = {name: model for name, model in held.items() if isinstance(model, Model)}
        self.meter = meter_for(store, limits, id=run.id, models=models)
        self.events = Events(hooks, store, log=run.log)
        self._run = run
        self._life = self.events.lifecycle(run.id, desk=desk)
        self._one_caller = threading.RLock()
        self._is_running = False

    @abstractmethod
    def _catch_up(self) -> bool:
        """Read what others have stored meanwhile, and say whether the run has ended."""

    @abstractmethod
    def _step(self) -> Step | Ending:
        """Play one step and give it, or give why there is none."""

    @abstractmethod
    def _ending_after(self, step: Step | Ending) -> Ending | None:
        """The outcome, if the run has ended or stopped with that step."""

    def _refuse_if_changed(self, played_by: PlayedBy | None, parts: Mapping[str, object]) -> None:
        """A run that has ended asks nobody again, so its answer must not pass for other parts'."""
        if played_by is None:
            return
        remedy = (
            "Give another id to run it as it is now, or read the old one with "
            f"hk.{self.kind.title()}.open(store, id)."
        )
        for name, part in parts.items():
            if doubt := identify(part).doubt:
                raise CannotTell(
                    f"The {self.kind} {self.id!r} has ended, and hivekit cannot tell whether "
                    f"{name} has changed since: {doubt}. If it has not, wrap it in "
                    f"hk.versioned(function, version=0). {remedy}"
                )
        if isinstance(played_by, str):
            changed = [] if could_have_played(self.seats, played_by) else ["a seat"]
        else:
            now = fingerprint_parts(parts)
            changed = [name for name in now | played_by if now.get(name) != played_by.get(name)]
        if changed:
            named = ", ".join(changed[:5]) + ", …" * (len(changed) > 5)
            raise RunMismatch(
                f"The {self.kind} {self.id!r} has ended, and since then there was a change to "
                f"{named}. {remedy}"
            )
        if isinstance(played_by, str) and identify(tuple(parts.values())).is_vouched:
            # The user's word holds for the parts as they are now, and not for later edits.
            state, outcome, decision, _ = self._run.load()
            state |= {"played_by": fingerprint_parts(parts)}
            self._run.save(state, outcome=outcome, decision=decision)

    # In a kernel, `call` moves the work to a thread. An interrupt then lands in the wait for it,
    # and never in the middle of a write.
    def step(self) -> Step | Ending:
        """Play one round or wave and give it, or give the outcome if there is none to play."""
        return call(self._play_one)

    @dispatchable("episode")
    def run(self) -> Ending:
        """Play to an outcome. After an error, a limit or an interrupt, run again to go on."""
        return call(self._play_out)

    async def astep(self) -> Step | Ending:
        """:meth:`step`, with async seats on the caller's event loop."""
        return await acall(self.step)

    async def arun(self) -> Ending:
        """:meth:`run`, with async seats on the caller's event loop."""
        return await acall(self.run)

    @property
    def status(self) -> str:
        """The outcome's name, or "open"."""
        return self._run.load().outcome or "open"

    @property
    def is_running(self) -> bool:
        """Whether some thread of this process is playing this object now."""
        return self._is_running

    def label(self, **labels: Any) -> None:
        """Add or correct labels for later analysis, as in ``label(truth="B")``."""
        run = self.store.open_run(self.id, kind=self.kind, setup=self._run.setup, labels=labels)
        self.labels = run.labels

    def calls(self) -> "pd.DataFrame":
        """One row a model call, with its usage and whether the cache answered it."""
        return self._run.calls_frame()

    def _play_one(self) -> Step | Ending:
        with self._playing():
            check_abandoned()
            return self._step()

    def _play_out(self) -> Ending:
        with self.meter.running(), self._playing():
            while True:
                check_abandoned()
                if (ending := self._ending_after(self._step())) is not None:
                    return ending

    @contextmanager
    def _playing(self) -> Iterator[None]:
        with holding(self._one_caller), self._life.guard():
            has_ended = self._catch_up()
            missing = [member for member in self.members if member not in self.seats]
            if missing and not has_ended:
                raise InputError(
                    f"The {self.kind} {self.id!r} has no seat for {', '.join(missing)}. "
                    "Open it with seats for all its members to go on."
                )
            was_running, self._is_running = self._is_running, True
            try:
                yield
            finally:
                self._is_running = was_running
