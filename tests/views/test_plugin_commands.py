import pytest

LIVE = """
import os, tempfile
import hivekit as hk

folder = os.environ["HIVEKIT_HOME"] = tempfile.mkdtemp(dir=".")
hk.plugins.install(hk.plugins.new("lab", parent=folder))
workspace = hk.Workspace({"ana": lambda turn: "Noted."}, {"lab": ["ana"]}, hooks="lab")
"""


@pytest.mark.slow
def test_a_person_types_a_plugins_command_in_jupyterlab(open_notebook):
    from playwright.sync_api import expect

    notebook = open_notebook(LIVE, "hk.view(workspace)")
    message = notebook.control("Message").locator("textarea")
    expect(notebook.view).to_contain_text("/lab:word-count TEXT")

    message.fill("/lab:word-count oak or elm")
    notebook.click("Post")
    expect(notebook.view).to_contain_text("The word count of this text is 3: oak or elm")
    expect(notebook.view).to_contain_text("Noted.")

    message.fill("/lab:word-count")
    notebook.click("Post")
    expect(notebook.view).to_contain_text("needs text after it")
    expect(message).to_have_value("/lab:word-count")
    assert notebook.value("len(workspace.transcript())") == 2
    notebook.screenshot("plugin-command")
