"""Plain signs that an action failed, whatever its verb: a failed write, an alert, a login page, an error page."""

from __future__ import annotations

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import LOGIN_PAGE, Trouble
from unstuck.agent.verify import alerts, page_errors
from unstuck.agent.verify.access import refused_connection
from unstuck.agent.verify.messages import tolerates, typed_values
from unstuck.agent.verify.readiness import error_page, says_goodbye, signed_out
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.replies import OUTAGE_STATUSES, Outcome
from unstuck.core.trace import Symptom


def failure(world: World, progress: Progress) -> Trouble | None:
    if trouble := _failed_write(world, progress):
        return trouble
    if thrown := progress.made.thrown:
        return Trouble(Symptom.OBJECTION, thrown, definite=True)
    if complaint := alerts.in_dialogs(world, progress):
        return _failed_load(world, progress, complaint) or complaint.as_trouble(definite=True)
    if complaint := page_errors.printed_by_server(world, progress):
        return complaint.as_trouble(definite=True)
    if signed_out(world, progress) or says_goodbye(world, progress):
        return LOGIN_PAGE
    if trouble := _failed_filter(world, progress):
        return trouble
    # A download leaves the page as it was, even the error page of its first try.
    is_new = (progress.made.changed or progress.earlier) and not (progress.traits.downloads and world.session.downloads)
    if is_new and not (_shows_expected(world, progress) or progress.traits.hovers or _expects_error(progress)):
        return error_page(world, progress)
    return None


def _shows_expected(world: World, progress: Progress) -> bool:
    """An error page that answers a write may thank for one's patience. A record may have an error for its title."""
    view, expect = progress.view, progress.step.expect
    if not (view.text_fresh and view.posted and expect and expect.text):
        return bool(view.text_fresh)
    return any(each.casefold() in view.words.casefold() for each in (expect.text, *typed_values(world)))


def _failed_load(world: World, progress: Progress, alert: page_errors.Complaint) -> Trouble | None:
    """An alert on a page that has just loaded, and lacks its data, objects to nothing that was entered."""
    if progress.wrote or progress.on_same_page or not (failed := world.session.network.failed_reads()):
        return None
    return Trouble(Symptom.ERROR_PAGE, f"{failed[-1].failure}, and {alert}", definite=True, outage=failed[-1].is_outage)


def _failed_filter(world: World, progress: Progress) -> Trouble | None:
    """The request that carried the task's value brought no data, and the page says so."""
    network, view = world.session.network, progress.view
    errors = [each.text for each in view.messages if each.tone in ("bad", "alert")]
    if not errors or progress.wrote or not progress.on_same_page or progress.made.reloaded or _expects_error(progress):
        return None
    values = [progress.step.value or "", *world.history.unsubmitted_values]
    own = [
        each for each in network.since(progress.made.mark) if each.kind == "read" and each.request.carries_any(values)
    ]
    if not own or own[-1] not in network.failed_reads() or tolerates(progress, errors[0]):
        return None
    seen = f'{own[-1].failure}, and the page says "{errors[0]}"'
    return Trouble(
        Symptom.ERROR_PAGE, seen, definite=not view.timers, quote=errors[0], outage=own[-1].is_outage, stale=True
    )


def _failed_write(world: World, progress: Progress) -> Trouble | None:
    verdict, view = progress.made.verdict, progress.view
    outage = verdict.ground == "unreachable" or verdict.status in OUTAGE_STATUSES
    if verdict.outcome is Outcome.UNKNOWN and verdict.ground == "signed_out" and world.history.login:
        if not progress.made.reloaded:
            return Trouble(Symptom.LOGIN_PAGE, verdict.reason, definite=True)
        # The run has signed in again, and the page that the write led to may show that it landed.
        if view.text_fresh and view.text_count > progress.made.before.text_count:
            return None
    if verdict.outcome is Outcome.UNKNOWN:
        return Trouble(Symptom.WRITE_UNKNOWN, verdict.reason, definite=True, outage=outage)
    if verdict.ground == "unreachable" and (trouble := refused_connection(verdict.reason)):
        return trouble
    if verdict.outcome is Outcome.RETRYABLE:
        # The page may renew its token and send the request again by itself.
        retrying = progress.on_same_page and (view.busy or view.has_timer_within(2999))
        return Trouble(Symptom.WRITE_REFUSED, verdict.reason, definite=not retrying, outage=outage)
    if verdict.outcome is not Outcome.FAILED or (
        _expects_error(progress) and (view.text_fresh or not progress.step.expect)
    ):
        return None
    if page_errors.is_tolerated_rejection(progress):
        return None
    if complaint := page_errors.in_page(world, progress):
        return Trouble(Symptom.WRITE_REJECTED, f"{verdict.reason}; {complaint}", definite=True, quote=complaint.quote)
    return Trouble(Symptom.WRITE_REJECTED, verdict.reason, definite=True)


def _expects_error(progress: Progress) -> bool:
    """A task may provoke an error on purpose, and check its message."""
    expect = progress.step.expect
    return lexicon.says(f"{expect.words if expect else ''} {progress.next_asserts}", "refusal", "error_page")
