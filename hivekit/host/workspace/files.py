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
from hivekit.core.values import Policy, explained
from hivekit.host.models import ChatModel, Model
from hivekit.host.seats import ChatSeat, Seat
from hivekit.host.workspace.declaration import Agent
from hivekit.host.workspace.policy import WorkspacePolicy

MAX_WORKSPACE_FILE_BYTES = 20_000_000

FileSeats = Mapping[str, Seat | Model] | Seat | Model | None


class AgentEntry(Policy):
    name: str | None = None
    role: str | None = None
    description: str | None = None
    model: str | None = None
    """A key of ``models``."""
    persona: str = ""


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
    selector: str | None = None
    digester: str | None = None


def read_arguments(path: str | os.PathLike[str], seats: FileSeats) -> dict[str, Any]:
    """The arguments of the ``Workspace`` that a file describes."""
    path = Path(path).expanduser()
    with explained(str(path)):
        described = WorkspaceFile.model_validate(_parse(path))
    if not isinstance(seats, Mapping):
        seats = {} if seats is None else dict.fromkeys(described.agents, seats)
    for stranger in seats.keys() - described.agents.keys():
        raise InputError(f"{path} has no agent {stranger!r}. {suggest(stranger, described.agents)}")

    def model(key: str) -> ChatModel:
        if key not in described.models:
            raise InputError(f"{path} has no model {key!r}. {suggest(key, described.models)}")
        return ChatModel(**{"name": key, **described.models[key]})

    def agent(agent_id: str, entry: AgentEntry) -> Agent:
        seat = seats.get(agent_id) or (entry.model and model(entry.model))
        if not seat:
            raise InputError(f"{path}: {agent_id!r} has no seat. Name its model, or pass seats=.")
        if isinstance(seat, Model):
            seat = ChatSeat(seat, persona=entry.persona)
        return Agent(seat, name=entry.name, role=entry.role, description=entry.description)

    return {
        "agents": {id: agent(id, entry) for id, entry in described.agents.items()},
        "desks": described.desks,
        "people": described.people,
        "orchestrator": described.orchestrator,
        "policy": described.policy,
        "selector": model(described.selector) if described.selector else None,
        "digester": model(described.digester) if described.digester else None,
    }


def _parse(path: Path) -> object:
    parse = {".toml": tomllib.loads, ".json": _json_without_repeats}.get(path.suffix.lower())
    if parse is None:
        raise InputError(f"{path} is not a workspace file. Give a .toml or a .json file.")
    try:
        size = path.stat().st_size
        check_size(f"The size of {path}", size, MAX_WORKSPACE_FILE_BYTES, "Check the path.")
        return parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, RecursionError, json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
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
