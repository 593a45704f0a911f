"""An executed notebook as one HTML file that needs no kernel, script or network."""

import base64
from importlib.resources import files
from typing import Any

from jinja2 import Environment
from markupsafe import Markup
from nbconvert.filters import markdown2html_mistune, strip_ansi

from hivekit.scenarios.notebooks import is_papermills, tags_of
from hivekit.scenarios.runs import Run
from hivekit.scenarios.static import run_html
from hivekit.views.common import html

_IMAGE = Markup('<img class="hk-picture" alt="A figure" src="data:{};base64,{}">')


def report_html(run: Run, document: Any) -> str:
    """The notebook's prose and outputs with its code folded away, then what the run depended on."""
    source = files(__package__).joinpath("report.html.j2").read_text(encoding="utf-8")
    template = Environment(autoescape=True, trim_blocks=True).from_string(source)
    return template.render(
        run=run,
        cells=[
            cell
            for cell in document.cells
            if not is_papermills(cell) and "parameters" not in tags_of(cell)
        ],
        html=html,
        summary=run_html(run),
        prose=_prose,
        output_html=_output_html,
    )


def _prose(markdown: str) -> Markup:
    return Markup(markdown2html_mistune(markdown))


def _output_html(output: Any) -> Markup:
    if output.output_type == "stream":
        return html.code(strip_ansi(output.text))
    if output.output_type == "error":
        return html.code(strip_ansi("\n".join(output.traceback)))
    data = output.data
    if "text/html" in data:
        # Every view brings the stylesheet, and the report needs it once.
        return Markup(data["text/html"].replace(html.stylesheet(), ""))
    for kind in ("image/png", "image/jpeg"):
        if kind in data:
            return _IMAGE.format(kind, data[kind])
    if drawing := data.get("image/svg+xml"):
        return _IMAGE.format("image/svg+xml", base64.b64encode(drawing.encode()).decode())
    if "text/markdown" in data:
        return _prose(data["text/markdown"])
    return html.code(data["text/plain"]) if "text/plain" in data else Markup()
