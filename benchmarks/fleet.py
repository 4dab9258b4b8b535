"""Batch and fleet benchmarks: throughput and memory against plain Playwright, a long batch, and worker failures."""

from __future__ import annotations

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from fixtures import services
from fixtures.chaos import run_chaos
from fixtures.processes import UNSTUCK, descendants, is_alive, megabytes, start_time_of
from fixtures.site import Site
from unstuck.agent.browser.discovery import installed_browser

PAGE = "<label>Name <input id=n></label><button onclick=\"send('save','Saved',{n:n.value})\">Save</button>"
TASK = 'start: ${base}/\nsteps: [{fill: Name, with: "${name}"}, {click: Save, expect: Saved}]'
BARE = """
import asyncio, sys
from playwright.async_api import async_playwright
async def main(url, jobs, workers, program):
    async with async_playwright() as playwright:
        browser, names = await playwright.chromium.launch(executable_path=program or None), iter(range(int(jobs)))
        async def work():
            for name in names:
                page = await browser.new_page()
                await page.goto(url)
                await page.get_by_label("Name").fill(str(name))
                await page.get_by_role("button", name="Save").click()
                await page.get_by_text("Saved").wait_for()
                await page.close()
        await asyncio.gather(*(work() for _ in range(int(workers))))
asyncio.run(main(*sys.argv[1:]))
"""


def measured(jobs: int, workers: int, *, bare: bool) -> tuple[float, list[tuple[float, float]], int]:
    """Return the seconds taken, memory samples (Python alone, whole process tree), and the leaked process count."""
    with Site({"/": PAGE}) as site, tempfile.TemporaryDirectory() as folder:
        Path(folder, "task.yaml").write_text(TASK)
        Path(folder, "rows.csv").write_text("name\n" + "".join(f"{n}\n" for n in range(jobs)))
        ours = [*UNSTUCK, "run", "task.yaml", "--rows=rows.csv", f"--workers={workers}", f"--var=base={site.url}"]
        theirs = [sys.executable, "-c", BARE, site.url, str(jobs), str(workers), installed_browser() or ""]
        samples, seen, began = [], set(), time.monotonic()
        with subprocess.Popen(
            theirs if bare else ours, cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while process.poll() is None:
                family = [process.pid, *descendants(process.pid)]
                samples.append((megabytes(process.pid, "VmRSS"), sum(map(megabytes, family))))
                seen.update((pid, start_time_of(pid)) for pid in family)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(1)
        seconds = time.monotonic() - began
        assert not process.returncode and len({each["n"] for each in site.writes}) == len(site.writes) == jobs
    time.sleep(1)
    return seconds, samples, sum(is_alive(pid) and start_time_of(pid) == birth for pid, birth in seen)


def report_rate(jobs: int) -> None:
    for workers in (1, 2, 4, 8):
        for bare in (True, False):
            seconds, samples, _ = measured(jobs, workers, bare=bare)
            peak, name = max(whole for _, whole in samples), "Playwright" if bare else "unstuck"
            memory = f"{peak:.0f} MB, {peak / workers:.0f} MB a job"
            print(f"{workers} at once, {name}: {jobs / seconds * 60:.0f} jobs a minute, {memory}", flush=True)


def report_long(jobs: int) -> None:
    seconds, samples, left = measured(jobs, 4, bare=False)
    fifths = [samples[len(samples) * n // 5 : len(samples) * (n + 1) // 5] for n in range(5)]
    for column, name in enumerate(("Python", "with the browser")):
        peaks = [round(max(each[column] for each in part)) for part in fifths]
        print(f"{name}, the peak in each fifth: {peaks} MB")
    print(f"{jobs} jobs in {seconds:.0f} s, {left} processes left behind")


def report_chaos(jobs: int) -> None:
    invoices = [f"INV-{n:04}" for n in range(jobs)]
    with services.postgres() as db, services.temporal() as address, tempfile.TemporaryDirectory() as folder:
        report = run_chaos(Path(folder), address, db, invoices, workers=3, every=15, max_faults=99)
    print(f"{dict(Counter(each['status'] for each in report.results))}, {report.paid.total()} payments")
    slowest = max(report.takeovers, default=0)
    print(f"{report.kills} kills, {report.freezes} freezes, the slowest takeover in {slowest:.0f} s")
    print("\n".join(report.faults(invoices)) or "No repeated write, no lost job, and every doubt reported.")


# Each report, with its default number of jobs.
REPORTS = {"rate": (report_rate, 40), "long": (report_long, 1000), "chaos": (report_chaos, 200)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fleet", description=__doc__)
    parser.add_argument("what", choices=list(REPORTS))
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    report, default_jobs = REPORTS[given.what]
    report(given.jobs or default_jobs)


if __name__ == "__main__":
    main()
