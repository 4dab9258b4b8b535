"""The oldest version of each library that pyproject.toml allows."""

import json
import os
import subprocess
import sys

import pytest

from fixtures import oldest
from fixtures.site import Site


def python(*words):
    # The newer libraries' plugins for pytest would not find their own modules.
    env = os.environ | oldest.environment() | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, *words]
    return subprocess.run(command, env=env, cwd=oldest.ROOT, capture_output=True, text=True)


def test_the_demo_passes(unstuck):
    done = unstuck("demo", env=oldest.environment())
    assert done.returncode == 0 and "(from case" in done.stdout, done.stdout


def test_every_module_and_optional_library_imports():
    done = python(
        "-c",
        """import importlib, pkgutil, mcp, onnxruntime, openai, psycopg, rapidocr, tokenizers, unstuck
for each in pkgutil.walk_packages(unstuck.__path__, "unstuck."):
    if not any(word in each.name for word in ("__main__", "migrations", "browser_use", "train")):
        importlib.import_module(each.name)
print(onnxruntime.__file__)""",
    )
    assert str(oldest.FOLDER) in done.stdout, done.stderr


def test_a_lost_lease_stops_a_write():
    done = python("-m", "pytest", "-q", "tests/integration/recovery/test_store.py", "-k", "latest_claim")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("is_oldest", [False, True])
def test_a_service_workers_write_is_held_in_a_dry_run_and_in_doubt_when_its_reply_is_lost(unstuck, is_oldest):
    worker = "onmessage = e => e.waitUntil(fetch('/pay', {method: 'POST', body: 'n=1'}).finally(() => e.source.postMessage(1)))"
    page = """<script>navigator.serviceWorker.register('/worker.js')
        navigator.serviceWorker.onmessage = () => flash('Paid')
        navigator.serviceWorker.ready.then(({active}) => {
            document.body.insertAdjacentHTML('beforeend', '<button id=b>Pay</button>')
            b.onclick = () => active.postMessage(1)
        })</script>"""
    pages = {"/": page, "/worker.js": {"body": worker, "headers": {"Content-Type": "text/javascript"}}}
    env = oldest.environment() if is_oldest else {}
    with Site(pages | {"POST /pay": {"drop": True}}) as site:
        run = ("run", unstuck.write(site, "[{click: Pay, expect: Paid}]"), "--json")
        held = json.loads(unstuck(*run, "--dry-run", env=env).stdout)
        assert [each["fate"] for each in held["writes"]] == ["held"] and not site.writes
        assert json.loads(unstuck(*run, env=env).stdout)["in_doubt"] and len(site.writes) == 1
