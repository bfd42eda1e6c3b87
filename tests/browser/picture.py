"""Takes the README's picture: the top of the example's report."""

import json
import sys

from plugins.plugin_utils.data_files import DATA
from plugins.plugin_utils.report import html
from tests.browser import chromium
from tests.snapshots import report_of

if __name__ == "__main__":
    example = DATA.parent / "examples" / "snapshot.json"
    with chromium.started() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 1000})
        page.set_content(html.render(report_of(json.loads(example.read_text()), snapshot=str(example))))
        page.screenshot(path=sys.argv[1])
