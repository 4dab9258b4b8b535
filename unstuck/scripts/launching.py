"""Adjusts the browsers and contexts that a script opens under `exec` or pytest."""

from __future__ import annotations

from collections.abc import Coroutine, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

from unstuck.agent.browser.connections import NO_HTTP2, has_own_routes, machine_has_proxy, open_relayed, without_reuse
from unstuck.agent.browser.discovery import installed_browser
from unstuck.agent.browser.processes import LEAN_FEATURES
from unstuck.scripts import internals
from unstuck.scripts.bridge import awaitable
from unstuck.scripts.calls import Call
from unstuck.scripts.registry import registry

# With these a script chooses how to reach a site, and the relay would override that.
_ROUTING_OPTIONS = ("proxy", "client_certificates")
# The browsers that were launched here and connect directly. One that a script connects to may be on another machine.
_relayable: WeakSet[Any] = WeakSet()


def on_launch(call: Call) -> Coroutine[Any, Any, Any] | None:
    if not registry.script:
        return None
    # By then the driver has been told to launch.
    internals.loop_of(call.owner).call_later(0.01, registry.script.get_ready)
    if call.owner.name != "chromium":
        return None
    given, changes = call.arguments, dict[str, Any]()
    # Fall back on an installed browser if Playwright's own Chromium was never downloaded.
    if not (given.get("executable_path") or given.get("channel") or Path(call.owner.executable_path).exists()):
        changes["executable_path"] = installed_browser()
    flags = list(given.get("args") or ())
    if given.get("headless") is not False and not (flags or given.get("ignore_default_args")):
        flags.append(LEAN_FEATURES)
    can_relay = not (registry.script.policy.fresh_connections or machine_has_proxy() or _routes_itself(given))
    changes["args"] = flags if can_relay else [*flags, NO_HTTP2]
    if call.name == "launch_persistent_context":
        return _open_context(call, can_relay, **changes)

    async def launch() -> Any:
        browser = await call.as_written(**changes)
        if can_relay:
            _relayable.add(browser)
        return browser

    return launch()


def on_new_context(call: Call) -> Coroutine[Any, Any, Any] | None:
    if not registry.script:
        return None
    return _open_context(call, call.owner in _relayable and not _routes_itself(call.arguments))


def _open_context(call: Call, can_relay: bool, **changes: Any) -> Coroutine[Any, Any, Any]:
    if not can_relay:
        return call.as_written(**changes, **without_reuse(call.arguments.get("extra_http_headers")))
    is_page = call.name == "new_page"
    return open_relayed(partial(call.as_written, **changes), lambda made: awaitable(made.context if is_page else made))


def _routes_itself(options: Mapping[str, Any]) -> bool:
    flags = options.get("args") or ()
    return any(map(options.get, _ROUTING_OPTIONS)) or has_own_routes(" ".join(flags))
