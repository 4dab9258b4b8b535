"""A separate process that kills a hung run and closes its record. It reads only heartbeats."""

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
    """Each heartbeat gives the timeout in seconds, and the location of the run's record and ledger."""
    # Ctrl-C reaches the whole process group, but the run must still be watched while it cleans up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    beats, silent, last = queue.Queue[str | None](), 0, None
    threading.Thread(target=_listen, args=(beats,), daemon=True).start()
    # Count one-second timeouts rather than clock time, so that a suspended machine does not look like a hang.
    while not last or not last["folders"] or silent < last["within"]:
        try:
            if (line := beats.get(timeout=1)) is None:
                return
            silent, last = 0, json.loads(line)
        except queue.Empty:
            silent += 1
    from unstuck.runs.rescue import close_record

    # Suspend the run now and kill it last, so that its record is complete by the time it exits.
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
