"""What importing hivekit adds to an IPython session."""

from typing import Any

from hivekit.views.dispatch import catalogue, static_html


def install(shell: Any) -> None:
    """Let a bare object at the end of a cell show its static view."""
    formatter = shell.display_formatter.formatters["text/html"]
    for subject in catalogue():
        formatter.for_type_by_name(*subject.split(":"), lambda shown: str(static_html(shown)))
