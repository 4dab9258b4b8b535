"""Unit tests run without a browser. Any attempt to start one fails the test, even if the error is caught."""

import shlex

import pytest
from playwright.async_api import async_playwright
from playwright.sync_api import sync_playwright

NO_BROWSER = "A unit test may not use a browser. Use a fake page, or move the test to tests/browser."


@pytest.fixture(scope="module", autouse=True)
def launch_marker(tmp_path_factory):
    """A file that exists once something has tried to start a browser. Module scope covers modules' fixtures too."""
    folder = tmp_path_factory.mktemp("no-browser")
    marker, stub = folder / "launched", folder / "browser"
    stub.write_text(f"#!/bin/sh\n: > {shlex.quote(str(marker))}\nexit 1\n")
    stub.chmod(0o755)

    def refuse(*_):
        marker.touch()
        pytest.fail(NO_BROWSER)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(sync_playwright()), "__enter__", refuse)
        patch.setattr(type(async_playwright()), "__aenter__", refuse)
        # The patches do not reach a subprocess, which is given the stub as its browser.
        patch.setenv("UNSTUCK_BROWSER", str(stub))
        yield marker


@pytest.fixture(autouse=True)
def no_browser(launch_marker):
    yield
    if launch_marker.exists():
        launch_marker.unlink()
        pytest.fail(NO_BROWSER)


@pytest.fixture
def product():
    """Hides the shared browser, which another test in this process may have started already."""
    pytest.fail(NO_BROWSER)
