"""The writes that a run sent or held, for its result."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.permits import Permit
from unstuck.core.safety.replies import Exchange, Outcome, judge

# A write stays open to correction for this many later ones. Then only its row is kept, and not its body and reply.
_MOST_OPEN = 50
_BY_REPLY = {Outcome.ACCEPTED: "done", Outcome.RETRYABLE: "retryable", Outcome.FAILED: "failed"}


@dataclass(slots=True)
class _Logged:
    permit: Permit
    request: Outgoing
    # None for one that was held, and for a socket frame.
    exchange: Exchange | None
    time: str
    # What its step found, which outweighs a reply that looked good.
    fate: str = ""


class WriteLog:
    def __init__(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._open: deque[_Logged] = deque()

    def add(
        self, permit: Permit, request: Outgoing, exchange: Exchange | None = None, *, was_held: bool = False
    ) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._open.append(_Logged(permit, request, exchange, now, "held" if was_held else ""))
        if len(self._open) > _MOST_OPEN:
            self._rows += _rows([self._open.popleft()])

    def conclude(self, permit: Permit, fate: str) -> None:
        """`fate` is "done", "failed", "retryable" or "unknown". An empty one goes by the reply."""
        for each in self._open:
            if each.permit is permit and each.fate != "held":
                each.fate = fate

    def rows(self) -> list[dict[str, Any]]:
        return [*self._rows, *_rows(list(self._open))]


def _rows(logged: list[_Logged]) -> list[dict[str, Any]]:
    # One that has since proved to be a poll, or was held after all, is left out.
    return [_row(each) for each in logged if not each.exchange or each.exchange.kind == "write"]


def _row(logged: _Logged) -> dict[str, Any]:
    step, request = logged.permit.step, logged.request
    # The browser does not show every body, and a page may reformat what was entered.
    is_opaque = not request.carries_any(step.values.values())
    values = {label: value for label, value in step.values.items() if is_opaque or request.carries(value)}
    return {
        "step": step.number,
        "item": step.item,
        "time": logged.time,
        "method": request.method,
        "address": request.url,
        "values": values if request.fields or request.is_document else {},
        "fate": _fate(logged),
    }


def _fate(logged: _Logged) -> str:
    if not logged.exchange:
        return logged.fate or "unknown"
    own = _BY_REPLY.get(judge(logged.exchange).outcome, "unknown")
    return own if own in ("retryable", "failed") else logged.fate or own
