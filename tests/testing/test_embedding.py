"""The host in the manual is short, needs only the core, and keeps the log's contract."""

import subprocess
import sys

from tests.test_docs import ROOT, run_samples, samples

PAGE = ROOT / "docs/how-to/embed-the-core.md"


class TestTheDocumentedHost(run_samples(PAGE, "python")["TestMyLog"]):
    pass


def test_the_host_has_at_most_fifty_lines():
    assert len(next(samples(PAGE, "python")).strip().splitlines()) <= 50


def test_the_host_and_all_of_the_core_load_nothing_heavy():
    check = """
import sys, hivekit
assert hivekit.core.completion and hivekit.core.briefing.TeamBriefing
loaded = {"pandas", "numpy", "hivekit.host", "hivekit.lab"} & sys.modules.keys()
assert not loaded, loaded
"""
    subprocess.run([sys.executable, "-c", "".join(samples(PAGE, "python")) + check], check=True)
