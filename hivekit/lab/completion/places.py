"""Which stored run each episode of a comparison is."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hivekit.core.completion import CompletionPolicy
from hivekit.core.routing import ApprovalPolicy
from hivekit.host.completion.position import FINAL
from hivekit.host.completion.setup import Setup, check_tools, make_setup
from hivekit.host.models.identity import CannotTell, fingerprint, identify
from hivekit.host.routers.arguments import is_router
from hivekit.host.runs import could_have_played
from hivekit.host.store import RunEntry, Store
from hivekit.host.tools import Tool


class Cell(NamedTuple):
    """One episode of a comparison."""

    policy: str
    task: str | int
    repeat: int

    def __repr__(self) -> str:
        """As stored ids hash it."""
        return f"_Cell(policy={self.policy!r}, task={self.task!r}, repeat={self.repeat!r})"


class Place(NamedTuple):
    id: str
    labels: dict[str, Any]


class Places:
    """With the team in each id, an edited agent never inherits the old one's finished episodes.

    Version 1 made other ids for a team with a router object or a doubtful function. Such a run is
    found by its set-up, taken on the user's word, and labelled with the ``team`` that took it.
    """

    def __init__(
        self,
        store: Store,
        agents: Mapping[str, object],
        team: Mapping[str, Any],
        policies: Mapping[str, CompletionPolicy],
        texts: Mapping[str | int, str],
    ) -> None:
        self._agents, self._team, self._policies, self._texts = agents, team, policies, texts
        self._identity = _digest(*agents, *map(_describe, agents.values()), _describe(team))
        stored = {name: store.runs("completion", prefix=f"{name}-") for name in policies}
        self._spellings = {name: _spellings(policies[name], stored[name]) for name in policies}
        self._stored: dict[tuple[object, ...], dict[str, RunEntry]] = defaultdict(dict)
        for name, runs in stored.items():
            for run in runs:
                self._stored[name, run.setup["task"], run.setup["repeat"]][run.id] = run

        tools = check_tools(team.get("tools"), list(agents))
        routers = [team.get("router"), team.get("reasoning")]
        functions = [tool.function for own in tools.values() for tool in own]
        parts = [identify(part) for part in (*agents.values(), *functions, *routers)]
        self._doubtful = next((part for part in parts if part.doubt), None)
        self._versions = {version for part in parts for version in part.versions}
        self._had_other_ids = any(map(is_router, routers)) or any(
            part.doubt or part.is_vouched for part in parts
        )

    def of(self, cells: Sequence[Cell]) -> dict[Cell, Place]:
        """Each cell's place. A doubt about a finished one raises here, before any call."""
        return {cell: self._place(cell) for cell in cells}

    def _place(self, cell: Cell) -> Place:
        text, labels = self._texts[cell.task], {"policy": cell.policy, "task": cell.task}
        stored = self._stored[cell.policy, text, cell.repeat]
        ids = [
            f"{cell.policy}-{_digest(self._identity, cell, text, spelling)}"
            for spelling in self._spellings[cell.policy]
        ]
        own = [stored[id] for id in ids if id in stored]
        runs = own[:1] or self._from_version_1(cell, list(stored.values()))
        if self._doubtful and any(run.load().outcome in FINAL for run in runs):
            raise CannotTell.of(self._doubtful)
        if own or not runs:
            return Place(own[0].id if own else ids[0], labels)
        if len(runs) > 1 or not self._versions:
            raise _cannot_place(runs)
        return Place(runs[0].id, labels | {"team": self._identity})

    def _from_version_1(self, cell: Cell, stored: Sequence[RunEntry]) -> list[RunEntry]:
        """The finished runs that this team may have played under another id."""
        if not (stored and self._had_other_ids and self._versions <= {0}):
            return []
        setup = make_setup(
            self._texts[cell.task],
            list(self._agents),
            policy=self._policies[cell.policy],
            starters=self._team.get("starters"),
            roles=self._team.get("roles"),
            repeat=cell.repeat,
        )
        alike = [
            run
            for run in stored
            if (run.labels.get("policy"), run.labels.get("task")) == (cell.policy, cell.task)
            and Setup.model_validate(run.setup, context={"stored": True}) == setup
        ]
        return [run for run in alike if run.labels.get("team") == self._identity] or [
            run
            for run in alike
            if "team" not in run.labels
            and isinstance(played_by := (run.load().state or {}).get("played_by"), str)
            and could_have_played(self._agents, played_by)
        ]


def _cannot_place(runs: Sequence[RunEntry]) -> CannotTell:
    reuse = (
        "Read them with hk.Completion.open(store, id)."
        if len(runs) > 1
        else "If it did, give hk.versioned(router, version=0) to reuse it."
    )
    return CannotTell(
        f"The store holds this task as {', '.join(repr(run.id) for run in runs[:5])}, from an "
        f"earlier release, and hivekit cannot tell whether this team played it. {reuse} To run it "
        "again, give the router or a function version=1 with hk.versioned, or use another store."
    )


def _spellings(policy: CompletionPolicy, stored: Sequence[RunEntry]) -> list[str]:
    """The policy's JSON text, and those that it had in stored runs before it gained a field."""
    texts = dict.fromkeys(json.dumps(run.setup["policy"], separators=(",", ":")) for run in stored)
    same = (text for text in texts if CompletionPolicy.model_validate_json(text) == policy)
    return list(dict.fromkeys([policy.model_dump_json(), *same]))


def _describe(part: object) -> object:
    """What tells one team from another, the same in every process."""
    if isinstance(part, Mapping):
        return [(key, _describe(part[key])) for key in sorted(part)]
    if isinstance(part, list | tuple):
        return [_describe(one) for one in part]
    if isinstance(part, ApprovalPolicy):
        return part.model_dump_json()
    return fingerprint((part, part.function if isinstance(part, Tool) else None))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]
