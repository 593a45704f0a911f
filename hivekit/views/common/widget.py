"""The base of every widget view."""

import atexit
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakSet

import ipywidgets as widgets
from IPython.display import display
from markupsafe import Markup

from hivekit.core.errors import HivekitError
from hivekit.host.frontend import in_live_notebook
from hivekit.views.common import html
from hivekit.views.common.catalogue import static_html

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.25
_HALTED = "This view has stopped, and shows how it stood {}. Run the cell again to use it."


def discard(*unwanted: widgets.Widget | None) -> None:
    """Close widgets with all that they hold. ipywidgets keeps every widget until it is closed."""
    for widget in unwanted:
        if widget is not None and widget.comm is not None:
            parts = (getattr(widget, name, None) for name in ("layout", "style"))
            held = [*getattr(widget, "children", ()), *parts]
            widget.close()
            discard(*held)


class View(widgets.VBox):  # type: ignore[misc]
    """A titled frame that shows its callbacks' errors and keeps slow work off the kernel."""

    _dropped_on_closing: tuple[str, ...] = ()
    """The attributes that hold much. IPython keeps a closed view, as it does every output."""

    def __init__(self, subject: object, title: str, subtitle: str = "") -> None:
        self.subject = subject
        self.error: Exception | None = None
        """What the latest action raised, as shown in the view."""
        self._title = (title, subtitle)
        self._heading, self._problem = widgets.HTML(), widgets.HTML().add_class("hk-problem")
        self._live = in_live_notebook()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="hivekit-view")
        self._asked: dict[object, object] = {}
        self._showing = threading.RLock()
        self._closed = threading.Event()
        self._quiet = threading.local()
        self._owned: WeakSet[widgets.Widget] = WeakSet()
        super().__init__()
        for name in (*html.ROOT_CLASSES, "hk-view"):
            self.add_class(name)
        self._stand_in_class = f"hk-for-{self.model_id}"
        self._header = widgets.VBox([widgets.HTML(self._fixtures()), self._heading])
        self._show_header()

    @property
    def busy(self) -> bool:
        """Whether work that was passed to :meth:`later` is waiting or running."""
        return bool(self._asked)

    def lay_out(self, *children: widgets.Widget) -> None:
        """Put ``children`` under the title, top to bottom."""
        self._owned.update(children)
        self.children = (self._header, self._problem, *children)

    def retitle(self, subtitle: str) -> None:
        """Change the words beside the title."""
        with self._showing:
            self._title = (self._title[0], subtitle)
            self._show_header()

    def on_click(self, button: widgets.Button, action: Callable[[], object]) -> None:
        self._owned.add(button)
        button.on_click(lambda _: self._act(action))

    def on_change(self, control: widgets.Widget, action: Callable[[], object]) -> None:
        """Run ``action`` when a person, or their code, changes the control's value."""

        def changed(_: object) -> None:
            if not getattr(self._quiet, "is_on", False):
                self._act(action)

        self._owned.add(control)
        control.observe(changed, names="value")

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Within it, the view's own changes to its controls run no action."""
        was_on, self._quiet.is_on = getattr(self._quiet, "is_on", False), True
        try:
            yield
        finally:
            self._quiet.is_on = was_on

    def button(self, label: str, action: Callable[[], object], **options: Any) -> widgets.Button:
        """A button that runs ``action``."""
        made = widgets.Button(description=label, **options)
        self.on_click(made, action)
        return made

    def later(
        self, work: Callable[[], Result], show: Callable[[Result], object], *, lane: object = "main"
    ) -> None:
        """Run ``work`` off the kernel's thread, then ``show`` its result.

        Requests run one at a time, so an older result never lands on a newer one. One that has
        not started is dropped for a newer one in its ``lane``, which keeps up with a dragged
        slider. Pass ``lane=None`` for an action that must not be dropped. Where nobody is
        watching, both run at once.

        >>> view.later(lambda: html.table(slow_frame()), table.show)
        """
        request = object()
        lane = request if lane is None else lane

        def run() -> None:
            with self._catching(lambda: self._asked.get(lane) is request):
                if self._asked.get(lane) is request:
                    result = work()
                    if not self._closed.is_set():
                        show(result)
            with self._showing:
                if self._asked.get(lane) is request:
                    del self._asked[lane]
                self._show_header()

        with self._showing:
            self._asked[lane] = request
            self._show_header()
        if self._live and not self._closed.is_set():
            self._worker.submit(run)
        else:
            run()

    def wait(self) -> None:
        """Block until the view has caught up with its controls.

        >>> tuner.pin(); tuner.wait(); tuner.pinned
        """
        while self.busy and not self._closed.is_set():
            self._worker.submit(lambda: None).result()

    def follow(
        self,
        state: Callable[[], object],
        redraw: Callable[[], object],
        *,
        until: Callable[[], bool] = lambda: False,
    ) -> None:
        """Call ``redraw`` whenever the cheap ``state()`` changes, until closed or ``until()``."""

        def watch(shown: object) -> None:
            is_over = False
            while not is_over and not self._closed.wait(_SECONDS_BETWEEN_LOOKS):
                with self._catching(lambda: True):
                    is_over = until()
                    if (now := state()) != shown:
                        shown = now
                        redraw()

        if self._live:
            threading.Thread(target=watch, args=[state()], name="hivekit-view", daemon=True).start()

    def close(self) -> None:
        """Free the view's widgets and threads, and let go of what it shows.

        >>> hk.view(rooms).close()
        """
        if self._closed.is_set():
            return
        self._closed.set()
        atexit.unregister(self._mark_disconnected)
        self._worker.shutdown(wait=False, cancel_futures=True)
        held = [value for value in vars(self).values() if isinstance(value, widgets.Widget)]
        discard(*self.children, *self._owned, *held, self.layout)
        self.subject, self.children = None, ()
        for name in self._dropped_on_closing:
            delattr(self, name)
        super().close()

    def __del__(self) -> None:
        """Only a closed view is ever collected, or one whose arguments were refused."""

    def snapshot(self) -> Markup:
        """What stands for this view where there is no kernel."""
        return static_html(self.subject)

    def _act(self, action: Callable[[], object]) -> None:
        self._show_error(None)
        with self._catching(lambda: True):
            action()

    @contextmanager
    def _catching(self, still_wanted: Callable[[], bool]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if still_wanted():
                self._show_error(error)

    def _show_error(self, error: Exception | None) -> None:
        self.error = error
        kind = "" if isinstance(error, HivekitError) else f"{type(error).__name__}: "
        self._problem.value = html.note(f"{kind}{error}", "bad") if error else ""

    def _show_header(self) -> None:
        name, subtitle = self._title
        status = html.join(subtitle, " ", html.badge("working…", "info") if self.busy else None)
        self._heading.value = html.title(name, status)

    def _fixtures(self) -> Markup:
        """The styles, which hide the stand-in while the widget is there, and a restart's words."""
        hiding = Markup("<style>.{}{{display:none}}</style>").format(self._stand_in_class)
        halted = html.note(_HALTED.format("when its kernel stopped"), "warn")
        return html.join(html.stylesheet(), hiding, html.block("hk-halted", halted))

    def _ipython_display_(self) -> None:
        """A saved notebook loses its widgets, so the snapshot follows as an output of its own."""
        if self._closed.is_set():
            display({"text/plain": f"<closed {type(self).__name__}>"}, raw=True)
            return
        bundle = self._repr_mimebundle_()
        if not self._live:
            display(bundle, raw=True)
            return
        # The front end marks its widgets when it restarts a kernel, but not when it shuts one down.
        atexit.register(self._mark_disconnected)
        halted = html.styled(html.note(_HALTED.format("when its cell ran"), "warn"))
        classes = f"hk-stand-in {self._stand_in_class}"
        stand_in = html.block(classes, halted, Markup(bundle["text/html"]))
        # What cannot show widgets takes their HTML, and so would show the snapshot twice.
        display(bundle | {"text/html": "<div></div>"}, raw=True)
        display({"text/html": str(stand_in)}, raw=True)

    def _mark_disconnected(self) -> None:
        self.add_class("jupyter-widgets-disconnected")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        problem = html.styled(Markup(self._problem.value)) if self.error else ""
        bundle = {"text/plain": repr(self), "text/html": str(problem + self.snapshot())}
        return {**super()._repr_mimebundle_(**options), **bundle} if self._live else bundle

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.subject!r}>"


class StaticView(View):
    """The view of an object that has nothing to operate."""

    def __init__(self, subject: object) -> None:
        super().__init__(subject, type(subject).__name__)
        self._live = False
        self.children = (widgets.HTML(self.snapshot()),)
