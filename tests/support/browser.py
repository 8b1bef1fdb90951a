"""Headless Chromium, with no way onto a network."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Page, sync_playwright


@dataclass
class Visit:
    """`trouble` collects console errors, exceptions, dialogs and requests for anything but the page."""

    page: Page
    trouble: list[str] = field(default_factory=list)


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("no Chromium on the PATH; install it to test the report in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def visiting(browser, path, width=1360):
    with browser.new_context(offline=True, viewport={"width": width, "height": 820}) as context:
        visit = Visit(context.new_page())
        page, note = visit.page, visit.trouble.append
        page.on("console", lambda message: message.type in ("error", "warning") and note(message.text))
        page.on("pageerror", lambda error: note(str(error)))
        page.on("dialog", lambda dialog: (note(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on("request", lambda request: request.url != path.as_uri() and note(f"request: {request.url}"))
        page.goto(path.as_uri())
        yield visit
