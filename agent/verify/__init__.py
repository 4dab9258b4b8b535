"""The checks that verbs share, before and after their action."""
