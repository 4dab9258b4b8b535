"""Results as JUnit XML, with one test case per job."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from unstuck.core.files import write_whole
from unstuck.core.incident import Result
from unstuck.terminal import printable


class Junit:
    def __init__(self, path: Path) -> None:
        self._path, self._suite = path, Element("testsuite", name="unstuck")
        self._failures, self._seconds = 0, 0.0
        self._names = Counter[str]()

    def add(self, result: Result, name: str) -> None:
        self._failures, self._seconds = self._failures + (not result.passed), self._seconds + result.seconds
        case = SubElement(
            self._suite,
            "testcase",
            classname="unstuck",
            name=self._unique(_xml_safe(name)),
            time=f"{result.seconds:.3f}",
        )
        if not result.passed:
            doubts = (f"In doubt: step {each['step']}, {each['action']}" for each in result.in_doubt)
            failure = SubElement(case, "failure", type=result.status, message=_xml_safe(result.reason or ""))
            failure.text = "\n".join(map(_xml_safe, [result.reason or "", *doubts]))
        details = [f"Run {result.run}", *(incident.explanation for incident in result.incidents)]
        details += [f"Warning: {each}" for each in result.warnings]
        details += [f"[[ATTACHMENT|{_attachment_path(result.screenshot)}]]"] if result.screenshot else []
        SubElement(case, "system-out").text = "\n".join(map(_xml_safe, details))

    def _unique(self, name: str) -> str:
        """GitLab shows only the first test case of each name."""
        self._names[name] += 1
        return name if self._names[name] == 1 else self._unique(f"{name} ({self._names[name]})")

    def write(self) -> None:
        counts = {"tests": len(self._suite), "failures": self._failures, "errors": 0}
        totals = {**{name: str(count) for name, count in counts.items()}, "time": f"{self._seconds:.3f}"}
        # The schema of Jenkins' xUnit plugin allows `skipped` on a suite, but not on the root.
        self._suite.attrib.update(totals, skipped="0")
        (root := Element("testsuites", totals)).append(self._suite)
        write_whole(self._path, tostring(root, encoding="utf-8", xml_declaration=True))


def _attachment_path(file: str) -> str:
    """GitLab looks for it among the job's artifacts, whose paths are relative to the project."""
    path, project = Path(file).absolute(), os.environ.get("CI_PROJECT_DIR")
    return path.relative_to(project).as_posix() if project and path.is_relative_to(project) else file


def _xml_safe(text: str) -> str:
    return printable(text).replace("\ufffe", " ").replace("\uffff", " ")
