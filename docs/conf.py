"""The manual as a site. From the repository's root: ``sphinx-build -W -c docs . site``.

The root is the source folder, so a link works alike here and on a git host, and the links of the
README and the changelog are checked too.
"""

import re
import shutil
from pathlib import Path

from sphinx import addnodes

project = html_title = "hivekit"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "data/*/README.md", "notebooks/*.md"]
exclude_patterns = [".*", "hivekit", "tests", "site"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosectionlabel"]
myst_heading_anchors = 3
smartquotes = False
autosectionlabel_prefix_document = True
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {"undoc-members": True, "no-value": True}
toc_object_entries_show_parents = "hide"
html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False

CONTENTS = Path(__file__).with_name("README.md")
FROM_THE_TOP = re.compile(r"^hivekit\.(?=$|arms|participants|datasets|plots|plugins|tasks)")


def add_navigation(app, name, source):
    """The sidebar follows the contents page: a group for each of its headings."""
    if name != root_doc:
        return
    groups = re.split(r"^#+ ", CONTENTS.read_text(encoding="utf-8"), flags=re.MULTILINE)[2:]
    source[0] += "\n```{toctree}\n:hidden:\n\nContents <docs/README>\n```\n"
    for group in groups:
        links = re.findall(r"\[(.+?)\]\(([\w./-]+)\.md\)", group)
        entries = "\n".join(f"{title} <docs/{page}>" for title, page in links)
        caption = group.partition("\n")[0]
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def link_settings(app, what, name, documented, options, lines):
    """A policy's settings stand once, on their own page."""
    if "Settings:" in lines:
        label = f"docs/reference/settings:{documented.__name__}"
        lines[lines.index("Settings:") :] = [f"See its :ref:`settings <{label}>`.", ""]


def name_as_used(app, doctree):
    """Write ``hk.`` as the samples do. A class that is listed as ``Name()`` is only ever returned,
    so its path is no promise, and is left out."""
    for signature in doctree.findall(addnodes.desc_signature):
        is_class = signature.parent["objtype"] == "class"
        returned = is_class and not any(signature.findall(addnodes.desc_parameter))
        for prefix in list(signature.findall(addnodes.desc_addname)):
            shown = FROM_THE_TOP.sub("hk.", prefix.astext())
            if returned and shown.startswith(("hivekit.lab", "hivekit.host", "hivekit.scenarios")):
                shown = ""
            prefix.replace_self(addnodes.desc_addname(shown, shown))


def add_front_page(app, error):
    if error is None and app.builder.name == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-docstring", link_settings)
    app.connect("doctree-read", name_as_used)
    app.connect("build-finished", add_front_page)
