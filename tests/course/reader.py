"""Somebody who works through a notebook of the course in JupyterLab."""

import time
from contextlib import contextmanager

from tests.support.browser import PATIENCE_MS, Notebook

_PANEL = "window.jupyterapp.shell.currentWidget"
_SOURCES = f"{_PANEL}.content.widgets.map(cell => cell.model.sharedModel.source)"
_START_CELL = f"""index => {{
    const notebook = {_PANEL}.content;
    notebook.activeCellIndex = index;
    window.cellRun = jupyterapp.commands.execute("notebook:run-cell")
        .then(() => notebook.widgets[index].model.outputs?.toJSON() ?? []);
}}"""
_ROWS = """tables => tables.flatMap(table => {
    const [head, ...rows] = [...table.rows].map(r => [...r.cells].map(c => c.textContent.trim()));
    return rows.map(row => [row[0], Object.fromEntries(row.map((text, n) => [head[n], text]))]);
})"""


class Reader(Notebook):
    """``output`` is that of the cell being looked at, and ``view`` is the widget in it."""

    def __init__(self, page):
        super().__init__(page)
        self._unread = 0
        self.output = None

    @property
    def view(self):
        return self.output.locator(".hk-view").first

    def set_parameters(self, **values):
        """Type them at the end of the notebook's first code cell."""
        editor = self.page.locator(".jp-CodeCell .cm-content").first
        editor.click()
        editor.press("Control+End")
        lines = (f"\n{name} = {value!r}" for name, value in values.items())
        self.page.keyboard.insert_text("".join(lines))

    def read_to(self, code, *, typing=None):
        """Run the cells up to the next one with this code, and give its output.

        ``typing`` answers the question that this cell asks.
        """
        sources = self.page.evaluate(_SOURCES)
        found = [n for n in range(self._unread, len(sources)) if code in sources[n]]
        assert found, f"No cell further on holds {code!r}."
        while self._unread < found[0]:
            self._run_next()
        self._run_next(typing)
        return self.output

    def finish(self):
        """Run the remaining cells. Every claim must pass, and no view may show an error."""
        while self._unread < len(self.page.evaluate(_SOURCES)):
            self._run_next()
        self.sees("PASS  ")
        printed = "\n".join(self.page.locator(".jp-OutputArea-output").all_inner_texts())
        verdicts = {line.split("  ")[0] for line in printed.splitlines()}
        assert not verdicts & {"FAIL", "INCONCLUSIVE"}, printed[-2000:]
        assert self.page.locator(".hk-problem .hk-bad").all_inner_texts() == []

    def sees(self, *texts, absent=()):
        """Wait until the output shows all of ``texts``, and none of ``absent``."""
        from playwright.sync_api import expect

        for text in texts:
            expect(self._in_sight).to_contain_text(text)
        for text in absent:
            expect(self._in_sight).not_to_contain_text(text)

    def sees_frame(self, frame, **forms):
        """Wait until a table shows these columns of a frame in the kernel, in these formats."""
        deadline = time.monotonic() + PATIENCE_MS / 3000
        while True:
            held = self.value(f"({frame})[{list(forms)}].to_dict('index')")
            wanted = {
                name: {column: format(value, forms[column]) for column, value in row.items()}
                for name, row in held.items()
            }
            shown = {
                name: {column: row[column] for column in forms}
                for name, row in self._in_sight.locator("table").evaluate_all(_ROWS)
                if name in wanted and forms.keys() <= row.keys()
            }
            if shown == wanted or time.monotonic() > deadline:
                assert wanted and shown == wanted
                return
            self.page.wait_for_timeout(200)

    def sees_summary(self, summary):
        self.sees_frame(summary, accuracy=".1%", calls=".2f")

    def post(self, text):
        """Type a message in a chat and send it."""
        self.control("Message").locator("textarea").fill(text)
        self.click("Post")

    @property
    def _in_sight(self):
        """The output, less the hidden stand-in that follows a widget."""
        return self.view if self._has_widget else self.output

    def _run_next(self, typing=None):
        self.page.evaluate(_START_CELL, self._unread)
        self.output = self.page.locator(".jp-Cell").nth(self._unread).locator(".jp-OutputArea")
        self._unread += 1
        if typing is not None:
            self.output.locator(".jp-Stdin-input").fill(typing)
            self.output.locator(".jp-Stdin-input").press("Enter")
        for output in self.page.evaluate("window.cellRun"):
            assert output["output_type"] != "error", "\n".join(output["traceback"])
            assert output.get("name") != "stderr", output["text"]

    @property
    def _has_widget(self):
        return self.output.locator(".hk-stand-in").count() > 0


@contextmanager
def reading(page, path):
    """Open a notebook, with a kernel of its own, in a page that shows JupyterLab already."""
    page.evaluate("path => void jupyterapp.commands.execute('docmanager:open', {path})", path)
    is_ready = f"""{_PANEL}?.context?.path === {path!r}
        && {_PANEL}.sessionContext.session?.kernel?.status === 'idle'"""
    page.wait_for_function(is_ready, timeout=PATIENCE_MS)
    try:
        yield Reader(page)
    finally:
        page.evaluate(f"{_PANEL}.sessionContext.shutdown()")
        page.evaluate(f"{_PANEL}.dispose()")
