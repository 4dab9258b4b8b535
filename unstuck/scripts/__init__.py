"""Recovery for Playwright scripts that were written without it."""
