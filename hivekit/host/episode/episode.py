"""The notebook object for one deliberation."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from hivekit.core.answers import Extract
from hivekit.core.deliberation import EpisodeState, Speak
from hivekit.core.errors import InputError
from hivekit.core.findings import Findings
from hivekit.core.transcript import OPERATOR
from hivekit.host.episode.driver import EpisodeDriver
from hivekit.host.episode.lint import lint_record, reason_for
from hivekit.host.episode.record import Outcome, Record, Stopped, reading_of
from hivekit.host.episode.replay import Replay, replay_record
from hivekit.host.episode.setup import (
    Cast,
    EpisodeSetup,
    OnDesk,
    Options,
    PolicyLike,
    Variation,
    check_through,
    make_setup,
    policy_key,
    vary,
)
from hivekit.host.episode.why import WhyTurn, explain_turn, standings_over_time
from hivekit.host.events import phase_of
from hivekit.host.limits import Limits
from hivekit.host.plugins.hub import Hooks
from hivekit.host.progress import report_progress
from hivekit.host.runs import StoredRun, existing_store, open_or_create
from hivekit.host.seats import RuleSeat, Seats, check_seats
from hivekit.host.spending import Meter
from hivekit.host.store import RunMismatch, Store, StoreLike, open_store
from hivekit.host.transcript import Transcript

if TYPE_CHECKING:
    import pandas as pd


class Episode(StoredRun[Speak, Outcome]):
    """One bounded discussion among seats, which ends for a stated reason.

    >>> seats = dict.fromkeys(["ana", "bo", "cy"], hk.ChatSeat(hk.ScriptedModel("Answer: B")))
    >>> rocks = {"A": "shale", "B": "granite"}
    >>> hk.Episode("Which rock is igneous?", seats, options=rocks).run().topic
    'B'

    A seat is a sync or async function from a turn to text, a ``ChatSeat``, or a bare model. Their
    order settles ties. What ``policy`` leaves unset follows the size of the room. ``options`` are
    ids, or a dict from ids to what they mean.

    Making an episode again with the same ``store`` and ``id`` resumes it. Model replies are cached
    in the store whatever the id, so give another ``repeat`` for fresh samples. ``timeout`` is in
    seconds for each turn. ``evidence_first`` has blind turns state facts and back nothing; by
    default it is on when a seat has a private brief. ``labels`` are kept for later analysis.

    ``ask_again`` asks a seat once more when its reply is not understood. ``free_commit`` records
    the commit without asking anyone. ``first_replies`` are texts that stand for seats' first turns.
    ``extract`` finds the answer in a plain reply, as it does for ``find_answer``.
    """

    kind = "episode"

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
        ask_again: bool = False,
        free_commit: bool = False,
        first_replies: Mapping[str, str] | None = None,
        extract: Extract = None,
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
            first_replies=first_replies,
            ask_again=ask_again,
            free_commit=free_commit,
            last_commit_counts=not any(
                isinstance(seat, RuleSeat) and seat.keeps_reference_rules
                for seat in seated.values()
            ),
        )
        names = {m.id: m.name for m in desk.roster.members if m.name} if desk else {}
        cast = Cast(
            seats=seated, limits=limits, timeout=timeout, hooks=hooks, extract=extract, names=names
        )
        opened = open_store(store)
        try:
            self._start(opened, id, setup, cast, labels, desk)
        except RunMismatch:
            run = opened.run(str(id))
            if run.kind != self.kind or Record(run).setup.format == setup.format:
                raise
            self._start(opened, id, _in_format_1(setup, policy, Record(run)), cast, labels, desk)

    @classmethod
    def open(
        cls,
        store: StoreLike,
        id: str,
        seats: Seats | None = None,
        *,
        limits: Limits | Meter | None = None,
        timeout: float | None = None,
        hooks: Hooks = None,
        extract: Extract = None,
    ) -> Self:
        """A stored episode. Without ``seats`` it can be read and replayed, but not run."""
        opened = existing_store(store)
        seated = {} if seats is None else check_seats(seats)
        cast = Cast(seats=seated, limits=limits, timeout=timeout, hooks=hooks, extract=extract)
        episode = cls.__new__(cls)
        episode._wire(opened, Record(opened.run(id, "episode")), cast)
        return episode

    def _start(
        self,
        store: Store,
        id: str | None,
        setup: EpisodeSetup,
        cast: Cast,
        labels: Mapping[str, Any] | None,
        desk: OnDesk | None = None,
    ) -> None:
        log = desk.log if desk else None
        with store.transaction():
            run = open_or_create(store, id, self.kind, setup, log=log, labels=labels)
            self._wire(store, Record(run, setup), cast)
            if run.load().state is None:
                self._driver.begin(desk.author if desk else OPERATOR)
            else:
                self._refuse_if_changed(self._record.position().played_by, cast.parts)

    def _wire(self, store: Store, record: Record, cast: Cast) -> None:
        setup = record.setup
        desk = setup.conversation.desk_id
        self.task = setup.task
        self.policy = setup.policy
        self.options = setup.options
        self.option_texts = setup.meanings
        self.members = setup.seats
        self.seats = cast.seats
        self._attach(store, record.run, limits=cast.limits, hooks=cast.hooks, desk=desk)
        self._record, self._cast = record, cast
        self._driver = EpisodeDriver(record, self.meter, self._life, cast)

    def _catch_up(self) -> bool:
        self._driver.catch_up()
        return self._driver.position.has_ended

    def _ending_after(self, step: Speak | Outcome) -> Outcome | None:
        at = self._driver.position
        if at.outcome is None:
            report_progress(f"Round {at.rounds}", at.state.spent, self.policy.turn_budget)
        return at.outcome

    def _step(self) -> Speak | Outcome:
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
    def reason(self) -> str:
        """Why it ended as it did, with a sample of any replies that were not understood."""
        return reason_for(self._record)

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
        """One row a turn: who said what, why, and how it was read.

        ``prompts`` adds the prompt and the raw reply.
        """
        run, through = self._record.run, check_through(through)
        with self.store.snapshot():
            frame = run.turns_frame(through, prompts=prompts)
            readings = [reading_of(turn) for turn in run.turns(0, through, prompts=False)]
        frame["read"] = [reading.how for reading in readings]
        frame["understood"] = [reading.understood for reading in readings]
        return frame.astype({"read": "str", "understood": "bool"})

    def standings(self, *, through: int | None = None) -> "pd.DataFrame":
        """Who backs each option after each turn, and whether it carries."""
        return standings_over_time(self._record, check_through(through))

    def why(self, turn: int) -> WhyTurn:
        """The bids, standings and view behind a turn. Turns count from 1."""
        return explain_turn(self._record, turn)

    def lint(self) -> Findings:
        """What in this episode or its policy is likely to mislead."""
        return Findings(lint_record(self._record))

    def replay(self, policy: Variation | None = None) -> Replay:
        """Decide the record again with no call, as far as each speaker and prompt stays the same.

        ``policy`` may be a dict of changes to this episode's own, or a function of that.
        """
        varied = vary(self.policy, {} if policy is None else policy, len(self.members))
        return replay_record(self._record, varied, self.seats)

    def fork(
        self,
        policy: Variation,
        *,
        id: str | None = None,
        limits: Limits | None = None,
        labels: Mapping[str, Any] | None = None,
        run: bool = True,
    ) -> "Episode":
        """A new episode in this store: it keeps the turns valid under ``policy`` and goes on live.

        The default id follows from the policy, so forking again resumes the same fork. It has this
        episode's limits unless given others, and its labels apart from ``arm``, with ``labels``
        added. With ``run=False`` it stops after the kept turns.
        """
        setup, varied = self._record.setup, vary(self.policy, policy, len(self.members))
        if setup.desk:
            raise InputError(
                "An episode on a workspace's desk cannot be forked. Replay it instead."
            )
        if not self.seats:
            raise InputError("A fork goes on live. Use Episode.open(store, id, seats) first.")
        digest = hashlib.sha256(policy_key(varied).encode()).hexdigest()[:8]
        valid = self.replay(varied).turns
        seats = {
            name: seat.under(varied) if isinstance(seat, RuleSeat) else seat
            for name, seat in self.seats.items()
        }
        limits, hooks = limits or self.meter.limits, self.events.hooks
        inherited = {name: value for name, value in self.labels.items() if name != "arm"}
        fork = Episode.__new__(Episode)
        with self.store.transaction():
            fork._start(
                self.store,
                id or f"{self.id}-fork-{digest}",
                setup.model_copy(update={"policy": varied}),
                replace(self._cast, seats=seats, limits=limits, hooks=hooks),
                {**inherited, "forked_from": self.id, **(labels or {})},
            )
            if not fork._record.run.last_turn():
                fork._driver.inherit(self._record.run, valid)
                fork._run.copy_calls(self._run, fork._run.last_turn())
        if run:
            fork.run()
        return fork

    def __repr__(self) -> str:
        at = self._record.position()
        topic = f" on #{at.outcome.topic}" if at.outcome and at.outcome.topic else ""
        return f"<Episode {self.id!r}: {self.status}{topic} after {at.turns} turns>"


def _in_format_1(setup: EpisodeSetup, given: PolicyLike | None, stored: Record) -> EpisodeSetup:
    """Format 1 stored a policy as it was given, and did not size it."""
    policy = stored.setup.policy if given == stored.setup.policy else setup.policy
    return setup.model_copy(update={"format": 1, "policy": policy})
