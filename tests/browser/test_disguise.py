"""With plain Playwright: each disguise changes what the browser sends, and the site still records the same writes."""

import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from fixtures.mutations import apply
from fixtures.reference import open_browser
from fixtures.scenario import Run, Scenario, Truth
from fixtures.site import Site

PAGES = {
    "/": """<button onclick="send('pay','Paid',{sum:'7'.repeat(200)})">Pay</button>
        <form method=post action=/keep><button formaction=/file name=how value=now>File</button></form>""",
    "POST /file": "Filed",
}
SCENARIO = Scenario("two-writes", "One write by script and one by form.", [Run(PAGES, [], Truth())])


def click_both(disguise):
    """What the browser sent, as (type, path), what the site recorded, and the seconds that each click took."""
    sent, seconds = [], []
    with open_browser() as browser, Site(PAGES, disguise=disguise) as site:
        page = browser.new_page()
        page.on("request", lambda r: r.method == "POST" and sent.append((r.resource_type, urlsplit(r.url).path)))
        page.on("websocket", lambda socket: socket.on("framesent", lambda _: sent.append(("frame", None))))
        page.goto(site.url)
        for button, message in (("Pay", "Paid"), ("File", "Filed")):
            began = time.monotonic()
            page.get_by_role("button", name=button).click()
            page.get_by_text(message).wait_for()
            seconds.append(time.monotonic() - began)
        return sent, site.writes, seconds


@pytest.mark.parametrize(
    ("kinds", "sent_as"),
    [(["paths", "beacon"], "ping"), (["one-path", "socket"], "frame"), (["one-path", "late"], "fetch")],
)
def test_a_disguised_write_keeps_its_name(kinds, sent_as):
    disguise = apply(SCENARIO, kinds, 0).disguise
    # Playwright's sync API needs a thread with no other event loop.
    with ThreadPoolExecutor(1) as thread:
        sent, writes, seconds = thread.submit(click_both, disguise).result()
    scripted_path = None if sent_as == "frame" else disguise.paths["/pay"]
    assert sent == [(sent_as, scripted_path), ("document", disguise.paths["/file"])]
    assert {(write["to"], write.get("sum") or write["how"]) for write in writes} == {
        ("pay", "7" * 200),
        ("file", "now"),
    }
    assert len(writes) == 2
    assert min(seconds) >= disguise.delay_ms / 1000
