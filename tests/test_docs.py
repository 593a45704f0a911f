"""Every Python sample in the manual runs."""

import re
from pathlib import Path

import pytest

import hivekit as hk
from tests.support.model_server import live_url  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def samples(page, fence):
    """The page's blocks under one kind of fence, padded so that a traceback names the real line."""
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(rf"^```{fence}\n(.*?)^```$", text, flags=re.MULTILINE | re.DOTALL):
        yield "\n" * text.count("\n", 0, block.start(1)) + block[1]


def run_samples(page, fence):
    namespace = {"__name__": "__main__"}
    for source in samples(page, fence):
        exec(compile(source, str(page), "exec"), namespace)
    return namespace


def pages_with(fence):
    return [pytest.param(page, id=page.name) for page in PAGES if any(samples(page, fence))]


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("python"))
def test_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_samples(page, "python")


@pytest.mark.slow
@pytest.mark.usefixtures("live_url")
@pytest.mark.parametrize("page", pages_with("python live"))
def test_live_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = run_samples(page, "python live")
    # A failed call is an episode's outcome, and raises nothing.
    episodes = [value for value in namespace.values() if isinstance(value, hk.Episode)]
    assert [episode.error for episode in episodes] == [None] * len(episodes)
