"""Telling what a model said from what it only thought."""

import re

_TAGS = "think|thinking|thoughts?|reasoning|reflection|scratchpad|seed:think|inner_monologue"
_MARK = re.compile(
    rf"""(?P<opens> <(?:{_TAGS})(?:\ \w++="[^<>]{{0,80}}+)?> | \[think\] | ◁think▷
                  | <\|begin_of_thought\|> | <\|start_thinking\|> )
    | (?P<closes> </(?:{_TAGS})> | \[/think\] | ◁/think▷ | <\|end_of_thought\|>
                | <\|end_thinking\|> | <\|/think\|> )""",
    re.IGNORECASE | re.VERBOSE,
)
_CHANNEL = re.compile(r"<\|channel\|>\s*+(\w*+)(?:[^<]|<\|constrain\|>){0,80}+<\|message\|>")
_CHANNEL_END = re.compile(r"<\|(?:end|return|call|start)\|>")


def without_reasoning(text: str) -> str:
    """A reply without its reasoning or outer whitespace.

    Reasoning lies inside ``<think>`` tags or their like, after one that is never closed, before a
    closing tag that was never opened, or in any gpt-oss channel but the final one.

    >>> without_reasoning("<think>Elm?</think> Oak.")
    'Oak.'
    """
    text = _final_channel(text)
    said: list[str] = []
    depth = start = 0
    for mark in _MARK.finditer(text):
        if mark["opens"]:
            if depth == 0:
                said.append(text[start : mark.start()])
            depth += 1
        elif depth:
            depth -= 1
        else:
            said.clear()
        start = mark.end()
    if depth == 0:
        said.append(text[start:])
    # A line break where reasoning stood keeps what follows it at the start of a line.
    return "\n".join(part.strip() for part in said if part.strip())


def _final_channel(text: str) -> str:
    _, *parts = _CHANNEL.split(text)
    if parts:
        channels = zip(parts[::2], parts[1::2], strict=True)
        return "\n".join(_CHANNEL_END.split(body)[0] for name, body in channels if name == "final")
    # A server that drops special tokens leaves the channels' names run together with their text.
    if text.startswith("analysis") and "assistantfinal" in text:
        return text.rpartition("assistantfinal")[2]
    return text
