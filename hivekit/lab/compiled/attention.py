"""Bids, and who wins the floor.

No member has affinities, so the traces urge all alike. Bids are ranked without that common part,
which is summed only when a winner needs it to reach its threshold.
"""

from hivekit.core.deliberation.attention import BONUS, DOMINANCE_PENALTY
from hivekit.core.deliberation.distance import NEUTRAL_RELEVANCE
from hivekit.core.deliberation.episode import SPEAKING_COST, WAITING_CREDIT
from hivekit.lab.compiled.layout import (
    FIRST_ROW,
    IMPORTANCES,
    NONE,
    PROSE,
    SUPPORT,
    Record,
    compiled,
)
from hivekit.lab.compiled.quorum import backs

_ADDRESSED, _DISSENT, _QUIET = BONUS["addressed"], BONUS["dissent"], BONUS["quiet"]


@compiled
def choose_speakers(board: Record, state: Record, rules: Record, is_blind: bool) -> int:
    """Flag the seats that speak in the next round, and return how many do."""
    width = rules.round_width if is_blind else rules.revealed_width
    if state.commit_boundary:
        width = 1
    width = min(width, rules.turn_budget - (board.last + 1 - FIRST_ROW))
    if is_blind:
        return choose_unheard(state, rules, width)
    place_bids(board, state, rules)
    for chosen in range(width):
        winner = NONE
        for seat in range(rules.members):
            if not state.speaks[seat] and (winner == NONE or state.urge[seat] > state.urge[winner]):
                winner = seat
        if winner == NONE or not traces_urge(board, rules, -state.urge[winner]):
            return chosen
        state.speaks[winner] = True
    return int(width)


@compiled
def choose_unheard(state: Record, rules: Record, width: int) -> int:
    """A blind round goes to the next seats in order, so it needs no bids.

    A first blind turn has nothing to cite, so nobody is addressed or dominant. The unheard then
    share the lowest threshold and any bonus for dissent, and outbid the rest at any width.
    """
    first, chosen = rules.members - state.unheard, min(width, state.unheard)
    for seat in range(first, first + chosen):
        state.speaks[seat] = True
    return int(chosen)


@compiled
def place_bids(board: Record, state: Record, rules: Record) -> None:
    """Each seat's bonus, less any penalty and its threshold."""
    total = largest = quietest = 0
    smallest = share(board, quietest)
    for seat in range(rules.members):
        own = share(board, seat)
        total += own
        largest = max(largest, own)
        if own < smallest:
            quietest, smallest = seat, own
    allowed = total * rules.dominance_cap
    tied_at = tied_supporters(board)
    for seat in range(rules.members):
        urge = 0
        if board.addressed[seat]:
            urge = _ADDRESSED
        elif tied_at and dissents(board, seat, tied_at):
            urge = _DISSENT
        elif seat == quietest and largest * 100 > allowed:
            urge = _QUIET
        if share(board, seat) * 100 > allowed:
            urge -= DOMINANCE_PENALTY
        spoke = state.turns_taken[seat]
        state.urge[seat] = urge - SPEAKING_COST * spoke + WAITING_CREDIT * (state.number - spoke)


@compiled
def share(board: Record, seat: int) -> int:
    return int(board.grounded[seat] * (board.topics_backed[seat] > 0))


@compiled
def tied_supporters(board: Record) -> int:
    """The head count of the leading topics if several share the lead, else 0."""
    most = leaders = 0
    for place in range(board.standings_size):
        count = board.supporters[board.standings[place]]
        leaders = 1 if count > most else leaders + (count == most)
        most = max(most, count)
    return most if leaders > 1 else 0


@compiled
def dissents(board: Record, seat: int, tied_at: int) -> bool:
    for place in range(board.standings_size):
        topic = board.standings[place]
        if board.supporters[topic] == tied_at and backs(board, seat, topic):
            return False
    return True


@compiled
def traces_urge(board: Record, rules: Record, needed: int) -> bool:
    """Whether the salience of the unsaturated traces adds up to ``needed``."""
    row = board.last
    while needed > 0 and row >= FIRST_ROW:
        kind, cap = board.kind[row], rules.repetition_cap
        saturated = kind == SUPPORT and 0 < cap <= board.supporters[board.topic[row]]
        if kind != PROSE and not saturated:
            needed -= salience(kind, board.last - row, rules)
        row -= 1
    return needed <= 0


@compiled
def salience(kind: int, distance: int, rules: Record) -> int:
    weighted = (
        rules.recency * decay(distance, rules.half_life)
        + rules.importance * IMPORTANCES[kind]
        + rules.relevance * 10 * NEUTRAL_RELEVANCE
    )
    return int(weighted // 10)


@compiled
def decay(distance: int, half_life: int) -> int:
    # A machine shift by 64 or more is undefined, and ten halvings already leave nothing.
    high = 1000 >> min(distance // half_life, 10)
    return high - (high - high // 2) * (distance % half_life) // half_life
