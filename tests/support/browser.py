"""Real browsers, for the tests of the pages."""

import os
import shutil
from contextlib import contextmanager

from tests.support import unavailable

BROWSERS = os.environ.get("BROWSERS", "chromium").split(",")
"""`make test-firefox` runs the same tests in the other browser."""
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--autoplay-policy=no-user-gesture-required",
]
FIREFOX = {"media.autoplay.default": 0, "media.cubeb.force_null_context": True}
"""Sound plays with no click, and with no sound card."""


@contextmanager
def launched(name):
    """The machine's own browser. Playwright drives Firefox through WebDriver BiDi."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # As for every other wait. It only stops a hang.
    if not (program := shutil.which(name) or shutil.which(f"{name}-esr")):
        unavailable(f"{name} is not on PATH")
    with sync_playwright() as playwright:
        if name == "firefox":
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=program, firefox_user_prefs=FIREFOX
            )
        else:
            browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


def played_from(page):
    """The second at which the page's audio began to play, however far it has played since."""
    page.wait_for_function("() => document.querySelector('audio').played.length > 0")
    return page.evaluate("document.querySelector('audio').played.start(0)")


def chromium():
    return launched("chromium")
