"""Takes the README's picture: the top of the report that the README's first command writes."""

import subprocess
import sys
from pathlib import Path

from tests.browser import chromium

if __name__ == "__main__":
    command = ["ansible-playbook", "refit.k8s.assess", "-e", "refit_snapshot=examples/snapshot.json"]
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
    with chromium.started() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 1010})
        page.goto(Path("refit-report/report.html").resolve().as_uri())
        page.screenshot(path=sys.argv[1])
