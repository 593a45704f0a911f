"""One turn of an episode: what its seat is given, and what the reply counts as."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from hivekit.core.deliberation import HiveTurn, SeatView
from hivekit.core.sizes import MAX_MESSAGE_CHARS
from hivekit.host.episode.prompt import write_turn
from hivekit.host.episode.reading import BY_MARKERS, ReadReply, ReplyReader
from hivekit.host.episode.setup import Cast, EpisodeSetup
from hivekit.host.replies import clean_reply
from hivekit.host.seats import Answer, ChatSeat, RuleSeat, Seat, Turn, ask_seat


class HeardTurn(NamedTuple):
    """A turn's reply, the row that it becomes, and what its record keeps beside them."""

    answer: Answer
    row: str
    detail: dict[str, Any]

    @property
    def was_asked(self) -> bool:
        return self.detail.get("asks") != 0


class Hearing:
    """Puts turns to one episode's seats."""

    def __init__(self, setup: EpisodeSetup, cast: Cast) -> None:
        self._setup, self._cast = setup, cast
        self._reader = ReplyReader(setup, cast.extract)

    def turn_for(self, given: HiveTurn, view: SeatView, is_first: bool) -> Turn:
        """The turn, worded for the way in which its seat replies."""
        seat = self._cast.seats.get(given.agent_id)
        form = seat.form if isinstance(seat, ChatSeat) else "markers"
        if is_first and given.agent_id in self._setup.first_replies:
            form = "plain"
        return write_turn(self._setup, self._setup.policy, given, view, form)

    def without_asking(self, turn: Turn, is_first: bool) -> HeardTurn | None:
        """The reply to a turn that costs no call: a given first reply, or a free commit."""
        if commit := free_commit(self._setup, turn):
            read = ReadReply(commit, "The commit was recorded without a call.", True)
            return _heard(Answer(status="replied", text=commit), read, turn, {"asks": 0})
        if is_first and (raw := self._setup.first_replies.get(turn.seat)) is not None:
            text = clean_reply(raw)
            answer = Answer(status="replied" if text else "empty", raw=raw, text=text)
            return _heard(answer, self._reader.read(text, turn), turn, {"asks": 0})
        return None

    def ask(self, turn: Turn) -> HeardTurn:
        """Call the seat, and under ``ask_again`` call it once more if it was not understood."""
        seat, timeout = self._cast.seats[turn.seat], self._cast.timeout
        answer, detail = ask_seat(seat, turn, timeout), _beyond_the_prompt(turn, seat)
        if "rule" in detail:
            return HeardTurn(answer, answer.text, detail)
        read = self._reader.read(answer.text, turn, cut_off=bool(answer.error))
        if self._setup.ask_again and not read.understood and answer.status != "error":
            first, again = answer, partial(_ask_again, seat, answer.text, read.how)
            answer = ask_seat(again, turn, timeout)
            answer = replace(answer, seconds=answer.seconds + first.seconds)
            read = self._reader.read(answer.text, turn, cut_off=bool(answer.error))
            detail |= {"asks": 2, "first_try": first.text}
        return _heard(answer, read, turn, detail)


def free_commit(setup: EpisodeSetup, turn: Turn) -> str | None:
    """The row that the host writes for the seat on this turn, if it writes one."""
    return f"!commit #{turn.carried}" if setup.free_commit and turn.carried else None


def _ask_again(seat: Seat, reply: str, problem: str, turn: Turn) -> Any:
    reminder = f"Your reply did not count. {problem}\n{turn.request}"
    if isinstance(seat, ChatSeat):
        return seat.remind(turn, reply, reminder)
    return seat(replace(turn, request=reminder))


def _beyond_the_prompt(turn: Turn, seat: Seat) -> dict[str, Any]:
    """What else a reply may rest on: the policy, and figures that only code can read."""
    detail: dict[str, Any] = {"rule": True} if isinstance(seat, RuleSeat) else {}
    if turn.standings and not (isinstance(seat, ChatSeat) and seat.prompt is None):
        detail["support"] = [standing.support for standing in turn.standings]
    return detail


def _heard(answer: Answer, read: ReadReply, turn: Turn, detail: dict[str, Any]) -> HeardTurn:
    if turn.form != "markers":
        detail["form"] = turn.form
    if read.how != BY_MARKERS:
        detail |= {"read": read.how, "understood": read.understood}
    if read.answer is not None:
        detail["answer"] = read.answer
    return HeardTurn(answer, read.row[:MAX_MESSAGE_CHARS], detail)
