"""`download`: clicks the target and keeps the file, unless a web page came in its place."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from playwright.async_api import Error

from unstuck.agent.actions.click import ClickAction
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.pending import pending_work
from unstuck.core.errors import SetupError
from unstuck.core.language import lexicon
from unstuck.core.trace import Symptom

_PAGE = re.compile(r"\s*<(!doctype html|html|head|body|h1|div|form|meta|title|style|script|p\b)", re.IGNORECASE)
# Old apps export these as HTML on purpose.
_MAY_BE_HTML = (".html", ".htm", ".xhtml", ".xls", ".doc", "")


class DownloadAction(ClickAction):
    traits = replace(ClickAction.traits, replayable=False, downloads=True)

    async def verify(self) -> Trouble | None:
        session = self.session
        # A file that the page has made itself comes by no request, and opens in a tab.
        if (
            not session.downloads
            and session.tabs_opened > self.progress.made.tabs
            and session.page.url.startswith("blob:")
        ):
            await self.actuator.save_tab(self.element.frame)
        return (not self.session.downloads and pending_work(self.world, self.progress)) or await self._save()

    async def _save(self) -> Trouble | None:
        if not self.session.downloads:
            return Trouble(
                Symptom.UNMET if self.progress.made.changed else Symptom.NO_EFFECT, "no download has started"
            )
        download, path = self.session.downloads[-1], self.world.folder / self.value
        if failure := await download.failure():
            return Trouble(Symptom.ERROR_PAGE, f"the download failed: {failure}", definite=True)
        if trouble := _page_in_its_place(await download.path(), path):
            return trouble
        try:
            await download.save_as(path)
        except Error as error:
            fix = "Check that the folder can be written to."
            raise SetupError(f"cannot write {path}: {error.message}", fix, self.step.place) from None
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


ACTION = DownloadAction
