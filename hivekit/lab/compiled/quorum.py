"""Rows and standings, kept up to date as each row lands."""

from hivekit.lab.compiled.layout import (
    BACKING,
    COMMIT,
    DEFER,
    EVIDENCE,
    FIRST_ROW,
    NEUTRAL,
    NO_ROW,
    NONE,
    OBJECT,
    PROPOSE,
    REFUTE,
    REFUTING,
    SILENCED,
    SUPPORT,
    Record,
    compiled,
)


@compiled
def clear(board: Record) -> None:
    """Empty the board, touching only what its rows touched."""
    forget_standings(board)
    for row in range(FIRST_ROW, board.last + 1):
        author, topic = board.author[row], board.topic[row]
        board.addressed[author] = board.first_evidence[author] = board.deferrals[author] = 0
        if topic != NONE:
            board.proposed_in[topic] = board.committed_in[topic] = board.ruled_out[topic] = 0
    board.floor_size = 0
    board.last, board.oldest = FIRST_ROW - 1, FIRST_ROW


@compiled
def append(board: Record, rules: Record) -> None:
    """Take in the row that was written just after the last one."""
    board.last += 1
    row = board.last
    note_trace(board, row)
    kind = board.kind[row]
    # These three change what earlier rows count for. Any other row only adds to the standings.
    window_slides = row - rules.window > FIRST_ROW
    if window_slides or kind == REFUTE or (kind == EVIDENCE and rules.require_evidential):
        fold_standings(board, rules)
    else:
        count_trace(board, row, rules)


@compiled
def note_trace(board: Record, row: int) -> None:
    """Keep what no window limits."""
    author, kind, topic = board.author[row], board.kind[row], board.topic[row]
    if kind == PROPOSE and board.proposed_in[topic] == NO_ROW:
        board.proposed_in[topic] = row
        board.floor[board.floor_size] = topic
        board.floor_size += 1
    elif kind == EVIDENCE and board.first_evidence[author] == NO_ROW:
        board.first_evidence[author] = row
    elif kind == COMMIT:
        board.committed_in[topic] = row
    elif kind == DEFER:
        board.deferrals[author] += 1
    cite, target = board.cite[row], board.target[row]
    if cite != NO_ROW and board.author[cite] != author:
        board.addressed[board.author[cite]] = True
    if target != NO_ROW:
        board.addressed[board.author[target]] = True


@compiled
def fold_standings(board: Record, rules: Record) -> None:
    """Count the window afresh. Refutations and evidence come first, as they reach backwards."""
    forget_standings(board)
    board.oldest = max(FIRST_ROW, board.last - rules.window)
    for row in range(board.oldest, board.last + 1):
        author, topic = board.author[row], board.topic[row]
        if board.kind[row] == EVIDENCE:
            board.has_evidence[author] = True
        elif board.kind[row] == REFUTE and board.stance[author, topic] != REFUTING:
            board.stance[author, topic] = REFUTING
            board.refuters[topic] += 1
    for row in range(board.oldest, board.last + 1):
        count_trace(board, row, rules)


@compiled
def forget_standings(board: Record) -> None:
    for row in range(board.oldest, board.last + 1):
        author, topic = board.author[row], board.topic[row]
        board.topics_backed[author] = board.grounded[author] = board.has_evidence[author] = 0
        if topic != NONE:
            board.stance[author, topic] = NEUTRAL
            board.has_standing[topic] = board.supporters[topic] = board.refuters[topic] = 0
    board.standings_size = 0


@compiled
def count_trace(board: Record, row: int, rules: Record) -> None:
    """Add one row to the standings. Participants ground every support and objection."""
    author, kind, topic = board.author[row], board.kind[row], board.topic[row]
    cite = board.cite[row]
    board.grounded[author] += cite != NO_ROW
    board.advocates[row] = False
    board.leads_to_evidence[row] = kind == EVIDENCE or (
        cite >= board.oldest and board.leads_to_evidence[cite] != 0
    )
    lenient = not rules.require_evidential
    if kind == PROPOSE or (kind == SUPPORT and (lenient or board.leads_to_evidence[row])):
        if board.stance[author, topic] != REFUTING:
            board.advocates[row] = True
            advocate(board, author, topic)
    elif kind == OBJECT and (lenient or board.has_evidence[author]):
        target = board.target[row]
        if target >= board.oldest and board.advocates[target]:
            silence(board, board.author[target], board.topic[target])


@compiled
def advocate(board: Record, seat: int, topic: int) -> None:
    if not board.has_standing[topic]:
        board.has_standing[topic] = True
        board.standings[board.standings_size] = topic
        board.standings_size += 1
    if board.stance[seat, topic] == NEUTRAL:
        board.stance[seat, topic] = BACKING
        board.supporters[topic] += 1
        board.topics_backed[seat] += 1


@compiled
def silence(board: Record, seat: int, topic: int) -> None:
    if board.stance[seat, topic] == BACKING:
        board.stance[seat, topic] = SILENCED
        board.supporters[topic] -= 1
        board.topics_backed[seat] -= 1


@compiled
def backs(board: Record, seat: int, topic: int) -> bool:
    return bool(board.stance[seat, topic] == BACKING)


@compiled
def carries(board: Record, topic: int, rules: Record) -> bool:
    if board.supporters[topic] < rules.threshold:
        return False
    return bool(rules.refutation_cap == 0 or board.refuters[topic] < rules.refutation_cap)


@compiled
def consensus(board: Record, rules: Record) -> tuple[int, int]:
    """How many topics carry, and the last of them."""
    carrying, winner = 0, NONE
    for place in range(board.standings_size):
        if carries(board, board.standings[place], rules):
            carrying += 1
            winner = board.standings[place]
    return carrying, winner


@compiled
def all_back_one_that_carries(board: Record, rules: Record) -> bool:
    for seat in range(rules.members):
        partisan = False
        for place in range(board.standings_size):
            topic = board.standings[place]
            partisan |= backs(board, seat, topic) and carries(board, topic, rules)
        if not partisan:
            return False
    return True
