"""The system's Chromium, or the one that REFIT_BROWSER names."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright


@contextlib.contextmanager
def started():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ.get("REFIT_BROWSER") or shutil.which("chromium"))
