"""The work that an action has set off. Its step is not over until that has ended."""

from __future__ import annotations

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import REQUEST_PENDING, Trouble
from unstuck.agent.view import Timer
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.trace import Symptom

# In milliseconds: the timers of a page that has just loaded, of one that has reacted, of a debounce, and of an
# action that has yet to show any effect. A longer one is waited for only before the page is left.
_AT_ONCE, _REACTION, _DEBOUNCE, LONGEST_DELAY = 60, 1000, 3000, 6000

_PUT_OFF = Trouble(Symptom.BUSY, "the page has put something off", working=True)
_POLLING = Trouble(Symptom.BUSY, "the site has accepted the write, and the page is asking how it went", working=True)
_REFRESHING = Trouble(Symptom.BUSY, "the write has led to a page that is about to load another", working=True)
_WITH_WORKER = Trouble(Symptom.BUSY, "the page has handed something to a worker", working=True)


def pending_work(world: World, progress: Progress, *, is_met: bool | None = None) -> Trouble | None:
    """`is_met` says whether the step's `expect` holds, if it has one."""
    dispatch, view = progress.made, progress.view
    if not progress.on_same_page:
        return _after_loading(world, progress, is_met=is_met)
    if (view.awaits_socket or world.session.network.is_busy_since(dispatch.mark)) and not progress.traits.hovers:
        return REQUEST_PENDING
    timers = [each for each in view.scheduled if each.action == dispatch.id]
    if trouble := _job_polled(world, progress, timers, is_met=is_met):
        return trouble
    # A chain of timers may never end, so each one counts only while the action is younger than its limit.
    limits = ((each, _limit(world, progress, each, is_met=is_met)) for each in timers if not each.repeats)
    if any(each.delay <= limit and dispatch.age * 1000 < 2 * limit + _REACTION for each, limit in limits):
        return _PUT_OFF
    awaits_worker = view.tally["unanswered"] and not dispatch.wrote and dispatch.age * 1000 < _DEBOUNCE
    return _WITH_WORKER if awaits_worker else None


def _after_loading(world: World, progress: Progress, *, is_met: bool | None) -> Trouble | None:
    """A new page may keep a request open for good. A step that reads it waits longer."""
    view, age = progress.view, progress.made.age
    if is_met is not False and view.busy and age < world.policy.busy_patience:
        return REQUEST_PENDING
    if is_met is None and progress.wrote and view.refreshes and view.is_short and not _offers_anything(progress):
        return _until_it_ends(world, progress, _REFRESHING, "the page after the write was still refreshing itself")
    is_due = progress.traits.triggers and view.has_timer_within(_AT_ONCE) and age < 0.25
    return _PUT_OFF if is_due or view.starting else None


def _limit(world: World, progress: Progress, timer: Timer, *, is_met: bool | None) -> float:
    """The longest delay for which the step waits for this timer."""
    dispatch, view = progress.made, progress.view
    is_loading = any(len(line) < 50 and lexicon.says(line, "loading") for line in view.added)
    if is_loading or (is_met is False and not view.messages and not timer.inert):
        return LONGEST_DELAY if is_met else world.policy.put_off_limit * 1000
    if dispatch.wrote:
        # It may be the start of a rollback.
        return _AT_ONCE if timer.with_message or timer.inert else _DEBOUNCE
    if progress.traits.sets_value:
        return _DEBOUNCE
    if progress.traits.triggers and (acts(progress.name) or not dispatch.changed) and not offers_next_target(progress):
        return LONGEST_DELAY
    return _AT_ONCE if timer.with_message or timer.inert else _REACTION


def offers_next_target(progress: Progress) -> bool:
    """The action has shown what the next step is after, such as a dialog's button or an Undo."""
    target = progress.upcoming[0].target if progress.upcoming else None
    return bool(target and target.words and any(target.words in line for line in progress.view.added))


def _job_polled(world: World, progress: Progress, timers: list[Timer], *, is_met: bool | None) -> Trouble | None:
    """A 202 says that the work has only begun."""
    requests = world.session.network.since(progress.made.mark)
    is_script_ahead = progress.step.call and is_met is not False
    if is_script_ahead or not any(each.status == 202 and each.kind == "write" for each in requests):
        return None
    is_asking = any(not each.finished and each.polled for each in requests)
    if not is_asking and not any(each.delay <= world.policy.put_off_limit * 1000 for each in timers):
        return None
    return _until_it_ends(
        world, progress, _POLLING, "the site accepted the write with 202, and the page was still asking"
    )


def _until_it_ends(world: World, progress: Progress, trouble: Trouble, warning: str) -> Trouble | None:
    if progress.made.age < world.session.network.long_poll:
        return trouble
    progress.warn(f"{warning} after {progress.made.age:.0f} s")
    return None


def _offers_anything(progress: Progress) -> bool:
    """A page that has what the task wants next is no page to wait on."""
    return bool(progress.step.call or progress.next_asserts) or offers_next_target(progress)
