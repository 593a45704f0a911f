"""HTML in which a row or a cell can be clicked."""

import json
from collections.abc import Callable

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.views.common.widget import View

# An HTML widget reports no clicks, so this types the key into a hidden box, which does report.
# The time makes each click a change. The second click of a double one has a `detail` of 2.
_REPORT = """
const hit = event.target.closest('[data-pick]');
if (hit && (event.type === 'click' ? event.detail < 2 : event.key === 'Enter')) {
  const box = this.closest('.hk-clickable').querySelector('input');
  box.value = JSON.stringify([hit.dataset.pick, event.timeStamp]);
  box.dispatchEvent(new Event('change', {bubbles: true}));
}"""


class Clickable(widgets.VBox):  # type: ignore[misc]
    """Calls ``pick`` with the key of what was clicked, among the parts marked by ``html.pickable``.

    >>> table = Clickable(view, print)
    >>> table.show(html.table([{"arm": "vote"}], keys=["vote"]))
    """

    def __init__(self, view: View, pick: Callable[[str], object]) -> None:
        self._page, self._clicks = widgets.HTML(), widgets.Text(layout={"display": "none"})
        view.on_change(self._clicks, lambda: pick(json.loads(self._clicks.value)[0]))
        super().__init__([self._page, self._clicks])
        self.add_class("hk-clickable")

    def show(self, content: Markup) -> None:
        frame = Markup('<div onclick="{0}" onkeydown="{0}">{1}</div>')
        self._page.value = frame.format(_REPORT, content)
