"""A guarded script behaves as it did, until it would have failed."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest

from fixtures.differential import differences
from fixtures.guarded_scripts import WALL, execute, write
from fixtures.oldest import environment
from fixtures.site import Site

BUSY = "<script>setInterval(() => {}, 500)</script>"


@pytest.mark.parametrize(("form", "seeds"), [("sync", [*range(10), 8224, 8667]), ("async", range(10, 20))])
def test_generated_scripts_do_the_same_bare_and_guarded(form, seeds):
    assert differences(seeds, form) == {}


def test_generated_scripts_do_the_same_on_the_oldest_playwright():
    assert differences(range(20, 28), "sync", oldest=True) == {}


def test_a_page_that_may_yet_change_gets_the_whole_timeout_and_then_recovery(unstuck):
    page = """<button onclick="send('save','Saved')">Save changes</button><button disabled>Pay</button>"""
    body = """
import time
page.set_default_timeout(2000)
began = time.monotonic()
page.get_by_role("button", name="Save", exact=True).click()
print(time.monotonic() - began > 2)
page.get_by_role("button", name="Pay").click()"""
    with Site({"/": BUSY + page}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    own, _, note = done.stderr.rpartition("Traceback")[2].partition("\nunstuck: ")
    assert (done.stdout, done.returncode, site.writes) == ("True\n", 1, [{"to": "save"}]), done.stderr
    assert "Locator.click: Timeout 2000ms exceeded.\nCall log:" in own and "element is not enabled" in own
    assert "Diagnosis" in note


def test_on_such_a_page_a_cover_and_a_click_with_no_effect_are_recovered_too(unstuck):
    page = """<body onclick=""><button id=b>Publish</button>
        <script>b.onpointerup = () => setTimeout(() => b.onclick = () => send('publish','Published'), 200)</script>"""
    body = 'page.click("#b", timeout=1000)\nexpect(page.get_by_text("Published")).to_be_visible(timeout=1000)'
    with Site({"/": page + WALL + BUSY}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert done.returncode == 0 and site.writes == [{"to": "publish"}], done.stderr


def test_a_job_that_a_stream_started_is_not_started_again_when_the_wait_for_it_fails(unstuck):
    page = """<button onclick="window.stream = new EventSource('/job')">Export</button>"""
    body = 'page.click("button")\npage.get_by_role("link").click(timeout=1000)'
    stream = {"body": "retry: 600000\n\n", "headers": {"Content-Type": "text/event-stream"}}
    with Site({"/": page, "/job": stream}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert done.returncode == 1 and [each.path for each in site.requests].count("/job") == 1, done.stderr


def test_a_wait_outlasts_its_timeout_while_the_actions_own_request_is_under_way(unstuck):
    page = """<button onclick="fetch('/report').then(() => flash('Ready'))">Show</button>"""
    body = 'page.set_default_timeout(1000)\npage.click("button")\npage.wait_for_selector("text=Ready")'
    with Site({"/": page, "/report": {"body": "1", "delay": 2}}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert done.returncode == 0 and [each.path for each in site.requests].count("/report") == 1, done.stderr


def test_a_hidden_field_is_never_taken_for_the_editor_beside_it(unstuck):
    page = """<input hidden><div contenteditable oninput="post('editor')">Notes</div>"""
    with Site({"/": page}) as site:
        done = execute(unstuck, write(unstuck.folder, 'page.fill("input", "calm", timeout=1000)'), site.url)
    assert "element is not visible" in done.stderr and not site.writes


def test_a_value_that_was_wiped_is_restored_and_a_list_that_became_a_widget_is_worked(unstuck):
    page = """<label>Count <input id=n></label><label>Note <input onfocus="n.value = 1; onfocus = null"></label>
        <div id=c role=combobox aria-label=Port aria-expanded=false tabindex=0 onclick="reveal('ul')">None</div>
        <ul role=listbox hidden onclick="c.textContent = event.target.textContent; hidden = true"><li role=option>Cork</ul>
        <button onclick="send('order', 'Ordered', {n: n.value, port: c.textContent})">Order</button>"""
    body = """
page.get_by_label("Port").select_option("Cork")
page.get_by_label("Count").fill("12")
page.get_by_label("Note").fill("soon")
page.click("button")"""
    with Site({"/": page}) as site:
        done = execute(unstuck, "--json", write(unstuck.folder, body), site.url)
    assert site.writes == [{"to": "order", "n": "12", "port": "Cork"}], done.stderr
    assert "select_option" in json.loads(done.stdout)["warnings"][0]


@pytest.mark.parametrize(
    ("between", "sent"),
    [("import time; time.sleep(1.3)", "12"), ("page.wait_for_timeout(1300); page.evaluate('n.stepUp()')", "2")],
)
def test_a_field_is_read_back_as_it_was_set_however_late_the_next_call_comes(unstuck, between, sent):
    page = """<label>Count <input id=n type=number></label><button onclick="send('order', 'Ordered', {n: n.value})">Order</button>
        <script>fetch('/default').then(() => fetch('/')).then(() => n.value = 1)</script>"""
    body = f'page.get_by_label("Count").fill("12")\n{between}\npage.get_by_text("Order").click()'
    with Site({"/": page, "/default": {"body": "1", "delay": 1}}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert (done.returncode, site.writes) == (0, [{"to": "order", "n": sent}]), done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    ("change", "is_early"),
    [("", True), ("os.environ['X'] = '1'", False), ("os.umask(0o027)", False), ("os.chdir('/')", False)],
)
def test_a_script_gets_the_early_driver_only_if_it_would_have_started_the_same(unstuck, change, is_early):
    (unstuck.folder / "job.py").write_text(f"""import os
from playwright.sync_api import sync_playwright
def children():
    return open(f"/proc/self/task/{{os.getpid()}}/children").read().split()
early = children()
{change}
with sync_playwright() as playwright:
    print(len(early), len(children()), children() == early, playwright.chromium.name)
print(children())""")
    done = execute(unstuck, "job.py")
    assert (done.stdout, done.stderr) == (f"1 1 {is_early} chromium\n[]\n", "")


def test_a_rejected_write_that_was_never_looked_at_fails_the_script_only_at_its_end(unstuck):
    pages = {
        "/": "<button onclick=\"post('row')\">Save</button>",
        "POST /row": [{"status": 422, "refused": True}, "ok"],
    }
    with Site(pages) as site:
        done = execute(
            unstuck, write(unstuck.folder, 'for _ in range(2):\n    page.click("button")\nprint("end")'), site.url
        )
    assert (done.stdout, done.returncode, len(site.writes)) == ("end\n", 1, 1) and "422" in done.stderr


def test_a_last_click_that_an_alert_refuses_is_no_success(unstuck):
    with Site({"/": """<button onclick="alert('Please choose a colour first')">Buy</button>"""}) as site:
        done = execute(unstuck, write(unstuck.folder, 'page.click("button")\nbrowser.close()'), site.url)
    assert done.returncode == 1 and "choose a colour" in done.stderr


def test_a_page_that_breaks_the_guards_own_script_is_left_to_playwright(unstuck):
    page = """<script>Document.prototype.getAnimations = Array.prototype.findLast = String.prototype.normalize = null</script>
        <input><button onclick="send('save', 'Saved', {n: q('input').value})">Save</button>"""
    body = 'page.fill("input", "7")\npage.click("button")\nexpect(page.get_by_text("Saved")).to_be_visible()'
    with Site({"/": page}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert (done.returncode, done.stderr, site.writes) == (0, "", [{"to": "save", "n": "7"}])


def test_a_key_that_timed_out_on_a_slow_write_is_not_pressed_again(unstuck):
    pages = {"/": "<form method=post action=/pay><input name=n></form>", "POST /pay": {"redirect": "/", "delay": 1.5}}
    with Site(pages) as site:
        done = execute(unstuck, write(unstuck.folder, 'page.press("input", "Enter", timeout=500)'), site.url)
    assert "Timeout 500ms exceeded" in done.stderr and len(site.writes) == 1, done.stderr


def test_a_script_may_cancel_a_call_have_no_timeout_and_close_the_page_under_a_wait(unstuck):
    body = """
page.set_default_timeout(0)
try:
    async with asyncio.timeout(0.5):
        await page.wait_for_selector("#never")
except Exception as error:
    print(type(error).__name__)
await page.get_by_role("button", name="Save").click()
await expect(page.get_by_text("Saved")).to_be_visible()
watch = asyncio.create_task(page.wait_for_selector("#never"))
await asyncio.sleep(0.5)
await page.close()
print("closed" in str((await asyncio.gather(watch, return_exceptions=True))[0]))"""
    with Site({"/": WALL + "<button onclick=\"send('save','Saved')\">Save</button>"}) as site:
        done = execute(unstuck, write(unstuck.folder, body, "async"), site.url)
    assert (done.stdout, done.returncode, site.writes) == ("TimeoutError\nTrue\n", 0, [{"to": "save"}]), done.stderr


def test_the_next_rows_click_is_no_retry_and_a_route_hides_no_failed_write(unstuck):
    rows = "".join(f"<p>Row {n} <button onclick=\"post('row', {{n: {n}}})\">Approve</button>" for n in range(3))
    replies = [{"status": 429, "refused": True}, "ok", "ok", {"status": 422, "refused": True, "delay": 0.5}]
    body = """
page.route("**/*.png", lambda route: route.abort())
for row in range(3):
    page.get_by_role("button", name="Approve").nth(row).click()"""
    with Site({"/": rows, "POST /row": replies}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert ([each["n"] for each in site.writes], done.returncode) == (["0", "1"], 1), done.stderr


def test_a_healed_test_says_so_and_can_be_made_to_fail(unstuck):
    save = "<button onclick=\"send('save','Saved')\">Save</button>"
    (unstuck.folder / "test_shop.py").write_text("""
from playwright.sync_api import expect

def test_covered(page):
    page.goto("/walled")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved")).to_be_visible()

def test_slow(page):
    page.goto("/")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved")).to_be_visible(timeout=400)

def test_status(page):
    assert page.goto("/down").status == 200
""")
    pages = {"/": save, "/walled": save + WALL, "POST /save": {"delay": 1.5}, "/down": [{"status": 503}, "Up"]}
    with Site(pages) as site:
        command = ("-m", "pytest", "--base-url", site.url, "--junitxml", "out.xml")
        marked = execute(unstuck, *command, "--unstuck", python=True)
        cases = ElementTree.parse(unstuck.folder / "out.xml").iter("testcase")
        strict = execute(unstuck, *command, "--unstuck-fail-healed", "-k", "covered", python=True)
    assert re.search("1 failed, 2 passed, .*2 healed", marked.stdout.splitlines()[-1]), marked.stdout
    assert [[each.get("name") for each in case.iter("property")] for case in cases] == [["unstuck_healed"]] * 2 + [[]]
    assert strict.returncode == 1 and "only because unstuck healed it" in strict.stdout and len(site.writes) == 3


@pytest.mark.parametrize("oldest", [False, True])
def test_a_target_is_seen_without_a_second_copy_of_playwrights_script(unstuck, monkeypatch, oldest):
    page = """<article onclick="send('card','')" style="padding:40px"><h2>Über "Café" >> 1</h2></article><p id=host>
        <script>host.attachShadow({mode: 'open'}).innerHTML = `<button onclick="send('pay','')">Order 1042</button>`
        const read = Object.getOwnPropertyDescriptor(window, 'eval').value
        Object.defineProperty(window, 'eval', {get() { window.injected ||= /InjectedScript/.test(Error().stack); return read }})</script>"""
    body = """
page.locator('*css=article >> text=Café').click(position={"x": 2, "y": 2})
page.get_by_text('Über "Café" >> 1').click()
page.get_by_role("button", name="Order 1042").click()
print(page.evaluate("window.injected"))
page.get_by_role("button", name="Order 104").click(timeout=1000)"""
    if oldest:
        monkeypatch.setenv("PYTHONPATH", environment()["PYTHONPATH"])
    with Site({"/": page}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert (done.stdout, done.returncode) == ("False\n", 1), done.stderr
    assert [each["to"] for each in site.writes] == ["card", "card", "pay"]


@pytest.mark.parametrize(
    "again",
    [
        "page.reload()",
        'page.evaluate("() => { location.reload() }")\npage.wait_for_timeout(300)',
        'page.goto(sys.argv[1])\npage.fill("input", "PO-8")\npage.click("button")',
    ],
)
def test_a_script_that_has_seen_a_gateways_timeout_cannot_send_the_write_again(unstuck, again):
    page = """<form method=post action=/order><input name=po><button>Place order</button></form>"""
    body = 'page.fill("input", "PO-8")\npage.click("button")\nassert "Time-out" in page.inner_text("h1")\n'
    with Site({"/": page, "POST /order": {"status": 504, "body": "<h1>504 Gateway Time-out</h1>"}}) as site:
        done = execute(unstuck, write(unstuck.folder, body + again), site.url)
        assert done.returncode == 1 and "is in doubt" in done.stderr and len(site.writes) == 1, done.stderr
        assert execute(unstuck, "job.py", site.url).returncode == 3


def test_a_search_by_post_may_find_nothing(unstuck):
    page = """<input onkeydown="post('find', {q: value}).then(r => r.json()).then(r => out.value = r.hits.length)"><output id=out>"""
    body = """
for count in "101":
    page.press("input", "Enter")
    expect(page.locator("output")).to_have_text(count)"""
    with Site({"/": page, "POST /find": [{"json": {"hits": each}} for each in (["Bolt"], [], ["Nut"])]}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert (done.returncode, done.stderr) == (0, "")
