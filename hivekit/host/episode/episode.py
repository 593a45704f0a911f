"""The notebook object for one deliberation."""

import hashlib
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from hivekit.core.deliberation import EpisodeState, Speak
from hivekit.core.errors import InputError
from hivekit.core.findings import Findings
from hivekit.core.transcript import OPERATOR
from hivekit.host.bridge import acall, call, check_abandoned, holding
from hivekit.host.episode.driver import Driver
from hivekit.host.episode.lint import lint_record
from hivekit.host.episode.record import Outcome, Record, Stopped
from hivekit.host.episode.replay import Replay, replay_record
from hivekit.host.episode.setup import (
    Cast,
    OnDesk,
    Options,
    PolicyLike,
    Setup,
    Variation,
    check_through,
    make_setup,
    vary,
)
from hivekit.host.episode.why import Why, explain_turn, standings_over_time
from hivekit.host.events import Events, Hooks, phase_of
from hivekit.host.limits import Limits
from hivekit.host.models import Meter
from hivekit.host.progress import report_progress
from hivekit.host.seats import Seats, check_seats, require_seats, warn_if_changed
from hivekit.host.store import Store, StoreLike, open_store
from hivekit.host.tasks.calls import dispatchable
from hivekit.host.transcript import Transcript

if TYPE_CHECKING:
    import pandas as pd


class Episode:
    """One bounded discussion among seats, which ends for a stated reason.

    A seat is a sync or async function from a turn to text, a ``ChatSeat``, or a bare model. Their
    order settles ties. ``policy`` defaults to ``EpisodePolicy.for_room(len(seats))``, and a dict
    gives changes to that. ``options`` are ids, or a dict from ids to what they mean.

    Making an episode again with the same ``store`` and ``id`` resumes it. Model replies are cached
    in the store whatever the id, so give another ``repeat`` for fresh samples. ``timeout`` is in
    seconds for each turn. ``evidence_first`` has blind turns state facts and back nothing; by
    default it is on when a seat has a private brief. ``labels`` are kept for later analysis.
    """

    def __init__(
        self,
        task: str,
        seats: Seats,
        *,
        policy: PolicyLike | None = None,
        options: Options | None = None,
        store: StoreLike = None,
        id: str | None = None,
        limits: Limits | Meter | None = None,
        timeout: float | None = None,
        repeat: int = 0,
        evidence_first: bool | None = None,
        labels: Mapping[str, Any] | None = None,
        hooks: Hooks = None,
        desk: OnDesk | None = None,
    ) -> None:
        seated = check_seats(seats)
        setup = make_setup(
            task,
            seated,
            policy=policy,
            options=options,
            evidence_first=evidence_first,
            repeat=repeat,
            desk=desk,
        )
        names = {m.id: m.name for m in desk.roster.members if m.name} if desk else {}
        cast = Cast(seats=seated, limits=limits, timeout=timeout, hooks=hooks, names=names)
        self._start(open_store(store), id, setup, cast, labels, desk)

    @classmethod
    def open(
        cls,
        store: StoreLike,
        id: str,
        seats: Seats | None = None,
        *,
        limits: Limits | None = None,
        timeout: float | None = None,
        hooks: Hooks = None,
    ) -> Self:
        """A stored episode. Without ``seats`` it can be read and replayed, but not run."""
        opened = store if isinstance(store, Store) else Store(store, create=False)
        seated = {} if seats is None else check_seats(seats)
        cast = Cast(seats=seated, limits=limits, timeout=timeout, hooks=hooks)
        episode = cls.__new__(cls)
        episode._wire(opened, Record(opened.run(id, "episode")), cast)
        return episode

    def _start(
        self,
        store: Store,
        id: str | None,
        setup: Setup,
        cast: Cast,
        labels: Mapping[str, Any] | None,
        desk: OnDesk | None = None,
    ) -> None:
        stored, log = setup.model_dump(mode="json"), desk.log if desk else None
        with store.transaction():
            run = store.open_run(id, kind="episode", setup=stored, log=log, labels=labels)
            self._wire(store, Record(run, setup), cast)
            if run.load().state is None:
                self._driver.begin(desk.author if desk else OPERATOR)
                return
        played_by = self._record.position().played_by
        warn_if_changed(f"The episode {self.id!r}", played_by, cast.seats, stacklevel=3)

    def _wire(self, store: Store, record: Record, cast: Cast) -> None:
        self.store = store
        self.id = record.run.id
        self.task = record.setup.task
        self.policy = record.setup.policy
        self.options = record.setup.options
        self.members = record.setup.seats
        self.seats = cast.seats
        self.labels = record.run.labels
        limits = cast.limits
        self.meter = limits if isinstance(limits, Meter) else Meter(store, limits, account=self.id)
        self.events = Events(cast.hooks, store, log=record.run.log)
        self._record, self._cast = record, cast
        self._life = self.events.lifecycle(self.id, desk=record.setup.conversation.desk_id)
        self._driver = Driver(record, self.meter, self._life, cast)
        self._one_caller = threading.RLock()

    # In a kernel, `call` moves the work to a thread. An interrupt then lands in the wait for it,
    # and never in the middle of a write.
    def step(self) -> Speak | Outcome:
        """Play one round and give it, or give the outcome if there is none to play."""
        return call(self._play_round)

    @dispatchable("episode")
    def run(self) -> Outcome:
        """Play to an outcome. After an error, a limit or an interrupt, run again to go on."""
        return call(self._play_out)

    async def astep(self) -> Speak | Outcome:
        """:meth:`step`, with async seats on the caller's event loop."""
        return await acall(self.step)

    async def arun(self) -> Outcome:
        """:meth:`run`, with async seats on the caller's event loop."""
        return await acall(self.run)

    def _play_round(self) -> Speak | Outcome:
        with self._running():
            return self._step()

    def _play_out(self) -> Outcome:
        with self._running():
            while True:
                self._step()
                at = self._driver.position
                if at.outcome is not None:
                    return at.outcome
                report_progress(f"Round {at.rounds}", at.state.spent, self.policy.turn_budget)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with holding(self._one_caller), self._life.guard():
            self._driver.catch_up()
            if not self._driver.position.has_ended:
                require_seats(f"The episode {self.id!r}", self.members, self.seats)
            yield

    def _step(self) -> Speak | Outcome:
        check_abandoned()
        driver = self._driver
        if driver.position.turns == 0 and driver.position.outcome is None:
            self._life.emit("user_prompt_submit")
        step: Speak | Outcome
        if self._life.cancelled and not driver.position.has_ended:
            step = driver.stop(Stopped(step="cancelled", reason="The episode was cancelled."))
        else:
            step = driver.advance()
        outcome = driver.position.outcome
        if outcome and self._life.stop(phase_of(outcome.step), reopen=driver.reopen):
            driver.catch_up()
        return step

    @property
    def outcome(self) -> Outcome | None:
        """How it ended or why it stopped, with ``.step`` and ``.topic``. None until then."""
        return self._record.position().outcome

    @property
    def status(self) -> str:
        """The outcome's name, or "open"."""
        return self._record.run.load().outcome or "open"

    @property
    def state(self) -> EpisodeState:
        """The turns spent, the phase and each member's threshold."""
        return self._record.position().state

    @property
    def error(self) -> Exception | None:
        """The exception behind this object's ``error`` outcome. Raise it for a traceback."""
        return self._driver.exception if self.status == "error" else None

    @property
    def turns_taken(self) -> int:
        """How many turns the finished rounds hold."""
        return self._record.position().turns

    def transcript(self, viewer: str | None = None, *, through: int | None = None) -> Transcript:
        """Every row, or those that one seat may see: now, or just after turn ``through``."""
        return self._record.transcript(viewer, check_through(through))

    def turns(self, *, through: int | None = None, prompts: bool = True) -> "pd.DataFrame":
        """One row a turn: who said what, and why. ``prompts`` adds the prompt and raw reply."""
        return self._record.run.turns_frame(check_through(through), prompts=prompts)

    def standings(self, *, through: int | None = None) -> "pd.DataFrame":
        """Who backs each option after each turn, and whether it carries."""
        return standings_over_time(self._record, check_through(through))

    def calls(self) -> "pd.DataFrame":
        """One row a model call, with its usage and whether the cache answered it."""
        return self._record.run.calls_frame()

    def why(self, turn: int) -> Why:
        """The bids, standings and view behind a turn. Turns count from 1."""
        return explain_turn(self._record, turn)

    def lint(self) -> Findings:
        """What in this episode or its policy is likely to mislead."""
        return Findings(lint_record(self._record))

    def replay(self, policy: Variation | None = None) -> Replay:
        """Decide the record again with no call, as far as each speaker and prompt stays the same.

        ``policy`` may be a dict of changes to this episode's own, or a function of that.
        """
        return replay_record(self._record, vary(self.policy, {} if policy is None else policy))

    def fork(
        self,
        policy: Variation,
        *,
        id: str | None = None,
        limits: Limits | None = None,
        run: bool = True,
    ) -> "Episode":
        """A new episode in this store: it keeps the turns valid under ``policy`` and goes on live.

        The default id follows from the policy, so forking again resumes the same fork. It has this
        episode's limits unless given others. With ``run=False`` it stops after the kept turns.
        """
        setup, varied = self._record.setup, vary(self.policy, policy)
        if setup.desk:
            raise InputError(
                "An episode on a workspace's desk cannot be forked. Replay it instead."
            )
        if not self.seats:
            raise InputError("A fork goes on live. Use Episode.open(store, id, seats) first.")
        digest = hashlib.sha256(varied.model_dump_json().encode()).hexdigest()[:8]
        valid = self.replay(varied).turns
        fork = Episode.__new__(Episode)
        with self.store.transaction():
            fork._start(
                self.store,
                id or f"{self.id}-fork-{digest}",
                setup.model_copy(update={"policy": varied}),
                replace(self._cast, limits=limits or self.meter.limits, hooks=self.events.hooks),
                {**self.labels, "forked_from": self.id},
            )
            if not fork._record.run.last_turn():
                fork._driver.inherit(self._record.run, valid)
        if run:
            fork.run()
        return fork

    def __repr__(self) -> str:
        at = self._record.position()
        topic = f" on #{at.outcome.topic}" if at.outcome and at.outcome.topic else ""
        return f"<Episode {self.id!r}: {self.status}{topic} after {at.turns} turns>"
