"""What an agent is told when its hand-over or action is refused.

Operators see the reason's code. Reasons that would reveal who exists share one sentence.
"""

from hivekit.core.routing.approval import DenyReason
from hivekit.core.routing.dispatch import EnqueueRefusal, NoTurnReason

_REASONS_BY_SENTENCE: dict[str, tuple[NoTurnReason | EnqueueRefusal | DenyReason, ...]] = {
    "nobody is available to take this": (
        "no_direct_agent_mention",
        "target_inactive",
        "no_referral_target",
        "empty_desk",
        "target_deskless",
        "unauthorized",
        "target_unavailable",
    ),
    "this has been passed on as often as it can be": ("hop_limit_reached", "hop_overflow"),
    "this is switched off here": ("disabled", "feature_disabled"),
    "there is nobody to approve this": ("no_approver", "unresolvable_approver"),
    "you cannot pass work on at present": ("source_inactive",),
    "you cannot pass work to yourself": ("self_mention",),
    "this is already on that desk": ("self_desk",),
    "that desk cannot be reached from here": ("unknown_desk",),
    "the request is incomplete or badly formed": ("malformed_request",),
    "you cannot take actions at present": ("unknown_actor",),
    "the effect of this action has not been declared": ("unclassified_action",),
    "a rule forbids this action": ("policy_denied",),
    "this action has already been refused": ("remembered_refusal",),
    "no rule allows this action": ("no_rule",),
}
_SENTENCES = {
    reason: sentence for sentence, reasons in _REASONS_BY_SENTENCE.items() for reason in reasons
}


def agent_wording(reason: NoTurnReason | EnqueueRefusal | DenyReason) -> str:
    """The lower-case sentence that an agent may be shown for a reason.

    >>> agent_wording("self_mention")
    'you cannot pass work to yourself'
    """
    return _SENTENCES[reason]
