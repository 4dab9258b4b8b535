"""The task's `browser` key, against real servers."""

import asyncio
import base64
import http.client
import json
import ssl
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import trustme
from playwright.sync_api import sync_playwright

from fixtures import services
from fixtures.dropping import DroppingSite
from fixtures.leaks import find_leak
from fixtures.scenario import PASSWORD
from fixtures.site import Site
from unstuck.agent.browser.discovery import installed_browser
from unstuck.agent.browser.launcher import Launcher
from unstuck.job.preparation import prepare
from unstuck.job.runner import run_task
from unstuck.options import Options

ORDER, PAY = "{click: Order, expect: Ordered}", "{click: Pay by fetch, expect: Paid, timeout: 3}"
PAGE = """<img src="{{elsewhere}}/logo"><img src=/own><button onclick="send('order','Ordered')">Order</button>"""
# Only the full browser can be given an authority.
pytestmark = pytest.mark.usefixtures("full_browser")


@pytest.fixture(scope="module")
def browser():
    with closing(asyncio.Runner()) as loop:
        yield loop, (launcher := Launcher())
        loop.run(launcher.close())


@pytest.fixture
def run(browser, tmp_path):
    def run_steps(url, settings, steps=ORDER):
        task = f"start: {url}/\nsecrets: [PASSWORD]\nbrowser: {json.dumps(settings)}\nsteps: [{steps}]"
        (tmp_path / "task.yaml").write_text(task)
        options = Options({"PASSWORD": PASSWORD}, tmp_path / "cases.db", home=tmp_path / ".unstuck", fresh=True)
        return browser[0].run(run_task(prepare(tmp_path / "task.yaml", options), browser[1]))

    return run_steps


def basic(user):
    return "Basic " + base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()


def header(request, name):
    return next((value for each, value in request.headers.items() if each.lower() == name), None)


def guarded(reply):
    challenge = {"status": 401, "refused": True, "body": "Who?", "headers": {"WWW-Authenticate": 'Basic realm="x"'}}
    return lambda request: reply if header(request, "authorization") == basic("ada") else challenge


@contextmanager
def proxy(site):
    """Asks for a login, and takes each request for `shop.test` to the site."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, content = 407, [("Proxy-Authenticate", 'Basic realm="p"')], b"Sign in"
            if url.hostname != "shop.test":
                status, headers = 404, []
            elif self.headers["Proxy-Authorization"] == basic("bo"):
                with closing(http.client.HTTPConnection(urlsplit(site.url).netloc)) as onward:
                    onward.request(self.command, url.path, body, dict(self.headers))
                    status, headers, content = (reply := onward.getresponse()).status, reply.getheaders(), reply.read()
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def company_site(folder, drop="", *, asks_for_certificate=False):
    """Its authority is in ca.pem, and a client's certificate with its key in me.pem."""
    site, authority = DroppingSite("h2", drop), trustme.CA()
    authority.issue_cert("127.0.0.1").configure_cert(site.tls)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("ada@company.test").private_key_and_cert_chain_pem.write_to_path(folder / "me.pem")
    if asks_for_certificate:
        authority.configure_trust(site.tls)
        site.tls.verify_mode = ssl.CERT_REQUIRED
    return site


def assert_stops_at_once(result, setting):
    assert result.status == "failed" and f"`{setting}`" in result.reason, result.reason
    assert not any(each.tried or each.outage for each in result.incidents)


def test_headers_and_a_login_go_to_the_tasks_site_alone(unstuck):
    pages = {"/": guarded(PAGE), "/own": guarded("x"), "/logo": guarded("x"), "POST /order": guarded({"json": {}})}
    with Site(pages) as site:
        task = unstuck.write(site, f"[{ORDER}]")
        flags = "--header=X-Team: finance", f"--http-auth=ada:{PASSWORD}", "--user-agent=Night shift"
        done = unstuck("run", task, *flags)
    assert done.returncode == 0 and len(site.writes) == 1, done.stderr
    assert {each.path for each in site.requests if header(each, "x-team") == "finance"} >= {"/", "/own", "/order"}
    logos = [each for each in site.requests if each.path == "/logo"]
    assert logos and not any(header(each, "x-team") or header(each, "authorization") for each in logos)
    assert {header(each, "user-agent") for each in logos} == {"Night shift"}
    assert not find_leak(PASSWORD, unstuck.folder, done.stderr)


@pytest.mark.parametrize("settings", [{}, {"http_auth": "ada:wrong"}], ids=["none", "wrong"])
def test_a_rejected_http_login_is_not_tried_again(run, settings):
    with Site({"/": guarded(PAGE)}) as site:
        assert_stops_at_once(run(site.url, settings), "http_auth")
    assert sum(bool(header(each, "authorization")) for each in site.requests if each.path == "/") == len(settings)


def test_a_proxy_and_the_site_each_get_their_own_login(run):
    with Site({"/": guarded(PAGE.replace("{{elsewhere}}", ""))}) as site, proxy(site) as address:
        settings = {"proxy": address, "http_auth": "ada:${PASSWORD}"}
        assert_stops_at_once(run("http://shop.test", settings), "proxy_auth")
        result = run("http://shop.test", settings | {"proxy_auth": "bo:${PASSWORD}"})
    assert result.passed and site.writes == [{"to": "order"}], result.reason


def test_a_private_authority_is_trusted_for_the_names_that_it_vouches_for(run, tmp_path):
    with company_site(tmp_path) as site:
        assert_stops_at_once(run(site.url, {}), "ca")
        assert run(site.url, {"ca": "ca.pem"}).passed
        misnamed = run(site.url.replace("127.0.0.1", "localhost"), {"ca": "ca.pem"})
    assert "COMMON_NAME" in misnamed.reason and len(site.requests_for("/order")) == 1


def test_a_client_certificate_is_presented_and_a_dropped_write_is_sent_once(run, tmp_path):
    with company_site(tmp_path, "rst", asks_for_certificate=True) as site:
        assert_stops_at_once(run(site.url, {"ca": "ca.pem"}), "client_cert")
        assert_stops_at_once(run(site.url, {"client_cert": "me.pem"}), "ca")
        result = run(site.url, {"ca": "ca.pem", "client_cert": "me.pem"}, f"{ORDER}, {PAY}")
    assert result.in_doubt and [len(site.requests_for(path)) for path in ("/order", "/pay")] == [1, 1], result.reason


def test_an_attached_browser_lends_its_login_and_keeps_its_tabs(unstuck, tmp_path_factory):
    port, profile = services.free_port(), tmp_path_factory.mktemp("profile")
    saving = (
        "<script>setInterval(() => fetch('/draft', {method: 'POST'}).catch(() => lost++), 100); var lost = 0</script>"
    )
    pages = {
        "/mine": {"session": {"in": "1"}, "body": saving},
        "/": {"when": {"in": "1"}, "body": PAGE, "otherwise": "No"},
    }
    with Site(pages) as site, DroppingSite("h2") as dropping, sync_playwright() as playwright:
        options = {"executable_path": installed_browser(), "args": [f"--remote-debugging-port={port}"]}
        (tab := playwright.chromium.launch_persistent_context(profile, **options).new_page()).goto(f"{site.url}/mine")

        def run(task, *flags):
            with unstuck.start("run", task, f"--cdp=http://127.0.0.1:{port}", "--json", *flags) as process:
                # The browser's first client has to keep answering it.
                while process.poll() is None:
                    tab.wait_for_timeout(50)
                return json.loads(process.stdout.read())

        task = unstuck.write(site, f"[{ORDER}]")
        assert [write["fate"] for write in run(task, "--dry-run")["writes"]] == ["held"]
        result = run(task)
        assert result["status"] == "passed" and not result["warnings"] and tab.evaluate("lost") == 0
        assert run(unstuck.write(dropping, f"[{ORDER}, {PAY}]", "pay.yaml"), "--ignore-https-errors")["in_doubt"]
    assert site.writes.count({"to": "order"}) == 1 and len(dropping.requests_for("/pay")) == 1
    assert "no browser answers" in unstuck("run", task, f"--cdp=http://127.0.0.1:{port}").stderr
