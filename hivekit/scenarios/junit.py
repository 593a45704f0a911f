"""A suite's verdicts as JUnit XML, which CI servers show."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree

from hivekit.scenarios.claims import Verdict
from hivekit.scenarios.runs import Run

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(suite_name: str, runs: Mapping[str, Run]) -> str:
    """One test case for each run. Whatever is neither a pass nor an error is a failure."""
    tags = {name: _problem_tag(run) for name, run in runs.items()}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=suite_name,
        tests=str(len(runs)),
        failures=str(list(tags.values()).count("failure")),
        errors=str(list(tags.values()).count("error")),
        time=f"{sum(run.seconds for run in runs.values()):.2f}",
    )
    for name, run in runs.items():
        test = ElementTree.SubElement(
            suite, "testcase", classname=suite_name, name=name, time=str(run.seconds)
        )
        if tag := tags[name]:
            problem = ElementTree.SubElement(
                test, tag, type=run.verdict, message=run.problems()[-1]
            )
            problem.text = "\n".join(run.problems())
        ElementTree.SubElement(test, "system-out").text = "\n".join(run.explanation())
    ElementTree.indent(root)
    return _NOT_IN_XML.sub("?", ElementTree.tostring(root, encoding="unicode")) + "\n"


def _problem_tag(run: Run) -> str | None:
    return {Verdict.PASS: None, Verdict.ERROR: "error"}.get(run.verdict, "failure")
