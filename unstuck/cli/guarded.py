"""What `unstuck exec` does, once its flags are known."""

from __future__ import annotations

import gc
import json
from collections.abc import Iterable
from dataclasses import replace

from unstuck.api import Settings, options_of, with_page
from unstuck.cli.output import offer_heals, report
from unstuck.scripts.entry import execute
from unstuck.scripts.script import InDoubt, Script
from unstuck.terminal import Terminal


def run_script(command: list[str], settings: Settings, allow: Iterable[str] = (), *, as_json: bool = False) -> int:
    """Returns the exit code."""
    # Spare the garbage collector a pass over these modules at exit. The script's own objects are still collected.
    gc.freeze()
    options = replace(options_of({}, settings).anchored(), listeners=[Terminal(alerts_only=True)])
    with with_page(options, watch=settings.get("watch", False)) as options:
        try:
            code = execute(script := Script(command, options, allow), command)
        except InDoubt as error:
            report(error)
            return 3
        except KeyboardInterrupt:
            return 130
    for result in script.results:
        offer_heals(result)
        if as_json:
            print(json.dumps(result.to_dict()))
    return code
