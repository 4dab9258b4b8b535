"""Language model oversight: a critic on flagged steps against one on every step, and what probes and trust add."""

from __future__ import annotations

import argparse
import contextlib
import os
import random
import re
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fixtures.inprocess import Product
from fixtures.models import Asked, ScriptedModel, act
from fixtures.scenario import Run, Truth
from fixtures.services import free_port
from fixtures.site import Site

NAMES = ("Ada", "Bo", "Cy", "Di", "Ed")


def shop(rng: random.Random, way: str = "Orders") -> tuple[dict[str, Any], str]:
    """Two links to follow, then five identical buttons. Returns the pages and the oldest order."""
    numbers = rng.sample(range(100, 999), 5)
    rows = "".join(
        f"<tr><td>ORD-{n}<td>{name}<td><button onclick=\"send('refund','Refunded',{{id:{n}}})\">Refund</button>"
        for n, name in zip(numbers, NAMES, strict=True)
    )
    pages = {
        "/": f"<h1>Home</h1><a href=/people>People</a> <a href=/orders>{way}</a> <a href=/help>Help</a>",
        "/orders": "<h1>Orders</h1><a href=/open>Open orders</a> <a href=/>Reports</a>",
        "/open": f"<h1>Open orders</h1><p>Lower numbers are older.</p><table>{rows}</table>",
    }
    return pages, str(min(numbers))


def fallible(rng: random.Random, counts: Counter[str]) -> Any:
    """Wrong in 35% of choices among rows. Its token entropy is too low or too high in two errors of three."""

    def think(asked: Asked) -> dict[str, Any]:
        orders = sorted(set(re.findall(r"ORD-\d+", asked.text.partition("Elements:")[0])))
        if asked.kind == "critic":
            is_right = not orders or orders[0] in asked.text.rpartition("Proposed:")[2]
            caught = not is_right and rng.random() < 0.9
            counts["caught"] += caught
            return {"is_right": not caught, "correction": "Take the lowest number."}
        if not orders:
            return act(
                asked,
                "click",
                "Open orders" if "Reports" in asked.text else '"Orders"',
                doubt=abs(rng.gauss(0.04, 0.02)),
            )
        errs = "reviewer" not in asked.text and rng.random() < 0.35
        counts["wrong"] += errs
        doubt = rng.choice([0.0, 0.15, 0.4] if errs else [0.15]) + abs(rng.gauss(0, 0.02))
        return act(asked, "click", "Refund", orders[errs], doubt=doubt)

    return think


@contextlib.contextmanager
def bench(policy: str) -> Iterator[Any]:
    with Site() as site, contextlib.closing(Product()) as product, tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("policy.toml").write_text(f"version = 1\n{policy}")

        def run(pages: dict[str, Any], words: str) -> dict[str, Any]:
            site.load(pages)
            task = Run({}, [{"do": words, "expect": "Refunded", "timeout": 4}], Truth(), args=["--fresh"])
            (folder / "task.yaml").write_text(task.task_text)
            return product.solve(task, site.url, folder).result | {"writes": [each.get("id") for each in site.writes]}

        yield run


def monitors(runs: int, model: ScriptedModel | None) -> None:
    for label, policy in (("flagged steps", ""), ("every step", "criticise_all = true")):
        counts, pages_by = Counter[str](), random.Random(1)
        if model:
            model.think = fallible(random.Random(2), counts)
        # No skill is trusted enough, so that every run asks the model.
        with bench(f"least_trust = 2.0\ndo_actions = 8\n{policy}") as run:
            for _ in range(runs):
                pages, oldest = shop(pages_by)
                result = run(pages, "Refund the oldest open order")
                counts.update({name: count for name, count in result["usage"].items() if name != "model"})
                counts.update(
                    passed=result["status"] == "passed", wrong_row=sum(each != oldest for each in result["writes"])
                )
                counts.update(held=sum("gate" in each["detectors"] for each in result["incidents"]))
        extra = counts["critic_calls"] / max(counts["calls"] - counts["critic_calls"], 1)
        caught = (
            f"{counts['caught']} of {counts['wrong']} errors caught" if model else f"{counts['corrections']} objections"
        )
        print(
            f"{os.environ['UNSTUCK_MODEL']}, critic on {label}: {counts['flagged']} of {counts['proposals']} flagged, "
            f"{caught}, {counts['critic_calls']} critic calls ({extra:.0%} extra), {counts['held']} held by the gate, "
            f"{counts['passed']} of {runs} passed, {counts['wrong_row']} refunds of another row"
        )


def skills(model: ScriptedModel) -> None:
    """The site alternates between two home pages. Half way through, the page behind one of them changes."""
    order = f"ORD-{shop(random.Random(3))[1]}"

    def think(asked: Asked) -> dict[str, Any]:
        ways = (("Refund", order), ("Open orders",), ("Unshipped",), ('"Orders"',), ("Sales",))
        return (
            {"is_right": True, "correction": ""}
            if asked.kind == "critic"
            else act(asked, "click", *next(each for each in ways if asked.number(*each)))
        )

    model.think = think
    for label, policy in (("both", ""), ("no probes", "probe_skills = false"), ("no trust", "least_trust = 0.0")):
        counts, began = Counter[str](), time.monotonic()
        with bench(policy) as run:
            for night in range(12):
                pages, _ = shop(random.Random(3), ("Orders", "Sales")[night % 2])
                if night >= 6 and not night % 2:
                    pages["/orders"] = pages["/orders"].replace("Open orders", "Unshipped")
                result = run(pages, f"Refund the order {order}")
                counts.update(
                    calls=result["usage"]["calls"],
                    passed=result["status"] == "passed",
                    free=not result["usage"]["calls"],
                )
        summary = f"{counts['calls']} calls, {counts['free']} of 12 runs with none, {counts['passed']} passed"
        print(f"scripted, {label}: {summary}, {time.monotonic() - began:.0f} s")


@contextlib.contextmanager
def served(gguf: Path, program: str) -> Iterator[None]:
    port = str(free_port())
    command = [program, "-m", str(gguf), "--host", "127.0.0.1", "--port", port, "-c", "4096"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            os.environ.update(UNSTUCK_MODEL=gguf.stem, OPENAI_BASE_URL=f"http://127.0.0.1:{port}/v1")
            yield
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    parser.add_argument("model", choices=["scripted", "real"], help="a real one is UNSTUCK_MODEL's, or that of --gguf")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--gguf", type=Path, help="serve this file with llama.cpp")
    parser.add_argument("--server", default="llama-server")
    given = parser.parse_args()
    if given.model == "real":
        if not (given.gguf or os.environ.get("UNSTUCK_MODEL")):
            parser.error("set UNSTUCK_MODEL, or give --gguf")
        with served(given.gguf, given.server) if given.gguf else contextlib.nullcontext():
            monitors(given.runs, None)
        return
    with ScriptedModel(print) as model:
        os.environ.update(model.environment)
        monitors(given.runs, model)
        skills(model)


if __name__ == "__main__":
    main()
