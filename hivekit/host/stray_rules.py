"""Approval rules that no call to the tools at hand could match."""

import warnings
from collections.abc import Collection, Iterator

from hivekit.core.errors import suggest
from hivekit.core.findings import Finding
from hivekit.core.routing import ApprovalPolicy, ApprovalRule
from hivekit.host.tools import Tool


class StrayRuleWarning(UserWarning):
    """An approval rule can match no call, so it neither denies nor allows."""


def stray_rules(policy: ApprovalPolicy, tools: Collection[Tool]) -> list[Finding]:
    """A finding for each such rule. Without tools there are none."""
    return [
        Finding(
            code="stray_rule",
            message=f"Approval rule {number} can never {rule.verdict} a call: {cause}.",
            remedy=remedy,
        )
        for number, rule in enumerate(policy.rules if tools else (), start=1)
        for cause, remedy in _faults(rule, tools)
    ]


def warn_of_stray_rules(policy: ApprovalPolicy, tools: Collection[Tool], stacklevel: int) -> None:
    """A misspelt deny rule lets its tool run, which is too late to learn from a lint."""
    for finding in stray_rules(policy, tools):
        warnings.warn(str(finding), StrayRuleWarning, stacklevel=stacklevel + 1)


def _faults(rule: ApprovalRule, tools: Collection[Tool]) -> Iterator[tuple[str, str]]:
    meant = [tool for tool in tools if rule.verb in (None, tool.name)]
    if not meant:
        yield f"there is no tool {rule.verb!r}", suggest(rule.verb, (t.name for t in tools))
    elif rule.target and not any(_could_aim_at(tool, rule) for tool in meant):
        keyword = "path" if rule.target.kind == "resource" else "target"
        cause = f"its target is of the kind {rule.target.kind!r}, and that of no tool for it is"
        yield cause, f"Name the argument with hk.Tool(..., {keyword}=...)."


def _could_aim_at(tool: Tool, rule: ApprovalRule) -> bool:
    assert rule.target is not None
    if rule.target.kind == "resource":
        return bool(tool.path)
    return bool(tool.target) or (not tool.path and rule.target.name == tool.name)
