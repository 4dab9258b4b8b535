"""The tactic for each strategy of `recovery/strategies.toml`."""

from __future__ import annotations

from unstuck.agent.tactics import (
    blockers,
    enable_control,
    forage,
    guessing,
    onward,
    place,
    refresh,
    reveal,
    site_state,
    substitution,
    vision,
    waiting,
    writes,
)
from unstuck.agent.tactics.remedy import Tactic

TACTICS: dict[str, Tactic] = {
    "wait": waiting.wait,
    "outwait": waiting.outwait,
    "dismiss_blocker": blockers.dismiss_blocker,
    "relocate": substitution.relocate_target,
    "try_controls": guessing.try_controls,
    "vision": vision.read_screen,
    "reveal": reveal.reveal,
    "tick_box": enable_control.tick_box,
    "retype": enable_control.retype,
    "scroll_through": enable_control.scroll_through,
    "restore_values": place.restore_values,
    "redo_previous": place.redo_previous,
    "refresh": refresh.refresh,
    "retreat": refresh.retreat,
    "clear_state": site_state.clear_state,
    "restart_browser": place.restart_browser,
    "sign_in": place.sign_in,
    "click_again": writes.click_again,
    "resend": writes.resend,
    "confirm_write": writes.confirm_write,
    "move_on": onward.move_on,
    "forage": forage.forage,
}
