import contextlib
import json
import os
import random
import signal
import time
from collections import Counter
from xml.etree import ElementTree

from fixtures.scenario import PASSWORD
from fixtures.site import Site

KILLS = 50
LOGIN = """<form method=post action=/login><label>User <input name=u></label>
    <label>Password <input type=password name=p></label><button>Log in</button></form>"""
SIGN_IN = '{fill: User, with: "${user}"}, {fill: Password, with: "${PASSWORD}"}, {click: Log in}'


def shop():
    def private(body):
        return {"when": {"in": "1"}, "body": body, "otherwise": {"redirect": "/login"}}

    form = "<form method=post action=/pay><label>Payee <input name=to_whom></label><button>Pay</button></form>"
    return {
        "/": private("<a href=/new>New payment</a>"),
        "/login": LOGIN,
        "POST /login": lambda request: {
            "write": False,
            "session": {"in": "1", "who": request.fields["u"]},
            "redirect": "/",
        },
        "/new": private(form),
        "POST /pay": {"redirect": "/paid", "delay": 0.03},
        "/paid": private("Payment made by {{session.who}}. <a href=/new>New payment</a>"),
    }


def payments(payees):
    each = '{click: New payment}, {fill: Payee, with: "${p}"}, {click: Pay, expect: Payment made}'
    return f"[{SIGN_IN}, {{for_each: {json.dumps(payees)}, as: p, steps: [{each}]}}]"


def logins(site):
    return [request.fields["u"] for request in site.requests if request.method == "POST" and request.path == "/login"]


def test_fifty_kills_repeat_no_write_and_lose_none_unreported(unstuck):
    """The test is also the operator: asked about a write in doubt, it looks at the server, as a person would."""
    chance, payees, kills, doubts = random.Random(4), [f"p{number}" for number in range(90)], 0, 0
    with Site(shop()) as site:
        task = unstuck.write(site, payments(payees))
        while True:
            paid_before, settled = len(site.writes), 0
            with unstuck.start(
                "run", task, "--var=user=ada", "--resume", "--operator=prompt", start_new_session=True
            ) as run:
                lines_left = chance.randint(1, 5) if kills < KILLS else -1
                for line in run.stderr:
                    settled += '"Pay"  resumed' in line
                    if "Did its write take effect?" in line:
                        doubts += 1
                        run.stdin.write("done\n" if paid_before > settled else "retry\n")
                        run.stdin.flush()
                    elif "What now?" in line:
                        run.kill()
                        raise AssertionError(line)
                    elif line.startswith("  ok") and (lines_left := lines_left - 1) == 0:
                        time.sleep(chance.uniform(0, 0.15))
                        with contextlib.suppress(ProcessLookupError):
                            os.killpg(run.pid, signal.SIGKILL)
                        break
            if run.returncode != -signal.SIGKILL:
                break
            kills += 1
            time.sleep(0.2)
        assert (run.returncode, kills) == (0, KILLS) and doubts
        assert unstuck("run", task, "--var=user=ada", "--resume").returncode == 0
    assert Counter(write["to_whom"] for write in site.writes) == Counter(payees)


def test_a_parked_run_is_finished_by_an_answer_on_the_command_line(unstuck):
    pages = {**shop(), "POST /pay": [{"status": 504, "body": "Gateway Time-out"}, {"redirect": "/paid"}]}
    with Site(pages) as site:
        task = unstuck.write(site, payments(["Ada", "Bo"]))
        parked = json.loads(unstuck("run", task, "--var=user=ada", "--operator=web", "--hold=0", "--json").stdout)
        assert parked["status"] == "needs_human" and f"unstuck answer {parked['run']}" in parked["reason"]
        assert not [f for f in unstuck.folder.rglob("*") if f.is_file() and PASSWORD.encode() in f.read_bytes()]
        assert unstuck("answer", parked["run"], "done").returncode == 0
        assert unstuck("answer", parked["run"], "retry").returncode == 2
    assert [write["to_whom"] for write in site.writes] == ["Ada", "Bo"]


def test_two_runs_of_one_job_cannot_overlap(unstuck):
    with Site({"/": "Hello"}) as site:
        task = unstuck.write(site, '[{wait: "${seconds}"}]')
        with unstuck.start("run", task, "--var=seconds=100") as first:
            try:
                assert any("goto" in line for line in first.stderr)
                second = unstuck("run", task, "--var=seconds=100")
                assert second.returncode == 2 and "already running" in second.stderr
                assert unstuck("run", task, "--var=seconds=0").returncode == 0
            finally:
                first.terminate()


def test_a_kept_login_is_private_belongs_to_one_user_and_is_renewed_when_it_lapses(unstuck):
    with Site(shop()) as site:
        task = unstuck.write(site, payments(["Ada"]))

        def run(user):
            done = unstuck("run", task, f"--var=user={user}", "--keep-login", "login.json")
            assert done.returncode == 0, done.stderr

        run("ada")
        run("ada")
        assert logins(site) == ["ada"] and (unstuck.folder / "login.json").stat().st_mode & 0o077 == 0
        run("bo")
        assert logins(site) == ["ada", "bo"]
        site.load({**shop(), "/new": [{"session": {"in": ""}, "redirect": "/login"}, shop()["/new"]]})
        run("bo")
        assert logins(site)[-1:] == ["bo"] and len(site.writes) == 1
    assert PASSWORD not in (unstuck.folder / "login.json").read_text()
    assert unstuck("run", task, "--var=user=bo", "--keep-login", task).returncode == 2


def test_junit_has_a_case_for_each_task(unstuck):
    with Site({"/": "<button onclick=\"alert('Error <&\\u0001>')\">Save</button>"}) as site:
        tasks = unstuck.write(site, "[{expect: Save}]", "good.yaml"), unstuck.write(site, "[{click: Save}]", "bad.yaml")
        unstuck("run", *tasks, "--junit", "out/results.xml")
    suite = ElementTree.parse(unstuck.folder / "out/results.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "Error <&" in suite.find("testcase[@name='bad']/failure").get("message")
