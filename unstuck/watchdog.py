"""A second process that ends a run which hangs, and closes its record. It reads heartbeats and nothing else."""

from __future__ import annotations

import json
import os
import queue
import signal
import sys
import threading


def _listen(beats: queue.Queue[str | None]) -> None:
    for line in sys.stdin:
        beats.put(line)
    beats.put(None)


def watch(pid: int) -> None:
    """Each beat says how many seconds of silence to allow, and where the run's record and ledger are."""
    # Ctrl-C reaches the whole group, and the run is still to be watched while it cleans up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    beats, silent, last = queue.Queue[str | None](), 0, None
    threading.Thread(target=_listen, args=(beats,), daemon=True).start()
    # Silence is counted in turns and not by the clock, so that a suspended machine is not taken for a hang.
    while not last or not last["folders"] or silent < last["within"]:
        try:
            if (line := beats.get(timeout=1)) is None:
                return
            silent, last = 0, json.loads(line)
        except queue.Empty:
            silent += 1
    from unstuck.runs.rescue import close_record

    # The run is frozen first and killed last, so that whoever waits for it finds its record whole.
    if hasattr(signal, "SIGSTOP"):
        os.kill(pid, signal.SIGSTOP)
    try:
        for folder in last["folders"]:
            result = close_record(
                folder, last["db"], f"the watchdog ended the run after {silent} s with no sign of life"
            )
            print(f"{result['status']}: {result['reason']}", file=sys.stderr, flush=True)
            if last["json"]:
                print(json.dumps(result), flush=True)
    finally:
        os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        os._exit(0)


if __name__ == "__main__":
    watch(int(sys.argv[1]))
