"""The standing rules on what agents may do, and on who is asked about the rest."""

from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.routing.scopes import ActionTarget, Effect, NamedTarget, ResourceScope
from hivekit.core.values import Policy, Value


class Action(Value):
    """Something an agent wants to do."""

    verb: str
    target: ActionTarget
    effect: Effect
    """Declared by the host, never by the agent."""


class ApprovalRule(Policy, tag="ApprovalRule"):
    """A verdict on matching actions. Order does not matter.

    In a workspace or completion, deny beats ask, which beats allow. In :func:`approve` alone,
    allow beats ask.
    """

    effect: Effect | None = None
    """The effect to match, or None for any."""
    verb: str | None = None
    """The verb to match, or None for any."""
    target: Annotated[NamedTarget | ResourceScope, Field(discriminator="kind")] | None = None
    """An exact name, the paths within a root, or None for any target."""
    verdict: Literal["deny", "ask", "allow"]
    """What happens to a matching action."""

    def matches(self, action: Action) -> bool:
        if self.effect not in (None, action.effect) or self.verb not in (None, action.verb):
            return False
        if isinstance(self.target, ResourceScope):
            return self.target.holds(action.target)
        return self.target in (None, action.target)


class AbsentApprover(Value):
    """Nobody can be asked."""

    kind: Literal["absent"] = "absent"


class PersonApprover(Value):
    """One person is asked, at every desk."""

    kind: Literal["person"] = "person"
    id: str


class DeskApprover(Value):
    """Who is asked at one desk."""

    desk_id: str
    person_id: str


class PerDeskApprover(Value):
    """A desk's first override is asked, or else the default person."""

    kind: Literal["per_desk"] = "per_desk"
    default: str
    overrides: tuple[DeskApprover, ...] = ()


Approver = Annotated[AbsentApprover | PersonApprover | PerDeskApprover, Field(discriminator="kind")]


class ApprovalPolicy(Policy, tag="ApprovalPolicy"):
    """What agents may do. Nothing is allowed unless a rule or a person allows it."""

    enabled: bool = False
    """Off, every action is denied."""
    default: Literal["deny", "ask"] = "deny"
    """What happens to an action that no rule matches."""
    rules: tuple[ApprovalRule, ...] = ()
    """The standing verdicts."""
    approver: Approver = Field(default_factory=AbsentApprover)
    """The person to ask."""
    allow_grants: bool = True
    """Whether a person's earlier yes counts. Off, no answer to an ask can allow anything."""
    max_grant_ttl: int | None = Field(default=None, ge=0)
    """In milliseconds. A grant that lasts longer, or for ever, is ignored."""

    @property
    def asks(self) -> bool:
        """Whether the default or some rule puts actions to a person."""
        return self.default == "ask" or any(rule.verdict == "ask" for rule in self.rules)
