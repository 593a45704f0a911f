"""An executed notebook as one HTML file that needs no kernel, script or network."""

import base64
import re
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from jinja2 import Environment
from markupsafe import Markup
from nbconvert.filters import strip_ansi
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from hivekit.scenarios.notebooks import is_papermills, tags_of
from hivekit.scenarios.runs import Run, run_html
from hivekit.views.common import html

_LOST_ATTACHMENT = re.compile(r"(\]\(<?|\]: +)attachment:")
_IMAGE = Markup('<img class="hk-picture" alt="A figure" src="data:{};base64,{}">')


def report_html(run: Run, document: Any, folder: Path) -> str:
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
        prose=partial(_prose, folder=folder),
        output_html=_output_html,
    )


class _Renderer(IPythonRenderer):  # type: ignore[misc]
    def _src_to_base64(self, src: str) -> Any:
        """nbconvert would miss a file with a space in its name, and raise on an empty link."""
        with suppress(OSError):
            return super()._src_to_base64(unquote(src))
        return None


def _prose(markdown: str, attachments: Any = None, folder: Path | None = None) -> Markup:
    """Markdown with its pictures inside: those pasted in, and those in the notebook's folder."""
    # The renderer would miss a quoted name or an <img> tag, and raise on a deleted attachment.
    for name, forms in sorted((attachments or {}).items(), reverse=True):
        for kind, data in forms.items():
            for written in (name, quote(name)):
                inline = f"data:{kind};base64,{''.join(data.split())}"
                markdown = markdown.replace(f"attachment:{written}", inline)
    renderer = _Renderer(escape=False, embed_images=bool(folder), path=str(folder))
    return Markup(MarkdownWithMath(renderer).render(_LOST_ATTACHMENT.sub(r"\1#", markdown)))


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
