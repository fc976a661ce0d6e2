"""Drives Chromium with Playwright. conftest.py has the fixture `browser`.

with browsing(browser, server.url) as tab:
    tab.page.get_by_role("link", name="SQL").click()
"""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from program import HANG_SECONDS

# Chromium would otherwise call its maker's hosts at every start.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


@contextmanager
def chromium():
    """Skips the test where there is none."""
    name = os.environ.get("CHROMIUM")
    path = shutil.which(name) if name else shutil.which("chromium") or shutil.which("google-chrome")
    if name and not path:
        pytest.fail(f"CHROMIUM names no program: {name}")
    if not path:
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    expect.set_options(timeout=HANG_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@dataclass
class Tab:
    page: Page
    url: str
    complaints: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)
    # The browser itself logs each request that fails. A test that causes one says so here.
    may_fail_requests: bool = False

    def go(self, *parts):
        self.page.goto(f"{self.url}/#/{'/'.join(parts)}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    @property
    def editor(self):
        return self.page.get_by_role("textbox", name="SQL")

    def write(self, sql):
        """Replaces the editor's text. CodeMirror may be late to see the selection of fill()."""
        self.editor.press("Control+a")
        self.page.keyboard.insert_text(sql)

    def run(self, sql):
        """Runs it in the editor, which must be open."""
        self.write(sql)
        self.editor.press("Control+Enter")

    def log(self, message):
        url = message.location["url"]
        # On a busy machine, a live picture may be late.
        excused = self.may_fail_requests or ("/frame?" in url and "503" in message.text)
        if not (excused and message.text.startswith("Failed to load resource")):
            self.complaints.append(f"{message.text} ({url})")


@contextmanager
def browsing(browser, url, others=(), **options):
    """A tab of a new profile. It must log nothing, and ask no host but `url` and `others`."""
    context = browser.new_context(**DESKTOP | {"reduced_motion": "reduce"} | options)
    context.set_default_timeout(HANG_SECONDS * 1000)
    try:
        tab = Tab(context.new_page(), url)
        tab.page.on("console", tab.log)
        tab.page.on("pageerror", lambda error: tab.complaints.append(str(error)))
        tab.page.on("request", lambda request: tab.requests.append(request.url))
        yield tab
        allowed = (f"{url}/", f"blob:{url}/", "data:", *others)
        assert [request for request in tab.requests if not request.startswith(allowed)] == []
        assert tab.complaints == []
    finally:
        context.close()
