"""`upload`: attaches a file, to a file input or through the chooser that a button opens."""

from __future__ import annotations

from unstuck.agent.actions._field import FieldAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.page_errors import refused_file


class UploadAction(FieldAction):
    traits = Traits("upload", lambda element: element.role == "file", sets_value=True, replayable=True)

    async def enter(self) -> Trouble | None:
        return await self.attach_file()

    async def verify_without_expect(self) -> Trouble | None:
        complaint = None if self.step.call else refused_file(self.world, self.progress)
        return complaint.as_trouble(definite=True) if complaint else None


ACTION = UploadAction
