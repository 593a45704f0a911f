from tests.support.browser import lab_server, module_notebook, notebook, open_notebook  # noqa: F401
