"""The warning that goes with a history's notes."""


class HistoryWarning(UserWarning):
    """A run was left out or could not be scored, or many replies gave no answer."""
