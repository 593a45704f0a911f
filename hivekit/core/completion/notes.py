"""The words of the rows that the Conductor writes itself."""

from hivekit.core.completion.driver_state import Handoff
from hivekit.core.completion.events import Why
from hivekit.core.completion.steps import Commit, Note
from hivekit.core.completion.utterances import CompleteEpisode, Dm
from hivekit.core.sizes import MAX_MESSAGE_CHARS


def nudge(seat: str) -> Note:
    body = (
        "Your work is still open, and prose does not close it. Call complete_episode if it is "
        "done, broadcast to hand it on, or ask if you need something."
    )
    return Note(kind="nudge", body=body, only_for=seat)


def answer_due(seat: str, asker: str, root: int) -> Note:
    body = f"{asker} is waiting for your answer. Give it with complete_episode."
    return Note(kind="answer_due", body=body, thread=root, only_for=seat)


def not_completed(seat: str, why: Why) -> Note:
    body = f"Your work stays open, because {why}. Complete it once you have read that."
    kind = "awaiting" if why.kind == "awaiting_reply" else "undelivered"
    return Note(kind=kind, body=body, only_for=seat)


def handoff(seat: str, work: Handoff) -> Note:
    body = f"New work for you, from {work.from_} in row {work.origin}: {work.body}"
    # The opening words must not push a long hand-over past what a log accepts.
    return Note(kind="handoff", body=body[:MAX_MESSAGE_CHARS], only_for=seat)


def unplaced(seat: str, at: int) -> Note:
    body = f"Nobody took the work in row {at}. Do it yourself, or describe it more exactly."
    return Note(kind="unplaced", body=body, only_for=seat)


def discharge(seat: str) -> Commit:
    said = CompleteEpisode(message="Closed by the desk: this work has no broadcasts left.")
    return Commit(author=seat, utterance=said, purpose="discharge")


def conclusion(askee: str, asker: str, root: int, *, forced: bool) -> Commit:
    message = (
        f"Time ran out in thread {root} before everyone had answered."
        if forced
        else f"Answered in thread {root}."
    )
    return Commit(
        author=askee,
        utterance=Dm(to=(asker,), message=message),
        only_for=(asker,),
        conversation=root,
        purpose="conclusion",
    )
