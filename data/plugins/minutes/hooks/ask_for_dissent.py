"""When a room commits and nobody has objected, ask it to look again: twice at most.

A Stop hook may hear of one execution twice, if the host dies in mid-round. So it notes each
execution before it wakes the room, and the notes are its budget too.
"""

import hashlib
import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from hivekit.hooks import HostError, call_host, hook_event

BUDGET = 2
REQUEST = "Nobody has objected. Look for the strongest objection, then decide again."


def is_unopposed(desk: str) -> bool:
    messages = call_host("conversation.state", conv_id=desk)["messages"]
    moves = [re.findall(r"^!(\w+)", message["text"], re.MULTILINE) for message in messages]
    return "commit" in moves[-1] and not any("object" in made for made in moves)


payload = json.load(sys.stdin)
event = hook_event(payload)
run = hashlib.sha256(f"{event['branch_id']} {event['run_id']}".encode()).hexdigest()
notes = Path(os.environ["PLUGIN_DATA"], f"{run}.txt")

if payload["hook_event_name"] == "SessionEnd":
    notes.unlink(missing_ok=True)
elif event["phase"] == "final_completed":
    woken = notes.read_text().split() if notes.exists() else []
    may_wake = event["execution_id"] not in woken and len(woken) < BUDGET
    if may_wake and is_unopposed(event["conversation_id"]):
        with notes.open("a") as file:
            print(event["execution_id"], file=file)
        with suppress(HostError):  # The host's own limit may be lower than ours.
            call_host("agent.wake", conv_id=event["conversation_id"], text=REQUEST)
