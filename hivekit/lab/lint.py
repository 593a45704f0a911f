"""``hk.lint``: what is legal, but likely to mislead."""

from hivekit.core.deliberation import EpisodePolicy, QuorumPolicy, lint_policy
from hivekit.core.errors import InputError
from hivekit.core.findings import Findings
from hivekit.lab.arms import Hive


def lint(subject: object, *, members: int | None = None) -> Findings:
    """The pitfalls of a policy, a ``Hive`` or anything with a ``lint`` method, with their remedies.

    A policy does not know the size of its room, so the checks of its quorum and budget need
    ``members``.

    >>> print(hk.lint(hk.EpisodePolicy(quorum={"threshold": 2}), members=5))
    """
    if isinstance(subject, Hive):
        subject = subject._policy_for(members or 5)
    if isinstance(subject, QuorumPolicy):
        subject = EpisodePolicy.for_room(members or 5).replace(quorum=subject)
    if isinstance(subject, EpisodePolicy):
        sized = subject.sized_for(members or 5)
        return Findings(lint_policy(sized, members, last_commit_counts=True))
    if callable(check := getattr(subject, "lint", None)):
        return Findings(check())
    raise InputError(
        f"Cannot lint a {type(subject).__name__}. Pass an EpisodePolicy, a QuorumPolicy, a Hive, "
        "an episode, a completion, a workspace or a ladder."
    )
