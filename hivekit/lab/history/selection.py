"""Choosing episodes and, where a label differs within one, its rows."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.lab.history.frames import cells, listed
from hivekit.lab.history.joined import JoinedFrames

_PLACES = {"sequence": "sequence", "after": "sequence", "turn": "turn"}
"""The columns that place a frame's rows, and the column of the row labels that each matches."""


def select(
    frames: JoinedFrames, where: Callable[[Any], object] | None, wanted: Mapping[str, Any]
) -> JoinedFrames:
    episodes, groups, labelled = frames["episodes"], frames.groups, frames["row_labels"]
    keep, keep_rows = np.ones(len(episodes), bool), np.ones(len(labelled), bool)
    if where is not None:
        if not callable(where):
            raise InputError(
                f"select was given {where!r:.60}. Give a function of an episode's row, or name "
                "what to match, as in select(episode=...)."
            )
        keep &= np.array([bool(where(row)) for _, row in frames.episodes.iterrows()], bool)
    for name, value in wanted.items():
        if name in ("seat", "seats"):
            keep &= _with_seats(name, value, episodes["seats"].tolist())
            continue
        of_rows = listed(groups.of_rows(labelled, name)) if name in groups.row_names else []
        of_episodes = listed(groups.of_episodes(name))
        fits = _test(name, value, [*of_episodes, *of_rows])
        whole = np.array([fits(each) for each in of_episodes], bool)
        if of_rows:
            keep_rows &= np.array([fits(each) for each in of_rows], bool)
            has_rows = episodes["episode"].isin(labelled["episode"]).to_numpy()
            has_fitting = episodes["episode"].isin(labelled["episode"][keep_rows]).to_numpy()
            whole = np.where(has_rows, has_fitting, whole)
        keep &= whole
    return _narrowed(frames, episodes["episode"][keep], labelled[keep_rows], labelled[~keep_rows])


def _test(name: str, wanted: Any, held: list[Any]) -> Callable[[Any], bool]:
    if callable(wanted):
        return lambda value: value is not None and bool(wanted(value))
    values = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    is_whole_value = any(isinstance(each, tuple | list | dict) for each in held)
    allowed = {_key(each) for each in ([wanted] if is_whole_value else values)}
    # Finding no wrong episode is an answer, and no slip of the pen.
    known = [*held, True, False] if name == "correct" else held
    _refuse_unknown(name, [wanted] if is_whole_value else values, known)
    return lambda value: _key(value) in allowed


def _key(value: Any) -> Any:
    """A value in a form that can go in a set."""
    if isinstance(value, tuple | list):
        return tuple(map(_key, value))
    return repr(sorted(value.items())) if isinstance(value, dict) else value


def _refuse_unknown(name: str, wanted: Iterable[Any], held: Iterable[Any]) -> None:
    known = dict.fromkeys(map(_key, held))
    for value in (each for each in wanted if _key(each) not in known):
        shown = [f"{each!r:.60}" for each in list(known)[:20]]
        more = f" and {len(known) - 20:,} more" if len(known) > 20 else ""
        hint = suggest(value, [each for each in known if isinstance(each, str)])
        raise InputError(
            f"No episode has the {name} {value!r}. {hint + ' ' if hint.startswith('Did') else ''}"
            f"This history holds {', '.join(shown) or 'none'}{more}."
        )


def _with_seats(name: str, wanted: Any, seated: list[tuple[str, ...]]) -> Any:
    """``seat`` takes the episodes that have any of some seats, and ``seats`` those with all."""
    if callable(wanted):
        fits = [any(map(wanted, seats)) if name == "seat" else wanted(seats) for seats in seated]
        return np.array(fits, bool)
    if wanted is None:
        return True
    names = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    _refuse_unknown("seat", names, (seat for seats in seated for seat in seats))
    enough = any if name == "seat" else all
    return np.array([enough(each in seats for each in names) for seats in seated], bool)


def _narrowed(
    frames: JoinedFrames, ids: "pd.Series[str]", kept: pd.DataFrame, dropped: pd.DataFrame
) -> JoinedFrames:
    """These episodes. Of those that lose some labelled rows, only the ``kept`` rows."""
    partial = set(dropped["episode"]) & set(ids)

    def rows_of(name: str, whole: pd.DataFrame) -> pd.DataFrame:
        frame = whole[whole["episode"].isin(ids)]
        if partial and name == "episodes":
            frame = frame.assign(**{part: recount(frame, part) for part in ("messages", "turns")})
        elif partial and (columns := [column for column in _PLACES if column in frame]):
            stays = ~frame["episode"].isin(partial).to_numpy()
            for column in columns:
                places = set(cells(kept.dropna(subset=_PLACES[column]), "episode", _PLACES[column]))
                stays |= np.array([key in places for key in cells(frame, "episode", column)], bool)
            frame = frame[stays]
        return frame.reset_index(drop=True)

    def recount(episodes: pd.DataFrame, part: str) -> list[int]:
        counts = chosen[part]["episode"].value_counts()
        return [counts.get(id, 0) for id in episodes["episode"]]

    chosen = frames.changed(rows_of)
    return chosen
