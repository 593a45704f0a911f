"""A workspace's own slash commands, and what to do with a line that nearly names one."""

import re
from collections.abc import Callable, Iterable, Mapping
from difflib import SequenceMatcher
from inspect import getdoc, isawaitable

from hivekit.core.errors import InputError
from hivekit.host.bridge import run_blocking
from hivekit.host.plugins.commands import COMMAND_LINE
from hivekit.host.plugins.hub import Events
from hivekit.host.tasks.dispatcher import current

Commands = Mapping[str, Callable[[str], object]]

_TYPED = re.compile(r"\s*[/\\\uff0f][/ ]?([\w-]++)(?!/)")
_ALIKE = 0.7


def built_in(listing: Callable[[], Mapping[str, str]]) -> dict[str, Callable[[str], object]]:
    def show_help(_: str) -> str:
        """List the commands."""
        return "\n".join(f"{usage}  {does}".strip() for usage, does in listing().items())

    def task(line: str) -> str:
        """List, show or kill background tasks."""
        return current().command(line)

    return {"help": show_help, "task": task}


def describe(commands: Commands, events: Events) -> dict[str, str]:
    """What each command does, by its usage."""
    own = {f"/{name}": (getdoc(run) or "").partition("\n")[0] for name, run in commands.items()}
    return own | {each.usage: each.description or each.label for each in events.commands()}


def run_if_command(text: str, commands: Commands, events: Events) -> str | None:
    """The output of the own command that a text calls, or None if it calls none.

    A near miss raises, because what follows a command's name may be meant for nobody else.
    """
    name, *rest = text.split(maxsplit=1)
    if name.startswith("/") and name[1:] in commands:
        output = commands[name[1:]]("".join(rest).strip())
        return str(run_blocking(output) if isawaitable(output) else output)
    if (typed := _TYPED.match(text)) and not COMMAND_LINE.match(text):
        known = [usage.split()[0] for usage in describe(commands, events)]
        if meant := _nearest(typed[1].lower(), known):
            raise InputError(
                f"That is no command, and nothing was posted. Did you mean {meant}? "
                "To post it as text, put it in backticks."
            )
    return None


def _nearest(typed: str, known: Iterable[str]) -> str | None:
    def likeness(command: str) -> float:
        whole = command[1:].lower()
        return max(_likeness(typed, name) for name in (whole, *whole.split(":")))

    best = max(known, key=likeness, default=None)
    return best if best and likeness(best) >= _ALIKE else None


def _likeness(typed: str, name: str) -> float:
    ratio = SequenceMatcher(None, typed[:100], name).ratio()
    is_slip = sorted(typed) == sorted(name) or (len(name) > 2 and typed.startswith(name))
    return max(ratio, _ALIKE * is_slip)
