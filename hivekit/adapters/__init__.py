"""hivekit's policies inside other frameworks, and their agents as members.

``from hivekit.adapters import autogen, langgraph``. Each needs the extra of its name.
"""
