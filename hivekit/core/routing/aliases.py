"""The ``@name`` tokens in a message, and what each name stands for."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from hivekit.core.masking import ByteOffsets, code_mask
from hivekit.core.routing.desks import DeskSet
from hivekit.core.routing.roster import Roster
from hivekit.core.values import Value


class AgentTarget(Value):
    """A mention of one agent."""

    kind: Literal["agent"] = "agent"
    id: str


class PersonTarget(Value):
    """A mention of one person."""

    kind: Literal["person"] = "person"
    id: str


class DeskTarget(Value):
    """A mention of a desk."""

    kind: Literal["desk"] = "desk"
    id: str


class Everyone(Value):
    """``@everyone``, ``@channel`` or ``@here``."""

    kind: Literal["everyone"] = "everyone"


MentionTarget = Annotated[
    AgentTarget | PersonTarget | DeskTarget | Everyone, Field(discriminator="kind")
]

# Unicode's White_Space. Python's \s also takes four control characters.
_WHITESPACE = r"\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_TOKEN = re.compile(
    rf"""
    (?<![^ \t\n\r\f(\[{{])                      # at the start, or after a blank or a bracket
    @\#?\w[^{_WHITESPACE},;.?!:)\]}}'"@]*+      # up to whitespace or closing punctuation
    (?!@)                                       # a second @ voids it, as in an address
    """,
    re.VERBOSE,
)


class Token(NamedTuple):
    offset: int
    text: str


def tokens(body: str) -> Iterator[Token]:
    """Every ``@name`` outside code, in order, with its UTF-8 offset."""
    if "@" not in body:
        return
    mask, offsets = code_mask(body), ByteOffsets(body)
    for match in _TOKEN.finditer(body):
        if match.start() not in mask:
            yield Token(offsets.at(match.start()), match[0])


class Aliases:
    """Every name by which a roster and its desks can be mentioned."""

    def __init__(self, roster: Roster, desks: DeskSet) -> None:
        self.names: dict[MentionTarget, list[str]] = dict(_names(roster, desks))
        self._targets: defaultdict[str, dict[MentionTarget, None]] = defaultdict(dict)
        for target, names in self.names.items():
            for name in names:
                self._targets[name.lower()][target] = None

    def matches(self, token: str) -> list[MentionTarget]:
        """Everything that a token could mean. ``@#`` searches desks only."""
        if token.startswith("@#"):
            named = self._targets.get(token[2:].lower(), ())
            return [target for target in named if target.kind == "desk"]
        return list(self._targets.get(token[1:].lower(), ()))

    def target(self, token: str) -> MentionTarget | None:
        """What a token means, or None if it means nothing or several things."""
        matches = self.matches(token)
        return matches[0] if len(matches) == 1 else None

    def reaches(self, name: str, target: MentionTarget) -> bool:
        """Whether ``name`` can be typed as a mention, and then means ``target`` alone."""
        token = _spell(name, target)
        return bool(_TOKEN.fullmatch(token)) and self.target(token) == target

    def handle(self, target: MentionTarget) -> str | None:
        """A token that reaches ``target``, or None if none does."""
        usable = (name for name in self.names.get(target, ()) if self.reaches(name, target))
        return next((_spell(name, target) for name in usable), None)


def _spell(name: str, target: MentionTarget) -> str:
    return f"@#{name}" if target.kind == "desk" else f"@{name}"


def _names(roster: Roster, desks: DeskSet) -> Iterator[tuple[MentionTarget, list[str]]]:
    for member in roster.active:
        yield AgentTarget(id=member.id), [member.id, *filter(None, [member.name])]
    slugs: set[str] = set()
    for person in roster.people:
        slug = _free_slug(person.label, slugs)
        slugs.add(slug)
        yield PersonTarget(id=person.id), [person.label, *filter(None, [slug])]
    for desk in desks.desks:
        yield DeskTarget(id=desk.id), [desk.id, desk.name]
    yield Everyone(), ["everyone", "channel", "here"]


def _free_slug(label: str, taken: set[str]) -> str:
    slug = stem = "_".join(re.findall("[A-Za-z0-9]+", label)).lower()
    number = 1
    while stem and slug in taken:
        number += 1
        slug = f"{stem}_{number}"
    return slug
