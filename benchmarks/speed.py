"""A healthy run of 120 actions, whole process, beside a bare Playwright script in the same browser."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from fixtures.site import Site
from unstuck.agent.browser.discovery import installed_browser

ROUNDS = 40
FORM = """<form onsubmit="event.preventDefault();send('save','Saved '+n.value,{n:n.value})">
<label>Name <input id=n></label>
<label>Size <select><option>Small<option>Large</select></label><button>Save</button></form>"""
ROWS = "".join(f"<tr><td>Order {n}<td>Customer {n}<td><button>Open {n}</button>" for n in range(1000))
PAGES = {"small form": FORM, "1,000 rows": f"{FORM}<table>{ROWS}</table>"}
BARE = """
import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=sys.argv[3] or None).new_page()
    page.goto(sys.argv[1])
    for n in range(int(sys.argv[2])):
        page.get_by_label("Name").fill(f"item-{n}.")
        page.get_by_label("Size").select_option(label="Large")
        page.get_by_role("button", name="Save", exact=True).click()
        page.get_by_text(f"Saved item-{n}.").wait_for()
"""
STEPS = [
    {"fill": "Name", "with": "${n}"},
    {"select": "Size", "option": "Large"},
    {"click": "Save", "expect": "Saved ${n}"},
]


def timed(command: list[str], site: Site, task: dict[str, object]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "task.json").write_text(json.dumps(task))
        written, began = len(site.writes), time.monotonic()
        subprocess.run(command, cwd=folder, check=True, capture_output=True, stdin=subprocess.DEVNULL)
        seconds = time.monotonic() - began
    assert len(site.writes) == written + ROUNDS
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--pairs", type=int, default=5, help="how many times to run each, in turn")
    pairs = parser.parse_args().pairs
    for name, page in PAGES.items():
        with Site({"/": page}) as site:
            items = [f"item-{n}." for n in range(ROUNDS)]
            task = {"start": site.url, "steps": [{"for_each": items, "as": "n", "steps": STEPS}]}
            bare = [sys.executable, "-c", BARE, site.url, str(ROUNDS), installed_browser() or ""]
            ours = [sys.executable, "-m", "unstuck", "run", "task.json"]
            times = [(timed(bare, site, task), timed(ours, site, task)) for _ in range(pairs)]
        theirs, mine = (median(column) for column in zip(*times, strict=True))
        print(f"{name}: Playwright {theirs:.2f} s, unstuck {mine:.2f} s, {mine / theirs:.2f} times")


if __name__ == "__main__":
    main()
