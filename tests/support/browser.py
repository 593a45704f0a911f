"""A real JupyterLab on loopback, driven by Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest

HOSTILE = '<script>window.pwned=1</script> <img src=x onerror="window.pwned=1"> $x$'
PATIENCE_MS = 180_000
WIDE, NARROW = {"width": 1280, "height": 1800}, {"width": 620, "height": 2600}

_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false"},
}
_KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
_EVALUATE = f"""async expression => {{
    const request = {{code: "", silent: true, user_expressions: {{value: expression}}}};
    return (await {_KERNEL}.requestExecute(request).done).content.user_expressions.value;
}}"""

_RECORD_WIDGET_MESSAGES = f"""() => {{
    window.sent = [], window.unanswered = new Set();
    {_KERNEL}.anyMessage.connect((_, {{msg, direction}}) => {{
        if (direction === "send" && msg.header.msg_type === "comm_msg") {{
            sent.push(msg.content.data);
            unanswered.add(msg.header.msg_id);
        }} else if (msg.content.execution_state === "idle") {{
            unanswered.delete(msg.parent_header.msg_id);
        }}
    }});
}}"""


class Notebook:
    """An open notebook whose cells have run."""

    def __init__(self, page):
        self.page = page

    @property
    def view(self):
        """A locator for the last widget view on the page."""
        return self.page.locator(".hk-view").last

    def click(self, label):
        self.view.get_by_role("button", name=label, exact=True).click()

    def control(self, label):
        """A locator for the labelled control: a slider, menu, box or field."""
        labelled = self.page.locator(".widget-label, .widget-label-basic").get_by_text(
            label, exact=True
        )
        return self.view.locator(".widget-inline-hbox", has=labelled).last

    def choose(self, label, option):
        self.control(label).locator("select").select_option(label=option)

    def slide(self, label, steps):
        handle = self.control(label).locator(".noUi-handle")
        for _ in range(abs(steps)):
            handle.press("ArrowRight" if steps > 0 else "ArrowLeft")

    def box(self, label):
        """A locator for the box beside a setting's slider."""
        name = self.page.get_by_text(label, exact=True)
        return self.view.locator(".hk-slider", has=name).last.locator("input")

    def type(self, label, text):
        self.box(label).fill(text)
        self.box(label).press("Enter")

    def pickable(self, key):
        """A locator for the row or square with this key."""
        quoted = json.dumps(str(key), ensure_ascii=False)
        return self.page.locator(f".hk-clickable [data-pick={quoted}]").first

    def pick(self, key):
        self.pickable(key).click()

    def settle(self):
        """Wait until the kernel has handled all that widgets sent, and give what is new of it."""
        self.page.wait_for_function("unanswered.size === 0")
        return self.page.evaluate("sent.splice(0)")

    def clear(self):
        """Delete every cell but the first, which is empty."""
        self.page.evaluate(
            """() => {
                const model = jupyterapp.shell.currentWidget.content.model;
                model.sharedModel.deleteCellRange(1, model.cells.length);
            }"""
        )

    def value(self, expression):
        """An expression's value in the kernel, by way of JSON."""
        dumped = f"__import__('json').dumps(({expression}), default=str).encode().hex()"
        reply = self.page.evaluate(_EVALUATE, dumped)
        assert reply["status"] == "ok", f"{reply['ename']}: {reply['evalue']}"
        return json.loads(bytes.fromhex(reply["data"]["text/plain"].strip("'")))

    def until(self, expression):
        """Wait for an expression to be true in the kernel."""
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not self.value(f"bool({expression})"):
            assert time.monotonic() < deadline, f"never true: {expression}"
            self.page.wait_for_timeout(100)

    def run(self, source):
        """Add a cell at the end and run it."""
        self.page.evaluate(
            """async source => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const cell = {cell_type: "code", source, metadata: {trusted: true}};
                notebook.model.sharedModel.addCell(cell);
                notebook.activeCellIndex = notebook.widgets.length - 1;
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            source,
        )
        errors = self.page.evaluate(
            """() => jupyterapp.shell.currentWidget.content.activeCell.model.outputs.toJSON()
                .filter(output => output.output_type === "error").map(output => output.traceback)"""
        )
        assert not errors, "\n".join(errors[0])

    def restart_kernel(self):
        self.page.evaluate(f"{_KERNEL}.restart()")

    def reopen(self, *, trusted=True):
        """Save and close the notebook, then open it again in the same tab."""
        self.page.evaluate(
            """async trusted => {
                const panel = jupyterapp.shell.currentWidget, path = panel.context.path;
                await panel.context.save();
                panel.dispose();
                if (!trusted) {
                    const file = await jupyterapp.serviceManager.contents.get(path);
                    for (const cell of file.content.cells) delete cell.metadata.trusted;
                    file.content.metadata.sender = "another";  // Its signature must not fit.
                    await jupyterapp.serviceManager.contents.save(path, file);
                }
                const opened = await jupyterapp.commands.execute("docmanager:open", {path});
                await opened.sessionContext.ready;
            }""",
            trusted,
        )
        self.page.wait_for_function(f"{_KERNEL}?.status === 'idle'", timeout=PATIENCE_MS)
        self.page.evaluate(_RECORD_WIDGET_MESSAGES)

    def assert_shows_hostile_text(self, within=None):
        """``HOSTILE`` stands on the page as its characters, and did nothing."""
        from playwright.sync_api import expect

        within = within or self.view
        expect(within).to_contain_text(HOSTILE)
        assert within.locator("mjx-container, img[onerror], script").count() == 0
        assert self.page.evaluate("window.pwned") is None

    def screenshot(self, name, of=None):
        """Save a narrow dark picture and a wide light one in the folder ``HIVEKIT_SCREENSHOTS``."""
        if not (folder := os.environ.get("HIVEKIT_SCREENSHOTS")):
            return
        for theme, size in (("Dark", NARROW), ("Light", WIDE)):
            self.page.set_viewport_size(size)
            self.page.evaluate(
                "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})",
                f"JupyterLab {theme}",
            )
            self.page.wait_for_function(f"document.body.dataset.jpThemeName.endsWith('{theme}')")
            self.page.wait_for_selector("#jupyterlab-splash", state="detached")
            (of or self.view).screenshot(path=Path(folder) / f"{name}-{theme.lower()}.png")


@contextmanager
def chromium():
    """A browser that can reach loopback and local files only."""
    sync_api = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None) or pytest.skip("needs Chromium")
    sync_api.expect.set_options(timeout=PATIENCE_MS / 3)
    # The resolver rule keeps the browser's cache on, which routing each request would turn off.
    flags = [*_CHROMIUM_FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        context = browser.new_context(viewport=WIDE)
        context.set_default_timeout(PATIENCE_MS / 3)
        try:
            yield context
        finally:
            browser.close()


@contextmanager
def jupyter_lab(folder):
    """Serve ``folder``, and give the server's address and token."""
    pytest.importorskip("jupyterlab", reason="needs JupyterLab")
    token, runtime = secrets.token_hex(16), folder / ".runtime"
    for plugin, settings in _SETTINGS.items():
        file = folder / ".settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    options = {
        "IdentityProvider.token": token,
        "ServerApp.root_dir": folder,
        "ServerApp.port": 0,
        "NotebookNotary.db_file": ":memory:",
        "LabApp.news_url": None,
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
        "LabApp.expose_app_in_browser": True,
        "LabApp.user_settings_dir": folder / ".settings",
        "LabApp.workspaces_dir": folder / ".workspaces",
    }
    command = [sys.executable, "-m", "jupyterlab", "--allow-root", "--no-browser", "--ip=127.0.0.1"]
    command += [f"--{name}={value}" for name, value in options.items()]
    environment = {**os.environ, "JUPYTER_RUNTIME_DIR": str(runtime)}
    log = folder / ".server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        while "is running at" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        port = json.loads(next(runtime.glob("jpserver-*.json")).read_text())["port"]
        yield f"http://127.0.0.1:{port}", token
    finally:
        server.terminate()
        server.wait()


@contextmanager
def opened_notebook(context, address, token, folder, cells):
    """Open a new notebook and run ``cells`` in it, one after another."""
    name = secrets.token_hex(4)
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(
        nbformat.v4.new_notebook(metadata={"kernelspec": kernelspec}), folder / f"{name}.ipynb"
    )
    page = context.new_page()
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto(f"{address}/lab/workspaces/{name}/tree/{name}.ipynb?token={token}")
    page.wait_for_function(f"{_KERNEL}?.status === 'idle'", timeout=PATIENCE_MS)
    page.evaluate("jupyterapp.shell.collapseLeft()")
    page.evaluate(_RECORD_WIDGET_MESSAGES)
    notebook = Notebook(page)
    try:
        for source in cells:
            notebook.run(source)
        yield notebook
        assert hosts <= {"127.0.0.1", None}, "a view asked the network for something"
    finally:
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        page.close()


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with jupyter_lab(folder) as (address, token):
        yield address, token, folder


@pytest.fixture
def open_notebook(lab_server):
    """Call it with cell sources to get a live notebook in a real browser."""
    # Playwright runs an event loop in this thread while it is open, so it lasts one test only.
    with chromium() as browser, ExitStack() as opened:
        yield lambda *cells: opened.enter_context(opened_notebook(browser, *lab_server, cells))


@pytest.fixture(scope="module")
def module_notebook(lab_server):
    with chromium() as browser, opened_notebook(browser, *lab_server, []) as opened:
        yield opened


@pytest.fixture
def notebook(module_notebook):
    """An empty notebook whose browser and kernel serve a whole module, of browser tests only."""
    yield module_notebook
    module_notebook.page.set_viewport_size(WIDE)
    module_notebook.clear()
