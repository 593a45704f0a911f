"""A store's workspaces, post by post: who answered each, and under which labels and policy."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache

from hivekit.core.routing import RoutingPolicy
from hivekit.host.store import Store
from hivekit.host.store.history import HistoryTables
from hivekit.host.workspace.routes import PostedRoute, read_routes
from hivekit.lab.history.frames import Row
from hivekit.lab.history.policies import Settings, flatten, policy_names
from hivekit.lab.history.truths import option_for

NOBODY = "(nobody)"
"""The truth of a message that should be declined, as against one whose truth is unknown."""


class StoredPosts:
    """The posts of some workspaces, read at once because their labels may change later."""

    def __init__(self, store: Store, workspaces: Iterable[str]) -> None:
        tables = HistoryTables(store)
        self.posted = {id: read_routes(store, id) for id in workspaces}
        self.routes = {id: [route_row(id, p) for p in posts] for id, posts in self.posted.items()}
        self._turns = {id: tables.posts_of_turns(id) for id in self.posted}
        self._replies = {id: tables.posts_of_messages(id) for id in self.posted}
        named = [row for rows in self.routes.values() for row in rows if row["settings"]]
        defaults = [_settings(RoutingPolicy())] * len(named)
        names = policy_names([row["settings"] for row in named], defaults)
        for row, name in zip(named, names, strict=True):
            row["policy"] = row["policy"] or name

    def in_common(self, id: str) -> Row:
        """The columns of a workspace's row that hold only what all its posts share."""
        if not (rows := self.routes[id]):
            return {}
        policies = {row["policy"] for row in rows}
        return {
            "policy": policies.pop() if len(policies) == 1 else None,
            "labels": _shared([row["labels"] for row in rows]),
            "settings": _shared([row["settings"] for row in rows]),
        }

    def row_labels(self) -> Iterator[Row]:
        """Each message and turn under its post's labels, less those that every post has."""
        for id, rows in self.routes.items():
            if not rows:
                continue
            common, own = self.in_common(id), {}
            for row in rows:
                own[row["sequence"]] = {
                    name: value
                    for part in ("settings", "labels")
                    for name, value in row[part].items()
                    if name not in common[part]
                } | ({"policy": row["policy"]} if row["policy"] != common["policy"] else {})
            places = {"sequence": [*zip(own, own, strict=True), *self._replies[id]]}
            for column, numbers in (places | {"turn": self._turns[id]}).items():
                for number, post in numbers:
                    yield {"episode": id, column: number, "post": post, "labels": own.get(post)}


def route_row(workspace: str, post: PostedRoute) -> Row:
    labels, response = dict(post.labels), post.response
    has_truth, truth = "truth" in labels, labels.pop("truth", None)
    responder = response.responder_id if response else None
    is_scored = has_truth and response is not None and not post.outage
    return {
        "episode": workspace,
        "sequence": post.sequence,
        "turn": post.turn,
        "id": post.id,
        "desk": post.desk,
        "text": post.text,
        "responder": responder,
        "declined": response is not None and response.declined,
        "rung": response.rung if response else None,
        "confidence": response.confidence if response else None,
        "reason": response.reason if response else None,
        "outage": post.outage,
        "policy": None if labels.get("policy") is None else str(labels["policy"]),
        "truth": (NOBODY if truth is None else str(truth)) if has_truth else None,
        "correct": is_right(responder, truth) if is_scored else None,
        "labels": labels,
        "settings": _settings(post.policy) if post.policy else {},
        "time": datetime.fromtimestamp(post.time, UTC),
    }


def is_right(responder: str | None, truth: object) -> bool:
    if responder is None or truth is None:
        return responder is None and truth is None
    return option_for(str(truth).removeprefix("@"), {responder: ""}) is not None


@cache
def _settings(policy: RoutingPolicy) -> Settings:
    return flatten(policy.model_dump(mode="json"))


def _shared(each: list[Row]) -> Row:
    return {
        name: value
        for name, value in each[0].items()
        if all(name in other and other[name] == value for other in each)
    }
