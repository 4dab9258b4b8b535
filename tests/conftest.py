import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

from fixtures import services
from fixtures.scenario import PASSWORD

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A developer's own settings must not reach the tests, above all the key of a paid model.
for name in [each for each in os.environ if each.startswith(("UNSTUCK_", "OPENAI_")) and each != "UNSTUCK_BROWSER"]:
    del os.environ[name]
# A run in the background ignores Ctrl-C, and the commands that it starts would too.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """Skip a test whose fixtures need a server that is not installed. CI must run every test, so there it fails."""
    try:
        return (yield)
    except services.NotInstalled as error:
        reason = str(error)
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"With CI=true this test may not be skipped. {reason}", pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def headless_shell():
    """Chromium's headless shell takes a third less CPU, so tests use it unless the developer has named a browser."""
    shell = None if os.environ.get("UNSTUCK_BROWSER") else shutil.which(services.HEADLESS_SHELL)
    with pytest.MonkeyPatch.context() as patch:
        if shell:
            patch.setenv("UNSTUCK_BROWSER", shell)
        yield shell


@pytest.fixture
def full_browser(headless_shell, monkeypatch):
    """Browsers started during this test are the one that the product finds by itself."""
    if headless_shell:
        monkeypatch.delenv("UNSTUCK_BROWSER")


@pytest.fixture(scope="session")
def product():
    """Runs tasks in this process. All the tests of a worker share its browser, each run in a new context."""
    from fixtures.inprocess import Product

    with closing(Product()) as one:
        yield one


@pytest.fixture(scope="session")
def postgres():
    with services.postgres() as server:
        yield server


class Command:
    """The installed `unstuck`, in a folder of its own."""

    program = str(Path(sys.executable).with_name("unstuck"))

    def __init__(self, folder):
        self.folder = folder

    def start(self, *args, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {**os.environ, "PASSWORD": PASSWORD, **(env or {})}
        return subprocess.Popen(
            [self.program, *map(str, args)], cwd=self.folder, env=environment, text=True, **{**pipes, **options}
        )

    def __call__(self, *args, answers="", env=None):
        with self.start(*args, env=env) as process:
            try:
                out, err = process.communicate(answers, timeout=150)
            finally:
                process.kill()
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def write(self, site, steps, name="task.yaml"):
        secrets = "secrets: [PASSWORD]\n" * ("PASSWORD" in steps)
        (self.folder / name).write_text(f"start: {site.url}/\n{secrets}steps: {steps}\n")
        return name


@pytest.fixture
def unstuck(tmp_path):
    return Command(tmp_path)
