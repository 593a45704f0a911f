"""Finding a table's header, and the wanted columns in it, however they are spelled."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from hivekit.core.errors import InputError, suggest

HEAD_ROWS = 50
"""How far down the header may be."""
SEARCHED_ROWS = 1_000
"""How far down it is looked for, to say that it is too low."""
SURE_SCORE = 2
"""A row that names this many known columns is no title."""


def plain_name(heading: str) -> str:
    """A heading without case, spaces or punctuation: ``Question ID`` is ``questionid``."""
    return re.sub(r"[\W_]+", "", heading.casefold())


class Headings:
    """The columns that a reader knows, their other names, and the user's own ``columns=``."""

    def __init__(
        self, known: Mapping[str, Sequence[str]], chosen: Mapping[str, str | None]
    ) -> None:
        if not isinstance(chosen, Mapping):
            raise InputError(f"columns is {chosen!r}. Pass a dict from our names to your headings.")
        for name, heading in chosen.items():
            if name not in known:
                swapped = f"Did you mean {{{heading!r}: {name!r}}}?"
                hint = swapped if str(heading) in known else suggest(name, known)
                raise InputError(f"columns= has the unknown key {name!r}. {hint}")
        self._chosen = {name: str(heading) for name, heading in chosen.items() if heading}
        taken = {plain_name(heading) for heading in self._chosen.values()}
        self._spellings = {
            name: [plain for plain in map(plain_name, (name, *others)) if plain not in taken]
            if name not in chosen
            else []
            for name, others in known.items()
        } | {name: [plain_name(heading)] for name, heading in self._chosen.items()}

    def named(self, row: Iterable[str]) -> list[str]:
        """The known columns that this row would name, were it the header."""
        cells = set(map(plain_name, row))
        return [name for name, plain in self._spellings.items() if not cells.isdisjoint(plain)]

    def score(self, row: Iterable[str]) -> int:
        return len(self.named(row))

    def find(self, head: Sequence[Sequence[str]]) -> int:
        """The header's place among the first rows: the best score, else the fullest row."""
        scores = [self.score(row) for row in head[:HEAD_ROWS]]
        if max(scores) < SURE_SCORE:
            for place in range(HEAD_ROWS, len(head)):
                if len(head[place]) > 1 and self.score(head[place]) >= SURE_SCORE:
                    return place
        if not any(scores):
            # pandas and R leave the heading of the first column empty.
            scores = [any(row) + sum(map(bool, row[1:])) for row in head[:HEAD_ROWS]]
        return scores.index(max(scores))

    def rename(self, header: Sequence[str], source: str) -> list[str]:
        """The header with each known column under its own name, and the others as written."""
        plain = [plain_name(heading) for heading in header]
        names = list(header)
        for name, spellings in self._spellings.items():
            found = next((spelling for spelling in spellings if spelling in plain), None)
            if found is None and name in self._chosen:
                wanted = self._chosen[name]
                hint = suggest(wanted, filter(None, header))
                raise InputError(f"{source} has no column {wanted!r}, as columns= says. {hint}")
            for place, spelling in enumerate(plain):
                if spelling == found:
                    names[place] = name
                elif names[place] == name:  # columns= hid it, or gave its name to another.
                    names[place] = f"{name} (unused)"
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise InputError(f"{source} has {count} columns named {name!r}. Keep one of them.")
        return names
