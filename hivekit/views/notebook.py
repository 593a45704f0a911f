"""What importing hivekit adds to an IPython session."""

import pkgutil
from typing import Any

from hivekit.host import frontend
from hivekit.views.common.catalogue import catalogue, static_html


def install(shell: Any) -> None:
    """Let a bare object at the end of a cell show its static view, and add ``%task``."""
    formatter = shell.display_formatter.formatters["text/html"]
    for subject in catalogue():
        formatter.for_type_by_name(*subject.split(":"), lambda shown: str(static_html(shown)))
    shell.register_magic_function(_task_magic, magic_name="task")
    frontend.make_widget_picker = _make_widget_picker


def _task_magic(line: str) -> None:
    """%task list, %task show ID, %task kill ID, %task logs ID. %task help gives their flags."""
    from hivekit.host.tasks import current

    print(current().command(line))


def _make_widget_picker() -> object:
    return pkgutil.resolve_name("hivekit.views.tasks.picker:WidgetPicker")()
