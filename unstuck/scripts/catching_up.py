"""Brings a guarded run's history up to date with what happened to its page while the guard was not looking."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Any

from unstuck.agent.browser.session import Interrupted
from unstuck.agent.history import Arrival
from unstuck.agent.world import World
from unstuck.engine.interpreter import Interpreter
from unstuck.scripts.bridge import awaitable
from unstuck.scripts.script import Script

_LOGIN = "_unstuck_login"
_LOADS = ("reload", "go_back", "go_forward", "set_content")


def keep_login(world: World, page: Any) -> None:
    vars(page)[_LOGIN] = world.history.login


def restore_login(world: World, page: Any, script: Script) -> None:
    """A page from a session-scoped fixture signs in once, but gets a new guard in each test."""
    if login := vars(page).get(_LOGIN):
        world.history.login = login
        world.gate.admit(login.start)
        for action in login.actions:
            script.hide_secrets(action.step)
            world.redactor.add((action.step.value or "") * (action.element.type == "password"))


def forget_readings(world: World) -> None:
    """For when the script's own code may have changed any field."""
    for action in world.history.held:
        action.reading = None


async def catch_up(interpreter: Interpreter, page: Any, unguarded: set[str]) -> None:
    """Updates the history for a change of tab, and for whatever the script's unguarded calls did."""
    world = interpreter.run.world
    is_elsewhere = world.session.tabs[-1:] != [awaitable(page)]
    world.session.switch_to(awaitable(page))
    if not world.history.checkpoint.url or unguarded:
        world.gate.admit(page.url)
    if not unguarded:
        with contextlib.suppress(Interrupted):
            if is_elsewhere and not (view := await world.look()).loading and view.doc != world.history.checkpoint.doc:
                world.history.follow(Arrival.at(view))
        return
    interpreter.disown_writes()
    if "clear_cookies" in unguarded:
        world.history.login = None
    with contextlib.suppress(Interrupted):
        view = await world.look()
        if view.doc != world.history.checkpoint.doc or unguarded & set(_LOADS):
            world.history.follow(replace(Arrival.at(view), doc=""))
            world.history.checkpoint.doc = view.doc
    forget_readings(world)
    world.history.checkpoint.replayable &= unguarded <= set(_LOADS) - {"set_content"}
