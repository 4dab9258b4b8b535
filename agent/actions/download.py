"""`download`: clicks the target and keeps the file, unless a web page or an error came in its place."""

from __future__ import annotations

from dataclasses import replace

from playwright.async_api import Error

from unstuck.agent.actions.click import ClickAction
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.files import wrong_file
from unstuck.agent.verify.pending import pending_work
from unstuck.core.errors import SetupError
from unstuck.core.safety.addresses import is_same_site
from unstuck.core.trace import Symptom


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
        if trouble := wrong_file(await download.path(), path) or self._lacks_data(download.url):
            return trouble
        try:
            await download.save_as(path)
        except Error as error:
            fix = "Check that the folder can be written to."
            raise SetupError(f"cannot write {path}: {error.message}", fix, self.step.place) from None
        return None

    def _lacks_data(self, url: str) -> Trouble | None:
        """The page has made the file itself, though what it asked the site for never came."""
        network, here = self.session.network, self.progress.view.url
        own = [each for each in network.since(self.progress.made.mark) if is_same_site(each.url, here)]
        failed = [each for each in network.failed_reads() if each in own and not each.polled]
        if not (failed and url.startswith(("blob:", "data:"))):
            return None
        seen = f"{failed[-1].failure}, and the page made the file without that data"
        return Trouble(Symptom.ERROR_PAGE, seen, definite=True, outage=failed[-1].is_outage)


ACTION = DownloadAction
