import re

import pytest
from playwright.sync_api import sync_playwright

from unstuck.agent.browser.discovery import installed_browser


@pytest.fixture
def page():
    """An operator's browser. The live page must throw nothing, and load nothing from elsewhere."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=installed_browser())
        page, complaints = browser.new_page(viewport={"width": 1280, "height": 800}, has_touch=True), []
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("dialog", lambda dialog: complaints.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda r: re.match(r"http://127|blob:|file:|data:", r.url) or complaints.append(r.url))
        yield page
        assert complaints == []
