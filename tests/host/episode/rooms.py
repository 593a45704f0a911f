"""Seats whose replies follow from their view alone."""

import hivekit as hk

FAVOURITES = {"ana": "oak", "bo": "oak", "cy": "elm", "di": "ash", "ed": "fir"}
OPTIONS = ["oak", "elm", "ash", "fir"]


def follower(turn):
    """Proposes its favourite, and then backs the option with the most backers."""
    if turn.carried:
        return f"!commit #{turn.carried}"
    if turn.visibility == "blind" or not turn.standings:
        return f"!propose #{FAVOURITES[turn.seat]} It suits the soil."
    leader = max(turn.standings, key=lambda standing: len(standing.supporters))
    return f"!support #{leader.topic} ^2 After {len(turn.messages)} rows, I agree."


class Watched:
    """A seat that keeps the turns it was given."""

    def __init__(self, seat=follower):
        self.seat, self.turns = seat, []

    def __call__(self, turn):
        self.turns.append(turn)
        return self.seat(turn)


def five(seat=follower, **options):
    seats = dict.fromkeys(FAVOURITES, seat) | options.pop("seats", {})
    return hk.Episode("Which tree?", seats, **{"options": OPTIONS, **options})


def rows(episode):
    return episode.transcript().to_frame()[["sequence", "author", "content"]].values.tolist()
