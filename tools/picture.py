"""Takes the README's picture: the top of the example's report."""

import sys

from tests.browser import chromium
from tests.playbooks import Run

if __name__ == "__main__":
    run = Run("refit.k8s.assess", snapshot="examples/snapshot.json").succeeds()
    with chromium.started() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 1010})
        page.goto((run.report_dir / "report.html").as_uri())
        page.screenshot(path=sys.argv[1])
