import http.client
import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from fixtures.scenario import PASSWORD
from fixtures.site import Site
from fixtures.viewer import result_of, running, take_over

LEASE = """<button style="position:fixed;left:100px;top:100px;width:200px;height:60px"
    onclick="post('lease').then(()=>go.disabled=false)">Take lease</button>
    <button id=go disabled onclick="send('migrate','Migrated')">Migrate</button>"""
MIGRATE = "[{click: Migrate, expect: Migrated}]"
BOTH = [{"to": "lease"}, {"to": "migrate"}]
MARKUP = "<img src=x onerror=alert(1)></script>"


def test_a_typed_step_rescues_a_run_and_the_next_needs_nobody(unstuck, page):
    with Site({"/": LEASE}) as site:
        task = unstuck.write(site, f"[{{wait: 3}}, {MIGRATE[1:]}")
        with running(unstuck, "run", task, "--operator", "web", "--json") as (process, address):
            page.goto(address)
            box = page.get_by_role("textbox", name="Answer")
            expect(box).to_be_enabled()
            expect(page.get_by_role("button", name="click: Take lease")).to_be_visible()
            expect(page.get_by_role("article")).to_contain_text("the control is disabled")
            box.fill("clik: Take lease")
            box.press("Enter")
            expect(page.get_by_role("region", name="Operator")).to_contain_text("`click`")
            box.fill("click: Take lease")
            box.press("Enter")
            assert result_of(process)["status"] == "passed"
            expect(page.get_by_text("Passed", exact=True)).to_be_visible()
            expect(box).to_be_disabled()
        assert unstuck("run", task).returncode == 0
    assert site.writes == BOTH * 2


def test_taking_over_rescues_a_run_and_the_next_needs_nobody(unstuck, page):
    form = """<label style="position:fixed;left:400px;top:100px">Reason
        <input style="position:fixed;left:500px;top:100px"
        oninput="q('button').disabled=!value"></label><script>q('button').disabled=true</script>"""
    with Site({"/": LEASE.replace("post('lease')", "post('lease',{why:q('input').value})") + form}) as site:
        task = unstuck.write(site, MIGRATE)
        with running(unstuck, "run", task, "--operator", "web", "--json") as (process, address):
            page.goto(address)
            click = take_over(page)
            click(540, 110)
            page.keyboard.type("upgradx")
            page.keyboard.press("Backspace")
            page.keyboard.type("e")
            click(200, 130)
            page.get_by_role("button", name="Hand back").click()
            assert result_of(process)["status"] == "passed"
        assert unstuck("run", task).returncode == 0
    assert site.writes == [{"to": "lease", "why": "upgrade"}, {"to": "migrate"}] * 2


def test_a_captcha_is_not_learned_and_the_persons_own_click_is_not_repeated(unstuck, page):
    wall = """<button style="position:fixed;left:0;top:0;width:90px;height:60px" onclick="post('order')">Order</button>
        <div class=scrim><label style="position:fixed;left:300px;top:300px">
        <input type=checkbox onchange="conceal('.scrim')"> I'm not a robot</label></div>"""
    with Site({"/": wall}) as site:
        task = unstuck.write(site, "[{click: Order}]")
        with running(unstuck, "run", task, "--operator", "web", "--json") as (process, address):
            page.goto(address)
            click = take_over(page)
            click(380, 335)
            click(40, 30)
            page.get_by_role("button", name="Hand back").click()
            assert result_of(process)["status"] == "passed"
        assert unstuck("run", task).returncode == 3
    assert site.writes == [{"to": "order"}]


def test_a_code_is_supplied_on_the_page_and_stored_nowhere(unstuck, page):
    with Site(
        {"/": "<label>Code <input></label><button onclick=\"send('in','In',{c:q('input').value})\">Go</button>"}
    ) as site:
        task = unstuck.write(site, '[{ask: The one-time code, as: c}, {fill: Code, with: "${c}"}, {click: Go}]')
        with running(unstuck, "run", task, "--operator", "web", "--json") as (process, address):
            page.goto(address)
            expect(page.get_by_text("The run needs you")).to_be_visible()
            page.keyboard.type("90210777\n")
            assert result_of(process)["status"] == "passed"
    assert site.writes == [{"to": "in", "c": "90210777"}]
    assert not [file for file in unstuck.folder.rglob("*") if file.is_file() and b"90210777" in file.read_bytes()]


def test_a_parked_run_calls_the_webhook_and_is_finished_later_on_the_page(unstuck, page):
    first = "<button onclick=\"send('note','Noted')\">Note</button>"
    with Site({"/": first + LEASE}) as site, Site({}) as chat, running(unstuck, "serve", "--port", "0") as (_, address):
        task = unstuck.write(site, f"[{{click: Note, expect: Noted}}, {MIGRATE[1:]}")
        assert unstuck("run", task, "--webhook", f"{chat.url}/hook", "--hold", "1").returncode == 3
        (call,) = chat.writes
        assert "Migrate" in call["text"] and call["link"].startswith(address)
        page.goto(call["link"])
        page.get_by_role("button", name="click: Take lease").click()
        expect(page.get_by_text("Passed", exact=True)).to_be_visible()
        page.get_by_role("link", name="Weak steps").click()
        expect(page.get_by_role("row").nth(1)).to_contain_text("2 of 2")
        page.get_by_role("link", name="Cases").click()
        expect(page.get_by_role("table")).to_contain_text("Take lease")
    assert site.writes == [{"to": "note"}, *BOTH]


def test_page_text_stays_text_on_the_page_at_phone_width_and_in_a_report(unstuck, page):
    hostile = f"<button onclick=\"alert('Error: {MARKUP}'+q('input').value)\">Save</button><label>Key <input></label>"
    with Site({"/": hostile}) as site:
        task = unstuck.write(site, '[{fill: Key, with: "${PASSWORD}"}, {click: Save}]')
        assert unstuck("run", task).returncode == 1
    report = unstuck.folder / unstuck("report", "last").stdout.strip()
    assert PASSWORD not in report.read_text()
    page.set_viewport_size({"width": 360, "height": 740})
    with running(unstuck, "serve", "--port", "0") as (_, address):
        page.goto(f"{address}#/runs")
        page.get_by_role("table").get_by_role("link").press("Enter")
        expect(page.get_by_role("article")).to_contain_text(MARKUP)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.goto(report.as_uri())
    expect(page.get_by_role("article")).to_contain_text(MARKUP)
    page.get_by_role("img", name="The page before").scroll_into_view_if_needed()
    expect(page.get_by_role("img", name="The page before")).to_have_js_property("naturalWidth", 1280)
    colours = [page.evaluate("getComputedStyle(document.body).backgroundColor")]
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") not in colours


def test_a_report_lists_the_items_that_are_not_done(unstuck, page):
    with Site({"/": "Ada"}) as site:
        loop = f'for_each: [Ada, "{MARKUP}"], key: "${{item}}", on_error: next'
        unstuck("run", unstuck.write(site, f'[{{{loop}, steps: [{{expect: "${{item}}", timeout: 0.3}}]}}]'))
    unstuck("report", "last", "-o", "report.html")
    page.goto((unstuck.folder / "report.html").as_uri())
    expect(page.get_by_role("region", name="Items")).to_contain_text(f"1 done in this run{MARKUP}, failed: step 2")


def test_the_server_wants_its_token_its_host_and_its_origin(unstuck):
    with Site({"/": LEASE}) as site:
        task = unstuck.write(site, MIGRATE)
        with running(unstuck, "run", task, "--operator", "web", "--json") as (process, address):
            assert any("waiting for an answer" in line for line in process.stderr)
            parts, (run,) = urlsplit(address), (unstuck.folder / ".unstuck" / "runs").iterdir()

            def status(path, body=None, **headers):
                connection = http.client.HTTPConnection(parts.netloc)
                headers["Content-Type"] = "application/json"
                connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
                return connection.getresponse().status

            answer, abort = f"{parts.path}api/runs/{run.name}/answer", {"serial": 1, "text": "abort"}
            assert parts.hostname == "127.0.0.1" and len(parts.path) > 30
            assert [status(path) for path in ("/", "/guess/", "/api/runs", parts.path)] == [403, 403, 403, 200]
            assert status(parts.path, Host="rebound.example") == 403
            assert status(answer, abort, Origin="http://other.example") == 403
            assert status(answer, {"serial": 1, "gesture": {"kind": "eval"}}) == 400
            assert status(answer, {**abort, "serial": 7}) == 409
            assert status(f"{parts.path}api/runs/{run.name}/pictures/..%2Ftrace.jsonl") in (204, 404)
            assert status(answer, abort) == 200
            assert result_of(process)["status"] == "failed"


def test_a_viewer_that_stalls_does_not_hold_the_run(unstuck):
    with Site({"/": "<button onclick=\"send('go','Gone')\">Go</button>"}) as site:
        task = unstuck.write(site, "[{wait: 1}, {click: Go, expect: Gone}]")
        with running(unstuck, "run", task, "--watch", "--json") as (process, address):
            stalled = http.client.HTTPConnection(urlsplit(address).netloc)
            stalled.connect()
            stalled.sock.sendall(b"GET / HTT")
            assert result_of(process)["status"] == "passed"


ORDER = """<button style="position:fixed;left:0;top:0;width:90px;height:60px" onclick="post('order')">Order</button>
    <div class=scrim onclick="hidden=true">Verify you are human</div>"""


def test_a_persons_write_whose_reply_failed_is_in_doubt_and_resuming_does_not_repeat_it(unstuck, page):
    with Site({"/": ORDER, "POST /order": {"status": 500}}) as site:
        task = unstuck.write(site, "[{click: Order}]")
        with running(unstuck, "run", task, "--operator", "web", "--json") as (process, address):
            page.goto(address)
            click = take_over(page)
            click(40, 30)
            click(40, 30)
            page.get_by_role("button", name="Hand back").click()
            expect(page.get_by_role("region", name="Operator")).to_contain_text("Did its write take effect?")
            process.kill()
        assert unstuck("run", task).returncode == unstuck("run", task, "--resume").returncode == 3
        assert unstuck("run", task, "--resume", "--operator=prompt", answers="done").returncode == 0
    assert site.writes == [{"to": "order"}]


@pytest.mark.parametrize(("answer", "code"), [("abort", 1), ("skip", 0)])
def test_a_later_abort_or_skip_holds_though_the_obstacle_has_gone(unstuck, answer, code):
    with Site({"/": [ORDER, ORDER.partition("<div")[0]]}) as site:
        assert unstuck("run", unstuck.write(site, "[{click: Order}]"), "--operator=web", "--hold=0").returncode == 3
        assert unstuck("answer", "last", answer).returncode == code
    assert site.writes == []
