"""A small site that misbehaves, and a task that gets through it."""
