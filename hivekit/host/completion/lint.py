"""What in a completion is likely to mislead."""

from collections import Counter

from hivekit.core.findings import Finding
from hivekit.host.completion import frames
from hivekit.host.completion.record import CompletionRecord


def lint_completion(record: CompletionRecord) -> list[Finding]:
    """Failed turns and hooks, dropped or blindly routed work, and unanswered questions."""
    handovers = frames.handovers(record)
    dropped = [h["sequence"] for h in handovers if h["status"] in ("unplaced", "over_budget")]
    unanswered = [c["root"] for c in frames.conversations(record) if c["status"] == "forced"]
    blind = Counter(h["routed_by"] for h in handovers if h.get("routed_by", "router") != "router")
    failed = [turn for turn in record.run.turns(prompts=False) if turn.status == "error"]
    found = []
    if failed:
        first = failed[0]
        found.append(
            Finding(
                code="failed_turns",
                message=f"Failed turns: {len(failed)}. The first, of {first.seat}: {first.error}",
                remedy="See the error column of turns().",
            )
        )
    if faults := record.tables.hook_faults():
        found.append(
            Finding(
                code="hook_failed",
                message=f"Hooks failed {len(faults)} times. The first, {': '.join(faults[0])}",
                remedy="See events.diagnostics().",
            )
        )
    if dropped:
        found.append(
            Finding(
                code="work_not_taken",
                message=f"Nobody took the work broadcast in {_rows(dropped)}.",
                remedy="See handovers(). Describe the roles, or raise the queue or the budget.",
            )
        )
    if blind and len(record.setup.seats) > 2:
        reasons = ", ".join(reason.replace("_", " ") for reason in blind)
        found.append(
            Finding(
                code="routed_by_order",
                message=f"Hand-overs that just went by seat order: {blind.total()} ({reasons}).",
                remedy="Give roles= in the words that the work will use, or a router=.",
            )
        )
    if unanswered:
        found.append(
            Finding(
                code="question_unanswered",
                message=f"Time ran out on the question in {_rows(unanswered)}.",
                remedy="An askee answers with complete_episode. Or raise child_turn_wall.",
            )
        )
    return found


def _rows(sequences: list[int]) -> str:
    more = f" and {len(sequences) - 5} more" if len(sequences) > 5 else ""
    return f"row{'s' * (len(sequences) > 1)} {', '.join(map(str, sequences[:5]))}{more}"
