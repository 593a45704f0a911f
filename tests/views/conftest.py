from tests.support.browser import lab_server, open_notebook  # noqa: F401
