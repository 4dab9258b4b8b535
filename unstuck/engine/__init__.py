"""The one place where the two cycles meet."""
