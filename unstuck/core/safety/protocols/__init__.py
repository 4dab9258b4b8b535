"""Reads the body of a reply by its protocol. To add a protocol, write its `read` and list it here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from unstuck.core.safety.protocols import (
    aspnet,
    envelope,
    graphql,
    grpc,
    inertia,
    json_lines,
    jsonrpc,
    multipart,
    nextjs,
    text,
    trpc,
    turbo,
    xml,
)
from unstuck.core.safety.protocols.reading import ACCEPTED, Meaning, RawReply, ReplyReading

# The first reader that recognises the reply decides. Those that go by convention come last.
READERS: tuple[Callable[[RawReply], ReplyReading | None], ...] = (
    multipart.read,
    grpc.read,
    nextjs.read,
    inertia.read,
    aspnet.read,
    turbo.read,
    jsonrpc.read,
    trpc.read,
    graphql.read,
    xml.read,
    json_lines.read,
    envelope.read,
    text.read,
)


def read_reply(reply: RawReply) -> ReplyReading:
    """What the reply to a write says, apart from its status."""
    return next(filter(None, (read(reply) for read in READERS)), ACCEPTED)


def read_destination(reply: RawReply) -> ReplyReading:
    """What the reply at the end of a write's redirects says of that write. Only Inertia reports a rejection there."""
    if reading := inertia.read(reply):
        return reading
    reading = read_reply(reply) if reply.status < 400 else ACCEPTED
    return ACCEPTED if reading.meaning is Meaning.ACCEPTED else replace(reading, meaning=Meaning.UNSURE)
