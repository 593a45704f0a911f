"""What hooks and plugins had to say, for showing among a log's rows."""

from collections.abc import Iterator, Mapping
from typing import Any

from markupsafe import Markup

from hivekit.host.plugins.hub import Events
from hivekit.views.common import html


def notice_html(notice: Mapping[Any, Any]) -> Markup:
    return html.note(html.join(html.badge(notice["tag"], "info"), html.text(notice["text"])))


def notices_after(events: Events, **only: str) -> Iterator[tuple[int, Markup]]:
    """Each notice and fault, with the sequence of the row that it follows.

    ``only`` keeps those of one ``desk=`` or ``run=``.
    """
    for notice in events.notices().to_dict("records"):
        if only.items() <= notice.items():
            yield notice["after"], notice_html(notice)
    for fault in events.diagnostics().to_dict("records"):
        if only.items() <= fault.items():
            said = html.join(
                html.badge(fault["source"], "bad"), " ", html.shorten(fault["message"])
            )
            yield fault["after"], html.note(said, "bad")
