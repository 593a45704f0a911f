"""What the members of a debate are told. Another's words are always quoted, line by line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import Formatter

from hivekit.core.debate.protocols import BALLOTS, Protocol

CLOSING = 'End with a line that says "Answer:" and your answer.'
RECONSIDER = "Other agents replied:\n{peers}\nCheck their work and yours. " + CLOSING
JUDGE = "{question}\n\nThe agents' last replies:\n{peers}\nDecide which answer is right. " + CLOSING
REFINE = "Look for a mistake in your reply, and answer again. " + CLOSING
SYNTHESISE = (
    "{question}\n\nOther agents replied:\n{peers}\nCombine what is right in them. " + CLOSING
)

_BLANKS = ("question", "peers", "round")


@dataclass(frozen=True, slots=True)
class Heard:
    """One reply, as another member is shown it."""

    name: str
    words: str


def check_template(template: str) -> str:
    """A user's prompt, once it is known to have no blank that cannot be filled."""
    try:
        names = [name for _, name, _, _ in Formatter().parse(template) if name is not None]
    except ValueError:
        names = ["{"]
    for name in names:
        if name not in _BLANKS:
            raise ValueError(
                f"the prompt has the blank {name!r}. Use {{question}}, {{peers}} and {{round}}, "
                "and double any other braces."
            )
    return template


def fill(template: str, question: str, heard: Sequence[Heard], round: int) -> str:
    peers = "\n".join(f"{one.name}:\n{_quoted(one.words)}" for one in heard)
    return template.format(question=question, peers=peers or "(nobody)", round=round)


def ballot_request(protocol: Protocol, candidates: Mapping[str, str]) -> str:
    listed = "\n".join(f"{label}. {' '.join(text.split())}" for label, text in candidates.items())
    return (
        f"Now vote on these candidates:\n{listed}\n"
        f'Reply with one line: "Ballot:" and {BALLOTS[protocol]}.'
    )


def _quoted(words: str) -> str:
    return "\n".join(f"> {line}" for line in words.splitlines() if line.strip()) or "> (no reply)"
