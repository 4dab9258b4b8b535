"""The suite's own rules, each checked by running pytest on a few tests under copies of the conftest files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NEEDS_POSTGRES = """
import os
from pathlib import Path
from fixtures import services

services.INSTALL_DIR = services.DEBIAN_POSTGRES_DIR = Path("absent")
os.environ["PATH"] = "absent"

def test_first(postgres): pass
def test_second(postgres): pass
def test_no_server(): pass
"""
STARTS_A_BROWSER = """
import contextlib
from playwright.sync_api import sync_playwright
from fixtures.site import Site
from unstuck import run

def test_playwright():
    with contextlib.suppress(BaseException):
        sync_playwright().start()

def test_api(unstuck):
    with Site() as site, contextlib.suppress(BaseException):
        run(unstuck.folder / unstuck.write(site, "[click: Save]"))

def test_command(unstuck):
    with Site() as site:
        unstuck("run", unstuck.write(site, "[click: Save]"))

def test_shared_browser(product): pass
def test_no_browser(): pass
"""


def run_pytest(folder, source, **environment):
    (folder / "unit").mkdir()
    for name in ("conftest.py", "unit/conftest.py"):
        shutil.copy(ROOT / "tests" / name, folder / name)
    shutil.copy(ROOT / "pyproject.toml", folder)
    (folder / "unit/test_sample.py").write_text(source)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=line", f"--basetemp={folder / 'tmp'}", "unit"],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT), "COLUMNS": "300", **environment},
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stdout.splitlines()


@pytest.mark.parametrize(("ci", "exit_code", "outcome"), [("", 0, "SKIPPED"), ("true", 1, "ERROR")])
def test_a_missing_server_skips_its_tests_by_name_and_fails_them_in_ci(tmp_path, ci, exit_code, outcome):
    code, lines = run_pytest(tmp_path, NEEDS_POSTGRES, CI=ci)
    reported = [line for line in lines if line.startswith(outcome)]
    assert code == exit_code and "1 passed" in lines[-1], lines
    assert [line.split()[1].partition("::")[2] for line in reported] == ["test_first", "test_second"]
    assert all("PostgreSQL is not installed" in line for line in reported)


def test_a_unit_test_that_starts_a_browser_fails(tmp_path):
    _, lines = run_pytest(tmp_path, STARTS_A_BROWSER)
    refused = [line.split()[1] for line in lines if line.startswith("ERROR") and "may not use a browser" in line]
    expected = ["test_playwright", "test_api", "test_command", "test_shared_browser"]
    assert [name.partition("::")[2] for name in refused] == expected, lines
