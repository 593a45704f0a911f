"""The messages posted to a workspace, and the teams that they were routed under."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from hivekit.host.store.database import Database

SecondOpinion = Literal["nobody", "itself", "another"]


class PostRow(NamedTuple):
    sequence: int
    id: str | None
    time: float
    labels: dict[str, Any]
    team: int | None
    reasoning: SecondOpinion | None
    turn: int
    errand: str
    route: str | None


class PostTables:
    """Reads and writes one workspace's posts."""

    def __init__(self, database: Database, log: str) -> None:
        self._database = database
        self._log = log

    def add(self, sequence: int, id: str | None, time: float, labels: Mapping[str, Any]) -> None:
        sql = "INSERT INTO workspace_posts VALUES (?, ?, ?, ?, ?, NULL, NULL)"
        self._database.query(sql, (self._log, sequence, id, time, json.dumps(labels)))

    def set_labels(self, sequence: int, labels: Mapping[str, Any]) -> None:
        sql = "UPDATE workspace_posts SET labels = ? WHERE log = ? AND sequence = ?"
        self._database.query(sql, (json.dumps(labels), self._log, sequence))

    def set_routed(self, sequence: int, team: int, reasoning: SecondOpinion) -> None:
        sql = "UPDATE workspace_posts SET team = ?, reasoning = ? WHERE log = ? AND sequence = ?"
        self._database.query(sql, (team, reasoning, self._log, sequence))

    def find(self, column: Literal["id", "sequence"], value: str | int) -> PostRow | None:
        return next(iter(self._select(f"posts.{column} = ?", value)), None)

    def all(self) -> list[PostRow]:
        return self._select("TRUE")

    def keep_team(self, revision: int, team: str) -> None:
        sql = "INSERT OR IGNORE INTO workspace_teams VALUES (?, ?, ?)"
        self._database.query(sql, (self._log, revision, team))

    def teams(self) -> dict[int, str]:
        """Each team's JSON text, by its revision."""
        sql = "SELECT revision, team FROM workspace_teams WHERE log = ?"
        return dict(self._database.query(sql, (self._log,)))

    def _select(self, condition: str, *parameters: object) -> list[PostRow]:
        found = self._database.query(
            "SELECT sequence, posts.id, time, labels, team, reasoning, turn, errand, route"
            " FROM workspace_posts AS posts JOIN workspace_jobs AS jobs"
            " ON jobs.log = posts.log AND source_row = sequence AND slot = 0"
            f" WHERE posts.log = ? AND {condition} ORDER BY sequence",
            (self._log, *parameters),
        )
        return [PostRow(*row)._replace(labels=json.loads(row[3])) for row in found]
