"""A store's tables as a history's frames."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.completion import CompletionPolicy
from hivekit.core.deliberation import EpisodePolicy
from hivekit.host.episode.record import Record
from hivekit.host.episode.why import standings_over_time
from hivekit.host.events import read_executions, read_notices
from hivekit.host.progress import report_progress
from hivekit.host.store import Store
from hivekit.lab.history.frames import COLUMNS, conform, tidy

UNFINISHED = ("open", "error", "limit", "cancelled", "empty")
"""Outcomes that say nothing of whether the room would have been right."""

_RUNS = """
    SELECT id, kind, log, setup, labels, coalesce(outcome, 'open'), decision, created_at,
        (SELECT coalesce(max(number), 0) FROM turns WHERE run = runs.id)
    FROM runs ORDER BY rowid
"""
_EXTENTS = "SELECT coalesce(run, log), log, count(*), max(sequence) FROM messages GROUP BY log, run"
_WORKSPACE_SEATS = "SELECT seat FROM turns WHERE run = ? GROUP BY seat ORDER BY min(number)"
_MESSAGES = """
    SELECT coalesce(run, log) AS episode, sequence, coalesce(author_id, author_type) AS speaker,
        author_type AS role, content AS text, chat_id AS desk, parent AS thread, aside,
        CAST(created_at * 1e6 AS INTEGER) AS time
    FROM messages ORDER BY log, sequence
"""
_REFERRALS = """
    SELECT log, source_row, json_extract(errand, '$.agent_id') FROM workspace_jobs
    WHERE json_extract(errand, '$.kind') = 'forward'
"""


class Stored:
    """A store as it stood when this was made, however long others go on writing to it.

    Only the list of runs is read at once. Rows are never removed, so a frame that is read later
    needs only to leave out what lies beyond the ends noted here.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        with store.snapshot():
            self._runs = store.query(_RUNS)
            extents = store.query(_EXTENTS)
            ((self._last_call,),) = store.query("SELECT max(id) FROM calls")
            self._notices = read_notices(store)
            self._executions = read_executions(store)
            self._workspace_seats = {
                id: [seat for (seat,) in store.query(_WORKSPACE_SEATS, (id,))]
                for id, kind, *_ in self._runs
                if kind == "workspace"
            }
        self._last_turn = {run[0]: run[-1] for run in self._runs}
        self._last_row: dict[str, int] = {}
        self._row_count: dict[str, int] = {}
        for episode, _, count, last in extents:
            self._last_row[episode] = max(last, self._last_row.get(episode, 0))
            self._row_count[episode] = count + self._row_count.get(episode, 0)

    def frame(self, name: str) -> pd.DataFrame:
        readers: dict[str, Callable[[], pd.DataFrame]] = {
            "episodes": self._episodes,
            "messages": self._messages,
            "turns": lambda: self._turns("turns"),
            "prompts": lambda: self._turns("prompts"),
            "standings": self._standings,
            "calls": self._calls,
            "notices": lambda: self._notices.assign(episode=self._episode_of(self._notices)),
        }
        return conform(readers[name](), COLUMNS[name])

    def _episodes(self) -> pd.DataFrame:
        hooks: dict[str, dict[str, None]] = {}
        active = self._executions
        for episode, labels in zip(self._episode_of(active), active["hooks"], strict=True):
            hooks.setdefault(episode, {}).update(dict.fromkeys(labels))
        rows = [self._describe(*run) for run in self._runs]
        _name_policies(rows)
        bare_logs = (name for name in self._row_count if name not in self._last_turn)
        rows += [{"episode": name, "kind": "log", "log": name, "turns": 0} for name in bare_logs]
        for row in rows:
            row["messages"] = self._row_count.get(row["episode"], 0)
            row["hooks"] = hooks.get(row["episode"])
            row["file"] = self.store.path and self.store.path.name
        return tidy(rows, COLUMNS["episodes"])

    def _describe(self, id: str, kind: str, log: str, *columns: Any) -> dict[str, Any]:
        setup, labels = map(json.loads, columns[:2])
        outcome, decision, created_at, turns = columns[2:]
        truth = None if labels.get("truth") is None else str(labels["truth"])
        is_scored = kind == "episode" and truth is not None and outcome not in UNFINISHED
        return {
            "episode": id,
            "kind": kind,
            "task": setup.get("task"),
            "seats": setup.get("seats") or self._workspace_seats.get(id),
            "outcome": outcome,
            "decision": decision,
            "truth": truth,
            "correct": decision == truth if is_scored else None,
            "turns": turns,
            "labels": labels,
            "settings": dict(_flatten(setup.get("policy") or {})),
            "log": log,
            "time": pd.Timestamp(int(created_at * 1e6), unit="us", tz="UTC"),
        }

    def _messages(self) -> pd.DataFrame:
        frame = _up_to(self._select(_MESSAGES), "sequence", self._last_row)
        frame["aside"] = [members and json.loads(members) for members in frame["aside"].tolist()]
        frame["time"] = frame["time"].to_numpy(np.int64).view("datetime64[us]")
        if referred := {(log, row): agent for log, row, agent in self.store.query(_REFERRALS)}:
            places = zip(frame["episode"].tolist(), frame["sequence"].tolist(), strict=True)
            frame["to"] = list(map(referred.get, places))
        return frame

    def _turns(self, name: str) -> pd.DataFrame:
        rest = ", ".join(list(COLUMNS[name])[2:]).replace("prompt", "full_text(prompt) AS prompt")
        sql = f"SELECT run AS episode, number AS turn, {rest} FROM turns ORDER BY run, number"
        return _up_to(self._select(sql), "turn", self._last_turn)

    def _calls(self) -> pd.DataFrame:
        rest = ", ".join(list(COLUMNS["calls"])[1:])
        sql = f"SELECT run AS episode, {rest} FROM calls WHERE id <= ? ORDER BY run, turn, id"
        return self._select(sql, self._last_call)

    def _standings(self) -> pd.DataFrame:
        played = [id for id, kind, *_, turns in self._runs if kind == "episode" and turns]
        parts = []
        for done, id in enumerate(played):
            report_progress("Folding standings", done, len(played))
            with self.store.snapshot():
                part = standings_over_time(Record(self.store.run(id)), self._last_turn[id])
            if len(part):
                parts.append(part.assign(episode=id))
        if not parts:
            return tidy([], COLUMNS["standings"])
        return _up_to(pd.concat(parts, ignore_index=True), "sequence", self._last_row)

    def _episode_of(self, events: pd.DataFrame) -> list[str]:
        """A workspace gives each post a run id of its own, and is itself named by its log."""
        places = zip(events["run"], events["log"], strict=True)
        return [run if run in self._last_turn else log for run, log in places]

    def _select(self, sql: str, *parameters: Any) -> pd.DataFrame:
        # Store.frame would guess each dtype, only for conform() to convert it again.
        with self.store.snapshot() as db:
            cursor = db.execute(sql, parameters)
            rows = cursor.fetchall()
        return pd.DataFrame(rows, columns=[name for name, *_ in cursor.description], dtype=object)


def _up_to(frame: pd.DataFrame, column: str, ends: Mapping[str, int]) -> pd.DataFrame:
    known = frame[column].to_numpy(np.int64) <= frame["episode"].map(ends).to_numpy(float)
    return frame if known.all() else frame[known].reset_index(drop=True)


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _name_policies(rows: Sequence[dict[str, Any]]) -> None:
    """Name each policy by the settings that any run of its kind moved off their defaults."""
    for kind in ("episode", "completion"):
        runs = [row for row in rows if row["kind"] == kind and row["settings"]]
        moved = {
            name: None
            for row in runs
            for name, value in row["settings"].items()
            if value != _defaults(kind, len(row["seats"])).get(name)
        }
        for row in runs:
            settings = row["settings"]
            named = (f"{name}={settings[name]}" for name in moved if name in settings)
            row["policy"] = ", ".join(named) or "default"


@cache
def _defaults(kind: str, seats: int) -> dict[str, Any]:
    policy = EpisodePolicy.for_room(seats) if kind == "episode" else CompletionPolicy()
    return dict(_flatten(policy.model_dump(mode="json")))
