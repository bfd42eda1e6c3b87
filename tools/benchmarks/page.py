"""How long Chromium takes to open report.html as a file, until it has drawn the page. The fleets are made up."""

import statistics
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from lab.process import LabError
from plugins.plugin_utils.report import html
from tests import snapshots
from tests.images import Image

from .figures import seconds_of

SIZES = (50, 5000)
LOADS = 3
# The second frame begins once the first has been drawn.
_DRAWN = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done())))"


def load(page: Any, path: Path) -> None:
    page.goto(path.as_uri(), timeout=300_000)
    page.evaluate(_DRAWN)


def seconds_to_load(browser: Any, path: Path, size: int) -> float:
    """A new page has a context of its own, and so no cache."""
    page = browser.new_page()
    seconds = seconds_of(partial(load, page, path))
    if page.evaluate("document.querySelectorAll('#fleet button').length") != size:
        raise LabError(f"the page does not show {size} Nodes")
    page.close()
    return seconds


def measure() -> None:
    # Only this part needs Playwright.
    from tests.browser import chromium

    with tempfile.TemporaryDirectory() as name, chromium.started() as browser:
        snapshot, path = snapshots.of_two_nodes(Image.of_lab_node(Path(name, "root"))), Path(name, "report.html")
        for size in SIZES:
            path.write_text(html.render(snapshots.report_of(snapshots.fleet_of(snapshot, size))), encoding="utf-8")
            seconds = [seconds_to_load(browser, path, size) for _load in range(LOADS)]
            detail = f"the median of {LOADS}, from {min(seconds):.2f} to {max(seconds):.2f}; {path.stat().st_size / 1000:,.0f} kB"
            print(f"report.html in a browser, {size:,} Nodes: {statistics.median(seconds):.2f} s; {detail}", flush=True)
