"""/minutes:decisions [question]: sum up each option that the desk has committed to."""

import json
import re
import sys
from collections import Counter

from hivekit.hooks import call_host

MOVE = re.compile(r"^!(propose|support|commit) +#(\S+)", re.MULTILINE)

request = json.load(sys.stdin)
messages = call_host("conversation.state", conv_id=request["conversation_id"])["messages"]
moves = [move for m in messages if m["role"] == "assistant" for move in MOVE.findall(m["text"])]
backing = Counter(option for kind, option in moves if kind != "commit")
decided = dict.fromkeys(option for kind, option in moves if kind == "commit")

print("Decided at this desk:" if decided else "This desk has decided nothing yet.")
for option in decided:
    print(f"- {option} (proposals and supports: {backing[option]})")
if others := [option for option in backing if option not in decided]:
    print(f"Raised, but not decided: {', '.join(others)}.")
print(request["argument"] or "What should this desk take up next?")
