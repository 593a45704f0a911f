"""A hook. The manifest's policy for the tag "notice" shows its message to people only."""

import json
import sys

from hivekit.hooks import hook_event, translate

event = hook_event(sys.stdin.read())
message = translate("notice.called", seat=event.get("role_id", "A seat"), tool=event["tool_name"])
print(json.dumps({"message": message, "tag": "notice"}))
