"""A workspace described in a TOML or JSON file."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import check_size
from hivekit.core.transcript import AsideAudience, LogMessage
from hivekit.core.transcript.text import storable
from hivekit.core.values import Policy, explained
from hivekit.host.models import ChatModel, Model
from hivekit.host.seats import ChatSeat, Seat
from hivekit.host.store import RunEntry, Store
from hivekit.host.workspace.declaration import Agent
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.speech import audience_of_post
from hivekit.host.workspace.team import WorkspaceTeam, place

MAX_WORKSPACE_FILE_BYTES = 20_000_000

FileSeats = Mapping[str, Seat | Model] | Seat | Model | None


class AgentEntry(Policy):
    name: str | None = None
    role: str | None = None
    description: str | None = None
    model: str | None = None
    """A key of ``models``."""
    persona: str = ""


class MessageEntry(Policy):
    desk: str | None = None
    author: str | None = None
    """An agent's or a person's id. None is the operator."""
    text: str
    thread: int | None = Field(default=None, ge=1)
    """The position, from 1, of the message that it replies to."""
    to: tuple[str, ...] | None = None
    """The agents that it is an aside to."""


class WorkspaceFile(Policy):
    """The file's contents. Agents, people, desks and models are tables by id."""

    version: Literal[1] = 1
    orchestrator: str | None = None
    agents: dict[str, AgentEntry]
    people: dict[str, str] = Field(default_factory=dict)
    desks: dict[str, Any] = Field(default_factory=dict)
    policy: WorkspacePolicy = Field(default_factory=WorkspacePolicy)
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The arguments of each ``ChatModel``."""
    router: str | None = None
    """A key of ``models``, or else ``lexical`` or ``embedding``."""
    digester: str | None = None
    """A key of ``models``."""
    messages: tuple[MessageEntry, ...] = ()
    """A conversation to start from. It is written as it stands, and starts no turns."""

    def arguments(self, seats: FileSeats) -> dict[str, Any]:
        """The arguments of the ``Workspace`` described, with ``seats`` before the file's models."""
        if not isinstance(seats, Mapping):
            seats = {} if seats is None else dict.fromkeys(self.agents, seats)
        for stranger in seats.keys() - self.agents.keys():
            raise InputError(
                f"The file has no agent {stranger!r}. {suggest(stranger, self.agents)}"
            )
        return {
            "agents": {id: self._agent(id, seats.get(id)) for id in self.agents},
            "desks": self.desks,
            "people": self.people,
            "orchestrator": self.orchestrator,
            "policy": self.policy.model_dump(exclude_unset=True),
            "router": self._model(self.router) if self.router in self.models else self.router,
            "digester": self._model(self.digester) if self.digester else None,
        }

    def write_messages(self, store: Store, run: RunEntry, team: WorkspaceTeam) -> None:
        """Append all the messages or none. Those that an earlier opening wrote are left alone."""
        rows: list[LogMessage] = []
        with store.transaction():
            for position, entry in enumerate(self.messages, start=1):
                try:
                    rows.append(_append(entry, rows, run, team))
                except InputError as error:
                    raise InputError(f"In the file's message {position}: {error}") from None

    def _agent(self, agent_id: str, seat: Seat | Model | None) -> Agent:
        entry = self.agents[agent_id]
        if seat is None:
            if entry.model is None:
                raise InputError(f"{agent_id!r} has no seat. Name its model, or pass seats=.")
            seat = self._model(entry.model)
        if isinstance(seat, Model):
            seat = ChatSeat(seat, persona=entry.persona)
        return Agent(seat, name=entry.name, role=entry.role, description=entry.description)

    def _model(self, key: str) -> ChatModel:
        if key not in self.models:
            raise InputError(f"The file has no model {key!r}. {suggest(key, self.models)}")
        return ChatModel(**{"name": key, **self.models[key]})


def _append(
    entry: MessageEntry, earlier: list[LogMessage], run: RunEntry, team: WorkspaceTeam
) -> LogMessage:
    channel, parent = team.channel(entry.desk), None
    if entry.thread is not None:
        if entry.thread > len(earlier) or not channel.in_desk(root := earlier[entry.thread - 1]):
            raise InputError(f"thread is {entry.thread}. Give an earlier message of the same desk.")
        parent = root.parent or root.sequence
    writer = team.viewer(entry.author, field="author")
    members = None if entry.to is None else tuple(team.agent(id).id for id in entry.to)
    audience = (
        audience_of_post(entry.text, None, team)
        if members is None
        else AsideAudience(members=members)
    )
    writer_id, desk = getattr(writer, "id", None), place(channel)[0]
    row = run.log.append(
        team.agent(writer.id) if writer.kind == "agent" else team.poster(writer_id),
        entry.text,
        chat_id=desk,
        parent=parent,
        audience=audience,
        key=f"file:{len(earlier) + 1}",
        run=run.id,
    )
    held = (row.content, getattr(row.author, "id", None), row.chat_id, row.parent, row.audience)
    if held != (storable(entry.text), writer_id, desk, parent, audience):
        raise InputError(
            f"the store holds another in its place, {row.content!r:.60}, and a log cannot be "
            "edited. Put it back, or give another store or id."
        )
    return row


def read_file(path: str | os.PathLike[str]) -> WorkspaceFile:
    """Read and check a ``.toml`` or ``.json`` file."""
    with explained(str(path)):
        return WorkspaceFile.model_validate(_parse(Path(path).expanduser()))


def _parse(path: Path) -> object:
    suffix = path.suffix.lower()
    if suffix not in (".toml", ".json"):
        raise InputError(f"{path} is not a workspace file. Give a .toml or a .json file.")
    try:
        size = path.stat().st_size
        check_size(f"The size of {path}", size, MAX_WORKSPACE_FILE_BYTES, "Check the path.")
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text) if suffix == ".toml" else _json_without_repeats(text)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except InputError:
        raise
    except (OSError, RecursionError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def _json_without_repeats(text: str) -> object:
    def table(pairs: list[tuple[str, object]]) -> dict[str, object]:
        fields: dict[str, object] = {}
        for key, value in pairs:
            if key in fields:
                raise InputError(f"The workspace file gives {key!r} twice in one place. Keep one.")
            fields[key] = value
        return fields

    return json.loads(text, object_pairs_hook=table)
