"""Deciding a whole store again under another policy: its episodes, or its desks' routes."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import pandas as pd

from hivekit.core.deliberation import EpisodePolicy
from hivekit.core.errors import InputError
from hivekit.core.routing import RoutingPolicy
from hivekit.host.episode import replay as replay_episodes
from hivekit.host.episode.setup import Variation
from hivekit.host.progress import report_progress
from hivekit.host.store import Store, StoreLike
from hivekit.host.workspace.routes import read_routes
from hivekit.lab.history.desks import is_right, route_row
from hivekit.lab.history.frames import COUNT, MAYBE_FLAG, NUMBER, TEXT, tidy

_ROUTES = {
    "episode": TEXT,
    "sequence": COUNT,
    **dict.fromkeys(("id", "text", "status", "responder"), TEXT),
    "declined": MAYBE_FLAG,
    "rung": TEXT,
    "confidence": NUMBER,
    **dict.fromkeys(("reason", "recorded_responder"), TEXT),
    "changed": MAYBE_FLAG,
    "truth": TEXT,
    **dict.fromkeys(("correct", "recorded_correct"), MAYBE_FLAG),
}


def replay(
    store: StoreLike, policy: Variation | RoutingPolicy, *, ids: Iterable[str] | None = None
) -> pd.DataFrame:
    """Decide a store's episodes, or its desks' routes, again with no model call.

    ``policy`` is one policy for all, or a dict of changes to each one's own. For episodes it may
    also be a function of that. ``ids`` names some episodes or workspaces.

    For episodes the frame has the fields of a ``Replay``, then ``recorded_outcome``,
    ``recorded_topic`` and ``recorded_turns``, then any labels ``arm``, ``room`` and ``truth``.
    Those that diverge are no random sample, so the rest do not give the policy's accuracy.

    A ``RoutingPolicy``, or a dict of its thresholds, gives a row for each post, with the new
    ``responder`` beside the recorded one. Its ``status`` is "censored" where the stored answers
    cannot tell: after an outage, or where a second opinion was never asked for.

    >>> hk.replay("runs.db", {"quorum.threshold": 4})
    >>> hk.replay("desk.db", {"minimum_confidence": 700_000}).query("changed")
    """
    opened = store if isinstance(store, Store) else Store(store, readonly=True)
    names = None if ids is None else [ids] if isinstance(ids, str) else list(ids)
    has_episodes = bool(opened.runs("episode"))
    # Both kinds of policy have a round_width.
    suits_episodes = isinstance(policy, Mapping) and set(policy) <= set(EpisodePolicy.model_fields)
    changes = _routing_changes(policy)
    if changes is not None and not (has_episodes and suits_episodes):
        return _replay_routes(opened, changes, names)
    if not has_episodes:
        hint = ""
        if opened.runs("workspace"):
            fields = ", ".join(RoutingPolicy.model_fields)
            hint = f" To decide its desks' routes again, give a dict of any of: {fields}."
        raise InputError(f"{opened!r} holds no episode to replay.{hint}")
    return replay_episodes(opened, cast(Variation, policy), ids=names)


def _routing_changes(policy: Any) -> RoutingPolicy | dict[str, Any] | None:
    """The policy, if it is one for routing, however it is wrapped."""
    policy = getattr(policy, "routing", policy)
    if not isinstance(policy, Mapping):
        return policy if isinstance(policy, RoutingPolicy) else None
    if set(policy) == {"routing"}:
        return _routing_changes(policy["routing"])
    changes = {str(name).removeprefix("routing."): value for name, value in policy.items()}
    return changes if changes and changes.keys() <= RoutingPolicy.model_fields.keys() else None


def _replay_routes(
    store: Store, changes: RoutingPolicy | dict[str, Any], ids: list[str] | None
) -> pd.DataFrame:
    runs = store.runs("workspace") if ids is None else [store.run(id, "workspace") for id in ids]
    posts = [(run.id, post) for run in runs for post in read_routes(store, run.id)]
    if not posts:
        raise InputError(f"{store!r} holds no posted message whose route could be replayed.")
    rows = []
    for done, (workspace, post) in enumerate(posts):
        report_progress("Replaying routes", done, len(posts))
        old = route_row(workspace, post)
        row = {name: old[name] for name in ("episode", "sequence", "id", "text", "truth")}
        row |= {"recorded_responder": old["responder"], "recorded_correct": old["correct"]}
        if (new := post.redecide(changes)) is None:
            rows.append(row | {"status": "censored"})
            continue
        row |= {name: getattr(new, name) for name in ("declined", "rung", "confidence", "reason")}
        if "truth" in post.labels:
            row["correct"] = is_right(new.responder_id, post.labels["truth"])
        row |= {"responder": new.responder_id, "changed": new.responder_id != old["responder"]}
        rows.append(row | {"status": "decided"})
    return tidy(rows, _ROUTES)
