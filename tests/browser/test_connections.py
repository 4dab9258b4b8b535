"""Real servers drop real connections. Each run is judged by what reached the server."""

import asyncio
import json
import socket
import ssl
import subprocess
import sys
from contextlib import closing

import pytest

from fixtures.dropping import PROTOCOLS, REPORT, DroppingSite
from fixtures.forms import in_form
from unstuck.agent.browser.discovery import installed_browser
from unstuck.agent.browser.launcher import Launcher
from unstuck.job.preparation import prepare
from unstuck.job.runner import run_task
from unstuck.options import Options

PAY = "{click: Pay by fetch, expect: Paid, timeout: 3}"
ORDER, BALANCE = "{click: Order, expect: Ordered}", "{click: Show the balance, expect: 5 euros}"
UPLOAD = "{upload: Receipt, file: receipt.bin}, {click: Pay with a file, expect: Paid, timeout: 5}"
# These tests are about the browser's own network stack and preferences.
pytestmark = pytest.mark.usefixtures("full_browser")
each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


@pytest.fixture(scope="module")
def browser():
    with closing(asyncio.Runner()) as loop:
        yield loop, (launcher := Launcher())
        loop.run(launcher.close())


@pytest.fixture
def run(browser, tmp_path):
    def run_steps(url, steps, settings="ignore_https_errors: true", policy=""):
        (tmp_path / "receipt.bin").write_bytes(REPORT)
        (tmp_path / "policy.toml").write_text(f"version = 1\n{policy}")
        (tmp_path / "task.yaml").write_text(f"start: {url}/\nbrowser: {{{settings}}}\nsteps: [{steps}]")
        options = Options(db=tmp_path / "cases.db", home=tmp_path / ".unstuck", policy=tmp_path / "policy.toml")
        loop, launcher = browser
        return loop.run(run_task(prepare(tmp_path / "task.yaml", options), launcher))

    return run_steps


@pytest.fixture
def reused(monkeypatch):
    """On a busy machine a write may come late enough to be given a new connection, from which none is resent."""
    monkeypatch.setattr("unstuck.agent.browser.tunnel._STALE_AFTER", float("inf"))


def assert_paid_once_and_in_doubt(site, result):
    assert len(site.requests_for("/pay")) == 1
    assert result.status == "needs_human" and result.in_doubt, result.reason


DROPS = [(protocol, drop) for protocol in PROTOCOLS for drop in ("fin", "rst", "gone")]
DROPS += [(protocol, drop) for protocol in ("h2", "tls") for drop in ("close_notify", "close_notify_only")]


@pytest.mark.parametrize(("protocol", "drop"), DROPS)
def test_a_dropped_write_is_sent_once(run, reused, protocol, drop):
    with DroppingSite(protocol, drop) as site:
        result = run(site.url, "{click: Pay by fetch, expect: Paid, timeout: 6}")
    assert_paid_once_and_in_doubt(site, result)
    assert "ERR_CONNECTION_" + ("RESET" if drop == "rst" else "CLOSED") in json.dumps(result.to_dict())
    page, payment = site.received[:2]
    assert page.port == payment.port and (":path" in payment.headers) is (protocol == "h2")


@each_protocol
@pytest.mark.parametrize(
    "steps",
    [
        UPLOAD,
        *(f"{{click: Pay {how}, expect: Paid, timeout: 3}}" for how in ("by form", "after a redirect")),
        "{click: Pay by GET, expect: Paid, timeout: 3, resend: false}",
    ],
    ids=["upload", "form", "redirect", "get"],
)
def test_each_kind_of_write_is_sent_once(run, reused, protocol, steps):
    with DroppingSite(protocol) as site:
        assert_paid_once_and_in_doubt(site, run(site.url, steps))


@pytest.mark.parametrize("protocol", ["h2", "tls"])
@pytest.mark.parametrize("handshake", ["TLS 1.2", "a second ClientHello"])
def test_other_handshakes(run, reused, protocol, handshake):
    with DroppingSite(protocol, "close_notify") as site:
        if handshake == "TLS 1.2":
            site.tls.maximum_version = ssl.TLSVersion.TLSv1_2
        else:
            site.tls.set_ecdh_curve("secp384r1")
        result = run(site.url, f"{{click: Save, expect: Saved}}, {ORDER}, {BALANCE}, {PAY}")
    assert_paid_once_and_in_doubt(site, result)
    assert len(result.incidents) == 1


def test_a_write_is_sent_once_when_http2_falls_silent(run):
    """Chromium pings a connection that has idled for 10 s, and resends if no answer comes in 10 s more."""
    with DroppingSite("h2", "silence") as site:
        result = run(site.url, "{wait: 10.5}, {click: Pay by fetch, expect: Paid, timeout: 13}")
    assert_paid_once_and_in_doubt(site, result)


@each_protocol
@pytest.mark.parametrize("drop", ["fin", "rst"])
def test_the_browser_still_retries_a_read(run, protocol, drop):
    with DroppingSite(protocol, drop) as site:
        result = run(site.url, BALANCE)
    assert result.passed and not result.incidents and len(site.requests_for("/balance")) == 2


@each_protocol
def test_a_healthy_site_gets_all_as_it_was_sent_on_one_connection(run, reused, tmp_path, protocol):
    steps = f"{{click: Pay after a redirect, expect: Paid}}, {{download: Report, to: report.bin}}, {UPLOAD}"
    with DroppingSite(protocol, "") as site:
        result = run(site.url, steps)
    assert result.passed and not result.incidents, result.reason
    redirected, upload = site.requests_for("/pay")
    assert redirected.body == b"amount=5" and REPORT in upload.body and upload.headers["cookie"] == "session=7"
    assert (tmp_path / "report.bin").read_bytes() == REPORT
    assert site.requests_for("/moved")[0].port == redirected.port


@each_protocol
@pytest.mark.parametrize("drop", ["fin", "rst", "close_notify"])
def test_closing_an_idle_connection_does_no_harm(run, protocol, drop):
    with DroppingSite(protocol, drop) as site:
        site.keep_alive = 0.15
        steps = f"{{goto: /other}}, {{wait: 0.3}}, {ORDER}"
        result = run(site.url, f"{{repeat: [{steps}], times: 2}}")
    assert result.passed and not result.incidents and len(site.requests_for("/order")) == 2, result.reason


@pytest.mark.parametrize("protocol", ["tls", "plain"])
def test_a_write_avoids_a_connection_that_may_be_closing(run, protocol):
    with DroppingSite(protocol, "") as site:
        site.crosses_after = 1
        result = run(site.url, f"{{wait: 1.1}}, {PAY}")
    assert result.passed and not result.incidents and len(site.requests_for("/pay")) == 1, result.reason


@each_protocol
def test_a_read_pays_no_handshake_after_a_pause(run, protocol):
    with DroppingSite(protocol, "") as site:
        assert run(site.url, f"{{wait: 1.1}}, {BALANCE}").passed
    assert len({each.port for each in site.received}) == 1


@pytest.mark.parametrize("cause", ["policy", "proxy"])
def test_without_the_relay_no_connection_is_reused(run, monkeypatch, cause):
    with DroppingSite("h2") as site:
        if cause == "proxy":
            # Chromium never sends a request for 127.0.0.1 to a proxy.
            monkeypatch.setenv("https_proxy", site.url)
        result = run(site.url, PAY, policy="fresh_connections = true" * (cause == "policy"))
    assert_paid_once_and_in_doubt(site, result)
    assert {each.headers["connection"] for each in site.received} == {"close"}


@pytest.fixture
def closed_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def test_a_write_that_could_not_connect_is_not_in_doubt(run, closed_url):
    page = f"<form method=post action={closed_url}/pay><button>Pay</button></form>".encode()
    with DroppingSite("plain", page=page) as site:
        result = run(site.url, "{click: Pay, expect: Paid, timeout: 3}", policy="resends = 0")
    assert not result.passed and not result.in_doubt
    assert "could not be sent (net::ERR_CONNECTION_REFUSED)" in json.dumps(result.to_dict())


def test_a_name_that_does_not_resolve_keeps_its_error(run, monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    result = run("http://shop.invalid", "back", policy="step_timeout = 3")
    assert "ERR_NAME_NOT_RESOLVED" in json.dumps(result.to_dict())


def test_certificates_are_checked_by_default(run):
    with DroppingSite("h2") as site:
        result = run(site.url, PAY, settings="", policy="step_timeout = 3")
    assert "ERR_CERT_AUTHORITY_INVALID" in json.dumps(result.to_dict()) and not site.received


def test_the_locale_and_time_zone_outlast_a_new_session(run):
    page = b"<body><script>document.write(new Date(0).toLocaleString())</script>"
    with DroppingSite("h2", page=page) as site:
        settings = "locale: de-DE, timezone: Asia/Tokyo, ignore_https_errors: true"
        result = run(site.url, f"new_session, {{goto: '{site.url}'}}, {{expect: '1.1.1970, 09:00:00'}}", settings)
    assert result.passed and {each.headers["accept-language"][:5] for each in site.received} == {"de-DE"}


def test_a_batch_sends_each_dropped_write_once(unstuck):
    task = f"start: ${{url}}/\nbrowser: {{ignore_https_errors: true}}\nsteps: [{PAY}]"
    (unstuck.folder / "task.yaml").write_text(task)
    with DroppingSite("h2") as first, DroppingSite("plain") as second:
        (unstuck.folder / "rows.csv").write_text(f"url\n{first.url}\n{second.url}\n")
        done = unstuck("run", "task.yaml", "--rows", "rows.csv", "--workers", 2)
    assert done.returncode and [len(site.requests_for("/pay")) for site in (first, second)] == [1, 1], done.stderr


SCRIPT = """import asyncio, sys, time
from playwright.FORM_api import FORM_playwright, expect, Error
from unstuck import guard

ASYNC def main():
    ASYNC with FORM_playwright() as playwright:
        chromium, program = playwright.chromium, dict(executable_path=BROWSER)
"""
NEW_PAGE = "page = AWAIT (AWAIT chromium.launch(**program)).new_page(ignore_https_errors=True)"
PERSISTENT = "page = (AWAIT chromium.launch_persistent_context('p', ignore_https_errors=True, **program)).pages[0]"
OWN_ROUTE = NEW_PAGE.replace("**program", "args=['--host-resolver-rules=MAP shop.test 127.0.0.1'], **program")
PAYS = """AWAIT page.goto(sys.argv[1])
AWAIT page.get_by_text('Pay by fetch').click()
AWAIT expect(page.get_by_text('Paid')).to_be_visible(timeout=2000)"""


def execute(unstuck, url, *lines, form="sync", command=("-m", "unstuck", "exec", "--policy", "quick.toml")):
    (unstuck.folder / "quick.toml").write_text("version = 1\nstep_timeout = 5")
    body = "".join(f"        {line}\n" for line in "\n".join(lines).splitlines())
    script = SCRIPT.replace("FORM", form).replace("BROWSER", repr(installed_browser())) + body
    (unstuck.folder / "job.py").write_text(in_form(script, form))
    options = {"cwd": unstuck.folder, "capture_output": True, "text": True, "timeout": 150}
    return subprocess.run([sys.executable, *command, "job.py", url], check=False, **options)


@pytest.mark.parametrize(
    ("protocol", "form", "opening"),
    [
        ("plain", "sync", NEW_PAGE),
        ("h2", "sync", NEW_PAGE),
        ("h2", "async", NEW_PAGE),
        ("tls", "async", PERSISTENT),
        ("h2", "sync", OWN_ROUTE),
    ],
    ids=["plain", "h2", "async", "persistent", "no relay"],
)
def test_exec_sends_a_dropped_write_once(unstuck, protocol, form, opening):
    with DroppingSite(protocol) as site:
        url = site.url.replace("127.0.0.1", "shop.test") if opening is OWN_ROUTE else site.url
        done = execute(unstuck, url, opening, PAYS, form=form)
    assert done.returncode and len(site.requests_for("/pay")) == 1, done.stderr


def test_bare_playwright_pays_twice(unstuck):
    """Shows that the site provokes the resend which the other tests rule out."""
    with DroppingSite("h2") as site:
        done = execute(unstuck, site.url, NEW_PAGE, PAYS, command=())
    assert not done.returncode and len(site.requests_for("/pay")) == 2, done.stderr


def test_exec_sends_a_write_once_while_the_script_sleeps(unstuck):
    pays = PAYS.replace("by fetch').click()", "later').click(); time.sleep(3)")
    with DroppingSite("h2") as site:
        done = execute(unstuck, site.url, NEW_PAGE, pays)
    assert done.returncode and len(site.requests_for("/pay")) == 1, done.stderr


@pytest.mark.parametrize("protocol", ["tls", "plain"])
def test_under_exec_a_write_avoids_connections_that_may_be_closing(unstuck, protocol):
    """A script's browser also opens connections in advance, and those grow old unused."""
    with DroppingSite(protocol, "") as site:
        site.crosses_after = 4
        done = execute(unstuck, site.url, NEW_PAGE, PAYS.replace("])\n", "]); time.sleep(4.5)\n"))
    assert not done.returncode and len(site.requests_for("/pay")) == 1, done.stderr


def test_under_exec_a_script_sees_the_errors_of_a_direct_connection(unstuck, closed_url):
    body = f"""page.on('requestfailed', lambda request: print(request.failure))
print(page.request.get(sys.argv[1] + '/unsized').text())
try:
    page.goto('{closed_url}', timeout=2000)
except Error as error:
    print(error.message, str(error))
try:
    page.request.get('{closed_url}')
except Error as error:
    print(error.message)"""
    with DroppingSite("tls", "") as site:
        done = execute(unstuck, site.url, NEW_PAGE, body)
    assert done.stdout.startswith("Saved\nnet::ERR_CONNECTION_REFUSED\n"), done.stdout + done.stderr
    assert "goto: net::ERR_CONNECTION_REFUSED" in done.stdout and "SOCKS" not in done.stdout + done.stderr
    assert "get: connect ECONNREFUSED" in done.stdout


def test_under_guard_a_refused_resend_is_not_taken_for_a_write_that_never_left(unstuck):
    with DroppingSite("plain", "gone") as site:
        done = execute(unstuck, site.url, NEW_PAGE, "guard(page)", PAYS, command=())
    assert done.returncode and "second try" in done.stderr and "could not be sent" not in done.stderr, done.stderr
