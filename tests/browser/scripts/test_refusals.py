"""Which of a script's checks show that it has seen a refusal."""

import pytest

from fixtures.guarded_scripts import execute, write
from fixtures.site import Site


@pytest.mark.parametrize(
    ("takes_back", "check", "code"), [("", "to_be_checked", 1), ("checked = false", "not_to_be_checked", 0)]
)
def test_a_check_of_a_page_that_ran_ahead_of_a_rejection_does_not_excuse_it(unstuck, takes_back, check, code):
    pages = {
        "/": f"""<label>Beta <input type=checkbox onchange="post('flag').then(() => {{ {takes_back} }})"></label>""",
        "POST /flag": {"status": 412, "refused": True, "delay": 0.1},
    }
    body = f"""
page.get_by_label("Beta").click()
page.wait_for_timeout(600)
expect(page.get_by_label("Beta")).{check}()
browser.close()"""
    with Site(pages) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert (done.returncode, "412" in done.stderr) == (code, bool(code)), done.stderr


_REFUSING = {
    "/": """<form method=post action=/add><label>Name <input name=n required></label><button>Add</button></form>
        <label>File <input type=file onchange="q('p').append(files[0].name); post('file').then(() => q('p').id = 'x')"></label><p>""",
    "POST /add": {"refused": True, "redirect": "/list"},
    "/list": "<h1>People</h1><p role=alert style=color:red>It could not be added.</p>",
    "POST /file": {"status": 413, "refused": True, "delay": 0.4},
    "/ask": """<dialog open role=dialog><button onclick="post('file').then(() => parentNode.close())">Go</button></dialog>""",
    "/pt": "<form method=post><button>Emitir</button></form>",
    "POST /pt": {"refused": True, "body": "<p style=color:red>O certificado já expirou.</p><button>Emitir</button>"},
    "/vans/KX19/edit": {"redirect": "/vans/AB21/edit"},
    "/vans/AB21/edit": "<h1>Van AB21</h1><button onclick=post('sell')>Sell</button>",
    "/chat": """<textarea></textarea><button onclick="say(q('textarea').value)">Send</button>
        <script>const say = text => post('say', {text}).then(() => q('p').append(`You: ${text}`))</script><p>""",
    "/rate": """<button onclick="post('rate')">Set</button>""",
    "POST /rate": {"refused": True, "json": {"ok": False, "message": "Too low"}},
    "/some": """<select onchange="fetch('/rows?of=' + value).then(() => flash('No luck.', 'alert'))"><option>All<option>Old</select>
        <button onclick=post('sell')>Sell</button>""",
    "/rows": {"status": 500, "body": "Broken"},
    "/none": """<table></table><label>Flights <input></label><button onclick=post('sell')>Sell</button><div id=e></div>
        <script>fetch('/rows').then(() => e.innerHTML = '<p role=alert style=color:red>Flights could not be loaded.</p>')</script>""",
    "/job": """<button onclick="post('start').then(poll)">Start</button><p></p>
        <script>let n = 0; const poll = () => setInterval(() => fetch('/none').then(() => q('p').textContent = ++n > 4 ? 'Over' : n), 700)</script>""",
    "POST /start": {"status": 202, "json": {}},
    "/seat": """<h1>Seats</h1><button onclick="take(this)">Take</button><i class=spin></i><p></p><b id=left>4 left</b>
        <script>async function take(button) {
          [button.disabled, q('i').textContent] = [true, '◌'];
          await post('file');
          [button.disabled, q('i').textContent, q('p').textContent] = [false, '', 'Platz belegt'];
        }</script>""",
}
_ADD = 'page.get_by_label("Name").fill("Ada")\npage.get_by_text("Add").click()\npage.wait_for_url("**/list")'
_UPLOAD = 'page.get_by_label("File").set_input_files("job.py")\nexpect(page.get_by_text("job.py")).to_be_visible()'
_IN_DIALOG = 'page.goto(page.url + "ask")\npage.get_by_text("Go").click()'
_MOVED = 'page.goto(page.url + "vans/KX19/edit")'
_APOLOGY = 'page.goto(page.url + "chat")\npage.focus("textarea")\npage.keyboard.type("Sorry about the error")'
_SEAT = 'page.goto(page.url + "seat")\npage.get_by_text("Take").click()\nexpect(page.locator(".spin")).to_be_hidden()'
_RATE = 'page.goto(page.url + "rate")\nwith page.expect_response("**/rate") as reply:\n    page.click("button")'
_FILTER = 'page.goto(page.url + "some")\npage.select_option("select", "Old")\npage.wait_for_timeout(300)'
_CHECKS = {
    "only the status of a 200": (f"{_RATE}\nassert reply.value.ok", 1),
    "its body": (f'{_RATE}\nassert not reply.value.json()["ok"]', 0),
    "a filter that failed": (f'{_FILTER}\npage.click("button")', 1),
    "that the old data is there": (f'{_FILTER}\nshown = page.locator("button").all_inner_texts()\nassert shown', 1),
    "the filter's error": (f'{_FILTER}\nexpect(page.get_by_role("alert")).to_be_visible()', 0),
    "a job that takes its time": (
        'page.goto(page.url + "job")\npage.click("button")\npage.wait_for_selector("text=Over")',
        0,
    ),
    "only the spinner": (_SEAT, 1),
    "only the button": (f'{_SEAT}\nexpect(page.get_by_text("Take")).to_be_enabled()', 1),
    "only what it prints": (f'{_SEAT}\nprint(page.title(), page.locator("#left").inner_text())', 1),
    "only that there is an answer": (f'{_SEAT}\nexpect(page.locator("p")).not_to_be_empty()', 1),
    "a plain answer by its words": (f'{_SEAT}\nexpect(page.locator("p")).to_have_text("Platz belegt")', 0),
    "that nothing changed": (f'{_SEAT}\nexpect(page.locator("#left")).to_have_text("4 left")', 0),
    "the same by assert": (f'{_SEAT}\nassert page.locator("#left").inner_text() == "4 left"', 0),
    "that no success shows": (f'{_SEAT}\nexpect(page.get_by_text("Booked")).to_have_count(0)', 0),
    "only the address": (_ADD, 1),
    "that the address has changed": (f"{_ADD}\nassert page.url != sys.argv[1]", 1),
    "only the message's box": (f'{_ADD}\npage.wait_for_selector("p")', 1),
    "only the heading": (f'{_ADD}\nexpect(page.get_by_role("heading", name="People")).to_be_visible()', 1),
    "only the dialog": (f'{_IN_DIALOG}\nexpect(page.get_by_role("dialog")).to_be_hidden()', 1),
    "the address, then the error": (f'{_ADD}\nexpect(page.get_by_role("alert")).to_be_visible()', 0),
    "only red text": ('page.goto(page.url + "pt")\npage.get_by_text("Emitir").click()', 1),
    "another record": (f'{_MOVED}\npage.get_by_text("Sell").click()', 1),
    "the redirect itself": (f'{_MOVED}\nexpect(page.get_by_text("Van AB21")).to_be_visible()', 0),
    "its own words": (f'{_APOLOGY}\npage.get_by_text("Send").click()', 0),
    "no error box": ('page.get_by_text("Add").click()\nassert page.locator(".error").count() == 0', 1),
    "the file's name": (f'{_UPLOAD}\nexpect(page.locator("#x")).to_be_attached()', 1),
}


@pytest.mark.parametrize(("body", "code"), _CHECKS.values(), ids=_CHECKS)
def test_a_refusal_is_excused_only_by_a_check_that_could_have_seen_it(unstuck, body, code):
    with Site(_REFUSING) as site:
        done = execute(unstuck, write(unstuck.folder, f"{body}\nbrowser.close()"), site.url)
    assert (done.returncode, "stuck: " in done.stderr) == (code, bool(code)), done.stderr
    assert "sell" not in [each["to"] for each in site.writes]


@pytest.mark.parametrize(("look", "writes"), [("", 0), ('page.get_by_role("alert").inner_text()', 1)])
def test_a_count_of_rows_that_never_came_is_not_entered_unless_the_script_saw_why(unstuck, look, writes):
    body = f"""
page.goto(page.url + "none", wait_until="networkidle")
{look}
page.get_by_label("Flights").fill(str(page.locator("tr").count()))
page.click("button")
browser.close()"""
    with Site(_REFUSING) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert (len(site.writes), "read no data" in done.stderr) == (writes, not writes), done.stderr


@pytest.mark.parametrize(("look", "code"), [("", 1), ('expect(page.get_by_role("alert")).to_be_visible()', 0)])
def test_a_script_that_found_no_rows_beside_an_error_has_not_done_its_job(unstuck, look, code):
    body = f'page.goto(page.url + "none", wait_until="networkidle")\n{look}\nprint(page.locator("tr").all())\nbrowser.close()'
    with Site(_REFUSING) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert (done.returncode, "read no data" in done.stderr) == (code, bool(code)), done.stderr


_SIGN_IN = 'page.get_by_label("User").fill("kim")\npage.get_by_label("Password").fill("sesame")\npage.click("button")'
_COUNT = 'page.goto(sys.argv[1] + "/{}")\nprint(page.locator("tr").count())'


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (f"{_SIGN_IN}\n{_COUNT.format('rota')}", "which asks for a password"),
        (f"{_SIGN_IN}\n{_COUNT.format('closed')}", "status 403"),
        (f"{_SIGN_IN}\n{_COUNT.format('latest')}", ""),
        (f"{_COUNT.format('home')}\n{_SIGN_IN}", ""),
    ],
    ids=["an expired password", "a refused page", "an empty list behind a redirect", "a check for a login"],
)
def test_a_count_of_nothing_is_no_answer_on_a_page_that_stands_in_for_the_list(unstuck, body, says):
    pages = {
        "/": "<form method=post><label>User <input></label><label>Password <input type=password></label><button>Log in</button>",
        "POST /": {"write": False, "redirect": "/week"},
        "/week": "<h1>This week</h1><table></table>",
        "/latest": {"redirect": "/week"},
        "/home": {"redirect": "/"},
        "/rota": {"redirect": "/renew"},
        "/renew": "<h1>Neues Kennwort</h1><input type=password><input type=password><button>Ändern</button>",
        "/closed": {"status": 403, "body": "<h1>Nein</h1>"},
    }
    with Site(pages) as site:
        done = execute(unstuck, write(unstuck.folder, f"{body}\nbrowser.close()"), site.url)
    assert (done.returncode, says in done.stderr) == (int(bool(says)), True), done.stderr


@pytest.mark.parametrize(
    ("sent", "code"), [("<!doctype html><h1>An error occurred</h1>", 1), ("<!doctype-like,b\n", 0)]
)
def test_an_error_page_is_not_saved_as_the_download(unstuck, sent, code):
    body = """
with page.expect_download() as started:
    page.click("a")
started.value.save_as("out.csv")
browser.close()"""
    with Site({"/": "<a href=/a.csv download>Export</a>", "/a.csv": sent}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert (done.returncode, (unstuck.folder / "out.csv").exists()) == (code, not code), done.stderr
