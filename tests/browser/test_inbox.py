"""Every write in doubt is in the inbox, can be settled there once, and is then not sent again."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from fixtures.site import Site
from fixtures.viewer import result_of, running
from unstuck.core.incident import Result
from unstuck.core.redaction import Redactor
from unstuck.runs.archive import Archive
from unstuck.runs.record import Record

FORM = """<form method=post action=/pay><label>Payee <input name=payee></label><button>Pay</button></form>
    <button onclick="send('close','Closed')">Close the day</button>"""
PAY = '{fill: Payee, with: "${item}"}, {click: Pay, expect: Paid, timeout: 1}'
LOST, PAID = {"status": 504, "body": "Gateway Timeout"}, f"Paid {FORM}"
ADA, BO = ({"to": "pay", "payee": name} for name in ("Ada", "Bo"))


def loop(keys=""):
    return f"[{{for_each: [Ada, Bo], {keys}steps: [{PAY}]}}]"


def post(address, path, **body):
    request = Request(f"{address}api/{path}", json.dumps(body).encode(), {"Content-Type": "application/json"})
    try:
        return urlopen(request).status, ""
    except HTTPError as error:
        return error.code, error.read().decode()


def test_a_killed_runs_write_is_shown_settled_and_its_job_finished(unstuck, page):
    with Site({"/": FORM, "POST /pay": [{"delay": 5, "body": PAID}, PAID]}) as site:
        with unstuck.start("run", unstuck.write(site, loop())) as process:
            while not site.writes:
                time.sleep(0.01)
            process.kill()
        with running(unstuck, "serve", "--port", "0") as (_, address):
            page.goto(address)
            card = page.get_by_role("region", name="task")
            for text in ("ItemAda", "Payee: Ada", f"POST {site.url}/pay", time.strftime("%Y-%m-%d")):
                expect(card).to_contain_text(text)
            expect(card.get_by_role("img", name="The form as it was sent")).to_contain_text("Ada")
            expect(card.get_by_role("link", name=site.url)).to_have_attribute("href", f"{site.url}/")
            run = card.get_by_role("link", name="Open the run").get_attribute("href")
            card.get_by_role("button", name="retry").click()
            card.get_by_role("button", name="after all").click()
            expect(card).to_contain_text("settled as “done”")
            card.get_by_role("button", name="Go on with the job").click()
            expect(page.get_by_text("Nothing needs a person")).to_be_visible()
            page.goto(address + run)
            expect(page.get_by_text("Settled", exact=True)).to_be_visible()
            page.get_by_role("region", name="Result").get_by_role("link").click()
            expect(page.get_by_text("Passed", exact=True)).to_be_visible()
    assert site.writes == [ADA, BO]


@pytest.mark.parametrize(("keys", "word"), [("", "done"), ("", "retry"), ('key: "${item}", on_error: next, ', "done")])
def test_of_two_operators_one_settles_and_the_next_plain_run_respects_that(unstuck, keys, word):
    with (
        Site({"/": FORM, "/pay": FORM, "POST /pay": [PAID, LOST, PAID]}) as site,
        running(unstuck, "serve", "--port", "0") as (_, address),
    ):
        assert unstuck("run", task := unstuck.write(site, loop(keys)), "--db", "elsewhere.db").returncode == 3
        (card,) = json.load(urlopen(f"{address}api/inbox"))["cards"]
        assert post(address, "inbox/settle", id=card["id"], text="yes")[0] == 409
        with ThreadPoolExecutor() as both:
            replies = sorted(both.map(lambda _: post(address, "inbox/settle", id=card["id"], text=word), range(2)))
        assert [status for status, _ in replies] == [200, 409] and "someone else" in replies[1][1]
        assert unstuck("run", task, "--db", "elsewhere.db").returncode == 0
        assert json.load(urlopen(f"{address}api/inbox"))["cards"] == []
    assert site.writes == [ADA, BO, *[BO] * (word == "retry")]


def test_of_two_answers_to_a_live_run_one_counts(unstuck):
    with Site({"/": FORM, "POST /pay": [PAID, LOST, PAID]}) as site:
        with running(unstuck, "run", unstuck.write(site, loop()), "--operator=web", "--json") as (process, address):
            while not (cards := json.load(urlopen(f"{address}api/inbox"))["cards"]):
                time.sleep(0.1)
            path, serial = f"runs/{cards[0]['run']}/answer", cards[0]["serial"]
            with ThreadPoolExecutor() as both:
                done, retry = both.map(lambda word: post(address, path, serial=serial, text=word), ("done", "retry"))
            assert sorted([done[0], retry[0]]) == [200, 409] and "someone else" in done[1] + retry[1]
            assert result_of(process)["status"] == "passed"
    assert site.writes == [ADA, BO, *[BO] * (retry[0] == 200)]


def test_an_answer_that_was_not_carried_out_is_dropped_and_another_word_is_refused(unstuck):
    with Site({"/": FORM, "POST /pay": [PAID, LOST, PAID]}) as site:
        task = unstuck.write(site, loop() + " # PASSWORD")
        assert unstuck("run", task, "--operator=web", "--hold=0").returncode == 3
        refused = unstuck("answer", "last", "yes")
        assert refused.returncode == 2 and "done, retry or abort" in refused.stderr
        failed = unstuck("answer", "last", "retry", env={"PASSWORD": ""})
        assert failed.returncode == 2 and "dropped" in failed.stderr
        assert len(Archive(unstuck.folder / ".unstuck").runs()) == 1
        done = unstuck("run", task, "--resume", "--operator=prompt", answers="done")
        assert done.returncode == 0 and "values: Payee: Bo" in done.stderr
    assert site.writes == [ADA, BO]


def test_a_parked_run_stays_in_view_behind_hundreds_of_newer_ones(unstuck, page):
    with Site({"/": FORM, "POST /pay": [PAID, LOST]}) as site:
        unstuck("run", unstuck.write(site, loop('key: "${item}", ')), "--operator=web", "--hold=0")
    for number in range(320):
        record = Record(unstuck.folder / ".unstuck", Redactor())
        record.add("started", version=1, run=record.id, task=f"night {number % 25}", job=str(number % 25), outline=[])
        record.close(Result("passed", task=f"night {number % 25}", warnings=["Read 2 rows"] * (number == 7)))
    with running(unstuck, "serve", "--port", "0") as (_, address):
        page.goto(address)
        expect(page.get_by_role("heading", level=1)).to_have_text("Inbox: 1 waiting")
        page.get_by_role("link", name="Runs").click()
        expect(page.get_by_role("region").first).to_contain_text("1 waiting")
        page.get_by_role("link", name="Next").click()
        expect(page.get_by_role("region")).to_have_count(6)
        page.get_by_label("Status").select_option("With warnings")
        expect(page.get_by_role("region")).to_have_text([re.compile("^night 7")])
        page.get_by_label("Status").select_option("Every status")
        page.get_by_label("Filter the runs").fill("task")
        expect(page.get_by_role("region")).to_have_count(1)
        page.get_by_role("link", name="task").click()
        page.get_by_text("Items: 1 in doubt, 1 done").click()
        page.get_by_text("Writes: the latest 2").click()
        expect(page.get_by_role("row", name="Payee: Bo")).to_contain_text("Unknown")
