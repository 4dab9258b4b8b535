"""What a long run keeps."""

import asyncio

from fixtures.site import Site
from unstuck.agent.browser import ended_requests
from unstuck.agent.browser.launcher import Launcher
from unstuck.agent.browser.owned import OwnedSession
from unstuck.core.policy import load_policy


def test_ended_requests_are_emptied_and_the_browser_still_works(monkeypatch):
    async def browse(url):
        launcher, requests = Launcher(), []
        await (session := OwnedSession(launcher, load_policy())).open()
        session.context.on("request", lambda request: requests.append(request._impl_obj))
        for _ in range(6):
            assert (await session.page.goto(f"{url}/old")).ok
        whole = [each for each in requests if "_initializer" in vars(each)]
        await session.page.close()
        assert await (await session.context.new_page()).goto(url)
        await session.close()
        await launcher.close()
        return len(requests), len(whole)

    monkeypatch.setattr(ended_requests, "_KEPT_WHOLE", 3)
    with Site({"/": "".join(f"<img src=/{n}.png>" for n in range(9)), "/old": {"redirect": "/"}}) as site:
        seen, whole = asyncio.run(browse(site.url))
    assert seen > 60 and whole < 10
