"""Results as JUnit XML, one test case a task."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from unstuck.core.errors import SetupError
from unstuck.core.incident import Result
from unstuck.terminal import printable


def write_junit(path: Path, results: Sequence[Result]) -> None:
    counts = {"tests": len(results), "failures": sum(not each.passed for each in results), "errors": 0, "skipped": 0}
    totals = {**{name: str(count) for name, count in counts.items()}, "time": f"{sum(r.seconds for r in results):.3f}"}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name="unstuck")
    for result in results:
        case = SubElement(
            suite, "testcase", classname="unstuck", name=_legal(result.task), time=f"{result.seconds:.3f}"
        )
        if not result.passed:
            lines = [
                result.reason or "",
                *(f"In doubt: step {each['step']}, {each['action']}" for each in result.in_doubt),
            ]
            failure = SubElement(case, "failure", type=result.status, message=_legal(result.reason or ""))
            failure.text = "\n".join(map(_legal, lines))
        told = [f"Run {result.run}", *(incident.explanation for incident in result.incidents)]
        told += [f"[[ATTACHMENT|{result.screenshot}]]"] if result.screenshot else []
        SubElement(case, "system-out").text = "\n".join(map(_legal, told))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
    except OSError as error:
        raise SetupError(
            f"cannot write it: {error.strerror}", "Give --junit a file in a writable folder.", path
        ) from None


def _legal(text: str) -> str:
    return printable(text).replace("\ufffe", " ").replace("\uffff", " ")
