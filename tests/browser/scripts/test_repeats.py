"""A script cannot send a write again while it is in doubt."""

import pytest

from fixtures.guarded_scripts import execute, write
from fixtures.site import Site


def test_a_lost_reply_is_not_paid_again_by_a_retry_or_a_rerun(unstuck):
    pages = {
        "/": "<form method=post action=/pay><input name=n><button>Pay</button></form>",
        "POST /pay": {"status": 504, "body": "Gateway Time-out"},
    }
    body = """
for attempt in range(2):
    try:
        page.goto(sys.argv[1])
        page.fill("input", "40")
        page.click("button")
        page.get_by_text("Payment received").wait_for()
    except Error as error:
        print(error.status)"""
    with Site(pages) as site:
        first = execute(unstuck, script := write(unstuck.folder, body), site.url)
        assert first.stdout == "needs_human\n" * 2 and first.returncode == 1, first.stderr
        assert execute(unstuck, script, site.url).returncode == 3
    assert site.writes == [{"to": "pay", "n": "40"}]


def test_a_forms_own_resets_are_kept_and_no_page_or_key_repeats_a_write_in_doubt(unstuck):
    page = """<form onsubmit="event.preventDefault();send('pay','Paid',{n:n.value})"><input id=n>
        <select onchange="n.value=1"><option>Single<option>Case</select><button>Pay</button></form>"""
    body = """
for send in (lambda: page.click("button"), lambda: page.press("#n", "Enter"), lambda: page.click("button")):
    try:
        page.fill("#n", "10")
        page.select_option("select", "Case")
        send()
        expect(page.get_by_text("Paid")).to_be_visible(timeout=1000)
    except (Error, AssertionError):
        page = browser.new_page()
        page.goto(sys.argv[1])"""
    with Site({"/": page, "POST /pay": {"status": 504}}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert site.writes == [{"to": "pay", "n": "1"}], done.stderr


@pytest.mark.parametrize(("second", "sent"), [("Try again", ["a1"]), ("Pay b2", ["a1", "b2"])])
def test_a_write_in_doubt_is_known_under_a_new_key_and_another_rows_is_let_through(unstuck, second, sent):
    page = """<table><tr><td>Invoice a1<td><button onclick="pay('a1')">Pay a1</button><tr><td>Invoice b2<td><button onclick="pay('b2')">Pay b2</button></table>
        <button onclick="pay('a1')">Try again</button>
        <script>const pay = id => send('pay', 'Paid', {invoice: `7f3a9c04-${id}`, key: id == 'a1' ? crypto.randomUUID() : ''})</script>"""
    body = f"""
page.get_by_text("Pay a1").click()
print(page.get_by_role("alert").inner_text())
page.get_by_text("{second}").click()
page.wait_for_timeout(300)"""
    with Site({"/": page, "POST /pay": [{"status": 502, "body": "Error"}, {"status": 200}]}) as site:
        done = execute(unstuck, write(unstuck.folder, body), site.url)
    assert [each["invoice"][-2:] for each in site.writes] == sent, done.stderr
    assert ("is not sent again" in done.stderr) == (second == "Try again")
