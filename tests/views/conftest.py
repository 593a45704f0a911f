from contextlib import ExitStack

import pytest

from tests.support.browser import chromium, jupyter_lab, opened_notebook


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
