"""What a reader should know before trusting a table of results, in sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hivekit.lab.arms import BestSolo
from hivekit.lab.arms.base import memories_of
from hivekit.lab.rooms import Rooms
from hivekit.lab.running.cells import Cell, Finished
from hivekit.lab.verdicts.caveats import Caveat, listed


def caveats_of_run(rooms: Rooms, finished: Sequence[Finished]) -> Iterator[Caveat]:
    """What the rooms, arms and engines add to the caveats of the score table."""
    cells = [done.cell for done in finished]
    modelled: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        if model := cell.arm.modelled(cell.rooms):
            modelled[model].append(cell.name)
    for model, names in modelled.items():
        yield Caveat("model", f"For {listed(names)}: {model}", tuple(names))
    for text in _notes(rooms, finished, cells):
        yield Caveat("note", text)


def _notes(rooms: Rooms, finished: Sequence[Finished], cells: Sequence[Cell]) -> Iterator[str]:
    for done in finished:
        yield from done.notes()
    if ungraded := min((done.tally.outcomes["ungraded"] for done in finished), default=0):
        yield f"{ungraded:,} rooms have no gold or verdict to score by, and are left out."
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
    # The cells of a sweep share one memory, which is slow to search.
    keys = [(memories_of(cell.arm), id(cell.rooms)) for cell in cells]
    alike = dict(zip(keys, cells, strict=True))
    shares = {key: cell.arm.share_seen(cell.rooms) for key, cell in alike.items()}
    return {cell.name: shares[key] for key, cell in zip(keys, cells, strict=True)}


def how_it_decides(cell: Cell) -> str:
    """What someone who is told to pick this arm must know, if its name does not say it."""
    arm = cell.arm
    if not isinstance(arm, BestSolo):
        return arm.modelled(cell.rooms) or ""
    subjects: dict[str, list[str]] = defaultdict(list)
    for subject in cell.rooms.subjects:
        if (member := arm.member_for(subject)) != arm.member_for():
            subjects[member].append(subject)
    if not subjects:
        return f"It asks only {arm.member_for()}, who did best in training."
    experts = "".join(f"{member} on {listed(theirs)}; " for member, theirs in subjects.items())
    return (
        "It asks only the member who did best on the question's subject in training: "
        f"{experts}{arm.member_for()} on any other."
    )


def why_missing(done: Finished) -> str:
    """Why some of a cell's rooms have no score, and what to do."""
    reasons = []
    if done.tally.outcomes["pending"]:
        reasons.append("The run stopped before it got to them.")
    if done.tally.outcomes["absent"]:
        reasons.append("The record lacks an answer that the arm asks for: select other questions.")
    if done.tally.outcomes["ungraded"]:
        reasons.append("Some decisions have no gold or verdict to be scored by.")
    if done.tally.outcomes["error"]:
        reasons.append("Rooms that ended in an error are tried again in a rerun.")
        if first := done.tally.mishaps.first_error:
            reasons.append(f"The first error: {first}")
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
    rivals = [done.tally.total for done in finished if not done.cell.arm.ceiling]
    if "record" not in rooms.offers or "ratings" in rooms.offers or not rivals:
        return
    if any(done.tally.scored_bits is not None for done in finished) or rooms.has_absences:
        return
    accuracy = rooms.member_accuracy()
    if accuracy.max() * len(rooms) > max(rivals) + 1e-6:
        yield (
            f"In hindsight, {accuracy.idxmax()} alone is right in {accuracy.max():.1%} of "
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
