"""Whole tables at a time, for reading a store as a history."""

from typing import Any

from hivekit.host.store.database import Database

Rows = list[tuple[Any, ...]]

MESSAGE_COLUMNS = (
    *("episode", "sequence", "speaker", "role", "text", "desk", "thread", "aside", "time"),
)
TURN_COLUMNS = (
    *("episode", "turn", "round", "seat", "phase", "visibility", "reason", "status", "error"),
    *("sequence", "seconds", "text", "stated"),
)
PROMPT_COLUMNS = ("episode", "turn", "prompt", "raw")
CALL_COLUMNS = (
    *("episode", "turn", "seat", "role", "model", "cached", "status", "error"),
    *("input_tokens", "output_tokens", "cost", "seconds", "request_key"),
)


class HistoryTables:
    """The queries behind a history's frames. A row outside any run goes by its log's name."""

    def __init__(self, database: Database) -> None:
        self._query = database.query

    def runs(self) -> Rows:
        """Id, kind, log, set-up, labels, outcome, decision and time, oldest first."""
        return self._query(
            "SELECT id, kind, log, setup, labels, coalesce(outcome, 'open'), decision, created_at"
            " FROM runs ORDER BY rowid"
        )

    def turn_extents(self) -> Rows:
        """Each run, with how many turns it has and the highest number among them."""
        return self._query("SELECT run, count(*), max(number) FROM turns GROUP BY run")

    def message_extents(self) -> Rows:
        """The same for messages, with a row for each log that a run writes to."""
        return self._query(
            "SELECT coalesce(run, log), count(*), max(sequence) FROM messages GROUP BY log, run"
        )

    def last_call(self) -> int | None:
        last: int | None = self._query("SELECT max(id) FROM calls")[0][0]
        return last

    def speakers(self, run: str) -> list[str]:
        """The seats that have had a turn, in the order of their first."""
        sql = "SELECT seat FROM turns WHERE run = ? GROUP BY seat ORDER BY min(number)"
        return [seat for (seat,) in self._query(sql, (run,))]

    def messages(self) -> Rows:
        """:data:`MESSAGE_COLUMNS`, with times in microseconds."""
        return self._query(
            "SELECT coalesce(run, log), sequence, coalesce(author_id, author_type), author_type,"
            " content, chat_id, parent, aside, CAST(created_at * 1e6 AS INTEGER)"
            " FROM messages ORDER BY log, sequence"
        )

    def turns(self) -> Rows:
        """:data:`TURN_COLUMNS`. A debate states each answer, as "" where it found none."""
        return self._query(
            f"SELECT run, number, {', '.join(TURN_COLUMNS[2:-1])},"
            " CASE phase WHEN 'debate' THEN coalesce(json_extract(detail, '$.answer'), '') END"
            " FROM turns ORDER BY run, number"
        )

    def prompts(self) -> Rows:
        return self._query(
            "SELECT run, number, full_text(prompt), raw FROM turns ORDER BY run, number"
        )

    def calls(self, through: int | None) -> Rows:
        columns = ", ".join(CALL_COLUMNS[1:])
        sql = f"SELECT run, {columns} FROM calls WHERE id <= ? ORDER BY run, turn, id"
        return self._query(sql, (through,))

    def referrals(self) -> Rows:
        """The log and the sequence of each row that handed over to an agent, and that agent."""
        return self._query(
            "SELECT log, source_row, json_extract(errand, '$.agent_id') FROM workspace_jobs"
            " WHERE json_extract(errand, '$.kind') = 'forward'"
        )

    def posts_of_turns(self, log: str) -> Rows:
        """Each turn number of a workspace, with the post that began its chain."""
        sql = "SELECT turn, post FROM workspace_jobs WHERE log = ? AND turn IS NOT NULL"
        return self._query(sql, (log,))

    def posts_of_messages(self, log: str) -> Rows:
        """Each row that answers a post, with that post."""
        sql = "SELECT sequence, key FROM messages WHERE log = ? AND key GLOB 'post:[0-9]*:*'"
        return [(sequence, int(key.split(":")[1])) for sequence, key in self._query(sql, (log,))]
