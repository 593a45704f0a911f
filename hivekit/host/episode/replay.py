"""Deciding a record again under another policy, with no model call."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Literal

from hivekit.core.deliberation import (
    Deliberation,
    EpisodePolicy,
    EpisodeState,
    Speak,
    consensus,
)
from hivekit.core.transcript.text import clip
from hivekit.core.values import Value
from hivekit.host.episode.prompt import write_turn
from hivekit.host.episode.record import Record, answers, state_before
from hivekit.host.episode.setup import Variation, vary
from hivekit.host.progress import report_progress
from hivekit.host.seats import Turn
from hivekit.host.store import Store, StoreLike, TurnRecord

if TYPE_CHECKING:
    import pandas as pd

_LABELS = ("arm", "room", "truth")


class Replay(Value):
    """What a record can say about another policy."""

    status: Literal["decided", "diverged", "censored"]
    """Decided: the result is known. Diverged: the policy would have asked something that was never
    asked. Censored: it would have gone on after the record ends."""
    outcome: Literal["converged", "quorum", "deadlocked", "exhausted", "idle"] | None = None
    """Set when decided. "quorum" is a decision whose commit turn was never recorded."""
    topic: str | None = None
    turns: int
    """How many recorded turns are valid under the policy."""
    diverged_at: int | None = None
    """The first turn that would have differed."""
    note: str = ""


def replay_record(record: Record, policy: EpisodePolicy) -> Replay:
    """Step the policy over the record for as long as each speaker and prompt is the same."""
    position, setup = record.position(), record.setup
    unread, recorded = deque(record.rows(position)), deque(record.landed_turns())
    state = EpisodeState.opened(setup.conversation, position.opening)
    room = Deliberation(setup.seats, policy, state.watermark)
    valid, last_row = 0, position.opening
    while True:
        # On a shared desk, others may have spoken between the rounds.
        reach = max(last_row, recorded[0].detail["seen"]) if recorded else last_row
        woken = _wake_before(recorded, state)
        while unread and unread[0].sequence <= (woken.watermark - 1 if woken else reach):
            room.append(unread.popleft())
        step = room.step(state)
        if not isinstance(step, Speak):
            if not woken:
                return Replay(status="decided", outcome=step.step, topic=step.topic, turns=valid)
            state, room = woken, Deliberation(setup.seats, policy, woken.watermark, room.rows)
            continue
        for given in step.turns:
            if not recorded or woken:
                return _cut_short(room, step, valid, None)
            turn = write_turn(setup, policy, given, room.view(given))
            reply = replace(recorded[0], prompt=record.run.prompt(recorded[0].number) or "")
            if not answers(reply, turn):
                return _cut_short(room, step, valid, _difference(reply, turn))
            valid += 1
            last_row = recorded.popleft().sequence or last_row
        state = step.next_state


def _wake_before(recorded: deque[TurnRecord], state: EpisodeState) -> EpisodeState | None:
    """The fresh state of the next recorded turn, if a hook woke the episode just before it."""
    following = state_before(recorded[0]) if recorded else None
    return following if following and following.watermark != state.watermark else None


def _cut_short(room: Deliberation, step: Speak, valid: int, difference: str | None) -> Replay:
    agreed = consensus(room.standings, room.policy.quorum)
    if agreed.state == "quorum" and step.next_state.spent >= room.policy.turn_budget:
        note = f"#{agreed.topic} reached quorum, but a commit on the budget's last turn is lost."
        return Replay(status="decided", outcome="exhausted", turns=valid, note=note)
    if agreed.state == "quorum":
        note = f"#{agreed.topic} reached quorum, and its commit turn was never recorded."
        return Replay(
            status="decided", outcome="quorum", topic=agreed.topic, turns=valid, note=note
        )
    if difference is None:
        note = f"The record ends after turn {valid}, and this policy would go on."
        return Replay(status="censored", turns=valid, note=note)
    note = f"At turn {valid + 1}, {difference}."
    return Replay(status="diverged", turns=valid, diverged_at=valid + 1, note=note)


def _difference(recorded: TurnRecord, turn: Turn) -> str:
    if turn.phase != recorded.phase:
        return f"the phase would be {turn.phase}, and the record has {recorded.phase}"
    if turn.seat != recorded.seat:
        return f"{turn.seat} would speak, and the record has {recorded.seat}"
    if turn.visibility != recorded.visibility:
        return f"the view would be {turn.visibility}, and the record has {recorded.visibility}"
    asked = turn.prompt + recorded.detail.get("context", "")
    for new, old in zip_longest(asked.split("\n"), recorded.prompt.split("\n"), fillvalue=""):
        if new != old:
            return (
                f"{turn.seat} would read {clip(new, 80)!r} where the record has {clip(old, 80)!r}"
            )
    return f"{turn.seat} would be given other figures for the support of the options"


def replay(
    store: StoreLike, policy: Variation, *, ids: Iterable[str] | None = None
) -> "pd.DataFrame":
    """Replay every episode of a store, or those in ``ids``, with no model call.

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
        result = replay_record(record, vary(record.setup.policy, policy)).model_dump().values()
        original = saved.outcome, saved.decision, saved.state["turns"]
        rows.append((run.id, *result, *original, *map(run.labels.get, labels)))
    recorded = ["recorded_outcome", "recorded_topic", "recorded_turns"]
    frame = pd.DataFrame(rows, columns=["episode", *Replay.model_fields, *recorded, *labels])
    return frame.astype({"diverged_at": "Int64"}).set_index("episode")
