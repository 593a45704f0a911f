"""Approval rules as a host holds them: none forbids in vain, and the strictest wins."""

import os
from collections.abc import Collection
from pathlib import Path

from hivekit.core.errors import InputError, suggest
from hivekit.core.findings import Finding
from hivekit.core.routing import Action, ApprovalPolicy, ApprovalRule, lint_approval
from hivekit.core.routing.scopes import NamedTarget, ResourceScope, ResourceTarget, within
from hivekit.host.tools.tool import Tool


def strictest_for(action: Action, policy: ApprovalPolicy) -> ApprovalPolicy:
    """The policy with no allow rule, if a deny or ask rule fits. In the core, allow beats ask."""
    strict = tuple(_respelt(rule, action) for rule in policy.rules if rule.verdict != "allow")
    if not any(rule.matches(action) for rule in strict):
        return policy
    return policy.model_copy(update={"rules": strict})


def _respelt(rule: ApprovalRule, action: Action) -> ApprovalRule:
    """The rule with no target, if the action only spells that target another way."""
    match rule.target, action.target:
        case NamedTarget(name=name), NamedTarget(name=asked):
            is_same = name.strip().casefold() == asked.strip().casefold()
        case ResourceScope(root=root), ResourceTarget(path=path):
            is_same = _in_full(path).is_relative_to(_in_full(root))
        case _:
            is_same = False
    return rule.model_copy(update={"target": None}) if is_same else rule


def _in_full(path: str) -> Path:
    # Path.expanduser would raise on a name such as ~$draft.docx.
    return Path(os.path.realpath(os.path.expanduser(path.replace("\0", ""))))  # noqa: PTH111


def approvers(policy: ApprovalPolicy) -> list[str]:
    """Everyone whom the policy may ask."""
    approver = policy.approver
    if approver.kind == "per_desk":
        return sorted({approver.default, *(desk.person_id for desk in approver.overrides)})
    return [approver.id] if approver.kind == "person" else []


def lint_rules(policy: ApprovalPolicy) -> list[Finding]:
    """The core's findings, less the one that :func:`strictest_for` makes untrue."""
    return [finding for finding in lint_approval(policy) if finding.code != "shadowed_ask_rule"]


def check_rules(policy: ApprovalPolicy, tools: Collection[Tool]) -> None:
    """Refuse a deny or ask rule that no call could match. Without tools, nothing runs anyway."""
    for number, rule in enumerate(policy.rules if tools else (), start=1):
        if rule.verdict != "allow" and (fault := _why_idle(rule, tools)):
            raise InputError(f"Approval rule {number} can never {rule.verdict} a call: {fault}")


def _why_idle(rule: ApprovalRule, tools: Collection[Tool]) -> str | None:
    named = [tool for tool in tools if rule.verb in (None, tool.name)]
    if not named:
        return f"there is no tool {rule.verb!r}. {suggest(rule.verb, (t.name for t in tools))}"
    meant = [tool for tool in named if rule.effect in (None, tool.effect)]
    if not meant:
        effects = ", ".join(f"{tool.name} is {tool.effect}" for tool in named[:5])
        return f"its effect is {rule.effect!r}, and {effects}. Correct the rule, or leave it out."
    if (target := rule.target) is None:
        return None
    if target.kind == "resource":
        if not within(target.root, target.root) or "\\" in target.root:
            return (
                f"its root is {target.root!r}. Give a path with / between its parts, and no '..'."
            )
        fits = any(tool.path for tool in meant)
    else:
        if not target.name.strip():
            return "its target has a blank name. Give the name, or leave the target out."
        fits = any(tool.could_name(target.name) for tool in meant)
    keyword = "path" if target.kind == "resource" else "target"
    advice = f"Correct it, or name the argument with hk.Tool(..., {keyword}=...)."
    return None if fits else f"no tool for it can have the target {target!r}. {advice}"
