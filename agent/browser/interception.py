"""Stops each request in the browser's network layer, until its session's firewall has decided on it."""

from __future__ import annotations

import asyncio
import base64
import contextlib
from functools import partial
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error, Route

from unstuck.agent.browser.credentials import Credentials
from unstuck.agent.browser.firewall import Firewall
from unstuck.agent.browser.network import is_top, outgoing
from unstuck.core.safety.outgoing import SAFE_METHODS, Outgoing

# Scripts, styles, images and fonts are always GETs. Leaving them alone keeps a page load fast.
_MAY_WRITE = [{"resourceType": each} for each in ("Document", "XHR", "Fetch", "Ping", "Other")]
_EVERYTHING = [{"urlPattern": "*"}]
_DOCUMENT_REPLIES = [{"resourceType": "Document", "requestStage": "Response"}]
_REPORTED_WITHIN = 1.0


class BrowserInterceptor:
    """For contexts that we make. One CDP session sees every frame, pop-up, worker, beacon and redirect."""

    def __init__(self, cdp: CDPSession, *, is_shared: bool) -> None:
        """A browser that `is_shared` also has a person's tabs, whose requests are let through."""
        self._cdp, self._is_shared = cdp, is_shared
        self._enabled: dict[str, Any] = {"patterns": _MAY_WRITE, "handleAuthRequests": False}
        self._firewalls: dict[str, Firewall] = {}
        self._known_contexts: set[str] = set()

    @classmethod
    async def start(cls, browser: Browser, *, is_shared: bool = False) -> BrowserInterceptor:
        """Before any page is opened: a document that is loaded already would not be intercepted."""
        interceptor = cls(cdp := await browser.new_browser_cdp_session(), is_shared=is_shared)
        cdp.on("Fetch.requestPaused", interceptor._on_paused)
        cdp.on("Fetch.authRequired", interceptor._on_challenge)
        await cdp.send("Fetch.enable", interceptor._enabled)
        return interceptor

    async def note_contexts(self) -> set[str]:
        self._known_contexts = set((await self._cdp.send("Target.getBrowserContexts"))["browserContextIds"])
        return self._known_contexts

    async def adopt_newest_context(self, firewall: Firewall | None) -> None:
        """Playwright does not give a context's id. Contexts are made one at a time, so it is the new one."""
        earlier = self._known_contexts
        contexts = await self.note_contexts()
        self._firewalls = {each: known for each, known in self._firewalls.items() if each in contexts}
        if firewall:
            self._firewalls |= dict.fromkeys(contexts - earlier, firewall)
            firewall.interception = self
            await self.follow(firewall)

    async def follow(self, firewall: Firewall) -> None:
        firewalls = self._firewalls.values()
        patterns = _EVERYTHING if any(each.permit.holds_reads or each.credentials for each in firewalls) else _MAY_WRITE
        if any(each.permit.downloads for each in firewalls):
            patterns = patterns + _DOCUMENT_REPLIES
        wanted = {"patterns": patterns, "handleAuthRequests": any(each.credentials.has_logins for each in firewalls)}
        if wanted != self._enabled:
            self._enabled = wanted
            with contextlib.suppress(Error):
                await self._cdp.send("Fetch.enable", wanted)

    async def _on_paused(self, event: dict[str, Any]) -> None:
        request, key = _outgoing(event), {"requestId": event["requestId"]}
        with contextlib.suppress(Error):
            if "responseStatusCode" in event or "responseErrorReason" in event:
                await self._on_reply(event, request)
            elif await self._passes(request, event["frameId"]):
                own = await self._credentials(request, event["frameId"])
                headers = own and own.headers_for(request.url, event["request"]["headers"])
                await self._cdp.send("Fetch.continueRequest", key | ({"headers": headers} if headers else {}))
            elif request.is_document:
                # No Content leaves the page as it is, where a failed navigation would replace it.
                await self._cdp.send("Fetch.fulfillRequest", {**key, "responseCode": 204})
            else:
                await self._cdp.send("Fetch.failRequest", {**key, "errorReason": "BlockedByClient"})

    async def _on_challenge(self, event: dict[str, Any]) -> None:
        with contextlib.suppress(Error):
            own = await self._credentials(_outgoing(event), event["frameId"])
            answer = own.answer(event["requestId"], event["authChallenge"]) if own else {"response": "Default"}
            await self._cdp.send(
                "Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": answer}
            )

    async def _credentials(self, request: Outgoing, frame: str) -> Credentials | None:
        """Those of the job that sent it. Where that cannot be told, only ones that all candidates share."""
        if not any(each.credentials for each in self._firewalls.values()):
            return None
        found = [each.credentials for each in await self._senders(request, frame)]
        found = found or [each.credentials for each in self._firewalls.values() if not self._is_shared]
        return found[0] if found and all(each == found[0] for each in found) else None

    async def _on_reply(self, event: dict[str, Any], request: Outgoing) -> None:
        """A `download` step keeps a file that the browser would only show. Asking again might repeat a write."""
        key, headers = {"requestId": event["requestId"]}, event.get("responseHeaders", [])
        stated = {each["name"].lower(): each["value"].lower() for each in headers}
        is_file = event.get("responseStatusCode") == 200 and "html" not in stated.get("content-type", "html")
        if not (is_file and any(each.permit.downloads for each in await self._senders(request, event["frameId"]))):
            await self._cdp.send("Fetch.continueRequest", key)
            return
        kept = [each for each in headers if each["name"].lower() != "content-disposition"]
        kept.append({"name": "Content-Disposition", "value": "attachment"})
        await self._cdp.send("Fetch.continueResponse", {**key, "responseCode": 200, "responseHeaders": kept})

    async def _passes(self, request: Outgoing, frame: str) -> bool:
        is_safe = request.method in SAFE_METHODS
        if is_safe and not any(firewall.restricts for firewall in self._firewalls.values()):
            return True
        if not (firewalls := await self._senders(request, frame)):
            return is_safe or self._is_shared
        return all([await each.lets_through(request, partial(self._is_tab, frame)) for each in firewalls])

    async def _senders(self, request: Outgoing, frame: str) -> list[Firewall]:
        """Where it cannot be told which of a batch's jobs sent it, each of them must allow it."""
        if len(self._firewalls) == 1 and not self._is_shared:
            return list(self._firewalls.values())
        if firewall := self._firewalls.get(context := (await self._target(frame)).get("browserContextId", "")):
            return [firewall]
        if context and self._is_shared:
            return []
        # A frame that shares its parent's process is no target, but Playwright reports its request to the context.
        for _ in range(0 if request.method in SAFE_METHODS else int(_REPORTED_WITHIN / 0.01)):
            if found := self._reported(request):
                return found
            await asyncio.sleep(0.01)
        return self._reported(request)

    def _reported(self, request: Outgoing) -> list[Firewall]:
        return [firewall for firewall in self._firewalls.values() if firewall.network.is_open(request)]

    async def _is_tab(self, frame: str) -> bool:
        return (await self._target(frame)).get("type") == "page"

    async def _target(self, frame: str) -> dict[str, Any]:
        with contextlib.suppress(Error):
            return dict((await self._cdp.send("Target.getTargetInfo", {"targetId": frame}))["targetInfo"])
        return {}


class RouteInterceptor:
    """For a context that belongs to a script. It intercepts only while there is anything to hold.

    A synchronous script runs Playwright's event loop only inside its own calls, so a request that was paused during
    its `time.sleep` would wait until the next one. Its own actions are in the ledger before they are made.
    """

    def __init__(self, context: BrowserContext, firewall: Firewall) -> None:
        self._context, self._firewall, self._is_on = context, firewall, False
        firewall.interception = self

    async def follow(self, firewall: Firewall) -> None:
        if (wanted := firewall.restricts or bool(firewall.repeats and firewall.repeats.are_possible)) == self._is_on:
            return
        self._is_on = wanted
        if self._is_on:
            await self._context.route("**/*", self._on_route)
            return
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(self._context.unroute("**/*", self._on_route), 5)

    async def _on_route(self, route: Route) -> None:
        request = route.request

        async def loads_tab() -> bool:
            return is_top(request)

        with contextlib.suppress(Error):
            if self._firewall.network.ignores(request) or await self._firewall.lets_through(
                outgoing(request), loads_tab
            ):
                await route.fallback()
            else:
                await (route.fulfill(status=204) if request.is_navigation_request() else route.abort("blockedbyclient"))


def _outgoing(event: dict[str, Any]) -> Outgoing:
    request = event["request"]
    body = b"".join(base64.b64decode(each.get("bytes", "")) for each in request.get("postDataEntries", ()))
    content_type = next((value for name, value in request["headers"].items() if name.lower() == "content-type"), "")
    return Outgoing(request["method"], request["url"], body, content_type, event["resourceType"].lower())
