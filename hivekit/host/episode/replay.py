"""Deciding a record again under another policy, with no model call."""

from collections import deque
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, Literal

from hivekit.core.deliberation import (
    Deliberation,
    EpisodePolicy,
    EpisodeState,
    HiveTurn,
    Speak,
    consensus,
)
from hivekit.core.transcript import DESK, AgentAuthor, SessionMessage
from hivekit.core.transcript.text import clip
from hivekit.core.values import Value
from hivekit.host.episode.hearing import free_commit
from hivekit.host.episode.prompt import write_turn
from hivekit.host.episode.record import Record, state_before
from hivekit.host.episode.setup import EpisodeSetup, Variation, vary
from hivekit.host.progress import report_progress
from hivekit.host.replies import clean_reply
from hivekit.host.seats import RuleSeat, Seat, Turn
from hivekit.host.store import Store, StoreLike, TurnRecord

if TYPE_CHECKING:
    import pandas as pd

_LABELS = ("arm", "room", "truth")


class Replay(Value):
    """What a record can say about another policy."""

    status: Literal["decided", "diverged", "censored"]
    """Decided: a real run would end so. Diverged: the policy would have asked something that was
    never asked. Censored: it would have gone on after the record ends."""
    outcome: Literal["converged", "quorum", "deadlocked", "exhausted", "idle"] | None = None
    """Set when decided. Otherwise "quorum" if ``topic`` carries where the valid turns end: a
    real run would ask for a commit next, and nobody knows the reply."""
    topic: str | None = None
    turns: int
    """How many recorded turns are valid under the policy."""
    diverged_at: int | None = None
    """The first turn that would have differed."""
    note: str = ""


class _Reading:
    """A record's rows, fed to a policy as far as they are needed."""

    def __init__(
        self, rows: list[SessionMessage], setup: EpisodeSetup, policy: EpisodePolicy
    ) -> None:
        self._unread, self._setup = deque(rows), setup
        self.room = Deliberation(setup.seats, policy, rows[0].sequence)

    def read_through(self, last: int) -> None:
        while self._unread and self._unread[0].sequence <= last:
            self.room.append(self._unread.popleft())

    def restart(self, watermark: int) -> None:
        self.room = Deliberation(self._setup.seats, self.room.policy, watermark, self.room.rows)

    def turn(self, given: HiveTurn, form: str) -> Turn:
        return write_turn(self._setup, self.room.policy, given, self.room.view(given), form)


def replay_record(record: Record, policy: EpisodePolicy, seats: Mapping[str, Seat]) -> Replay:
    """Step the policy over the record for as long as each speaker would be given the same.

    Each turn is written afresh under both policies, so the wording that was stored does not matter.
    """
    position, setup = record.position(), record.setup
    rows, recorded = record.rows(position), deque(record.landed_turns())
    then, now = _Reading(rows, setup, setup.policy), _Reading(rows, setup, policy)
    state = EpisodeState.opened(setup.conversation, position.opening)
    valid, last_row = 0, position.opening
    while True:
        # On a shared desk, others may have spoken between the rounds.
        reach = max(last_row, recorded[0].detail["seen"]) if recorded else last_row
        woken = _wake_before(recorded, state)
        now.read_through(woken.watermark - 1 if woken else reach)
        step = setup.next_step(now.room, state)
        if not isinstance(step, Speak):
            if not woken:
                return Replay(status="decided", outcome=step.step, topic=step.topic, turns=valid)
            state = woken
            then.restart(woken.watermark)
            now.restart(woken.watermark)
            continue
        for given in step.turns:
            if not recorded or woken:
                return _cut_short(setup, now, step, valid, None)
            if difference := _difference(recorded[0], given, then, now, seats):
                return _cut_short(setup, now, step, valid, difference)
            valid += 1
            last_row = recorded.popleft().sequence or last_row
        state = step.next_state


def _wake_before(recorded: deque[TurnRecord], state: EpisodeState) -> EpisodeState | None:
    """The fresh state of the next recorded turn, if a hook woke the episode just before it."""
    following = state_before(recorded[0]) if recorded else None
    return following if following and following.watermark != state.watermark else None


def _cut_short(
    setup: EpisodeSetup, now: _Reading, step: Speak, valid: int, difference: str | None
) -> Replay:
    room, given = now.room, step.turns[0]
    agreed = consensus(room.standings, room.policy.quorum)
    if commit := free_commit(setup, now.turn(given, "markers")):
        author = AgentAuthor(id=given.agent_id, label=given.agent_id)
        sequence = room.rows[-1].sequence + 1
        room.append(SessionMessage(sequence=sequence, author=author, content=commit, audience=DESK))
        if not isinstance(end := setup.next_step(room, step.next_state), Speak):
            return Replay(status="decided", outcome=end.step, topic=end.topic, turns=valid)
    if difference is None:
        note = f"The record ends after turn {valid}, and this policy would go on."
        cut = Replay(status="censored", turns=valid, note=note)
    else:
        note = f"At turn {valid + 1}, {difference}."
        cut = Replay(status="diverged", turns=valid, diverged_at=valid + 1, note=note)
    if agreed.state != "quorum":
        return cut
    note += f" #{agreed.topic} has reached quorum, and its commit turn was never recorded."
    return cut.model_copy(update={"outcome": "quorum", "topic": agreed.topic, "note": note})


def _difference(
    recorded: TurnRecord, given: HiveTurn, then: _Reading, now: _Reading, seats: Mapping[str, Seat]
) -> str | None:
    """Why the recorded reply is no answer to the turn that the policy gives, if it is none."""
    seat, detail = given.agent_id, recorded.detail
    if given.phase != recorded.phase:
        return f"the phase would be {given.phase}, and the record has {recorded.phase}"
    if seat != recorded.seat:
        return f"{seat} would speak, and the record has {recorded.seat}"
    if given.visibility != recorded.visibility:
        return f"the view would be {given.visibility}, and the record has {recorded.visibility}"
    then.read_through(detail["seen"])
    form = detail.get("form", "markers")
    old = then.turn(given.model_copy(update={"round_start": then.room.at}), form)
    new = now.turn(given, form)
    if (new.messages, new.request) != (old.messages, old.request):
        lines = zip_longest(new.prompt.split("\n"), old.prompt.split("\n"), fillvalue="")
        would, did = next(pair for pair in lines if pair[0] != pair[1])
        return f"{seat} would read {clip(would, 80)!r} where the record has {clip(did, 80)!r}"
    if new.moves != old.moves:
        return f"{seat} would have other moves: {', '.join(new.moves)}"
    if _who_backs_what(new) != _who_backs_what(old):
        return f"{seat} would see other standings"
    if "support" in detail and detail["support"] != [s.support for s in new.standings]:
        return f"{seat} would be given other figures for the support of the options"
    before, policy = then.room.policy, now.room.policy
    needs_other_grounds = policy.quorum.require_evidential != before.quorum.require_evidential
    if form != "markers" and new.standings and needs_other_grounds:
        return f"the support of {seat} would cite another row"
    if "rule" in detail and policy != before:
        rule = seats.get(seat)
        if not isinstance(rule, RuleSeat):
            return f"{seat} goes by the policy, and might say something else"
        if (said := clean_reply(rule.under(policy)(new))) != recorded.text:
            return f"{seat} would say {clip(said, 80)!r}, and not {clip(recorded.text, 80)!r}"
    return None


def _who_backs_what(turn: Turn) -> list[object]:
    return [(s.topic, s.supporters, s.silenced, s.refuted_by) for s in turn.standings]


def replay(
    store: StoreLike, policy: Variation, *, ids: Iterable[str] | None = None
) -> "pd.DataFrame":
    """Replay every episode of a store, or those in ``ids``, with no model call.

    >>> replay("runs.db", {"turn_budget": 9}).status.value_counts()

    ``policy`` is one policy for all, a dict of changes to each episode's own, or a function of
    that. The frame has a row for each episode: the fields of :class:`Replay`, then
    ``recorded_outcome``, ``recorded_topic`` and ``recorded_turns``, then the labels ``arm``,
    ``room`` and ``truth`` if any episode has them. Episodes that diverge are not a random sample,
    so the decided ones alone do not give the policy's accuracy.
    """
    import pandas as pd

    opened = store if isinstance(store, Store) else Store(store, readonly=True)
    ids = [ids] if isinstance(ids, str) else ids
    runs = opened.runs("episode") if ids is None else [opened.run(id, "episode") for id in ids]
    labels = [name for name in _LABELS if any(name in run.labels for run in runs)]
    rows = []
    for done, run in enumerate(runs):
        report_progress("Replaying episodes", done, len(runs))
        record, saved = Record(run), run.load()
        varied = vary(record.setup.policy, policy, len(record.setup.seats))
        result = replay_record(record, varied, {}).model_dump().values()
        original = saved.outcome, saved.decision, saved.state["turns"]
        rows.append((run.id, *result, *original, *map(run.labels.get, labels)))
    recorded = ["recorded_outcome", "recorded_topic", "recorded_turns"]
    frame = pd.DataFrame(rows, columns=["episode", *Replay.model_fields, *recorded, *labels])
    return frame.astype({"diverged_at": "Int64"}).set_index("episode")
