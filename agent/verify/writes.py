"""What an action sent, and what became of it."""

from __future__ import annotations

import re
from collections.abc import Collection
from urllib.parse import urlsplit

from unstuck.agent.history import History
from unstuck.agent.loading import may_act
from unstuck.agent.progress import Progress
from unstuck.agent.verify.landing import leads_to_login_by_design, note_landing
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import Sent, acts
from unstuck.core.safety.replies import Exchange, Outcome, Verdict, judge_all

_NAMES_A_RECORD = re.compile(r"(^|&)(?!(page|p|v|t|_)=)[^=&]*=\d+(&|$)")


def may_be_login(world: World, progress: Progress) -> bool:
    """A password is also asked for to confirm a payment or a deletion."""
    name = progress.name
    is_risky = lexicon.says(name, "paying", "destructive") or re.match(r"send|approve|authori[sz]e", name, re.I)
    if world.history.typed_login_code:
        return not is_risky
    if not world.history.typed_password or is_risky:
        return False
    view = progress.dispatch.before if progress.dispatch else progress.view
    labels = (name, *(view.password_buttons if progress.traits.presses_key else ()))
    return any(lexicon.says(each, "sign_in") for each in labels) or _names_account(world.history)


def sends_credentials(world: World, progress: Progress) -> bool:
    """Before the action: it may be a login, and its page asks for the password or for the code after it."""
    return may_be_login(world, progress) and (progress.view.asks_for_password or world.history.typed_login_code)


def _names_account(history: History) -> bool:
    """A login says who signs in, on its page or the one before. A password alone may authorise anything."""
    typed = [each for each in history.unsubmitted if each.traits.fills and each.element.type != "password"]
    is_only = len(typed) == 1 and not history.login and not re.fullmatch(r"[\W\d]+", typed[0].step.value or "")
    fields = (f"{each.element.name} {each.element.key} {each.element.type}" for each in typed)
    return is_only or history.has_lead_in or any(lexicon.says(each, "user") for each in fields)


def is_login(world: World, progress: Progress) -> bool:
    """Whether the action submits a password in order to sign in."""
    dispatch = progress.dispatch
    if not dispatch or not progress.traits.triggers or not may_be_login(world, progress):
        return False
    sent = " ".join(urlsplit(each.url).path for each in _requests(world, progress, "write"))
    by_address = lexicon.says(sent, "sign_in") and not lexicon.says(f"{sent} {progress.name}", "sign_up")
    on_login_form = dispatch.before.asks_for_password or (dispatch.before.passwords == 1 and by_address)
    return (on_login_form or world.history.typed_login_code) and _submits(progress, wrote=bool(sent))


def _submits(progress: Progress, *, wrote: bool) -> bool:
    if progress.traits.presses_key:
        return progress.step.value == "Enter"
    element = progress.made.element
    return wrote or bool(element and element.submits) or lexicon.says(progress.name, "sign_in", "forward")


def _requests(world: World, progress: Progress, kind: str) -> list[Exchange]:
    return [each for each in world.session.network.since(progress.made.mark) if each.kind == kind]


def judge_writes(world: World, progress: Progress) -> Verdict:
    """Also notes the verdict in the dispatch."""
    dispatch = progress.made
    if dispatch.reloaded and dispatch.verdict.outcome is not Outcome.PENDING:
        return dispatch.verdict
    requests = world.session.network.since(dispatch.mark)
    note_landing(world, progress, requests, dispatch.after)
    verdict = judge_all(_without_reports(world, requests, dispatch.permit.step.values.values()))
    # A password that was refused is never tried again.
    if verdict.ground == "signed_out" and leads_to_login_by_design(world, progress):
        verdict = Verdict(Outcome.FAILED, verdict.reason)
    progress.note_verdict(verdict)
    return verdict


def _without_reports(world: World, requests: list[Exchange], values: Collection[str]) -> list[Exchange]:
    """A report has none of the task's values, and the page does without its reply.

    It cannot read a beacon's, and has worked on after the same error as it loaded. A report is judged all the same
    unless the other writes were accepted, so it never makes a repeat safe.
    """

    def is_report(each: Exchange) -> bool:
        has_failed = each.kind == "write" and each.status >= 400
        is_unheard = each.request.resource == "ping" or (has_failed and world.session.network.failed_on_load(each))
        return is_unheard and not each.request.carries_any(values)

    others = [each for each in requests if not is_report(each)]
    return others if judge_all(others).outcome is Outcome.ACCEPTED else requests


def awaits_confirm(progress: Progress) -> bool:
    """Whether the step has a `confirm` that must be read before its write is sent again."""
    dispatch = progress.dispatch
    return bool(progress.confirm_before and dispatch and dispatch.wrote and not dispatch.confirm_read)


def what_was_sent(world: World, progress: Progress) -> Sent:
    outcome, dispatch = judge_writes(world, progress).outcome, progress.made
    reported = {each.url for each in world.session.network.since(dispatch.mark)}
    # Playwright does not report every worker's requests.
    ambient = bool(_requests(world, progress, "ambient")) or any(
        each.url not in reported for each in dispatch.permit.sent
    )
    scheduled = progress.on_same_page and bool(progress.view.timers)
    unseen = scheduled or may_write_by_get(world, progress) or (dispatch.stored and acts(progress.name))
    unexplained = ambient or dispatch.unseen_write or (outcome is Outcome.NONE and unseen)
    harmless = progress.step.repeatable or (is_login(world, progress) and outcome is not Outcome.ACCEPTED)
    return Sent(outcome, unexplained, harmless, dispatch.disproved)


def names_record(url: str) -> bool:
    return bool(_NAMES_A_RECORD.search(urlsplit(url).query))


def may_write_by_get(world: World, progress: Progress) -> bool:
    """A link can write too, when it is named for an action."""
    reads = [each for each in _requests(world, progress, "read") if not each.is_hop]
    if not reads or not progress.traits.clicks:
        return False
    first, name, view = reads[0], progress.name, progress.view
    if first.status in (401, 429) or (view.asks_for_password and view.url == (first.location or first.url)):
        return False
    query = urlsplit(first.url).query
    is_page = first.document and not query and not world.gate.check_visit(first.url)
    if may_act(world, progress, first.url) and first.document and not 0 < first.status < 400:
        return True
    return (acts(name) and names_record(first.url)) or (lexicon.says(name, "destructive", "paying") and not is_page)
