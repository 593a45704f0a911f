"""Runs the cases of a suite in parallel, and reports them as JUnit XML."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from xml.etree import ElementTree

from hivekit.scenarios.runs import Run
from hivekit.scenarios.suite import Case
from hivekit.scenarios.verdicts import Verdict

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def run_cases(
    cases: Sequence[Case],
    out: Path,
    *,
    workers: int | None = None,
    on_run: Callable[[Case, Run], object] = lambda case, run: None,
) -> dict[str, Run]:
    """Each case's run by its name, in the suite's order. Every case gets a kernel of its own."""
    from hivekit.scenarios.kernel import kill_kernels

    started: dict[Future[Run], Case] = {}
    with ThreadPoolExecutor(workers or min(os.cpu_count() or 1, 8)) as pool:
        try:
            for case in cases:
                started[pool.submit(case.run, out)] = case
            waiting = set(started)
            while waiting:
                # A wait with no time-out can sleep through Ctrl+C.
                ended, waiting = wait(waiting, timeout=0.5, return_when=FIRST_COMPLETED)
                for future in ended:
                    on_run(started[future], future.result())
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            # A case that has begun may start its kernel only after the first round of killing.
            while running := [future for future in started if not future.done()]:
                kill_kernels()
                wait(running, timeout=0.1)
            raise
    return {case.name: future.result() for future, case in started.items()}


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


def tally(runs: Mapping[str, Run]) -> str:
    """Such as ``7 pass, 1 fail``."""
    counts = Counter(run.verdict for run in runs.values())
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])


def _problem_tag(run: Run) -> str | None:
    return {Verdict.PASS: None, Verdict.ERROR: "error"}.get(run.verdict, "failure")
