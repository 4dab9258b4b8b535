from xml.etree import ElementTree

from unstuck.core.incident import Result
from unstuck.runs.junit import Junit


def report(folder, *results):
    junit = Junit(folder / "out.xml")
    for result in results:
        junit.add(result, result.task)
    junit.write()
    return ElementTree.parse(folder / "out.xml").getroot()


def test_the_attributes_are_those_that_jenkins_allows_and_requires(tmp_path):
    root = report(tmp_path, Result("failed", "a\x00\ud800\uffffb", task="pay"))
    assert set(root.attrib) <= {"name", "time", "tests", "failures", "errors"}
    assert set(root[0].attrib) == {"name", "time", "tests", "failures", "errors", "skipped"}


def test_no_two_cases_share_a_name(tmp_path):
    root = report(tmp_path, *(Result("passed", task=name) for name in ("pay", "pay (2)", "pay", "pay")))
    assert len({case.get("name") for case in root[0]}) == 4 and root[0][0].get("name") == "pay"


def test_a_screenshot_is_named_from_gitlabs_project_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CI_PROJECT_DIR", str(tmp_path))
    root = report(tmp_path, Result("failed", "no", screenshot=str(tmp_path / "runs" / "last.png")))
    assert "[[ATTACHMENT|runs/last.png]]" in root.findtext(".//system-out")
