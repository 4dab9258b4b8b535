"""Keeps a downloaded file, unless it is a web page that came in the file's place."""

from __future__ import annotations

import re
from pathlib import Path

from playwright.async_api import Error

from unstuck.agent.goal import Goal, Trouble
from unstuck.agent.world import World
from unstuck.core.errors import SetupError
from unstuck.core.language import lexicon
from unstuck.core.trace import Symptom

_PAGE = re.compile(r"\s*<(!doctype html|html|head|body|h1|div|form|meta|title|style|script|p\b)", re.IGNORECASE)
# Old apps export these as HTML on purpose.
_MAY_BE_HTML = (".html", ".htm", ".xhtml", ".xls", ".doc", "")


async def save_download(world: World, goal: Goal) -> Trouble | None:
    if not world.session.downloads:
        changed = goal.dispatch and goal.dispatch.changed
        return Trouble(Symptom.UNMET if changed else Symptom.NO_EFFECT, "no download has started")
    download, path = world.session.downloads[-1], world.folder / (goal.step.value or "")
    if failure := await download.failure():
        return Trouble(Symptom.ERROR_PAGE, f"the download failed: {failure}", definite=True)
    if trouble := _page_in_its_place(await download.path(), path):
        return trouble
    try:
        await download.save_as(path)
    except Error as error:
        fix = "Check that the folder can be written to."
        raise SetupError(f"cannot write {path}: {error.message}", fix, goal.step.place) from None
    return None


def _page_in_its_place(received: Path, wanted: Path) -> Trouble | None:
    with received.open("rb") as file:
        start = file.read(20_000).decode("utf-8-sig", "replace")
    if not _PAGE.match(start):
        return None
    if re.search(r"type=[\"']?password", start, re.IGNORECASE):
        return Trouble(Symptom.LOGIN_PAGE, "a login page came in place of the file", definite=True)
    heading = re.search(r"<(?:h1|title)[^>]*>([^<]*)", start, re.IGNORECASE)
    if wanted.suffix.lower() in _MAY_BE_HTML and not (heading and lexicon.says(heading[1], "error_page", "signed_out")):
        return None
    return Trouble(Symptom.ERROR_PAGE, "a web page came in place of the file", definite=True)
