"""`pytest --unstuck`. Pytest loads this for every suite, so it imports nothing until it is asked for."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from unstuck.scripts.script import Script

_REPORT_ATTRIBUTE = "unstuck"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("unstuck")
    group.addoption("--unstuck", action="store_true", help="Guard every Playwright page, and list the incidents.")
    group.addoption("--unstuck-db", default="cases.db", metavar="PATH_OR_URL", help="The case base.")
    group.addoption("--unstuck-strict", action="store_true", help="Diagnose, and never recover.")
    group.addoption("--unstuck-fail-healed", action="store_true", help="Recover, go on, and then fail the test.")
    group.addoption("--unstuck-allow", action="append", default=[], metavar="terms", help="What recovery may agree to.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "no_unstuck: leave this test's pages unguarded")
    if config.getoption("unstuck") or config.getoption("unstuck_fail_healed"):
        config.pluginmanager.register(_Guarding(config))


class _Guarding:
    def __init__(self, config: pytest.Config) -> None:
        from unstuck.options import Options
        from unstuck.scripts import patches

        patches.install()
        db, self._allow = config.getoption("unstuck_db"), config.getoption("unstuck_allow")
        self._options = Options(db=db, strict=config.getoption("unstuck_strict")).anchored()
        self._fails_healed = config.getoption("unstuck_fail_healed")
        self._script: Script | None = None
        self._has_failed = False
        self._incidents: list[tuple[str, dict[str, Any]]] = []
        self._heals: list[dict[str, Any]] = []
        self._quiet_heals: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        from unstuck.scripts.registry import registry
        from unstuck.scripts.script import Script

        if item.get_closest_marker("no_unstuck"):
            self._script = None
            return (yield)
        self._script, self._has_failed = Script([str(item.path)], self._options, self._allow, item.nodeid), False
        with registry.guarding_all(self._script):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        """Verifies the last action as part of the test, and not of its teardown."""
        from unstuck.scripts.registry import registry

        __tracebackhide__ = True
        try:
            return (yield)
        finally:
            registry.end_blocking(registry.guards, sys.exception())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        """Attaches the incidents to the report, so that they reach the summary from xdist workers too."""
        report = yield
        if not self._script:
            return report
        healed = self._script.healed
        # The pages of an async test are verified only as they close, in its teardown.
        if self._fails_healed and healed and report.passed and call.when != "setup" and not self._has_failed:
            report.outcome = "failed"
            report.longrepr = "\n".join(["The test passed only because unstuck healed it:", *healed])
        self._has_failed |= report.failed
        if call.when == "teardown":
            results = [each.to_dict() for each in self._script.results]
            found = {key: [item for each in results for item in each[key]] for key in ("incidents", "heals")}
            setattr(report, _REPORT_ATTRIBUTE, found | {"healed": healed, "quiet": self._script.heals_without_alert})
            report.user_properties += [("unstuck_healed", each) for each in healed]
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """A passed teardown counts as nothing, so it can count as `healed` in the last line."""
        is_healed = report.passed and getattr(report, _REPORT_ATTRIBUTE, {}).get("healed")
        return ("healed", "", "HEALED") if is_healed else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if reported := getattr(report, _REPORT_ATTRIBUTE, None):
            self._incidents += [(report.nodeid, each) for each in reported["incidents"]]
            self._heals += reported["heals"]
            self._quiet_heals += [f"{report.nodeid}: {each}" for each in reported["quiet"]]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        from unstuck.heals import shown_diff
        from unstuck.terminal import counted, printable

        recovered = sum(each["resolved"] for _, each in self._incidents)
        terminalreporter.section(f"unstuck: {counted(len(self._incidents), 'incident')}, {recovered} recovered")
        for test, incident in self._incidents:
            outcome = "recovered" if incident["resolved"] else "not recovered"
            terminalreporter.line(printable(f"{test}: {incident['action']}: {incident['cause']}, {outcome}"), bold=True)
            terminalreporter.line(f"  {printable(incident['explanation'])}")
        for heal in self._quiet_heals:
            terminalreporter.line(printable(heal), bold=True)
        if diff := shown_diff(self._heals):
            terminalreporter.line(f"\n{diff}")
