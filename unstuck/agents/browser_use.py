"""`from unstuck.agents.browser_use import Hook`."""

from unstuck.integrations.browser_use import Hook

__all__ = ["Hook"]
