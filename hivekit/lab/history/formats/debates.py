"""Debates in rounds: the layout of Du et al., and MALLM's."""

from itertools import zip_longest
from typing import Any, NamedTuple

from hivekit.core.answers import canonical
from hivekit.lab.history.formats.conversation import (
    ImportedRun,
    LogFormat,
    maybe_count,
    maybe_text,
    plain_fields,
    text_of,
)
from hivekit.lab.readers.normalisers import final_answer


class DuEntry(NamedTuple):
    """One entry of a file that maps each question to its debate."""

    text: str
    debate: Any


def is_debate(entry: Any) -> bool:
    """Whether this is ``[[one message list for each agent], gold]``."""
    match entry:
        case [[[{"role": _}, *_], *_], _]:
            return True
    return False


def _read_du(question: DuEntry) -> ImportedRun:
    agents, gold = question.debate or ([], None)
    task = text_of(question.text)
    truth = maybe_text(final_answer(text_of(gold)))
    conversation = ImportedRun({"task": task, "truth": truth, "labels": {"question": task}})
    exchanges = [_exchanges(messages or []) for messages in agents]
    if any(exchanges):
        conversation.say("user", "person", task)
    for round, replies in enumerate(zip_longest(*exchanges), 1):
        for number, exchange in enumerate(replies, 1):
            if exchange is not None:
                prompt, reply = exchange
                conversation.say(f"agent_{number}", "agent", reply, round=round, prompt=prompt)
    return conversation


def _exchanges(messages: list[Any]) -> list[tuple[str, Any]]:
    """Each reply of one agent, with what it was sent since its last."""
    exchanges = []
    sent: list[str] = []
    for message in messages:
        if message["role"] == "assistant":
            exchanges.append(("\n\n".join(sent), message["content"]))
            sent = []
        else:
            sent.append(text_of(message["content"]))
    return exchanges


def _mallm_memory(run: Any) -> Any:
    return run.get("global_memory", run.get("globalMemory"))


def _nearest_reference(references: Any, decision: str | None) -> str | None:
    """Any of several references is right, so the truth is the one that was given, or the first."""
    listed = list(map(maybe_text, references if isinstance(references, list) else [references]))
    given = (each for each in listed if canonical(each) == canonical(decision))
    return next(given, listed[0] if listed else None)


def _read_mallm(run: Any) -> ImportedRun:
    decision = maybe_text(run.get("finalAnswer", run.get("answer")))
    scores = run.get("scores")
    verdict = scores.get("correct") if isinstance(scores, dict) else None
    about = {
        "task": maybe_text(run.get("input")),
        "decision": decision,
        "truth": _nearest_reference(run.get("references"), decision),
        "score": float(verdict) if verdict in (0, 1) else None,
        "policy": maybe_text(run.get("paradigm")),
        "labels": plain_fields(run, skip=("input", "answer", "finalAnswer", "references", "turns")),
    }
    conversation = ImportedRun(about, problem=maybe_text(run.get("error") or None))
    memory = _mallm_memory(run) or []
    if isinstance(memory, dict):  # The keys are numbers written as text, so "10" may precede "2".
        memory = [memory[number] for number in sorted(memory, key=int)]
    for message in memory:
        conversation.say(
            message["persona"],
            "agent",
            message["text" if "text" in message else "message"],
            round=maybe_count(message.get("turn")),
            stated=maybe_text(message.get("solution")),
            tag={True: "agrees", False: "disagrees"}.get(message.get("agreement")),
        )
    return conversation


DU = LogFormat(
    "a Du-style debate, {question: [[one message list for each agent], gold]}",
    lambda run: isinstance(run, DuEntry),
    _read_du,
)
MALLM = LogFormat(
    "a list of MALLM debates, each with its global_memory",
    lambda run: isinstance(run, dict) and _mallm_memory(run) is not None,
    _read_mallm,
)
