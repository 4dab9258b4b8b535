"""The usual size and ten times it: steps, writes, cases, nodes, requests, CSV rows and work items."""

from __future__ import annotations

import argparse
import contextlib
import json
import tempfile
import time
from pathlib import Path
from statistics import fmean

from benchmarks.timing import timed
from benchmarks.workloads import form_beside, nodes
from fixtures.processes import UNSTUCK
from fixtures.site import Site
from unstuck.recovery.cases import Case, CaseBase, Problem
from unstuck.recovery.storage.store import Store

# Each message replaces the last, so that the page does not grow with the run.
_ONE_MESSAGE = "<script>const add = flash; flash = text => { q('[role=status]')?.remove(); add(text) }</script>"
_CACHED_SVG = {"Content-Type": "image/svg+xml", "Cache-Control": "max-age=3600"}


def run(task: dict[str, object], **files: str) -> str:
    timing = timed([*UNSTUCK, "run", "task.json", "--json"], {"task.json": json.dumps(task), **files})
    result = json.loads(next(line for line in timing.output.splitlines() if line.startswith('{"')))
    seconds = [step["seconds"] * 1000 for step in result["steps"][1:]]
    tenth = max(3, len(seconds) // 10)
    ends = f"{fmean(seconds[:tenth]):.1f} ms a step in the first tenth, {fmean(seconds[-tenth:]):.1f} in the last"
    return f"{timing.seconds:.1f} s, {timing.megabytes:.0f} MB, {ends}"


def with_steps(count: int) -> str:
    with form_beside(_ONE_MESSAGE, rounds=count // 3 + 1) as work:
        summary = run(work.as_task())
        assert work.take_writes() == work.expected_writes
    return summary


def with_writes(count: int) -> str:
    """A loop of work items, each of which fills a form and saves it."""
    table = "name\n" + "".join(f"Customer {n}.\n" for n in range(count))
    steps = [{"fill": "Name", "with": "${item.name}"}, {"click": "Save", "expect": "Saved ${item.name}"}]
    with form_beside(_ONE_MESSAGE) as work:
        loop = {"for_each": "rows.csv", "key": "${item.name}", "steps": steps}
        summary = run({"start": work.url, "steps": [loop]}, **{"rows.csv": table})
        assert work.take_writes() == count
    return summary


def with_nodes(count: int) -> str:
    with form_beside(nodes(count), rounds=5) as work:
        return run(work.as_task())


def with_rows(count: int, **loop: str) -> str:
    """The loop's step does not touch the page, so that only the cost of a row is measured."""
    table = "name,town\n" + "".join(f"Customer {n},Town {n % 90}\n" for n in range(count))
    steps = [{"for_each": "rows.csv", **loop, "steps": [{"set": "last", "to": "${item.name}"}]}]
    with form_beside("") as work:
        return run({"start": work.url, "steps": steps}, **{"rows.csv": table})


def with_items(count: int) -> str:
    return with_rows(count, key="${item.name}")


def with_requests(count: int) -> str:
    """Each page has 49 images, and each second step writes."""
    images = "".join(f"<img src=/{n}.svg width=9>" for n in range(49))
    page = f"""{images}<a href=/>Next</a><button onclick="send('save','Saved')">Save</button>"""
    image = {"body": "<svg xmlns='http://www.w3.org/2000/svg'/>", "headers": _CACHED_SVG}
    with Site({"/": page, **{f"/{n}.svg": image for n in range(49)}}) as site:
        steps = [{"click": "Save", "expect": "Saved"}, {"goto": "/"}]
        return run({"start": site.url, "steps": [{"for_each": list(range(count // 50)), "steps": steps}]})


def with_cases(count: int) -> str:
    problems = [Problem(f"https://{n % 50}.example", f"click {n}", "covered", "overlay") for n in range(count)]
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Store(Path(folder, "cases.db"))) as store:
        (base := CaseBase(store)).add(Case(each, "dismiss_blocker", successes=1, used_at=1e9) for each in problems)
        began = time.monotonic()
        for problem in problems[:100]:
            base.retrieve(problem)
            base.retain(problem, "dismiss_blocker", {}, True, 0.1)
        return f"{(time.monotonic() - began) * 10:.1f} ms to retrieve and retain"


SIZES = {
    "steps": (with_steps, 1000),
    "writes": (with_writes, 300),
    "cases": (with_cases, 10_000),
    "nodes": (with_nodes, 20_000),
    "requests": (with_requests, 1200),
    "rows": (with_rows, 10_000),
    "items": (with_items, 1000),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of: {', '.join(SIZES)}")
    for name in parser.parse_args().parts or SIZES:
        measure, usual = SIZES[name]
        for count in (usual, usual * 10):
            print(f"{count:,} {name}: {measure(count)}", flush=True)


if __name__ == "__main__":
    main()
