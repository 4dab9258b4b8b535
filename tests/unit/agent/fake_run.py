"""Runs a whole task on the fake page, and gives the effects that the tests' pages are made of."""

import asyncio
from contextlib import chdir, closing
from copy import deepcopy
from dataclasses import dataclass

from fixtures.fake_clock import run_in_virtual_time
from fixtures.fake_page import ORIGIN, Control, FakeSession, Line, Page, Received, Reply
from unstuck.core.incident import Result
from unstuck.engine.kept_login import KeptLogin
from unstuck.job.lifecycle import run_job
from unstuck.job.preparation import prepare
from unstuck.options import Options
from unstuck.recovery.storage.databases import Databases
from unstuck.recovery.storage.store import Store

OK = Reply()
LOST = Reply(error="net::ERR_EMPTY_RESPONSE")
NEVER = Reply(seconds=10_000)


@dataclass(frozen=True)
class Played:
    result: Result
    received: list[Received]
    # The page as the run left it.
    page: Page

    @property
    def writes(self):
        return [each for each in self.received if each.method != "GET"]

    @property
    def written(self):
        return [each.path for each in self.writes]

    @property
    def symptoms(self):
        return [each.symptom for each in self.result.incidents]

    @property
    def tried(self):
        return [(trial.strategy, trial.worked) for each in self.result.incidents for trial in each.tried]


def play(folder, site, steps, store=None, **options):
    """Runs `steps`, in YAML, from the site's "/". A lone Page is a site. Runs that share a `store` share its cases."""
    if store is None:
        with closing(Store(":memory:")) as own:
            return play(folder, site, steps, own, **options)
    (task := folder / "task.yaml").write_text(f"start: {ORIGIN}/\nsteps: [{steps}]\n")
    prepared = prepare(task, Options(home=folder / "home", **options))

    async def run():
        session = FakeSession(prepared.policy, site if isinstance(site, dict) else {"/": site})
        await session.open_tab()
        result = await run_job(prepared, Databases(store), session, KeptLogin(None))
        return Played(result, session.received, session.page.page)

    # A database in memory has its locks in the working folder, which other test processes share.
    with chdir(folder):
        return run_in_virtual_time(run())


def text_field(name, **more):
    return Control(name, role="textbox", **more)


def show(text, tone=""):
    return lambda tab: tab.page.lines.append(Line(text, tone))


def add(control):
    return lambda tab: tab.page.controls.append(deepcopy(control))


def cover(text, *controls):
    return lambda tab: setattr(tab.page, "overlay", Page(text, deepcopy(list(controls))))


def uncover(tab):
    tab.page.overlay = None


def clear_fields(tab):
    for control in tab.page.controls:
        control.value = ""


def together(*effects):
    return lambda tab: [effect(tab) for effect in effects]


def after(seconds, effect):
    """As the page's own setTimeout."""
    return lambda tab: tab.document.set_timer(seconds, lambda: effect(tab))


def navigate(path):
    return lambda tab: _start(tab, tab.goto(ORIGIN + path))


def native_dialog(kind, text, then=None):
    """`then` follows if the dialog is accepted."""

    async def ask(tab):
        if await tab.open_dialog(kind, text) and then:
            then(tab)

    return lambda tab: _start(tab, ask(tab))


def post(path, *replies, then=None):
    """Sends the form by fetch. The site gives `replies` in turn and repeats the last. `then` follows a 2xx."""
    replies = replies or (OK,)

    async def send(tab):
        earlier = sum((each.method, each.path) == ("POST", path) for each in tab.session.received)
        reply = replies[min(earlier, len(replies) - 1)]
        tab.document.tally["writes"] += 1
        was_sent = await tab.session.exchange(tab, "POST", ORIGIN + path, reply)
        if then and was_sent and not reply.error and reply.status < 300:
            then(tab)

    return lambda tab: _start(tab, send(tab))


def _start(tab, coroutine):
    """A mistake in an effect stops the run, where a background task would hide it."""

    def stop_on_error(task):
        if not task.cancelled() and task.exception():
            task.get_loop().stop()
            raise task.exception()

    tab.session.in_background(asyncio.ensure_future(coroutine)).add_done_callback(stop_on_error)
