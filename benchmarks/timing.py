"""Times a whole process, and reads its peak memory."""

from __future__ import annotations

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fixtures.processes import megabytes


class Timing(NamedTuple):
    seconds: float
    # Of the process itself, without the browser and Playwright's driver.
    megabytes: float
    output: str


def timed(command: Sequence[object], files: Mapping[str, str] | None = None, **options: object) -> Timing:
    """Run the command in a new folder that holds these files. It must succeed."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as out:
        for name, text in (files or {}).items():
            Path(folder, name).write_text(text)
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": subprocess.STDOUT}
        peak, began = 0.0, time.monotonic()
        with subprocess.Popen(list(map(str, command)), cwd=folder, **streams, **options) as process:
            while process.returncode is None:
                peak = max(peak, megabytes(process.pid, "VmHWM"))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.02)
        seconds = time.monotonic() - began
        out.seek(0)
        assert not process.returncode, out.read()[-2000:]
        return Timing(seconds, peak, out.read())
