import asyncio
import csv
import json
import os
import pty

from fixtures.site import Site
from unstuck.batch.rows import JobRows
from unstuck.batch.sites import Site as Limited
from unstuck.core.incident import Result

FORM = "<label>Name <input id=n></label><button id=go onclick=\"send('save','Saved',{n:n.value})\">Save</button>"
STEPS = '[{fill: Name, with: "${name}"}, {click: Save, expect: Saved}, {extract: said, from: {role: status}}]'


def rows(unstuck, *names):
    (unstuck.folder / "rows.csv").write_text("name\n" + "\n".join(names))
    return "--rows", "rows.csv"


def test_each_row_has_a_result_and_a_rerun_does_only_what_is_unfinished(unstuck):
    refusal = {"when": {"n": "bad"}, "status": 422, "refused": True, "body": "Error", "otherwise": "ok"}
    with Site({"/": FORM, "POST /save": refusal}) as site:
        command = ("run", unstuck.write(site, STEPS), *rows(unstuck, "a", "bad", "=1+1", "a"), "--workers", 3, "--json")
        first = unstuck(*command, "--results", "out.csv")
        assert sorted(each["n"] for each in site.writes) == ["=1+1", "a", "a"], first.stderr
        site.load({"/": FORM, "POST /save": "ok"})
        second = unstuck(*command, "--resume")
    statuses = [(each["row"]["name"], each["status"]) for each in map(json.loads, first.stdout.splitlines())]
    assert statuses == [("a", "passed"), ("bad", "failed"), ("=1+1", "passed"), ("a", "passed")]
    assert first.returncode == 1 and "only the 1 unfinished" in first.stderr
    table = list(csv.DictReader((unstuck.folder / "out.csv").read_text().splitlines()))
    assert [(each["name"], each["said"]) for each in table] == [
        ("a", "Saved"),
        ("bad", ""),
        ("'=1+1", "Saved"),
        ("a", "Saved"),
    ]
    assert (
        second.returncode == 0 and site.writes == [{"to": "save", "n": "bad"}] and second.stdout.count('Saved"}') == 4
    )


def test_many_jobs_with_one_problem_ask_once(unstuck):
    page = FORM.replace("id=go", "id=go disabled") + "<button onclick='go.disabled=false'>Take lease</button>"
    with Site({"/": page}) as site:
        command = ("run", unstuck.write(site, STEPS), *rows(unstuck, *"abcd"), "--workers", 3, "--operator", "prompt")
        done = unstuck(*command, answers="click: Take lease\n")
    assert done.returncode == 0 and done.stderr.count(" asks") == 1 and len(site.writes) == 4, done.stderr


def test_a_job_that_hangs_its_page_harms_no_other(unstuck):
    (unstuck.folder / "policy.toml").write_text("version = 1\nunresponsive_after = 5.0")
    with Site({"/": FORM + "<button onclick='for (;;);'>Pay</button>", "POST /save": {"delay": 9}}) as site:
        tasks = unstuck.write(site, "[{click: Pay, expect: Paid}]", "hangs.yaml"), unstuck.write(site, STEPS)
        done = unstuck("run", *tasks, "--workers", 2, "--var", "name=a", "--json", "--policy", "policy.toml")
    assert [each["status"] == "passed" for each in map(json.loads, done.stdout.splitlines())] == [False, True], (
        done.stderr
    )
    assert site.writes == [{"to": "save", "n": "a"}]


def test_a_site_that_is_down_is_paused_and_its_jobs_go_on_after(unstuck):
    (unstuck.folder / "policy.toml").write_text("version = 1\nremedies_per_step = 0")
    with Site({"/": [*[{"status": 503}] * 3, FORM]}) as site:
        done = unstuck(
            "run", unstuck.write(site, STEPS), *rows(unstuck, *"abcd"), "--workers", 3, "--policy", "policy.toml"
        )
    assert done.returncode == 0 and sorted(each["n"] for each in site.writes) == list("abcd"), done.stderr
    assert "are paused" in done.stderr and "is back" in done.stderr


def test_a_site_gets_so_many_at_once_and_so_many_a_minute():
    async def run_many(site):
        workers, now, most, starts = asyncio.Semaphore(8), [], [0], []

        async def job():
            async with site.turn(workers):
                now.append(starts.append(asyncio.get_running_loop().time()))
                most[0] = max(most[0], len(now))
                await asyncio.sleep(0.05)
                site.note(Result("passed"))
                now.pop()

        await asyncio.gather(*(job() for _ in range(6)))
        return most[0], starts[-1] - starts[0]

    assert asyncio.run(run_many(Limited(2, 0, 0, print)))[0] == 2
    assert asyncio.run(run_many(Limited(8, 600, 0, print)))[1] >= 0.49


def test_a_row_that_wrote_is_not_done_again_because_its_table_was_edited(unstuck):
    table = unstuck.folder / "rows.csv"
    lost = {"when": {"n": "b"}, "status": 504, "otherwise": "ok"}
    with Site({"/": FORM, "POST /save": lost}) as site:
        command = ("run", unstuck.write(site, STEPS), "--rows", table.name)
        table.write_text(before := "name,status\na,new\nb,new")
        assert "1 write in doubt" in unstuck(*command, "--results", "out.csv").stderr
        assert (unstuck.folder / "out.csv").read_text().startswith("name,status,said,status (result)")
        for flags, words in ((("--results", table.name), "replace the input"), (("--var", "name=z"), "--rows sets")):
            assert words in unstuck(*command, *flags).stderr and table.read_text() == before
        table.write_text("name,status,note\na,new,\nb,new,")
        assert [unstuck(*command, *flags).returncode for flags in ((), ("--resume",))] == [2, 2]
        table.write_text(f"{before}\nc,new")
        assert unstuck(*command, "--resume").returncode == 3
    assert [each["n"] for each in site.writes] == ["a", "b", "c"]


def test_jobs_that_are_named_alike_are_not_taken_for_each_other(unstuck):
    for place in ("eu", "us"):
        (unstuck.folder / place).mkdir()
    with Site({"/": FORM}) as site:
        eu, us = (
            unstuck.write(site, f"[{{fill: Name, with: {each}}}, {{click: Save}}]", f"{each}/pay.yaml")
            for each in ("eu", "us")
        )
        assert unstuck("run", eu, us).returncode == 0
        assert [unstuck("run", *tasks, "--resume").returncode for tasks in ([eu], [eu, us])] == [2, 2]
    assert [each["n"] for each in site.writes] == ["eu", "us"]
    masked = [JobRows("rows.csv", [{"KEY": key} for key in keys]).variables({}, ["KEY"]) for keys in ("x", "xy")]
    assert len({each.get("copy of the row") for rows in masked for each in rows}) == 3


def test_what_is_typed_before_a_question_is_shown_does_not_answer_it(unstuck):
    keyboard, terminal = pty.openpty()
    with Site({"/": FORM, "POST /save": {"status": 504}}) as site:
        os.write(keyboard, b"retry\n")
        with unstuck.start("run", unstuck.write(site, STEPS), "--var", "name=a", stdin=terminal) as run:
            assert any("Did its write take effect?" in line for line in run.stderr)
            os.write(keyboard, b"abort\n")
            run.communicate(timeout=60)
    assert run.returncode == 1 and len(site.writes) == 1
