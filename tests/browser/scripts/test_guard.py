import json

import pytest

from fixtures.api_tour import PAGES, tour
from fixtures.guarded_scripts import WALL, execute, write
from fixtures.leaks import find_leak
from fixtures.scenario import PASSWORD
from fixtures.site import Site
from unstuck.agent.browser.discovery import installed_browser


@pytest.mark.parametrize("form", ["sync", "async"])
def test_the_api_behaves_the_same_guarded_and_bare(unstuck, form):
    (unstuck.folder / "tour.py").write_text(tour(form))
    with Site(PAGES) as site:
        args = ("tour.py", site.url, "0", installed_browser() or "")
        bare, bare_writes = execute(unstuck, *args, python=True), site.writes
        site.load(PAGES)
        guarded = execute(unstuck, "--json", *args)
    assert (bare.returncode, guarded.returncode) == (0, 0), bare.stderr + guarded.stderr
    seen, result = map(json.loads, guarded.stdout.splitlines())
    assert seen == json.loads(bare.stdout) and site.writes == bare_writes and len(bare_writes) == 5
    mistakes = (".twin", "#absent", "Locked", "Never", "Other")
    assert all(any(word in each["action"] + each["expected"] for word in mistakes) for each in result["incidents"])


@pytest.mark.parametrize("form", ["sync", "async"])
def test_a_late_effect_raises_no_alert_and_an_absent_one_keeps_its_error(unstuck, form):
    page = "<button onclick=\"setTimeout(() => flash('Shown ' + ms.value), ms.value)\">Show</button><input id=ms>"
    body = """
for ms in ("290", "340", "400", "850"):
    for _ in range(6):
        AWAIT page.fill("#ms", ms)
    AWAIT page.click("button")
    assert (AWAIT page.get_by_text("Shown " + ms).text_content()) == "Shown " + ms
try:
    AWAIT page.click("button")
    AWAIT page.get_by_text("Never").wait_for(timeout=2500)
except TimeoutError as error:
    print(error.message.splitlines()[0])
"""
    with Site({"/": page}) as site:
        done = execute(unstuck, "--json", write(unstuck.folder, body, form), site.url)
    said, result = done.stdout.splitlines()
    assert "Timeout" in said and "Locator.wait_for" in said and done.returncode == 0, done.stderr
    assert [each for each in json.loads(result)["incidents"] if "Never" not in each["expected"]] == []


def test_a_script_is_rescued_and_keeps_its_arguments_exit_code_and_secret(unstuck):
    pages = {
        "/": WALL
        + "<form method=post action=/login><label>User <input name=u></label><label>Key <input type=password name=p></label><button>Log in</button></form>",
        "POST /login": {"redirect": "/home", "write": False},
        "/home": "<button id=b onclick=\"send('note','Noted')\">Continue</button><a href=/billing>Billing</a>",
        "POST /note": [{"status": 429, "refused": True, "headers": {"Retry-After": 1}}, "ok"],
        "/billing": [{"redirect": "/"}, "<button onclick=\"send('invoice','Sent')\">Send invoice</button>"],
    }
    body = """
page.get_by_label("User").fill("ada")
page.get_by_label("Key").fill(os.environ["PASSWORD"])
page.get_by_role("button", name="Log in").click()
page.get_by_role("button", name="Next").click()  # the second step
expect(page.get_by_text("Noted")).to_be_visible()
page.click("text=Billing")
page.get_by_role("button", name="Send invoice").click()
page.get_by_text("Sent").wait_for()
print(sys.argv[2:], __name__)
sys.exit(7)"""
    with Site(pages) as site:
        done = execute(unstuck, script := write(unstuck.folder, body), site.url, "--json", "-x")
    assert (done.returncode, done.stdout) == (7, "['--json', '-x'] __main__\n"), done.stderr
    assert site.writes == [{"to": "note"}, {"to": "invoice"}]
    assert not find_leak(PASSWORD, unstuck.folder, done.stderr)
    healed = 'page.get_by_role("button", name="Continue", exact=True).click()  # the second step'
    assert f"+        {healed}" in done.stderr and healed not in (unstuck.folder / script).read_text()
    unstuck("heal", "--apply")
    assert healed in (unstuck.folder / script).read_text()


@pytest.mark.parametrize("form", ["sync", "async"])
def test_guard_in_one_line_recovers_and_verifies_the_last_write(unstuck, form):
    pages = {"/": WALL + "<button onclick=\"send('save','Saved')\">Save</button><form method=post action=/rename><button>Rename</button></form>",
             "POST /rename": {"status": 422, "refused": True, "body": "<p role=alert>That slug is taken."}}  # fmt: skip
    body = """
AWAIT page.get_by_role("button", name="Save").click()
AWAIT expect(page.get_by_text("Saved")).to_be_visible()
AWAIT page.get_by_role("button", name="Rename").click()"""
    with Site(pages) as site:
        done = execute(unstuck, write(unstuck.folder, body, form, guarded=True), site.url, python=True)
    assert done.returncode == 1 and "422" in done.stderr.splitlines()[-1] and site.writes == [{"to": "save"}], (
        done.stderr
    )


def test_failures_are_playwrights_own_and_nothing_is_healed_wrongly(unstuck):
    page = """<button onclick="send('out','Done')">Unsubscribe</button><h1>Log in</h1><div id=a></div>
        <div id=b><button onclick="send('other','Done')">Continue</button></div>
        <table><tr><td>Order 10420<td><button onclick="send('refund','Done')">Refund</button></table>"""
    body = """
for attempt in (
    lambda: page.get_by_role("button", name="Subscribe").click(timeout=2500),
    lambda: page.locator("tr", has_text="Order 1042").get_by_role("button").click(timeout=2500),
    lambda: page.locator("#a").get_by_role("button", name="Next").click(timeout=2500),
    lambda: expect(page.get_by_role("heading", name="Sign in")).to_be_visible(),
):
    try:
        attempt()
    except (TimeoutError, AssertionError) as error:
        print(type(error).__name__, bool(error.incident.cause), "Diagnosis" in error.__notes__[0])"""
    with Site({"/": page}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert done.stdout == "TimeoutError True True\n" * 3 + "AssertionError True True\n", done.stderr
    assert not site.writes


def test_a_script_does_not_act_on_a_row_or_a_dialog_that_is_another_persons(unstuck):
    page = """<table><tr><td>Joann Poe<td>joann@firm.test<td>Flat 14B<td><button onclick="send('wrong','Done')">Suspend</button>
        <tr><td>Kim Roe<td><i>mail</i>Invite sent<td><button onclick="reveal('.scrim')">Remove</button></table>
        <div class=scrim hidden><div role=dialog>Remove Joann Poe? <button onclick="post('wrong')">Delete</button></div></div>"""
    body = """
for attempt in (
    lambda: page.locator("tr", has_text="ann@firm.test").get_by_role("button").click(timeout=1000),
    lambda: page.locator("tr", has_text="Ann Poe").get_by_role("button").click(timeout=1000),
    lambda: page.locator("tr", has_text="Flat 14").get_by_role("button").click(timeout=1000),
    lambda: page.locator("tr", has_text="Invite sent").get_by_role("button", name="emove").click(timeout=1000),
    lambda: page.get_by_role("button", name="Delete").click(timeout=1000),
):
    try:
        attempt()
        print("made")
    except Error:
        print("not made")"""
    with Site({"/": page}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert done.stdout.splitlines() == ["not made", "not made", "not made", "made", "not made"], done.stderr
    assert not site.writes


def test_a_wait_for_the_address_of_an_error_page_does_not_keep_it_from_being_loaded_again(unstuck):
    pages = {"/": "<a href=/rows>Rows</a>", "/rows": [{"status": 500, "body": "Broken"}, "<li>Tern"]}
    body = 'page.click("a")\npage.wait_for_url("**/rows")\nprint(page.locator("li").count())'
    with Site(pages) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert done.stdout == "1\n", done.stderr


def test_a_click_with_no_effect_is_recovered_when_the_wait_shows_it(unstuck):
    page = """<body onclick=""><button id=b>Publish</button>
        <script>b.onpointerup = () => setTimeout(() => b.onclick = () => send('publish','Published'), 200)</script>"""
    body = 'AWAIT page.click("#b")\nAWAIT expect(page.get_by_text("Published")).to_be_visible(timeout=1500)'
    with Site({"/": page}) as site:
        done = execute(unstuck, write(unstuck.folder, body, "async"), site.url)
    assert done.returncode == 0 and site.writes == [{"to": "publish"}], done.stderr


def test_pytest_guards_a_suite_and_lists_its_incidents(unstuck):
    save = "<button onclick=\"fetch('/save',{method:'POST'}).then(() => flash('Thank you'))\">Save</button>"
    (unstuck.folder / "test_shop.py").write_text("""
from playwright.sync_api import expect

def test_covered(page):
    page.goto("/")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Thank you")).to_be_visible()

def test_false_thanks(page):
    page.goto("/plain")
    page.get_by_role("button", name="Save").click()
""")
    with Site({"/": save + WALL, "/plain": save, "POST /save": ["ok", {"status": 500, "refused": True}]}) as site:
        done = execute(unstuck, "-m", "pytest", "--unstuck", "--base-url", site.url, python=True)
    assert "1 failed, 1 passed" in done.stdout and "unstuck: 2 incidents, 1 recovered" in done.stdout, done.stdout
    assert "test_covered[chromium]: click button" in done.stdout and site.writes == [{"to": "save"}]


def test_what_a_script_or_a_page_handles_itself_is_left_to_it(unstuck):
    busy = {"status": 429, "refused": True, "headers": {"Retry-After": 1}}
    pages = {
        "/": """<button id=a onclick="post('a')">Save</button><button id=b onclick="again()">Send</button><input type=checkbox onclick="return false">
            <button id=c onclick="setTimeout(() => reveal('a'), 4500)">Generate</button><a hidden href=/list>Report</a>
            <script>const again = () => post('b').then(reply => reply.ok ? flash('Done') : setTimeout(again, 3500))</script>""",
        "POST /a": [busy, "ok"],
        "POST /b": [busy, "ok"],
        "/list": [{"status": 502, "body": "Bad Gateway"}, "<li>row"],
    }
    body = """
for _ in range(3):
    with page.expect_response("**/a") as reply:
        page.click("#a")
    if reply.value.ok:
        break
page.click("#b")
expect(page.get_by_text("Done")).to_be_visible()
try:
    page.check("input")
except Error:
    print("refused")
page.click("#c")
page.get_by_role("link").click()
print(page.locator("li").all_inner_texts())"""
    with Site(pages) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert (done.stdout, site.writes) == ("refused\n['row']\n", [{"to": "a"}, {"to": "b"}]), done.stderr


def test_a_substitute_stays_inside_what_the_css_names_and_so_does_its_heal(unstuck):
    page = """<div id=order-1041><button onclick="send('refund','Done')">Refund</button>
        <button onclick="send('save','Saved')">Save changes</button></div>"""
    body = """
page.click("#order-1041 > button:text-is('Save')")
page.click("css=#order-1042 button:has-text('Refund')")"""
    with Site({"/": page}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert done.returncode == 1 and site.writes == [{"to": "save"}], done.stderr
    assert """page.click('#order-1041 > button:text-is("Save changes")')""" in done.stderr


def test_pytest_leaves_a_wanted_failure_alone_and_knows_a_sessions_login(unstuck):
    home = "<button onclick=\"send('save','Saved')\">Save</button>"
    pages = {
        "/login": "<form method=post><label>User <input name=u></label><label>Key <input type=password name=p></label><button>Log in</button></form>",
        "POST /login": {"redirect": "/", "write": False},
        "/": [home, {"redirect": "/login"}, home],
        "/walled": home + WALL,
    }
    (unstuck.folder / "test_shop.py").write_text("""
import pytest
from playwright.sync_api import TimeoutError, expect

@pytest.fixture(scope="session")
def app(browser, base_url):
    page = browser.new_page(base_url=base_url)
    page.goto("/login")
    page.get_by_label("User").fill("ada")
    page.get_by_label("Key").fill("hunter2200")
    page.get_by_role("button").click()
    return page

def test_signed_in(app):
    expect(app.get_by_text("Save")).to_be_visible()

def test_lapsed(app):
    app.goto("/")
    app.get_by_role("button", name="Save").click()

def test_blocked(app):
    app.goto("/walled")
    with pytest.raises(TimeoutError):
        app.get_by_role("button", name="Save").click(timeout=2000)

@pytest.mark.no_unstuck
def test_unguarded(app):
    try:
        app.get_by_role("button", name="Save").click(timeout=2000)
    except TimeoutError:
        pass
""")
    with Site(pages) as site:
        done = execute(unstuck, "-m", "pytest", "--unstuck", "--base-url", site.url, python=True)
    assert "4 passed" in done.stdout and site.writes == [{"to": "save"}], done.stdout
    assert not find_leak("hunter2200", unstuck.folder / ".unstuck", done.stdout)
