"""Work items, night after night. Each run is judged by what reached the server."""

import asyncio
import csv
import json
import os
import random
import signal
import time
from collections import Counter
from contextlib import closing

import pytest

from fixtures.inprocess import ScriptedOperator
from fixtures.leaks import find_leak
from fixtures.scenario import PASSWORD
from fixtures.site import Site
from unstuck.agent.browser.launcher import Launcher
from unstuck.core.errors import SetupError, TaskError
from unstuck.job.preparation import prepare
from unstuck.job.runner import run_task
from unstuck.options import Options

FORM = """<form method=post action=/book><label>Parcel <input name=n></label>
    <label><input type=checkbox name=rush> Rush</label><button>Book</button></form>"""
BOOK = '{goto: /}, {fill: Parcel, with: "${row.id}"}, {click: Book, expect: Booked, timeout: 3}'
SIGN = "{click: Sign, expect: Signed, timeout: 3}"
NO = {"refused": True, "status": 422, "body": "<p role=alert>No such street</p>"}
LOST = {"status": 504, "body": "<h1>504 Gateway Time-out</h1>"}
LOGIN = """<form method=post action=/login><label>User <input name=u></label>
    <label>Password <input type=password name=p></label><button>Log in</button></form>"""
SIGN_IN = '{fill: User, with: ada}, {fill: Password, with: "${PASSWORD}"}, {click: Log in}'


def depot(**replies):
    """`replies` are those for the parcels that are not simply booked."""
    sign = "<form method=post action=/sign><input type=hidden name=n value={{session.n}}><button>Sign</button></form>"
    return {
        "/": FORM,
        "POST /book": lambda request: replies.get(n := request.fields["n"], {"redirect": "/ok", "session": {"n": n}}),
        "/ok": "Booked as <b>R-{{session.n}}</b>" + sign,
        "POST /sign": "Signed",
    }


def loop(steps=BOOK, more="on_error: next", file="rows.csv", key='key: "${row.id}", '):
    return f'{{for_each: "{file}", as: row, {key}{more + ", " if more else ""}steps: [{steps}]}}'


def written(site, to="book"):
    return [write["n"] for write in site.writes if write["to"] == to]


def states(result):
    return [(item["key"], item["status"]) for item in result.items]


@pytest.fixture(scope="module")
def browser():
    with closing(asyncio.Runner()) as runner:
        yield runner, (launcher := Launcher())
        runner.run(launcher.close())


@pytest.fixture
def site():
    with Site(depot()) as site:
        yield site


@pytest.fixture
def night(browser, site, unstuck):
    """Runs steps on rows, in the folder of the `unstuck` command."""

    def run(steps, rows="id\nA\nB\nC", db="cases.db", vars=None, **options):
        folder = unstuck.folder
        (folder / "rows.csv").write_text(rows)
        (folder / "policy.toml").write_text("version = 1\nstep_timeout = 4\nconfirm_timeout = 1\nfailed_items = 3")
        task = folder / unstuck.write(site, f"[{steps}]")
        names = {"PASSWORD": PASSWORD, **(vars or {})}
        options = Options(names, folder / db, home=folder / ".unstuck", policy=folder / "policy.toml", **options)
        return browser[0].run(run_task(prepare(task, options), browser[1]))

    return run


def test_a_refused_item_is_reported_and_alone_tried_again(night, site, unstuck):
    steps = loop(BOOK + ", {extract: receipt, all: {css: b}, to: receipts.json}", "on_error: next, results: out.csv")
    site.pages = depot(B=NO)
    first = night(steps + ", {say: after}")
    assert (first.status, states(first)) == ("failed", [("A", "done"), ("B", "failed"), ("C", "done")])
    assert "No such street" in first.items[1]["reason"] and "1 of 3 items failed" in first.reason
    site.pages = depot()
    second = night(steps, "ID,note\nB,\nA,old\nC,old")
    assert second.passed and not second.warnings and written(site) == ["A", "C", "B"]
    rows = list(csv.DictReader((unstuck.folder / "out.csv").read_text().splitlines()))
    assert [(row["ID"], row["receipt"], row["status"], row["run"]) for row in rows] == [
        ("B", '["R-B"]', "done", second.run),
        ("A", '["R-A"]', "done", first.run),
        ("C", '["R-C"]', "done", first.run),
    ]
    assert json.loads((unstuck.folder / "receipts.json").read_text()) == ["R-B", "R-A", "R-C"]


def test_without_on_error_a_failure_stops_the_run_and_the_rest_are_pending(night, site):
    site.pages = depot(B=NO)
    assert states(night(loop(more=""))) == [("A", "done"), ("B", "failed"), ("C", "pending")]
    site.pages = depot()
    assert night(loop(more=""), resume=True).passed and night(loop(more=""), fresh=True).passed
    assert written(site) == ["A", "B", "C"]


def test_neither_the_file_nor_the_database_is_part_of_a_key(night, site, unstuck):
    (unstuck.folder / "tuesday.csv").write_text("id,kg\n42,9\n43,1")
    steps = loop(file="${file}")
    assert night(steps, "id,kg\n0042,3", vars={"file": "rows.csv"}).passed
    second = night(steps, vars={"file": "tuesday.csv"}, db="elsewhere/cases.db")
    assert second.passed and written(site) == ["0042", "43"]
    assert len(second.warnings) == 1 and 'kg was "3" and is "9"' in second.warnings[0]
    assert night(steps, "id\n43", vars={"file": "rows.csv"}).passed and len(site.writes) == 2


def test_a_variable_that_the_steps_use_counts_as_a_cell(night):
    steps = loop(BOOK + ', {say: "${month}"}')
    assert night(steps, "id\nA", vars={"month": "May"}).passed
    assert 'was "May" and is "June"' in night(steps, "id\nA", vars={"month": "June"}).warnings[0]


def test_an_item_goes_on_after_the_write_that_it_made(night, site):
    site.pages["POST /sign"] = [NO, "Signed"]
    site.pages["POST /book"] = lambda request: {"redirect": f"/ok?n={request.fields['n']}"}
    site.pages["/ok"] = depot()["/ok"].replace("session.n", "field.n")
    assert states(night(loop(f"{BOOK}, {SIGN}"), "id\nA\nB")) == [("A", "failed"), ("B", "done")]
    edited = night(loop(f"{BOOK.replace('click: Book', 'click: {role: button}')}, {SIGN}"), "id\nA")
    assert "has changed since" in edited.items[0]["reason"]
    assert night(loop(f"{BOOK}, {SIGN}"), "id\nC\nA\nB\nD").passed
    assert (written(site), written(site, "sign")) == (["A", "B", "C", "D"], ["B", "C", "A", "D"])


def test_a_doubt_holds_its_item_until_a_person_settles_it(night, site, unstuck):
    site.pages = depot(A=LOST, C=LOST)
    first = night(loop(more=""))
    assert (first.status, states(first)) == ("needs_human", [("A", "in_doubt"), ("B", "done"), ("C", "in_doubt")])
    assert [each["item"] for each in first.in_doubt] == [{"id": "A"}, {"id": "C"}]
    site.pages = depot()
    without_them = night(loop(more=""), "id\nD")
    assert without_them.passed and len(without_them.warnings) == 2
    again = night(loop(more=""), fresh=True)
    assert again.status == "needs_human" and "504" in again.items[0]["reason"]
    assert "is done" in unstuck("items", "settle", "A", "done").stdout
    assert "is pending" in unstuck("items", "settle", "C", "retry", "--task", "task.yaml").stdout
    assert unstuck("items", "settle", "B", "retry").returncode == 2
    listed = json.loads(unstuck("items", "list", "--json", "--status", "done").stdout)
    assert [each["key"] for each in listed] == ["B", "D", "A"]
    assert night(loop(more="")).passed and written(site) == ["A", "B", "C", "D", "C"]
    assert unstuck("items", "forget", "--all").returncode == 2 and unstuck("items", "forget", "B").returncode == 0
    assert night(loop(more="")).passed and written(site)[5:] == ["B"]


def test_an_item_that_is_settled_half_way_goes_on_from_there(night, site, unstuck):
    steps = loop(f'{BOOK}, {{goto: "/ok?n=${{row.id}}"}}, {SIGN}')
    site.pages = depot(A=LOST) | {"/ok": depot()["/ok"].replace("session.n", "field.n")}
    assert night(steps, "id\nA").status == "needs_human"
    assert "goes on after" in unstuck("items", "settle", "A", "done").stdout
    assert night(steps, "id\nA").passed and (written(site), written(site, "sign")) == (["A"], ["A"])


def test_an_operator_or_confirm_settles_a_doubt_in_the_next_run(night, site):
    site.pages = depot(A=LOST, B=LOST) | {"/list": {"status": 500, "body": "Oops"}}
    confirmed = loop(BOOK[:-1] + ', confirm: {at: /list, text: "Parcel ${row.id}"}}')
    assert night(loop(), "id\nA").status == "needs_human"
    assert night(loop(), "id\nA", operator=ScriptedOperator("done")).passed
    site.pages["/list"] = ["Nothing yet", {"status": 500, "body": "Oops"}]
    assert states(night(confirmed, "id\nB")) == [("B", "in_doubt")]
    site.pages["/list"] = "Parcel B"
    assert night(confirmed, "id\nB").passed and written(site) == ["A", "B"]


def test_the_next_item_starts_on_the_loops_page_with_nothing_left_in_its_form(night, site):
    form = FORM.replace("method=post action=/book", "id=f hidden onsubmit=\"sendForm(event,'book','Booked')\"")
    site.pages = {"/": f"<button onclick='f.hidden=false'>New booking</button>{form}", "POST /book": [NO, "{}"]}
    rush = '{if: {same: ["${row.rush}", y]}, then: [{check: Rush}]}'
    steps = "{click: New booking}, " + loop(f"{rush}, {BOOK.removeprefix('{goto: /}, ')}")
    assert states(night(steps, "id,rush\nA,y\nB,n")) == [("A", "failed"), ("B", "done")]
    assert site.writes == [{"n": "B", "to": "book"}]


def test_a_site_that_is_down_is_not_asked_for_each_item(night, site):
    site.pages["/"] = [FORM, FORM, {"status": 503, "body": "<h1>Service Unavailable</h1>"}]
    result = night(loop())
    assert "the site is down" in result.reason and states(result)[2] == ("C", "pending")


def test_a_run_of_new_failures_stops_the_loop_and_old_ones_do_not(night, site):
    site.pages, rows = depot(A=NO, B=NO, C=NO, D=NO), "id\nA\nB\nC\nD\nE"
    first = night(loop(), rows)
    assert "3 items in a row" in first.reason and states(first)[3:] == [("D", "pending"), ("E", "pending")]
    assert states(night(loop(), rows))[4] == ("E", "done")


def test_a_rejected_password_is_not_tried_for_the_next_item(night, site):
    site.pages |= {"/login": LOGIN, "POST /login": {"status": 401, "body": f"<p role=alert>Wrong password</p>{LOGIN}"}}
    result = night(loop(f"{{goto: /login}}, {SIGN_IN}, {BOOK}"))
    assert states(result)[1] == ("B", "pending") and len(site.writes) == 1


def test_an_empty_cell_and_a_soft_failure_are_the_items_own(night, site):
    steps = loop('{expect: "${row.sign}", soft: true, timeout: 0.3}, {goto: /}')
    result = night(steps, "id,sign\nA,\nB,Nowhere\nC,Parcel")
    assert states(result) == [("A", "failed"), ("B", "failed"), ("C", "done")] and "empty" in result.items[0]["reason"]


def test_a_write_that_is_put_off_is_awaited_before_its_item_counts_as_done(night, site):
    later = "flash('Booked'); setTimeout(n => send('book', 'Sent', {n}), 1500, n.value)"
    site.pages = {"/": f'<label>Parcel <input id=n></label><button onclick="{later}">Book</button>', "POST /book": NO}
    result = night(loop(), "id\nA")
    assert states(result) == [("A", "failed")] and "422" in result.reason


def test_without_a_key_resume_does_the_failed_items_and_reads_again(night, site):
    site.pages = depot(B=NO) | {"/count": lambda request: f"<p id=c>{len(site.writes)}</p>"}
    steps = loop(key="") + ", {goto: /count}, {extract: count, from: {css: '#c'}}"
    assert night(steps).outputs == {"count": "2"}
    site.pages["POST /book"] = depot()["POST /book"]
    second = night(steps, resume=True)
    assert second.passed and second.outputs == {"count": "3"} and written(site) == ["A", "C", "B"]


def test_a_dry_run_skips_what_is_done_and_marks_nothing(night, site):
    assert night(loop(), "id\nA").passed
    dry = night(loop(), dry_run=True)
    assert dry.passed and states(dry) == [("A", "done"), ("B", "held"), ("C", "held")]
    assert night(loop()).passed and written(site) == ["A", "B", "C"]


def test_each_keyed_loop_has_its_own_keys_and_keeps_its_place(night, site):
    second = loop(f"{{goto: /ok}}, {SIGN}")
    assert night(f"{loop()}, {second}", "id\nA").passed and len(site.writes) == 2
    with pytest.raises(TaskError, match="was keyed loop 2"):
        night(second, "id\nA")


def test_a_key_that_an_outer_loop_repeats_for_another_record_is_refused(night, site):
    inner = loop(BOOK + ', {say: "${depot}"}')
    with pytest.raises(TaskError, match="that of two items"):
        night(f"{{for_each: [north, south], as: depot, steps: [{inner}]}}", "id\nA")
    assert written(site) == ["A"]


def test_an_item_that_an_outer_loop_meets_twice_is_tried_once(night, site):
    site.pages = depot(A=NO)
    assert states(night(f"{{repeat: [{loop()}], times: 2}}", "id\nA")) == [("A", "failed")] * 2
    assert sum(each.path == "/book" for each in site.requests) == 1


def test_a_kill_during_a_click_that_only_opens_a_form_needs_no_person(site, unstuck):
    form = FORM.replace("<form", "<form id=f hidden")
    site.pages["/"] = f"<button onclick=\"fetch('/form').then(() => f.hidden = false)\">Create new</button>{form}"
    site.pages["/form"] = [{"delay": 5, "body": "ok"}, "ok", {"delay": 5, "body": "ok"}, "ok"]
    task = unstuck.write(site, f"[{loop(BOOK.replace('/}', '/}, {click: Create new, expect: Rush}'))}]")
    (unstuck.folder / "rows.csv").write_text("id\nA\nB\nC")
    # The first kill comes before the step has ever been verified, and the second after.
    for clicks in (1, 3):
        with unstuck.start("run", task, start_new_session=True) as run:
            while sum(each.path == "/form" for each in site.requests) < clicks and run.poll() is None:
                time.sleep(0.02)
            os.killpg(run.pid, signal.SIGKILL)
    assert unstuck("run", task).returncode == 0 and written(site) == ["B", "A", "C"]


def test_a_login_with_a_code_on_its_second_page_is_kept_renewed_and_let_through_a_dry_run(night, site, unstuck):
    def private(reply):
        return {"when": {"in": "2"}, **reply, "otherwise": {"write": False, "redirect": "/login"}}

    def logins():
        return [each.path for each in site.requests if each.method == "POST" and each.path != "/book"]

    site.pages |= {
        "/": private({"body": FORM}),
        "/login": LOGIN,
        "POST /login": {"write": False, "session": {"in": "1"}, "redirect": "/code"},
        "/code": "<form method=post action=/code><label>Code <input name=c></label><button>Verify</button></form>",
        "POST /code": {"write": False, "session": {"in": "2"}, "redirect": "/"},
    }
    steps = f'{SIGN_IN}, {{fill: Code, with: "${{totp:PASSWORD}}"}}, {{click: Verify}}, {loop()}'
    options = {"vars": {"PASSWORD": "JBSWY3DPEHPK3PXP"}, "keep_login": unstuck.folder / "login.json"}
    assert states(night(steps, "id\nA", dry_run=True, **options)) == [("A", "held")]
    site.pages["POST /book"] = [{"write": False, "session": {"in": ""}, "redirect": "/login"}, depot()["POST /book"]]
    assert night(steps, "id\nA", **options).passed and written(site) == ["A"]
    assert logins() == ["/login", "/code"] * 2


def test_confirm_is_not_believed_of_an_accepted_write_nor_where_another_item_could_show(night, site):
    steps = loop(BOOK[:-1] + ', confirm: {at: /list, text: "${row.firm}"}}')
    site.pages = depot(A=NO, C="Thank you") | {"/list": lambda request: "Firms: " + "Acme " * ("B" in written(site))}
    rows = "id,firm\nA,Acme\nB,Acme\nC,Zeta"
    for _ in range(2):
        assert states(night(steps, rows)) == [("A", "failed"), ("B", "done"), ("C", "in_doubt")]
    assert written(site) == ["B", "C"]


def test_a_link_that_acts_is_not_followed_again_for_a_later_failure(night, site):
    site.pages = {
        "/": "<a href=/approve?n=7>Approve</a>",
        "/approve": {"write": True, "redirect": "/ok"},
        "/ok": "Fine",
    }
    steps = loop("{goto: /}, {click: Approve}, {expect: Stamped, timeout: 0.3}")
    assert not night(steps, "id\nA").passed
    site.pages["/ok"] = "Stamped"
    assert night(steps, "id\nA").passed and written(site, "approve") == ["7"]


def test_a_password_in_a_row_is_never_stored_or_reported(night, site, unstuck):
    site.pages["/"] = FORM.replace("<button>", "<label>Password <input type=password></label><button>")
    steps = loop(BOOK.replace("{click", '{fill: Password, with: "${row.pw}"}, {click'), "results: out.csv")
    for _ in range(2):
        result = night(steps, "id,pw\nA,Tr0ub4dor-xyz")
        assert result.passed and not result.warnings, result.reason
    (unstuck.folder / "rows.csv").unlink()
    assert not find_leak("Tr0ub4dor-xyz", unstuck.folder, str(result))


def test_a_key_that_is_added_after_a_doubt_does_not_send_it_again(night, site):
    site.pages, options = depot(A=LOST), {"vars": {"row": {"id": "A"}}}
    assert night(BOOK, **options).in_doubt
    with pytest.raises(SetupError, match="changed since"):
        night(BOOK, key="A", resume=True, **options)
    assert written(site) == ["A"]


def test_another_task_of_the_same_name_does_not_take_its_items_for_its_own(night, site, unstuck):
    assert night(loop(), "id\nA").passed
    (unstuck.folder / "sign").mkdir()
    other = unstuck.write(site, f"[{loop(SIGN, file='../rows.csv')}]", "sign/task.yaml")
    assert "a `name` of its own" in unstuck("run", other).stderr


def test_a_task_file_is_one_job_from_any_folder(night, site, unstuck):
    site.pages = depot(A=LOST)
    assert night(loop(key="", more=""), "id\nA").status == "needs_human"
    other = night(loop(key="", more=""), "id\nA", db="other/cases.db")
    assert other.status == "needs_human" and other.in_doubt and written(site) == ["A"]
    with unstuck.start("run", unstuck.write(site, "[{wait: 100}]", "long.yaml")) as first:
        try:
            assert any("goto" in line for line in first.stderr)
            assert "already running" in unstuck("run", "long.yaml", "--db", "other/cases.db").stderr
        finally:
            first.terminate()


def test_a_loop_that_writes_without_a_key_is_said_to(night, site):
    site.pages["/"], notes = FORM.replace(">Book<", ">Weiter so<"), []
    assert night(loop(BOOK.replace("Book,", "Weiter so,"), "", key=""), "id\nA\nB", listeners=[notes.append]).passed
    assert sum("has no `key`" in each.get("text", "") for each in notes) == 1


def test_rows_with_a_key_share_one_login_and_are_done_once(site, unstuck):
    private = {"when": {"in": "1"}, "body": FORM, "otherwise": {"redirect": "/login"}}
    entry = {"/": private, "/login": LOGIN, "POST /login": {"write": False, "session": {"in": "1"}, "redirect": "/"}}
    site.pages = depot(B=NO, C=LOST) | entry
    task = unstuck.write(site, f"[{SIGN_IN}, {BOOK}]")
    command = "run", task, "--rows=rows.csv", "--key=id", "--keep-login=login.json", "--results=out.json"
    (unstuck.folder / "rows.csv").write_text("id,kg\nA,1\nB,1\nC,1")
    assert unstuck(*command).returncode == 3
    site.pages = depot() | entry
    (unstuck.folder / "rows.csv").write_text("id,kg\nC,2\nB,2\nA,2\nD,2")
    second = unstuck(*command)
    assert second.returncode == 3 and 'kg was "1" and is "2"' in second.stderr
    rows = json.loads((unstuck.folder / "out.json").read_text())
    assert [row["status"] for row in rows] == ["needs_human", "passed", "passed", "passed"]
    assert written(site) == ["A", "C", "B", "D"]
    assert sum(each.method == "POST" and each.path == "/login" for each in site.requests) == 1


def test_two_runs_with_the_same_rows_share_them(site, unstuck):
    task, parcels = unstuck.write(site, f"[{loop(file='${file}')}]"), [f"P{number}" for number in range(6)]
    for name in "ab":
        (unstuck.folder / f"{name}.csv").write_text("\n".join(["id", *parcels]))
    runs = [unstuck.start("run", task, f"--var=file={name}.csv", f"--db={name}/cases.db") for name in "ab"]
    errors = [run.communicate(timeout=150)[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0] and sorted(written(site)) == parcels, errors


def test_the_same_command_after_each_kill_writes_each_item_once(site, unstuck):
    """`benchmarks/items.py` does this at full size, in a real app."""
    chance, parcels = random.Random(2), [f"P{number}" for number in range(6)]
    site.pages["/list"] = lambda request: "".join(f"<p>Parcel {n}." for n in written(site)) + "<p>End"
    task = unstuck.write(site, "[" + loop(BOOK[:-1] + ', confirm: {at: /list, text: "Parcel ${row.id}."}}') + "]")
    (unstuck.folder / "rows.csv").write_text("\n".join(["id", *parcels]))
    (unstuck.folder / "policy.toml").write_text("version = 1\nconfirm_timeout = 0.5")
    for _ in range(3):
        with unstuck.start("run", task, "--policy=policy.toml", start_new_session=True) as run:
            if any('fill "Parcel"' in line and line.startswith("  ok") for line in run.stderr):
                time.sleep(chance.uniform(0, 0.3))
                os.killpg(run.pid, signal.SIGKILL)
        time.sleep(0.2)
    assert unstuck("run", task, "--policy=policy.toml").returncode == 0
    assert Counter(written(site)) == Counter(parcels)
