"""`screenshot`: saves a picture of the page, with secrets painted over."""

from __future__ import annotations

from unstuck.agent.actions._base import PageAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble


class ScreenshotAction(PageAction):
    traits = Traits(pictures=True, expects_afterwards=True)
    works_on_error_page = True

    async def perform(self) -> Trouble | None:
        from unstuck.agent.pixels import measure_picture, save_picture

        image = await save_picture(self.world, self.world.folder / self.value)
        self.progress.note_value(measure_picture(image))
        return None


ACTION = ScreenshotAction
