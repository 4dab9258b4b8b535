"""Recognizes Playwright's errors by their text, since they carry no codes. No other guard module reads that text."""

from __future__ import annotations

import re

from playwright.async_api import Error

_TRANSIENT_NETWORK = re.compile(r"ERR_(CONNECTION|EMPTY_RESPONSE|TIMED_OUT|NETWORK_CHANGED)")
_UNUSABLE_LOCATOR = re.compile(r"Unexpected|Unknown|not a valid|Malformed|while parsing|strict mode|Frame was detached")


def is_transient_network_error(error: Error) -> bool:
    """A navigation failed in a way that a retry may fix."""
    return bool(_TRANSIENT_NETWORK.search(error.message))


def is_unusable_locator(error: Error) -> bool:
    """The selector is invalid or violates strict mode, or its frame is detached."""
    return bool(_UNUSABLE_LOCATOR.search(error.message))


def is_missing_frame(error: Error) -> bool:
    return "Failed to find frame" in error.message


def is_detached_element(error: Error) -> bool:
    return "not attached" in error.message


def with_timeout(message: str, seconds: float) -> str:
    return re.sub(r"Timeout [\d.]+ms", f"Timeout {seconds * 1000:.10g}ms", message, count=1)


def action_had_started(error: Error) -> bool:
    """The call log shows that Playwright got past its actionability checks."""
    return bool(re.search(r"performing|elementHandle\.(press|type)\(", error.message))
