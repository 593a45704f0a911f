"""A slash command. It reads one JSON object, and what it prints is posted to the desk."""

import json
import sys

text = json.load(sys.stdin)["argument"]
print(f"The word count of this text is {len(text.split())}: {text}")
