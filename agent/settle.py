"""After an action: takes a look, and says whether the page or a write is still under way."""

from __future__ import annotations

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import NAVIGATING, Trouble
from unstuck.agent.verify.held import held_back
from unstuck.agent.verify.writes import judge_writes, may_write_by_get
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.outgoing import SOCKET, Outgoing
from unstuck.core.safety.replies import Outcome
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.trace import Symptom

# What pointer.js reports of a click that did not reach its element.
_MISSES = {"none": Symptom.COVERED, "stale": Symptom.BUSY, "slipped": Symptom.BUSY}


async def settle(world: World, progress: Progress) -> Trouble | None:
    """None once the action can be judged."""
    if not progress.step.resend:
        _note_once_only(world, progress)
    if world.session.network.navigating:
        judge_writes(world, progress)
        return _write_pending(progress) or NAVIGATING
    view = progress.caller and await progress.caller.early_view(progress)
    progress.note_view_after(view or await world.look(progress.condition, progress.goal.path, after_action=True))
    if progress.view.landed == "missed":
        progress.note_swallowed()
    if progress.on_same_page:
        _note_activity(world, progress)
    if not progress.step.resend:
        _note_once_only(world, progress)
    judge_writes(world, progress)
    if trouble := _missed_click(progress):
        if not progress.wrote:
            world.cancel_dispatch(progress, WriteEvent.DISPROVE)
        return trouble
    if progress.made.confirmed:
        return None
    if trouble := _write_pending(progress):
        return trouble
    return held_back(world, progress) or (NAVIGATING if _is_in_transition(world, progress) else None)


def _note_activity(world: World, progress: Progress) -> None:
    view, dispatch, network = progress.view, progress.made, world.session.network
    network.note_idle_polls(dispatch.mark, view.earlier_polls)
    network.note_polls(dispatch.mark, view.polls, view.flushes, view.tally["writes"])
    if dispatch.unseen_write:
        return
    if view.socket_sends and progress.traits.triggers:
        world.session.firewall.log.add(dispatch.permit, Outgoing(SOCKET, view.socket_sends[0]))
        progress.note_unseen_write()
    elif _reports_success(progress) and may_write_by_get(world, progress):
        progress.note_unseen_write()


def _reports_success(progress: Progress) -> bool:
    added = progress.view.added
    return len(added) <= 2 and any(len(line) < 80 and lexicon.says(line, "success") for line in added)


def _note_once_only(world: World, progress: Progress) -> None:
    """With `resend: false` any request counts as a write, and recovery may not make it again."""
    if requests := [each for each in world.session.network.since(progress.made.mark) if each.kind != "noise"]:
        world.session.firewall.once_only_urls.add(requests[0].url)
        progress.note_unseen_write()


def _missed_click(progress: Progress) -> Trouble | None:
    view, dispatch = progress.view, progress.made
    seen = f"the click did not reach {progress.element}"
    # A press that was swallowed did nothing, whatever else the page was doing just then.
    if dispatch.was_swallowed:
        return Trouble(Symptom.COVERED, seen, definite=dispatch.wrote)
    if view.landed not in _MISSES or dispatch.wrote or dispatch.stored or view.leaving or dispatch.permit.held:
        return None
    return Trouble(_MISSES[view.landed], seen)


def _write_pending(progress: Progress) -> Trouble | None:
    verdict = progress.made.verdict
    return Trouble(Symptom.WRITE_PENDING, verdict.reason, working=True) if verdict.outcome is Outcome.PENDING else None


def _is_in_transition(world: World, progress: Progress) -> bool:
    session, view = world.session, progress.view
    blank = view.url == "about:blank" and progress.made.age < 1 and not view.size and not progress.on_same_page
    # A download begins as a navigation does.
    leaving = view.leaving and not session.downloads
    return view.loading or leaving or blank or session.network.navigating or _is_unreported(world, progress)


def _is_unreported(world: World, progress: Progress) -> bool:
    """The page knows of a request or a tab a moment before the browser reports it."""
    session, tally, dispatch = world.session, progress.view.tally, progress.made
    writes = sum(each.method != "GET" for each in session.network.since(dispatch.mark))
    tab_missing = tally["tabs"] > session.tabs_opened - dispatch.tabs and not session.downloads
    return (tally["writes"] > writes and dispatch.age < 1) or (tab_missing and dispatch.age < 1.5)
