"""Signs that a page has stalled, failed or lost its login. Each function returns its evidence, if any."""

from __future__ import annotations

from unstuck.agent.scene import Scene
from unstuck.agent.verify.writes import is_login
from unstuck.core.language import lexicon
from unstuck.core.trace import Symptom

# Timers further off than this, in milliseconds, are session warnings and the like.
LONGEST_TIMER = 20_000
_SHORT_PAGE = 1500


async def signs_of_stalling(scene: Scene) -> str:
    view = scene.progress.view
    if view.loading or scene.world.session.network.navigating:
        return "the page has not finished loading"
    survey = await scene.survey()
    lines = "\n".join(line for line in survey["text"].splitlines() if len(line) < 50)
    said = lexicon.quote(lines, "loading")
    # A field's label is always there, whatever it says.
    if said and not any(each.is_field and said in each.name for each in await scene.controls()):
        return f'the page says "{said}"'
    if survey["spinner"]:
        return "a spinner is showing"
    return "the page is blank" if view.size < 3 and not survey["drawn"] else ""


async def signs_of_error(scene: Scene) -> str:
    view, network = scene.progress.view, scene.world.session.network
    if scene.trouble.symptom is Symptom.ERROR_PAGE or view.error:
        return view.error or scene.trouble.seen
    lines = [line for line in (await scene.survey())["text"].splitlines() if len(line) < 120]
    if said := lexicon.quote("\n".join(view.notices if view.size > _SHORT_PAGE else lines), "error_page"):
        return f'the page says "{said}"'
    # Most apps have some request that always fails, so a form's own reason counts for more.
    failed = [] if scene.trouble.symptom is Symptom.DISABLED and scene.trouble.quote else network.failed_reads()
    return failed[-1].failure if failed else ""


async def signs_of_lapsed_login(scene: Scene) -> str:
    world, progress = scene.world, scene.progress
    if not world.history.login or is_login(world, progress):
        return ""
    if scene.trouble.symptom is Symptom.LOGIN_PAGE or (progress.dispatch and progress.dispatch.needs_login):
        return scene.trouble.seen
    if any(exchange.status == 401 for exchange in world.session.network.failed_reads()):
        return "a request was answered with 401"
    return await _login_prompt(scene)


async def _login_prompt(scene: Scene) -> str:
    progress, blocker = scene.progress, await scene.blocker()
    text = blocker.text if blocker else (await scene.survey())["text"] if progress.view.size < _SHORT_PAGE else ""
    if said := lexicon.quote("\n".join([text, *progress.view.notices]), "signed_out"):
        return f'the page says "{said}"'
    names = [each.name for each in await scene.controls()]
    offered = any(lexicon.is_just(name, "sign_in") for name in names) and not progress.near_password
    return "the page offers to sign in" if offered and not any(lexicon.says(n, "sign_out") for n in names) else ""
