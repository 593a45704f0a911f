"""Long texts, kept as chains of shared pieces.

A seat's prompt mostly repeats the one before it, so whole prompts would make a store grow with the
square of an episode's length. A piece is keyed by all the text up to its end, and so texts that
begin alike share their first pieces.
"""

import hashlib
import sqlite3

LONGEST_WHOLE_TEXT = 8_000
# Two pieces of plain English fill one page of the file.
_PIECE_CHARS = 1_950

_CHAIN = """
WITH RECURSIVE chain (depth, previous, text) AS (
    SELECT 0, previous, text FROM pieces WHERE key = ?
    UNION ALL
    SELECT depth + 1, pieces.previous, pieces.text FROM chain JOIN pieces ON key = chain.previous
)
SELECT text FROM chain ORDER BY depth DESC
"""


def keep_text(db: sqlite3.Connection, text: str) -> str | bytes:
    """What a column holds for ``text``: a short one itself, else the key of its last piece."""
    if len(text) <= LONGEST_WHOLE_TEXT:
        return text
    pieces = _cut(text)
    for row in reversed(pieces):
        if not db.execute("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?)", row).rowcount:
            break
    return pieces[-1][0]


def kept_form(text: str) -> str | bytes:
    """What :func:`keep_text` would give, with nothing written."""
    return text if len(text) <= LONGEST_WHOLE_TEXT else _cut(text)[-1][0]


def _cut(text: str) -> list[tuple[bytes, bytes | None, str]]:
    so_far = hashlib.sha256()
    pieces: list[tuple[bytes, bytes | None, str]] = []
    for start in range(0, len(text), _PIECE_CHARS):
        piece = text[start : start + _PIECE_CHARS]
        so_far.update(piece.encode())
        pieces.append((so_far.digest()[:16], pieces[-1][0] if pieces else None, piece))
    return pieces


def full_text(db: sqlite3.Connection, kept: str | bytes | None) -> str | None:
    """The text behind what :func:`keep_text` gave. A store's SQL can call this by name."""
    if not isinstance(kept, bytes):
        return kept
    return "".join(piece for (piece,) in db.execute(_CHAIN, (kept,)))
