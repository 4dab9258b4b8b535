"""The Playwright adapter: finding, starting and watching a browser."""
