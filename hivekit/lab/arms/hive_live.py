"""A Hive among live members: a stored episode, which is never bought twice."""

import hashlib
from collections.abc import Collection
from itertools import groupby
from typing import cast

from hivekit.core.deliberation import EpisodePolicy
from hivekit.host.episode import Episode, Stopped
from hivekit.host.episode.lint import not_understood, reason_for
from hivekit.host.episode.record import Record, reading_of
from hivekit.host.episode.setup import policy_key
from hivekit.host.episode.topics import as_topic, folded
from hivekit.host.limits import LimitReached
from hivekit.host.models.identity import fingerprint, identify
from hivekit.host.progress import watching
from hivekit.host.runs import could_have_played
from hivekit.host.seats import ChatSeat
from hivekit.host.spending.meter import PreviewMeter
from hivekit.host.store import RunEntry, Store, TurnRecord
from hivekit.lab.arms.base import Decision, Outcome
from hivekit.lab.live.room import LiveRoom
from hivekit.lab.rooms import Room, RoomError


def deliberate_live(room: LiveRoom, policy: EpisodePolicy, switches: Collection[str]) -> Decision:
    """Run or resume the room's episode. ``switches`` names the Hive's live settings that are on."""
    episode = _StoredHive(room, policy, switches).episode()
    with watching(lambda progress: None):  # The run reports rooms, not rounds.
        outcome = episode.run()
    if isinstance(outcome, Stopped):
        raise (LimitReached if outcome.step == "limit" else RoomError)(outcome.reason)
    record = Record(episode.store.run(episode.id))
    turns = record.landed_turns()
    for _, taken in groupby(turns, lambda turn: turn.round):
        room.pay([turn.seat for turn in taken for _ in range(turn.detail.get("asks", 1))])
    room.add_usage(*episode.meter.usage(episode.id))
    answer = outcome.topic and _answer_behind(outcome.topic, room, turns)
    ending = cast(Outcome, outcome.step)
    none_counted = turns and not any(reading_of(turn).understood for turn in turns)
    if none_counted or (outcome.topic and not answer):
        ending = "unparsed"
    note = " ".join(f"{finding.message} {finding.remedy}" for finding in not_understood(turns))
    return Decision(answer, ending, episode, reason_for(record), note)


class _StoredHive:
    """Finds the stored episode of one room under one policy, or begins it."""

    def __init__(self, room: LiveRoom, policy: EpisodePolicy, switches: Collection[str]) -> None:
        self._room = room
        self._meter, self._policy, self._switches = room.meter, policy, switches
        self._seats: dict[str, ChatSeat] = {name: self._room.seat(name) for name in room.members}
        self._extract = self._room.extract
        self._prefix = f"{room.meter.account}/{room.id}/"
        self._cast = [(name, fingerprint(seat)) for name, seat in self._seats.items()]

    def episode(self) -> Episode:
        store, id = self._meter.store, self._id(self._policy)
        # The first answers are counted in every run, and come from the cache after the first.
        first = self._room.ask_all() if "first_answers" in self._switches else []
        run = store.find_run(id)
        if run and run.scored_an_outage():
            run = store.find_run(id := f"{id}-again")
        if isinstance(self._meter, PreviewMeter):
            if run and Record(run).position().has_ended:
                return self._open(id)
            store = Store()  # A preview's replies may be made up, so they must not be kept.
        elif run or self._carry_over(id):
            episode = self._open(id)
            episode.label(**self._room.labels())
            return episode
        wanted = self._room.settings["evidence_first"]
        evidence_first = self._room.has_hidden_facts if wanted is None else wanted
        return Episode(
            self._room.task,
            self._seats,
            policy=self._policy,
            options=self._room.option_texts,
            store=store,
            id=id,
            limits=self._meter,
            repeat=self._room.repeat,
            evidence_first=evidence_first and not first,
            labels=self._room.labels(),
            ask_again="ask_again" in self._switches,
            free_commit="free_commit" in self._switches,
            first_replies={
                one.member: "" if one.cut_off and one.unparsed else one.text or "" for one in first
            },
            extract=self._extract,
        )

    def _id(self, policy: EpisodePolicy) -> str:
        """Stored ids depend on every byte of this. What is added must be absent by default."""
        room = self._room
        settings = {name: room.settings[name] for name in ("seed", "shuffle", "evidence_first")}
        identity: list[object] = [room.task, room.option_texts, room.gold, settings]
        identity += [policy_key(policy), *self._cast, *sorted(self._switches)]
        if self._extract is not None:
            identity.append(fingerprint(self._extract))
        return self._prefix + hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]

    def _open(self, id: str) -> Episode:
        store, meter = self._meter.store, self._meter
        return Episode.open(store, id, self._seats, limits=meter, extract=self._extract)

    def _carry_over(self, id: str) -> bool:
        """Keep the turns of an episode that was stored before unset fields followed the room."""
        plain = EpisodePolicy()
        defaults, wanted = plain.flatten(), self._policy.flatten()
        runs = self._meter.store.runs("episode", prefix=self._prefix)
        vouched = self._vouched_for(runs)
        for run in runs:
            if run.setup.get("format", 1) != 1 or run.scored_an_outage():
                continue
            policy = Record(run).setup.policy
            others = {
                path: old for path, old in policy.flatten().items() if wanted.get(path) != old
            }
            were_unset = all(p in plain.unsized and old == defaults[p] for p, old in others.items())
            if were_unset and (run.id == self._id(policy) or run in vouched):
                labels = {"forked_from": None, "continues": run.id}
                self._open(run.id).fork(self._policy, id=id, labels=labels, run=False)
                return True
        return False

    def _vouched_for(self, runs: list[RunEntry]) -> list[RunEntry]:
        """The finished runs of version 1 that ``version=0`` claims. It gave them other ids."""
        room, seats = self._room, self._seats
        if self._switches or self._extract or not identify(tuple(seats.values())).is_vouched:
            return []
        models = room.labels()["models"]
        taken = {run.labels.get("continues") for run in runs if run.labels.get("models") != models}
        wanted = (room.task, room.option_texts, tuple(seats), room.repeat)
        found = [
            record.run
            for record in map(Record, runs)
            if record.run.id not in taken
            and (setup := record.setup).format == 1
            and (setup.task, setup.meanings, setup.seats, setup.repeat) == wanted
            and isinstance(played_by := record.position().played_by, str)
            and could_have_played(seats, played_by)
        ]
        # As with its replies, the function that ran last is taken to be the one vouched for.
        return [run for run in found if run.labels.get("models") == found[-1].labels.get("models")]


def _answer_behind(topic: str, room: Room, turns: list[TurnRecord]) -> str | None:
    """The option that a topic is, or the free answer that it was made from."""
    if not room.free:
        return topic if topic in room.options else None
    given = filter(None, (reading_of(turn).answer for turn in turns))
    return next((one for one in given if folded(as_topic(one)) == folded(topic)), topic)
