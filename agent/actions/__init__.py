"""Making an action, and verifying its effect."""
