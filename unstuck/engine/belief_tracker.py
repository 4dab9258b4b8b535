"""Keeps the belief base in sync with the history, and revises it on evidence."""

from __future__ import annotations

from collections.abc import Iterable

from unstuck.agent.history import SIGNED_IN, Checkpoint, History, Login, ReplayableAction
from unstuck.core.ports import Fact
from unstuck.metacog.beliefs import BeliefBase


class BeliefTracker:
    def __init__(self, history: History, *, revises: bool = True) -> None:
        self.beliefs, self._history, self._revises = BeliefBase(), history, revises
        self._login: Login | None = None
        self._checkpoint: Checkpoint | None = None
        self._actions: dict[ReplayableAction, Fact] = {}

    def catch_up(self) -> None:
        """Adds beliefs for what is new in the history, and drops those for what is gone from it."""
        history = self._history
        if history.login is not self._login:
            self._login = history.login
            self.beliefs.revise(SIGNED_IN)
        if history.checkpoint is not self._checkpoint:
            self._forget([self._checkpoint.fact, *self._actions.values()] if self._checkpoint else [])
            self._checkpoint, self._actions = history.checkpoint, {}
            self.restore(history.checkpoint.fact)
        if len(self._actions) != len(history.checkpoint.actions) or (
            self._actions and history.checkpoint.actions[-1] not in self._actions
        ):
            current = set(history.checkpoint.actions)
            self._forget([self._actions.pop(action) for action in list(self._actions) if action not in current])
            for action in history.checkpoint.actions:
                if action not in self._actions:
                    self._actions[action] = action.fact
                    self.restore(action.fact)

    def restore(self, fact: Fact) -> None:
        checkpoint = self._history.checkpoint.fact
        self.beliefs.revise(
            fact, rests_on=() if fact == SIGNED_IN else (SIGNED_IN,) if fact == checkpoint else (checkpoint,)
        )

    def give_up(self, facts: Iterable[Fact]) -> list[Fact]:
        self.catch_up()
        return [gone for fact in facts for gone in self.beliefs.revise(~fact)] if self._revises else []

    def _forget(self, facts: Iterable[Fact]) -> None:
        for fact in facts:
            self.beliefs.contract(fact)
            self.beliefs.contract(~fact)
