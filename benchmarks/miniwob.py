"""MiniWoB++ with `do`, against the endpoint that UNSTUCK_MODEL names. It needs: pip install --no-deps miniwob"""

from __future__ import annotations

import argparse
import json
import os
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

from unstuck import run

# Lift the pages' ten-second limit, which would only measure the endpoint's speed.
START = "core.EPISODE_MAX_TIME = 1e6; Math.seedrandom(${seed}); core.startEpisodeReal(); return core.getUtterance()"
STEPS = [
    {"script": f"const said = (() => {{ {START} }})(); return said.utterance ?? said", "as": "goal"},
    {"do": "${goal}", "expect": {"script": "WOB_DONE_GLOBAL && WOB_RAW_REWARD_GLOBAL > 0"}},
]
# The tasks that clicking and typing can solve.
USUAL = (
    "click-test click-button click-link click-dialog click-checkboxes click-option click-tab click-collapsible "
    "choose-list enter-text enter-password login-user focus-text search-engine social-media email-inbox"
)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.miniwob", description=__doc__)
    parser.add_argument("names", nargs="*", default=USUAL.split(), help="pages, or `all`")
    parser.add_argument("--seeds", type=int, default=5)
    given, package = parser.parse_args(), find_spec("miniwob")
    if not package or not package.origin or not os.environ.get("UNSTUCK_MODEL"):
        parser.error("set UNSTUCK_MODEL, and run: pip install --no-deps miniwob")
    pages = Path(package.origin).with_name("html")
    names = sorted(each.stem for each in pages.glob("miniwob/*.html")) if given.names == ["all"] else given.names
    server, solved = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=pages)), 0
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["UNSTUCK_HOME"], task = folder, Path(folder, "task.json")
        for name in names:
            task.write_text(
                json.dumps(
                    {
                        "name": name,
                        "start": f"http://127.0.0.1:{server.server_port}/miniwob/{name}.html",
                        "steps": STEPS,
                    }
                )
            )
            # Without cases, each episode is the model's own work.
            results = [
                run(task, {"seed": str(seed)}, db=Path(folder, "cases.db"), without="cases")
                for seed in range(given.seeds)
            ]
            solved += (passed := sum(each.passed for each in results))
            print(f"{name}: {passed}/{given.seeds}, {sum(each.usage['calls'] for each in results)} calls", flush=True)
    print(f"{os.environ['UNSTUCK_MODEL']}: {solved} of {len(names) * given.seeds} episodes solved")


if __name__ == "__main__":
    main()
