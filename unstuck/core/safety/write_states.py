"""The states of a write. Every change to the ledger is one of these transitions.

    idle ─arm─▶ armed ─send─▶ sent ─▶ done | failed | retryable | unknown

An action can be armed only from a state in which it surely has not taken effect. That is all of "never twice".
"""

from __future__ import annotations

from enum import Enum, StrEnum, auto


class WriteState(StrEnum):
    """The values are what `cases.db` stores."""

    IDLE = "void"
    # The action is about to be made, or has been and no request has shown yet.
    ARMED = "open"
    SENT = "sent"
    DONE = "done"
    # The site looked at it and turned it down.
    FAILED = "failed"
    # It was turned away unprocessed, or has been shown not to have landed.
    RETRYABLE = "retryable"
    UNKNOWN = "doubt"


UNSETTLED = (WriteState.ARMED, WriteState.SENT, WriteState.UNKNOWN)


class WriteEvent(Enum):
    ARM = auto()
    # The firewall is about to let a write through.
    SEND = auto()
    # The step's effect was verified, or `confirm` or a person found it.
    VERIFY = auto()
    # The input did not reach the page.
    CANCEL = auto()
    # Its own reply refused it: for now, or for good.
    REFUSE = auto()
    REJECT = auto()
    # `confirm` or a person showed that it did not land, or the task says that a repeat is safe.
    DISPROVE = auto()
    DOUBT = auto()


class IllegalTransition(Exception):
    pass


_S, _E = WriteState, WriteEvent
_UNSENT = (_S.IDLE, _S.FAILED, _S.RETRYABLE)
_TRANSITIONS: dict[WriteEvent, dict[WriteState, WriteState]] = {
    _E.ARM: dict.fromkeys((*_UNSENT, _S.ARMED), _S.ARMED),
    _E.SEND: dict.fromkeys((*_UNSENT, _S.ARMED, _S.SENT, _S.DONE), _S.SENT),
    _E.VERIFY: dict.fromkeys(_S, _S.DONE),
    _E.CANCEL: {_S.ARMED: _S.IDLE, _S.SENT: _S.UNKNOWN},
    _E.REFUSE: dict.fromkeys((_S.ARMED, _S.SENT), _S.RETRYABLE),
    _E.REJECT: dict.fromkeys((_S.ARMED, _S.SENT), _S.FAILED),
    _E.DISPROVE: dict.fromkeys((_S.ARMED, _S.SENT, _S.UNKNOWN), _S.RETRYABLE),
    _E.DOUBT: dict.fromkeys(_S, _S.UNKNOWN),
}


def after(state: WriteState, event: WriteEvent) -> WriteState:
    """An event that does not apply changes nothing, except that it raises for an action that may not be made."""
    if event is WriteEvent.ARM and state not in _TRANSITIONS[event]:
        raise IllegalTransition(f"an action that is {state.name.lower()} cannot be made again")
    return _TRANSITIONS[event].get(state, state)
