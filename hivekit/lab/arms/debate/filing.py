"""Keeping a live debate in the store, where histories read it as they do an episode."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hivekit.core.transcript import OPERATOR, AgentAuthor
from hivekit.host.models.identity import fingerprint
from hivekit.host.spending.charges import digest
from hivekit.host.store.runs import RunEntry, TurnRecord
from hivekit.lab.arms.debate.record import DebateRecord
from hivekit.lab.live.room import LiveRoom

KIND = "debate"
VERSION = 1


@contextmanager
def filing(live: LiveRoom, changed: Mapping[str, Any]) -> Iterator[Callable[[DebateRecord], None]]:
    """Book a room's calls to a debate's run, and give the function that files its record.

    The run is written once the debate has ended. Until then the cached replies are its record, from
    which it resumes. ``changed`` holds the settings that are not at their defaults.
    """
    settings = json.loads(json.dumps(changed, default=fingerprint, sort_keys=True))
    seats = [(name, fingerprint(live.seat(name))) for name in live.members]
    asked = digest(live.task, dict(live.option_texts), live.gold, live.repeat, seats, settings)
    id = f"{live.meter.account}/{live.id}/debate-{asked[:12]}"

    def file(record: DebateRecord) -> None:
        setup = {
            "version": VERSION,
            "task": record.task,
            "seats": list(record.members),
            "options": dict(record.options),
            "policy": settings,
        }
        with live.meter.store.transaction():
            run = live.meter.store.open_run(id, kind=KIND, setup=setup, labels=live.labels())
            if run.load().outcome is None:
                _write(run, record)

    outer, live.run = live.run, id
    try:
        yield file
    finally:
        live.run = outer


def _write(run: RunEntry, record: DebateRecord) -> None:
    said = [(AgentAuthor(id=s.member, label=s.member), s.text or "") for s in record.speeches]
    _, *rows = run.log.extend([(OPERATOR, record.task), *said], None, run=run.id)
    for number, (speech, row) in enumerate(zip(record.speeches, rows, strict=True), 1):
        turn = TurnRecord(
            number=number,
            round=speech.round,
            seat=speech.member,
            phase=speech.phase,
            visibility="blind" if speech.round == 1 else "full",
            sequence=row.sequence,
            text=row.content,
            prompt=speech.prompt,
            detail={"answer": speech.answer},
        )
        run.record_turn(turn)
    run.save({"reason": record.reason}, outcome=record.outcome.step, decision=record.decision)
