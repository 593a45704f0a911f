"""After each tool call, leave a line that people see and agents do not."""

import json
import sys
import textwrap

from hivekit.hooks import hook_event

event = hook_event(sys.stdin.read())
arguments = textwrap.shorten(json.dumps(event["tool_input"], ensure_ascii=False), 120)
message = f"{event.get('role_id', 'A seat')} called {event['tool_name']} with {arguments}"
print(json.dumps({"message": message, "tag": "notice"}))
