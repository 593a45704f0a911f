"""The parsers' time on awkward text, at one length and at ten times that. Linear is 10x.

python -m tests.benchmarks.parsers
"""

import time
from functools import partial

import hivekit as hk
from hivekit.core import deliberation, routing, transcript
from hivekit.core.masking import code_mask
from hivekit.core.sizes import MAX_MESSAGE_CHARS
from hivekit.host.episode.reading import ReplyReader
from hivekit.host.episode.setup import EpisodeSetup
from hivekit.host.replies import clean_reply
from tests.benchmarks.timing import report, seconds

LONG = MAX_MESSAGE_CHARS
TOO_QUICK_TO_COMPARE = 0.005
ROSTER, DESKS = routing.Roster.of(["a"]), routing.DeskSet()
AUTHOR = transcript.AgentAuthor(id="a", label="a")
READER = ReplyReader(EpisodeSetup(task="?", seats=["a"], options=["a"], policy=hk.EpisodePolicy()))

PARSERS = {
    "Code masking": code_mask,
    "Mentions": lambda text: routing.resolve(text, None, routing.OtherAuthor(), ROSTER, DESKS),
    "Pins": lambda text: transcript.read_directives(text, AUTHOR, 1),
    "Traces": lambda text: deliberation.parse(text, AUTHOR, 1),
    "Reply cleaning": lambda text: READER.read(clean_reply(text), hk.Turn(seat="a")),
}

# A start, a unit that is repeated, and an end.
SHAPES = [
    *(("", unit, "") for unit in ["`", "` ", "\\`", "```\n", "~~~ \n", "`a\n", "    a\n", "`@a` "]),
    *(("", unit, "") for unit in ["@", "@a ", "é @a ", "(@a", "@#", "!", "!\n", "! ", "!unpin\n"]),
    *(("", unit, "") for unit in ["<think>", "</think>", "<think", "\x1b[", "- **!Support #A\n"]),
    ("", "\\", "`a`"),
    ("`\n", "- ", "x"),
    ("`\n", " ", "x"),
    ("@", "a", "@"),
    ("\x1b[", "0", "\n"),
    ("!pin ", "^1 ", ""),
    ("!pin ^", "9", ""),
    ("!support #a ", "^1 ", ""),
    ("!support ", "*", ""),
    ("!support ", "( ", ""),
    ("!support #", "(", "a"),
]


def repeated(start, unit, end, length):
    return start + unit * ((length - len(start + end)) // len(unit)) + end


def unpaired_runs(length):
    """Backtick runs that all differ in length, so that a search for each closer finds none."""
    return " ".join("`" * run for run in range(1, int((2 * length) ** 0.5)))


def main():
    makers = {f"{s + u * 3!r}...": partial(repeated, s, u, e) for s, u, e in SHAPES}
    makers["unpaired backtick runs"] = unpaired_runs
    # The ends make sure that no parser returns early for want of its sigil.
    texts = {
        shape: [f"{make(length - 8)}\n!x @b `" for length in (LONG // 10, LONG)]
        for shape, make in makers.items()
    }
    for name, parse in PARSERS.items():
        times = {
            shape: [seconds(partial(parse, t), repeats=2, clock=time.process_time) for t in pair]
            for shape, pair in texts.items()
        }
        growth = {s: b / a for s, (a, b) in times.items() if b > TOO_QUICK_TO_COMPARE}
        steepest, slowest = max(growth, key=growth.get), max(long for _, long in times.values())
        report(
            f"{name}: 10x the length, the worst of {len(times)} shapes",
            f"{growth[steepest]:.1f}x; at most {slowest:.2f} s for {LONG:,} characters",
            "about 10x",
        )
        if growth[steepest] > 20:
            print(f"{name} grows fastest on {steepest}")


if __name__ == "__main__":
    main()
