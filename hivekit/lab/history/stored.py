"""A store's tables as a history's frames."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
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
from hivekit.host.store import history as sql
from hivekit.lab.history.desks import StoredPosts
from hivekit.lab.history.frames import COLUMNS, UNFINISHED, Row, cells, conform, tidy
from hivekit.lab.history.policies import Settings, flatten, policy_names
from hivekit.lab.history.truths import option_for


class StoredFrames:
    """A store as it stood when this was made, however long others go on writing to it.

    Only the lists of runs and posts are read at once. Rows are never removed, so a frame that is
    read later needs only to leave out what lies beyond the ends noted here.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._tables = tables = sql.HistoryTables(store)
        with store.snapshot():
            self._runs = tables.runs()
            self._turn_count, self._last_turn = _extents(tables.turn_extents())
            self._row_count, self._last_row = _extents(tables.message_extents())
            self._last_call = tables.last_call()
            self._notices = read_notices(store)
            self._executions = read_executions(store)
            self.kinds: dict[str, str] = {id: kind for id, kind, *_ in self._runs}
            workspaces = [id for id, kind in self.kinds.items() if kind == "workspace"]
            self._workspace_seats = {id: tables.speakers(id) for id in workspaces}
            self.posts = StoredPosts(store, workspaces)

    def frame(self, name: str) -> pd.DataFrame:
        tables = self._tables
        readers: dict[str, Callable[[], pd.DataFrame]] = {
            "episodes": self._episodes,
            "messages": self._messages,
            "turns": lambda: self._so_far(_frame(tables.turns(), sql.TURN_COLUMNS)),
            "prompts": lambda: self._so_far(_frame(tables.prompts(), sql.PROMPT_COLUMNS)),
            "standings": self._standings,
            "calls": self._calls,
            "notices": lambda: self._notices.assign(episode=self._episode_of(self._notices)),
            "routes": lambda: tidy(chain(*self.posts.routes.values()), COLUMNS[name]),
            "row_labels": lambda: tidy(self.posts.row_labels(), COLUMNS[name]),
        }
        return conform(readers[name](), COLUMNS[name])

    def _episodes(self) -> pd.DataFrame:
        hooks: dict[str, dict[str, None]] = {}
        active = self._executions
        for episode, labels in zip(self._episode_of(active), active["hooks"], strict=True):
            hooks.setdefault(episode, {}).update(dict.fromkeys(labels))
        rows = [_describe(*run) for run in self._runs]
        _name_policies(rows)
        _set_forks_apart(rows)
        bare_logs = (name for name in self._row_count if name not in self.kinds)
        rows += [{"episode": name, "kind": "log", "log": name} for name in bare_logs]
        for row in rows:
            id = row["episode"]
            if row["kind"] == "workspace":
                row |= {"seats": self._workspace_seats[id], "truth": None}
                row |= self.posts.in_common(id)
            row["messages"], row["turns"] = self._row_count[id], self._turn_count[id]
            row["hooks"] = hooks.get(id)
            row["file"] = self.store.path and self.store.path.name
        return tidy(rows, COLUMNS["episodes"])

    def _messages(self) -> pd.DataFrame:
        frame = _frame(self._tables.messages(), sql.MESSAGE_COLUMNS)
        frame = _up_to(frame, "sequence", self._last_row)
        frame["aside"] = [members and json.loads(members) for members in frame["aside"].tolist()]
        if self.posts.posted:
            frame = frame.assign(**self._as_posted(frame))
        return frame.assign(time=frame["time"].to_numpy(np.int64).view("datetime64[us]"))

    def _as_posted(self, messages: pd.DataFrame) -> dict[str, list[Any]]:
        """Whom each row of a workspace was handed over to, and the time that a post was given."""
        referred = {(log, row): agent for log, row, agent in self._tables.referrals()}
        times = {
            (id, post.sequence): int(post.time * 1e6)
            for id, posts in self.posts.posted.items()
            for post in posts
        }
        places = list(zip(messages["episode"].tolist(), messages["sequence"].tolist(), strict=True))
        return {
            "to": list(map(referred.get, places)),
            "time": list(map(times.get, places, messages["time"].tolist())),
        }

    def _calls(self) -> pd.DataFrame:
        calls = _frame(self._tables.calls(self._last_call), sql.CALL_COLUMNS)
        # A turn that is resumed reads its replies from the cache again, and needs them only once.
        answered = calls[(calls["status"] != "error") & calls["episode"].notna()]
        again = answered.duplicated(["episode", "turn", "request_key"]) & (answered["cached"] == 1)
        calls["reread"] = again.reindex(calls.index, fill_value=False)
        debates = [id for id, kind in self.kinds.items() if kind == "debate"]
        if len(unplaced := answered[~again & answered["episode"].isin(debates)]):
            calls.loc[unplaced.index, "turn"] = self._turns_in_order(unplaced)
        return calls

    def _turns_in_order(self, calls: pd.DataFrame) -> list[int | None]:
        """A debate's turns are written once it has ended. Each of a seat's calls was its next."""
        turns = defaultdict[tuple[str, str], deque[int]](deque)
        for id, seat, number in cells(self.frame("turns"), "episode", "seat", "turn"):
            turns[id, seat].append(number)
        places = cells(calls, "episode", "seat")
        return [turns[place].popleft() if turns[place] else None for place in places]

    def _standings(self) -> pd.DataFrame:
        played = [id for id in self._last_turn if self.kinds.get(id) == "episode"]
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

    def _so_far(self, turns: pd.DataFrame) -> pd.DataFrame:
        return _up_to(turns, "turn", self._last_turn)

    def _episode_of(self, events: pd.DataFrame) -> list[str]:
        """A workspace gives each post a run id of its own, and is itself named by its log."""
        places = zip(events["run"], events["log"], strict=True)
        return [run if run in self.kinds else log for run, log in places]


def _extents(rows: sql.Rows) -> tuple[Counter[str], dict[str, int]]:
    counts: Counter[str] = Counter()
    ends: dict[str, int] = {}
    for id, count, last in rows:
        counts[id] += count
        ends[id] = max(last, ends.get(id, 0))
    return counts, ends


def _frame(rows: sql.Rows, columns: Sequence[str]) -> pd.DataFrame:
    # Guessing each dtype would be wasted, since conform() converts it again.
    return pd.DataFrame(rows, columns=list(columns), dtype=object)


def _up_to(frame: pd.DataFrame, column: str, ends: Mapping[str, int]) -> pd.DataFrame:
    known = frame[column].to_numpy(np.int64) <= frame["episode"].map(ends).to_numpy(float)
    return frame if known.all() else frame[known].reset_index(drop=True)


def _describe(id: str, kind: str, log: str, *columns: Any) -> Row:
    setup, labels = map(json.loads, columns[:2])
    outcome, decision, created_at = columns[2:]
    listed = setup.get("options") or ()
    options = listed if kind == "debate" else dict.fromkeys(listed, "") | setup.get("meanings", {})
    truth = score = None
    if labels.get("truth") is not None:
        written = str(labels["truth"])
        truth = option_for(written, options or {decision or written: ""}) or written
        if kind == "episode" and outcome not in UNFINISHED and truth in (options or [truth]):
            score = float(decision == truth)
    return {
        "episode": id,
        "kind": kind,
        "task": setup.get("task"),
        "seats": setup.get("seats"),
        "outcome": outcome,
        "decision": decision,
        "truth": truth,
        "labels": labels,
        "settings": flatten(setup.get("policy") or {}),
        "log": log,
        "time": pd.Timestamp(int(created_at * 1e6), unit="us", tz="UTC"),
        "options": options,
        "score": score,
    }


def _set_forks_apart(rows: Sequence[Row]) -> None:
    """A fork ran under another policy, so it must not count towards its parent's arm."""
    arms = {row["episode"]: row["labels"].get("arm") for row in rows}
    for labels in (row["labels"] for row in rows):
        if "arm" in labels and labels["arm"] == arms.get(labels.get("forked_from")):
            labels["arm"] = f"{labels['arm']} (fork)"


def _name_policies(rows: Sequence[Row]) -> None:
    for kind in ("episode", "completion", "debate"):
        runs = [row for row in rows if row["kind"] == kind]
        defaults = [_defaults(kind, len(row["seats"] or ())) for row in runs]
        names = policy_names([row["settings"] for row in runs], defaults)
        for row, name in zip(runs, names, strict=True):
            row["policy"] = name


@cache
def _defaults(kind: str, seats: int) -> Settings:
    if kind == "debate":
        return {}  # It stores only the settings that are off their defaults.
    policy = EpisodePolicy.for_room(seats) if kind == "episode" else CompletionPolicy()
    return flatten(policy.model_dump(mode="json"))
