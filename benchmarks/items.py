"""Enters a workbook's rows in Roundup by one command, which is killed again and again, and counts what was written."""

from __future__ import annotations

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import openpyxl

from fixtures.apps import roundup
from fixtures.apps.instance import Instance, end_process_group
from fixtures.apps.judge import read_rows
from fixtures.apps.proxy import Fault, Relay
from fixtures.apps.trials import staged

TASK = Path(__file__).parents[1] / "fixtures/apps/items/report-issues.yaml"
# Roundup refuses an issue whose watcher is not one of its users.
USERS, NOBODY = ("joe", "ann", "admin"), "zed"
REFUSED_ONE_IN, LAPSE_EVERY = 25, 10


def write_workbook(path: Path, count: int, chance: random.Random) -> dict[str, bool]:
    """Returns each issue's title, and whether its row is good."""
    refused, titles = set(chance.sample(range(count), max(1, count // REFUSED_ONE_IN))), {}
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["Harbour inspection"])
    sheet.append([])
    sheet.append(["Finding", "Summary", "Priority", "Watcher"])
    for number in range(count):
        finding, summary = f"F{number + 1:04}", f"{chance.choice(['Loose', 'Rusty', 'Missing'])} bollard"
        watcher = NOBODY if number in refused else chance.choice(USERS)
        sheet.append([finding, summary, chance.choice(["bug", "urgent", "wish"]), watcher])
        titles[f"{finding} {summary}"] = number not in refused
    book.save(path)
    return titles


def start(folder: Path, instance: Instance) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "unstuck", "run", TASK.name, "--json", f"--var=base={instance.public_url}"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": (folder / "result.json").open("w"), "stderr": subprocess.PIPE}
    environment = os.environ | {"PASSWORD": instance.password}
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, start_new_session=True, **pipes)


def kill_later(run: subprocess.Popen[str], items: int, chance: random.Random) -> bool:
    """At any moment of an item, once this many are done. Every other kill is aimed at the write."""
    aimed = chance.random() < 0.5
    for line in run.stderr:
        items -= line.rstrip().endswith('": done')
        if items <= 0 and (not aimed or (line.startswith("  ok") and "Nosy List" in line)):
            time.sleep(chance.uniform(0, 0.8 if aimed else 1.5))
            end_process_group(run.pid)
            return True
    return False


def keys_in_doubt(folder: Path) -> set[str]:
    command = [sys.executable, "-m", "unstuck", "items", "list", "--json", "--status=in_doubt"]
    return {item["key"] for item in json.loads(subprocess.check_output(command, cwd=folder))}


def lapse_at_next_write(relay: Relay) -> None:
    relay.fault, relay.fired = Fault("lapsed-session", r"POST /issue"), False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="work in this folder, and keep it")
    options = parser.parse_args()
    chance, tally, began = random.Random(options.seed), Counter[str](), time.monotonic()
    with staged(roundup.APP) as stage, stage.opened() as relay, tempfile.TemporaryDirectory() as name:
        (folder := options.keep or Path(name)).mkdir(exist_ok=True)
        shutil.copy(TASK, folder)
        titles = write_workbook(folder / "findings.xlsx", options.rows, chance)
        doubted = set[str]()
        per_run = max(1, round(0.75 * options.rows / max(1, options.kills)))
        for number in range(options.kills + 2):
            if number % LAPSE_EVERY == 1:
                lapse_at_next_write(relay)
            with start(folder, stage.instance) as run:
                killed = number < options.kills and kill_later(run, chance.randint(1, 2 * per_run - 1), chance)
                run.stderr.read()
            tally.update(runs=1, kills=killed, lapses=number % LAPSE_EVERY == 1 and relay.fired)
            doubted |= keys_in_doubt(folder)
        result = json.loads((folder / "result.json").read_text())
        query = "select _title from _issue where _title like 'F0%'"
        written = read_rows(stage.instance.data / roundup.APP.database, [query])
    reported = {item["key"]: item["status"] for item in result["items"]}
    tally["rows that a kill left in doubt"] = len(doubted)
    tally["good rows"] = sum(titles.values())
    tally["good rows written once"] = sum(written[title] == 1 for title in titles if titles[title])
    tally["written twice, or wrongly"] = sum(count - titles.get(title, False) for title, count in written.items())
    tally["wrongly reported"] = sum(reported[title[:5]] != ("done" if titles[title] else "failed") for title in titles)
    print(*(f"{count:5} {what}" for what, count in tally.items()), f"{time.monotonic() - began:5.0f} s", sep="\n")
    is_whole = tally["good rows written once"] == tally["good rows"]
    return int(not is_whole or bool(tally["written twice, or wrongly"] or tally["wrongly reported"]))


if __name__ == "__main__":
    sys.exit(main())
