"""What a reader should know before trusting a table of results, in sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hivekit.lab.rooms import Rooms
from hivekit.lab.running.cells import Cell, Finished
from hivekit.lab.verdicts.caveats import Caveat, listed, seen_caveat


def caveats_of_run(rooms: Rooms, finished: Sequence[Finished]) -> Iterator[Caveat]:
    """What the rooms, arms and engines add to the caveats of the score table."""
    cells = [done.cell for done in finished]
    for text in _notes(rooms, finished, cells):
        yield Caveat("note", text)


def _notes(rooms: Rooms, finished: Sequence[Finished], cells: Sequence[Cell]) -> Iterator[str]:
    yield from _other_rooms(rooms, cells)
    yield from rooms.notes
    for cell in cells:
        yield from cell.arm.notes(cell.rooms)
    for simpler, names in _grouped((cell.arm.reduces_to(cell.rooms), cell) for cell in cells):
        yield f"On these rooms, {names} can only repeat {simpler}."
    yield from _stronger_member(rooms, finished)
    for _, names in _grouped((cell.arm.ceiling, cell) for cell in cells):
        yield f"Ceilings are upper bounds, which nobody can deploy: {names}."
    for engine, names in _grouped((_engine(done), done.cell) for done in finished):
        yield f"{engine}: {names}."


def seen_shares(cells: Sequence[Cell]) -> dict[str, float]:
    """The share of its rooms that each cell's arm was fitted or chosen on."""
    shares: dict[tuple[str, int], float] = {}
    for cell in cells:
        if (key := (cell.arm.seen.keys, id(cell.rooms))) not in shares:
            shares[key] = cell.arm.seen.share_of(cell.rooms)
    return {cell.name: shares[cell.arm.seen.keys, id(cell.rooms)] for cell in cells}


def seen_notes(cells: Sequence[Cell]) -> Iterator[str]:
    names: dict[float, list[str]] = defaultdict(list)
    for name, share in seen_shares(cells).items():
        names[share].append(name)
    return (seen_caveat(share, arms).text for share, arms in names.items() if share)


def why_missing(done: Finished) -> str:
    """Why some of a cell's rooms have no score, and what to do."""
    reasons = []
    if done.tally.outcomes["pending"]:
        reasons.append("The run stopped before it got to them.")
    if done.tally.outcomes["error"]:
        reasons.append("Rooms that ended in an error are tried again in a rerun.")
        if done.tally.first_error:
            reasons.append(f"The first error: {done.tally.first_error}")
    return " ".join(reasons)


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
    plain = [cell.name for cell in cells if not cell.settings]
    if (swept := len(cells) - len(plain)) <= 2:
        return listed([cell.name for cell in cells], most=len(cells))
    return f"{swept} settings" + (f", and {listed(plain, most=len(plain))}" if plain else "")
