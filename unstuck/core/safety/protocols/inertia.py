"""Inertia. A form that fails validation is redirected back, to a page object whose `errors` prop is set."""

from __future__ import annotations

from unstuck.core.safety.protocols.reading import ACCEPTED, RawReply, ReplyReading, dig, message_in, rejection


def read(reply: RawReply) -> ReplyReading | None:
    if not dig(reply.json, "component") or not isinstance(dig(reply.json, "props"), dict):
        return None
    message = message_in(dig(reply.json, "props", "errors"))
    return rejection(message) if message else ACCEPTED
