"""What a reader should know before trusting a table of results, in sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hivekit.lab.rooms import Rooms
from hivekit.lab.running.cells import Cell, Finished


class SeenRoomsWarning(UserWarning):
    """An arm was scored on rooms that it was fitted or chosen on."""


class IncompleteWarning(UserWarning):
    """A run stopped early, and its results hold only what was finished."""


def all_notes(rooms: Rooms, finished: Sequence[Finished]) -> Iterator[str]:
    cells = [done.cell for done in finished]
    yield rooms.agents
    yield from seen_notes(cells)
    yield from _errors(finished)
    yield from _other_rooms(rooms, cells)
    yield from rooms.notes
    for cell in cells:
        yield from cell.arm.notes(cell.rooms)
    for simpler, names in _grouped((cell.arm.reduces_to(cell.rooms), cell) for cell in cells):
        yield f"On these rooms, {names} can only repeat {simpler}."
    yield from _stronger_member(rooms, finished)
    if (swept := sum(bool(cell.settings) for cell in cells)) > 1:
        yield f"The best of {swept} settings flatters itself here. Score it on other rooms."
    for _, names in _grouped((cell.arm.ceiling, cell) for cell in cells):
        yield f"Ceilings are upper bounds, which nobody can deploy: {names}."
    for engine, names in _grouped((_engine(done), done.cell) for done in finished):
        yield f"{engine}: {names}."


def seen_notes(cells: Sequence[Cell]) -> Iterator[str]:
    sharing: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        sharing[cell.arm.seen.keys].append(cell)
    for first, *rest in sharing.values():
        if share := first.arm.seen.share_of(first.rooms):
            yield (
                f"{share:.0%} of these rooms were already seen in fitting or choosing "
                f"{_listed([first, *rest])}, so the score is too high. "
                "Score on held-out rooms: train, test = rooms.split()."
            )


def _errors(finished: Sequence[Finished]) -> Iterator[str]:
    for done in finished:
        if failed := done.tally.outcomes["error"]:
            cause = f" The first: {done.tally.first_error}" if done.tally.first_error else ""
            yield (
                f"{failed:,} of the rooms of {done.cell.name!r} ended in an error. They count "
                f"neither as right nor as wrong, and a rerun tries them again.{cause}"
            )


def _other_rooms(rooms: Rooms, cells: Sequence[Cell]) -> Iterator[str]:
    for name, value in rooms.settings.items():
        if any(cell.rooms.settings[name] != value for cell in cells):
            beside = any(not cell.settings for cell in cells)
            yield (
                f"{name} is a setting of the rooms, so a gap between its values is no merit of an "
                "arm, and best() does not carry it."
                + (f" The baselines ran only at {name}={value}." if beside else "")
            )


def _stronger_member(rooms: Rooms, finished: Sequence[Finished]) -> Iterator[str]:
    """A policy should not look good only because the best single model was left out."""
    rivals = [done.tally.right for done in finished if not done.cell.arm.ceiling]
    if rooms.kind != "recorded" or not rivals:
        return
    right = rooms.member_accuracy() * len(rooms)
    if round(right.max()) > max(rivals):
        yield (
            f"In hindsight, {right.idxmax()} alone is right in {right.max() / len(rooms):.1%} of "
            "these rooms, for one call. That beats every arm here: compare with BestSolo."
        )


def _engine(done: Finished) -> str:
    if done.from_store:
        return "Taken from the store"
    reason = f", since {done.cell.why_readable}" if done.cell.why_readable else ""
    return f"Decided by the {done.cell.engine} engine{reason}"


def _grouped(labelled: Iterable[tuple[object, Cell]]) -> list[tuple[object, str]]:
    groups: dict[object, list[Cell]] = defaultdict(list)
    for label, cell in labelled:
        if label:
            groups[label].append(cell)
    return [(label, _listed(cells)) for label, cells in groups.items()]


def _listed(cells: Sequence[Cell]) -> str:
    swept = [cell for cell in cells if cell.settings]
    if len(swept) > 2:
        names = [f"{len(swept)} settings", *(repr(c.name) for c in cells if not c.settings)]
    else:
        names = [repr(cell.name) for cell in cells]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
