"""Collects a suite file as one test for each notebook and parameter set.

pytest loads this in every project that has hivekit installed, so it imports the rest of hivekit
only on meeting a suite.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from hivekit.scenarios.suite import Case

# Near misses too: a mistyped suite must be an error, and not a test that silently goes away.
_SCENARIO_TABLE = re.compile(rb"\[\s*scenarios?\s*\]", re.IGNORECASE)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "SuiteFile | None":
    if file_path.suffix == ".toml" and _is_suite(file_path):
        return SuiteFile.from_parent(parent, path=file_path)
    return None


def _is_suite(path: Path) -> bool:
    content = path.read_bytes()
    is_meant = path.name.endswith("suite.toml") or _SCENARIO_TABLE.search(content)
    return bool(is_meant) and b".ipynb" in content


class SuiteFile(pytest.File):
    def collect(self) -> Iterator["ScenarioTest"]:
        from hivekit.core.errors import HivekitError
        from hivekit.scenarios.suite import read_suite

        try:
            cases = read_suite(self.path)
        except HivekitError as error:
            raise self.CollectError(str(error)) from error
        for case in cases:
            yield ScenarioTest.from_parent(self, name=case.name, case=case)


class ScenarioTest(pytest.Item):
    """Passes only if the notebook makes claims and all of them pass."""

    def __init__(self, *, case: "Case", **options: Any) -> None:
        super().__init__(**options)
        self.case = case

    def runtest(self) -> None:
        from hivekit.scenarios.claims import Verdict
        from hivekit.scenarios.runner import RUNS_FOLDER

        run = self.case.run(self.path.parent / RUNS_FOLDER)
        # pytest's summary shows the first line alone, so the problems lead.
        held = (str(claim) for claim in run.claims if claim)
        lines = "\n".join([*run.problems(), *held, f"Report: {run.report}"])
        if run.verdict is not Verdict.PASS:
            pytest.fail(lines, pytrace=False)
        self.add_report_section("call", "claims", lines)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
