"""Judges a write by the page that it finally led to. A login is known by that page, never by an address."""

from __future__ import annotations

import time
from collections.abc import Sequence
from urllib.parse import parse_qsl, unquote, urldefrag, urlsplit

from unstuck.agent.progress import Progress
from unstuck.agent.verify.readiness import signed_out
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.language.words import normal
from unstuck.core.safety.gate import origin_of
from unstuck.core.safety.replies import Exchange, Outcome, Verdict, judge_reply

# Seconds that a page gets to act on a reply to its script: to go where that says, or to send the request again.
_TO_FOLLOW, _TO_RESEND = 1.0, 0.25


def leads_to_login_by_design(world: World, progress: Progress) -> bool:
    """As signing in or out, and setting a password, do."""
    return world.history.typed_password or progress.near_password or lexicon.says(progress.name, "sign_out")


def note_landing(world: World, progress: Progress, requests: Sequence[Exchange], view: View | None) -> None:
    """Gives each write among the requests the verdict of the page that it led to, where that has one."""
    writes = [each for each in requests if each.kind == "write"]
    for write in writes:
        write.by_page = None
    if not writes or not view:
        return
    if leads_to_login_by_design(world, progress):
        _note_challenge(world, progress, writes, view)
        return
    is_shown = not view.loading and _shows_login(world, progress, view)
    for write in writes:
        own, last = judge_reply(write), write.chain[-1]
        if own.outcome in (Outcome.PENDING, Outcome.UNKNOWN):
            continue
        is_early = time.monotonic() - last.answered < _TO_FOLLOW
        if is_shown:
            write.by_page = _at_login(world, progress, write, own, view)
        elif last.is_login_page and not view.asks_for_password:
            write.by_page = _pending(write) if is_early else _at_login(world, progress, write, own, None)
        elif own.outcome is Outcome.ACCEPTED and _may_be_login(world, progress, write, view):
            # Its words are unknown, so it proves no refusal, but it does forbid calling this a success.
            doubt = Verdict(Outcome.UNKNOWN, f"{write.endpoint} was answered with a page that asks for a password")
            write.by_page = _pending(write) if is_early else doubt
        else:
            write.by_page = _not_yet_shown(progress, write, own, requests, view)


def _note_challenge(world: World, progress: Progress, writes: Sequence[Exchange], view: View) -> None:
    """A login in stages may answer each with an error, which only tells its page what to ask for next."""
    following = progress.upcoming[0] if progress.upcoming else None
    if world.history.login or not (following and following.target and following.verb in ("fill", "type")):
        return
    if world.history.typed_password:
        is_staged = "${totp:" in (following.value or "")
        is_asked = normal(following.target.words) in map(normal, view.added)
    else:
        is_staged = len(world.history.unsubmitted) == 1 and lexicon.says(progress.name, "sign_in", "forward")
        is_asked = view.passwords > progress.made.before.passwords
    for write in writes if is_staged else ():
        own = judge_reply(write)
        if own.outcome in (Outcome.ACCEPTED, Outcome.PENDING) or write.status not in (200, 400, 401, 403):
            continue
        if is_asked:
            write.by_page = Verdict(Outcome.ACCEPTED, f"{write.endpoint} led to the login's next stage")
        elif time.monotonic() - write.answered < _TO_FOLLOW:
            write.by_page = _pending(write)


def _shows_login(world: World, progress: Progress, view: View) -> bool:
    before, step = progress.made.before, progress.step
    if before.asks_for_password:
        return False
    if world.history.login:
        return view.asks_for_password or (view.digest == progress.view.digest and signed_out(world, progress))
    # The task has not signed in, and may be about to. A script gives no notice of that.
    may_be_wanted = step.expect or step.call or lexicon.says(progress.name, "sign_in", "forward")
    return view.asks_for_password and not (may_be_wanted or before.passwords)


def _may_be_login(world: World, progress: Progress, write: Exchange, view: View) -> bool:
    """A password form in unknown words. Where the tab shows it, an `expect` can tell whether it was wanted."""
    if not view.passwords:
        return write.chain[-1].is_password_form
    is_new = view.passwords == 1 and view.is_short and not progress.made.before.passwords
    is_unchecked = not (progress.step.expect or progress.step.call or _has_own_answer(write))
    return bool(world.history.login) and is_new and is_unchecked


def _pending(write: Exchange) -> Verdict:
    return Verdict(Outcome.PENDING, f"the page has yet to act on the reply to {write.endpoint}")


def _at_login(world: World, progress: Progress, write: Exchange, own: Verdict, view: View | None) -> Verdict | None:
    """`view` is None when only the page's script has seen the login page."""
    last, login = write.chain[-1], world.history.login
    if own.outcome is not Outcome.ACCEPTED:
        return Verdict(Outcome.RETRYABLE, f"{own.reason}, and a login page followed", "signed_out") if login else None
    if _has_own_answer(write):
        # The session ended afterwards.
        return None
    address = last.url if last.is_login_page or not view else view.url
    is_ours = bool(login and origin_of(address) in (origin_of(login.start), origin_of(login.url)))
    if not is_ours or not _went_straight(write, address) or (view and _reports_success(view)):
        return Verdict(
            Outcome.UNKNOWN, f"{write.endpoint} led to a login page, and may have landed first", "signed_out"
        )
    # A site may also take a write and then end the session. A `confirm` can tell, so nothing is assumed.
    outcome = Outcome.UNKNOWN if progress.confirm_before else Outcome.RETRYABLE
    return Verdict(outcome, f"{write.endpoint} was sent straight to the login page", "signed_out")


def _has_own_answer(write: Exchange) -> bool:
    if write.document or write.location or write.is_login_page or "hx-refresh" in write.headers:
        return False
    return bool(write.reply.strip()) or write.status in (201, 204)


def _went_straight(write: Exchange, login_address: str) -> bool:
    """With another page on the way, it may be that page that asked for the login, after the write was taken."""
    if not write.location:
        return write.is_login_page or (write.document and _is_same(write.url, login_address))
    if _returns_to(write.location, write.url):
        return True
    hops = [each for each in write.chain[1:] if each.status not in (301, 308)]
    if hops:
        return hops[0].status < 300 and _is_same(hops[0].url, login_address)
    return _is_same(write.location, login_address)


def _returns_to(location: str, url: str) -> bool:
    """A guard names the request that it stopped, as in ?next=/pay."""
    own = urlsplit(url)
    names = {unquote(url), unquote(own.path + f"?{own.query}" * bool(own.query))} - {"/"}
    is_same_site = origin_of(location) == origin_of(url)
    return any(value in names and (is_same_site or "://" in value) for _, value in parse_qsl(urlsplit(location).query))


def _reports_success(view: View) -> bool:
    return bool(view.text_fresh) or any(each.tone == "good" for each in view.messages)


def _not_yet_shown(
    progress: Progress, write: Exchange, own: Verdict, requests: Sequence[Exchange], view: View
) -> Verdict | None:
    """What a page makes of a reply to its script shows a moment later."""
    last = write.chain[-1]
    if write.document:
        return None
    age = time.monotonic() - last.answered
    if own.outcome is Outcome.RETRYABLE:
        return _pending(write) if age < _TO_RESEND and view.doc == progress.made.before.doc else None
    # An HTTP redirect that the script did not follow leaves a hop with no reply.
    target = last.location if last.status else last.url
    later = (
        each.url
        for each in requests
        if each.began >= write.began and each.status and not each.is_hop and each is not write
    )
    if not target or view.doc != progress.made.before.doc or any(_is_same(target, url) for url in (view.url, *later)):
        return None
    if age < _TO_FOLLOW and last.status:
        return _pending(write)
    # Where it leads was never seen. Its words cannot show a login, but they do forbid calling this a success.
    if own.outcome is Outcome.ACCEPTED and lexicon.says(target.partition("://")[2], "sign_in"):
        return Verdict(Outcome.UNKNOWN, f"{write.endpoint} was sent on to {urlsplit(target).path}, which was not shown")
    return None


def _is_same(one: str, other: str) -> bool:
    return unquote(urldefrag(one).url) == unquote(urldefrag(other).url)
