"""``hk.lint``: what is legal, but likely to mislead."""

from hivekit.core.deliberation import EpisodePolicy, QuorumPolicy, lint_policy
from hivekit.core.errors import InputError
from hivekit.core.findings import Finding
from hivekit.lab.arms import Hive


def lint(subject: object, *, members: int | None = None) -> list[Finding]:
    """The pitfalls of a policy, a ``Hive``, an episode or a workspace, each with its remedy.

    A policy does not know the size of its room, so the checks of its quorum and budget need
    ``members``.
    """
    if isinstance(subject, Hive):
        subject = subject.policy or EpisodePolicy.for_room(members or 5)
    if isinstance(subject, QuorumPolicy):
        subject = EpisodePolicy.for_room(members or 5).replace(quorum=subject)
    if isinstance(subject, EpisodePolicy):
        return lint_policy(subject, members)
    if callable(check := getattr(subject, "lint", None)):
        return list(check())
    raise InputError(
        f"Cannot lint a {type(subject).__name__}. Pass a policy, a Hive, an episode or a workspace."
    )
