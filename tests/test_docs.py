"""The manual is true: its samples run and print what it shows, and its tables match the code."""

import io
import re
from contextlib import redirect_stdout
from pathlib import Path

import pytest

import hivekit as hk
from docs import generate
from tests.support.model_server import live_url  # noqa: F401

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
SAMPLE_URL = "http://127.0.0.1:8080/v1"


def blocks(page):
    """Each fenced block's kind and text, padded so that a traceback names the real line."""
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"^```([^\n]+)\n(.*?)^```$", text, flags=re.MULTILINE | re.DOTALL):
        yield block[1], "\n" * text.count("\n", 0, block.start(2)) + block[2]


def samples(page, fence):
    return (source for kind, source in blocks(page) if kind == fence)


def run_samples(page, fence, adapt=str):
    """A ``text output`` block must be what the sample before it printed."""
    namespace = {"__name__": "__main__"}
    for kind, source in blocks(page):
        if kind == fence:
            with redirect_stdout(io.StringIO()) as printed:
                exec(compile(adapt(source), str(page), "exec"), namespace)
        elif kind == "text output":
            assert printed.getvalue().split() == source.split(), printed.getvalue()
    return namespace


def pages_with(fence):
    return [pytest.param(page, id=page.stem) for page in PAGES if any(samples(page, fence))]


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("python"))
def test_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in run_samples(page, "python").items():
        if name.startswith("test_"):
            value()


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("python live"))
def test_live_samples_run(page, live_url, tmp_path, monkeypatch):  # noqa: F811
    def on_the_test_server(source):
        return re.sub(r"max_tokens=\d+", "max_tokens=6", source.replace(SAMPLE_URL, live_url))

    monkeypatch.chdir(tmp_path)
    run_samples(page, "python live", on_the_test_server)
    # A failed call is recorded, and raises nothing.
    (store,) = tmp_path.glob("*.db")
    calls = hk.read_history(store).calls()
    assert len(calls) and calls["error"].isna().all()


@pytest.mark.parametrize("name", generate.PAGES)
def test_a_generated_page_matches_the_code(name):
    written = (generate.REFERENCE / name).read_text(encoding="utf-8")
    assert written == generate.generated(name), "Run: python docs/generate.py"


def test_the_api_pages_list_every_top_level_name_arm_and_plot():
    text = "".join(page.read_text(encoding="utf-8") for page in (DOCS / "reference/api").iterdir())
    listed = set(re.findall(r"^\.\. auto\w+:: hivekit\.([\w.]+)", text, flags=re.MULTILINE))
    names = {name for name in hk.__all__ if callable(getattr(hk, name))}
    names |= {f"plots.{name}" for name in hk.plots.__all__}
    names |= {f"arms.{name}" for name in hk.arms.__all__} - {"arms.Decision", "arms.Poll"}
    assert names <= listed


def test_no_recipe_has_more_than_fifteen_lines_of_code():
    for page in {DOCS / "tutorial.md", *(DOCS / "how-to").iterdir()}:
        if page.stem != "embed-the-core":
            for source in (*samples(page, "python"), *samples(page, "python live")):
                assert len([line for line in source.splitlines() if line]) <= 15, page.name
