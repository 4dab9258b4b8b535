"""What an action sent, and what became of it."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from unstuck.agent.goal import CLICKS, TRIGGERS, Goal
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import Sent, acts, origin_of
from unstuck.core.safety.replies import Exchange, Fate, Verdict, is_login_address, judge_all

_NAMES_A_RECORD = re.compile(r"(^|&)(?!(page|p|v|t|_)=)[^=&]*=\d+(&|$)")


def may_be_login(world: World, goal: Goal) -> bool:
    """A password is also asked for to confirm a payment or a deletion."""
    is_risky = lexicon.says(goal.name, "paying", "destructive") or re.match(
        r"send|approve|authori[sz]e", goal.name, re.I
    )
    return world.history.typed_password and not is_risky


def is_login(world: World, goal: Goal) -> bool:
    """Whether the action submits a password in order to sign in."""
    dispatch = goal.dispatch
    if not dispatch or goal.step.verb not in TRIGGERS or not may_be_login(world, goal):
        return False
    sent = " ".join(urlsplit(e.url).path for e in world.session.network.since(dispatch.mark) if e.kind == "write")
    if goal.step.verb == "press":
        submits = goal.step.value == "Enter"
    else:
        by_form = bool(dispatch.element and dispatch.element.submits)
        submits = bool(sent) or by_form or lexicon.says(goal.name, "sign_in", "forward")
    by_address = lexicon.says(sent, "sign_in") and not lexicon.says(f"{sent} {goal.name}", "sign_up")
    return submits and (dispatch.before.asks_for_password or (dispatch.before.passwords == 1 and by_address))


def judge_writes(world: World, goal: Goal) -> Verdict:
    dispatch, login = goal.dispatch, world.history.login
    assert dispatch
    if dispatch.reloaded and dispatch.verdict.fate is not Fate.PENDING:
        return dispatch.verdict
    exchanges = world.session.network.since(dispatch.mark)
    verdict = judge_all(exchanges, login.url if login else "")
    writes = [each for each in exchanges if each.kind == "write"]
    if len(writes) == 1 and writes[0].location:
        verdict = _by_where_it_landed(world, goal, writes[0], verdict)
    # Signing in or out, and setting a password, lead to the login page by design.
    by_design = world.history.typed_password or goal.near_password or lexicon.says(goal.name, "sign_out")
    if verdict.ground == "signed_out" and by_design:
        verdict = Verdict(Fate.ACCEPTED if "login page" in verdict.reason else Fate.FAILED, verdict.reason)
    dispatch.verdict = verdict
    return verdict


def _by_where_it_landed(world: World, goal: Goal, write: Exchange, verdict: Verdict) -> Verdict:
    """An address can mislead both ways: / may be the login page, and /settings/sso is not."""
    after, login = goal.dispatch and goal.dispatch.after, world.history.login
    if not after or after.url != write.location or after.loading:
        return verdict
    if verdict.fate is Fate.ACCEPTED and login and after.asks_for_password:
        return Verdict(Fate.RETRYABLE, f"{write.endpoint} was sent straight to the login page", "signed_out")
    known = login and urlsplit(after.url).path in (urlsplit(login.start).path, urlsplit(login.url).path)
    plain_login = re.search(r"(log|sign)[-_]?(in|on)/?$", urlsplit(after.url).path, re.I)
    own_page = origin_of(after.url) == origin_of(write.url) and not (after.passwords or known or plain_login)
    if verdict.ground == "signed_out" and own_page:
        return Verdict(Fate.ACCEPTED, f"{write.endpoint} was answered with {write.status}")
    return verdict


def what_was_sent(world: World, goal: Goal) -> Sent:
    dispatch, network = goal.dispatch, world.session.network
    assert dispatch
    fate = judge_writes(world, goal).fate
    ambient = any(e.kind == "ambient" and not network.is_polling(e) for e in network.since(dispatch.mark))
    scheduled = bool(goal.view.doc == dispatch.before.doc and goal.view.timers)
    unseen = scheduled or may_write_by_get(world, goal) or (dispatch.stored and acts(goal.name))
    unexplained = ambient or dispatch.unseen_write or (fate is Fate.NONE and unseen)
    harmless = goal.step.repeatable or (is_login(world, goal) and fate is not Fate.ACCEPTED)
    return Sent(fate, unexplained, harmless, dispatch.disproved)


def may_write_by_get(world: World, goal: Goal) -> bool:
    """A link can write too, when it is named for an action."""
    assert goal.dispatch
    reads = [e for e in world.session.network.since(goal.dispatch.mark) if e.kind == "read"]
    if not reads or goal.step.verb not in CLICKS:
        return False
    first = reads[0]
    if first.status in (401, 429) or is_login_address(first.location or first.url):
        return False
    names_record = _NAMES_A_RECORD.search(urlsplit(first.url).query)
    by_page = first.document and not urlsplit(first.url).query and not world.gate.check_visit(first.url)
    return bool(acts(goal.name) and names_record) or (lexicon.says(goal.name, "destructive", "paying") and not by_page)
