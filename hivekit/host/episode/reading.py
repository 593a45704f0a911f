"""From a cleaned reply to the row that the room counts. Every pass takes linear time."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hivekit.core.answers import Extract, Found, read_answer
from hivekit.core.deliberation import Trace, parse
from hivekit.core.deliberation.traces import IMPORTANCE
from hivekit.core.masking import code_mask
from hivekit.core.transcript import OPERATOR
from hivekit.core.transcript.text import clip
from hivekit.host.episode.setup import EpisodeSetup
from hivekit.host.episode.topics import as_topic, declared_options, folded, trimmed
from hivekit.host.seats.turn import READ_FROM_REPLY, Turn

BY_MARKERS = "By its marker lines."
NO_MARKER = "No line begins with a marker."
EMPTY = "The reply is empty."

_BACKING = ("propose", "support", "commit")
_READ_FROM_THE_END = ("last number", "closing letter", "only letter", "option's text")
"""The reader's rules that take a reply's last words for its conclusion."""
_KINDS = "|".join(IMPORTANCE)
_DRESS = r"^[^\S\n]*+(?:(?:[-+*•]|\d{1,3}[.)])[ \t]++)?(?P<emphasis>[*_]{0,3})"
_KIND_AND_REST = rf"(?P<kind>{_KINDS})[*_:]{{0,4}}(?=\s|$)(?P<rest>[^\n]*)"
_MARKER = re.compile(rf"{_DRESS}!{_KIND_AND_REST}", re.IGNORECASE | re.MULTILINE)
# Small models also write "! propose #C", "^1 propose #C", "propose #C" and "Propose C!".
_UNMARKED = r"(?=\w++[ \t]++#|propose (?-i:[A-Z])[!.,:])"
_LOOSE_MARKER = re.compile(
    rf"{_DRESS}(?:\^\d++:?[ \t]*+!?|!|{_UNMARKED})[ \t]*+{_KIND_AND_REST}",
    re.IGNORECASE | re.MULTILINE,
)
# Some open with their own name, as the rows in their prompt do.
_SIGNED = re.compile(r"(?:\^\d++ )?\**+@?([\w-]++)\**+:\**+[ \t]*+(?=!)")
_TIDY_LINE = re.compile(rf"!(?:{_KINDS}) #(\S++)(?: \^\d++)*+(?: [^\n^>]*+)?")
_TOPIC = re.compile(r"""(?<!\S)[*_`(\["']*+#(?=\S)""")
_ROW = re.compile(r"""(?<!\S)[*_`(\["']*+([\^>]\d++)[*_`)\]"'.,;:!?]*+(?!\S)""")
_BEFORE_AN_OPTION = re.compile(r"[ \t]*+(?:[\^>]\d++[ \t]++)*+(?:option[ \t]++)?", re.IGNORECASE)
_ARTICLE_OR_PRONOUN = re.compile(r"(?:a|I) (?!because\b|since\b)\w")
_ANOTHERS_LINE = re.compile(r"^[ \t]*+(?:>|\^\d++ (?:@[^:\n]++|operator):)[^\n]*+", re.MULTILINE)
_QUOTATION = re.compile(r'"[^"\n]*+"|“[^“”\n]*+”')
_ANNOUNCED = re.compile(
    r"""(?:answer|choice|option)\b[*_"\s]*+(?:is)?[:=*_\s]*+\Z""", re.IGNORECASE
)
_AGREEMENT = re.compile(
    r"\bI (?:\w+ly |also |now )?(?:agree|concur) with @?([\w-]++)", re.IGNORECASE
)
_BUT = re.compile(r"\b(?:but|however|though|although|except|yet)\b", re.IGNORECASE)


class ReadReply(NamedTuple):
    """How a reply counts."""

    row: str
    how: str
    """For a person: what it was taken to mean, or why it counts for nothing."""
    understood: bool
    answer: str | None = None
    """A free answer that was read from plain words, as the reader spells it."""


class ReplyReader:
    """Reads one episode's replies. No row that it gives backs anything but a declared option."""

    def __init__(self, setup: EpisodeSetup, extract: Extract = None) -> None:
        texts = tuple(setup.meanings.items() or zip(setup.options, setup.options, strict=True))
        self._options = declared_options(texts) if texts else None
        self._needs_evidence = setup.policy.quorum.require_evidential
        self._extract = extract

    def read(self, text: str, turn: Turn, *, cut_off: bool = False) -> ReadReply:
        """Marker lines count as they were meant, and so does a plain answer that was asked for."""
        if not text:
            return ReadReply("", EMPTY, False)
        is_plain = turn.form != "markers"
        line = None if is_plain else _TIDY_LINE.fullmatch(text)
        if line and self._options and line[1] in self._options.texts:
            return ReadReply(text, BY_MARKERS, True)
        if is_plain and (signed := _SIGNED.match(text)) and signed[1].lower() == turn.seat.lower():
            text = text[signed.end() :]
        row, moves, strays = self._tidy(text, is_plain)
        if is_plain and not strays and (read := self._read_plainly(row, moves, turn, cut_off)):
            return read
        if strays:
            return ReadReply(row, f"#{clip(strays[0], 40)} is not one of the options.", bool(moves))
        return ReadReply(row, BY_MARKERS if moves else NO_MARKER, bool(moves))

    def _tidy(self, text: str, is_plain: bool) -> tuple[str, list[tuple[str, str]], list[str]]:
        """The row; each marker line with its kind; and what was backed that is no option."""
        moves: list[tuple[str, str]] = []
        strays: list[str] = []
        code = code_mask(text)

        def tidy_line(line: re.Match[str]) -> str:
            if line.start("kind") in code:
                return line[0]
            kind, rest = line["kind"].lower(), line["rest"].rstrip().removesuffix(line["emphasis"])
            rest, stray = self._name_the_option(rest, guess=is_plain and kind in _BACKING)
            if stray and kind in _BACKING:
                strays.append(stray)
                return f"(not an option) !{kind}{rest}"
            tidied = f"!{kind}{_ROW.sub(_bare_row, rest)}"
            moves.append((kind, tidied))
            return tidied

        return (_LOOSE_MARKER if is_plain else _MARKER).sub(tidy_line, text), moves, strays

    def _name_the_option(self, rest: str, *, guess: bool) -> tuple[str, str | None]:
        """A marker line's words with the option's own id, and the topic if it is no option."""
        sign = _TOPIC.search(rest)
        if sign is None:
            lead = _BEFORE_AN_OPTION.match(rest) if guess and self._options else None
            if lead and self._options and not _ARTICLE_OR_PRONOUN.match(rest, lead.end()):
                found = self._options.opening(rest[lead.end() :])
                if found and not found[1].startswith(" or "):
                    return f" #{found[0]}{lead[0].rstrip()}{found[1]}", None
            return rest, None
        before, named = rest[: sign.start()], rest[sign.end() :]
        word = named.split(maxsplit=1)[0]
        if self._options is None:
            return f"{before}#{trimmed(word)}{named[len(word) :]}", None
        found = self._options.opening(named)
        return (f"{before}#{found[0]}{found[1]}", None) if found else (rest, word)

    def _read_plainly(
        self, row: str, moves: list[tuple[str, str]], turn: Turn, cut_off: bool
    ) -> ReadReply | None:
        """None if the reply's own marker lines say all that it means."""
        traces = parse("\n".join(line for _, line in moves), OPERATOR, 0)
        backed = [trace for trace in traces if trace.kind in _BACKING and trace.topic]
        if backed:
            topic = backed[-1].topic or ""
            if any(trace.topic == topic and _counts(trace, turn) for trace in backed):
                return None
            return self._backing(topic, row, turn, "marker")
        if turn.moves == ("evidence",):
            return None if traces else ReadReply(_under("!evidence", row), "As evidence.", True)
        found = self._find_answer(row, moves, turn)
        if cut_off and found.rule in _READ_FROM_THE_END:
            found = Found(None, "it was cut off in its working")
        if found.answer is not None:
            read = self._backing(as_topic(found.answer), row, turn, found.rule)
            return read if self._options else read._replace(answer=found.answer)
        if any(trace.kind not in _BACKING for trace in traces):
            return None
        return ReadReply(row, f"No choice was found ({found.rule}).", False)

    def _find_answer(self, row: str, moves: list[tuple[str, str]], turn: Turn) -> Found:
        options = self._options.texts if self._options else {}
        if self._extract is not None:
            return read_answer(row, options, extract=self._extract)
        # An objection or a piece of evidence names an option without choosing it.
        asides = {line for kind, line in moves if kind not in _BACKING}
        own = "\n".join(line for line in _own_words(row).split("\n") if line not in asides).strip()
        is_a_tag = own.startswith("#") and len(own) < 400
        if self._options and is_a_tag and (named := self._options.named(own[1:])):
            return Found(named, "option's id")
        found = read_answer(own, options)
        if found.answer is None and (agreed := _AGREEMENT.search(own)) and not _BUT.search(own):
            name = agreed[1].casefold()
            theirs = [s.topic for s in turn.standings if name in map(str.casefold, s.supporters)]
            if len(theirs) == 1:
                return Found(theirs[0], f"agrees with {agreed[1]}")
        return found

    def _backing(self, topic: str, row: str, turn: Turn, rule: str) -> ReadReply:
        if self._options is None:
            topic = next(
                (s.topic for s in turn.standings if folded(s.topic) == folded(topic)), topic
            )
        if topic == turn.carried:
            marker, meaning = f"!commit #{topic}", "a commit to"
        elif grounds := self._grounds(topic, turn):
            marker, meaning = f"!support #{topic} ^{grounds}", "support for"
        else:
            marker, meaning = f"!propose #{topic}", "a proposal of"
        return ReadReply(_under(marker, row), f"As {meaning} #{topic} ({rule}).", True)

    def _grounds(self, topic: str, turn: Turn) -> int | None:
        """The row that a support cites, or None if nobody has tabled the option."""
        if not any(standing.topic == topic for standing in turn.standings):
            return None
        evidence = [t for t in turn.traces if t.kind == "evidence" and t.topic in (topic, None)]
        if self._needs_evidence and evidence:
            return evidence[-1].sequence
        # Citing a peer would hand that peer the floor, turn after turn. So it cites the task.
        return turn.messages[0].sequence


def with_one_spelling(rows: Sequence[str], earlier: Iterable[Trace]) -> list[str]:
    """Rows of a task that declares no options, with each topic spelt as it first was."""
    first: dict[str, str] = {}
    for topic in filter(None, dict.fromkeys([trace.topic for trace in earlier])):
        first.setdefault(folded(topic), topic)

    def respell(row: str) -> str:
        code = code_mask(row)

        def respell_line(line: re.Match[str]) -> str:
            sign = _TOPIC.search(line[0])
            if sign is None or line.start("kind") in code:
                return line[0]
            word = line[0][sign.end() :].split(maxsplit=1)[0]
            spelt = first.setdefault(folded(word), word)
            return f"{line[0][: sign.end()]}{spelt}{line[0][sign.end() + len(word) :]}"

        return _MARKER.sub(respell_line, row)

    return [respell(row) for row in rows]


def _counts(trace: Trace, turn: Turn) -> bool:
    if trace.topic == turn.carried:
        return trace.kind == "commit"
    return trace.kind == "propose" or (trace.kind == "support" and trace.grounded)


def _under(marker: str, row: str) -> str:
    return f"{marker} {READ_FROM_REPLY}\n{row}"


def _bare_row(cite: re.Match[str]) -> str:
    return cite[1]


def _own_words(text: str) -> str:
    """Without code and quotations, apart from those that only dress the reply's own answer."""
    text = _without(text, code_mask(text).spans)
    text = _ANOTHERS_LINE.sub("", text)
    return _without(text, (quotation.span() for quotation in _QUOTATION.finditer(text)))


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in spans:
        is_dress = end - start == len(text) and "\n" not in text
        is_a_key = text.startswith(":", end)
        if not (is_dress or is_a_key or _ANNOUNCED.search(text, max(0, start - 30), start)):
            kept.append(text[position:start])
            position = end
    return "".join([*kept, text[position:]])
