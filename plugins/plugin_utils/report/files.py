"""Writes a run's reports on the controller, with passwords masked."""

import json
import os
from pathlib import Path

from ...module_utils.errors import RefitError
from ..model.facts import Snapshot
from ..model.masking import masked
from ..model.nested import Json
from . import html, markdown


def write(folder: str, report: Json, snapshot: Snapshot) -> None:
    report, snapshot = masked(report), masked(snapshot)
    texts = {
        "report.json": json.dumps(report, indent=1),
        "report.md": markdown.render(report),
        "report.html": html.render(report),
        "snapshot.json": json.dumps(snapshot),
    }
    try:
        os.makedirs(folder, exist_ok=True)
        for name, text in texts.items():
            partial = Path(folder, f".{name}.{os.getpid()}")
            partial.write_text(text.rstrip("\n") + "\n", encoding="utf-8", errors="replace")
            partial.rename(Path(folder, name))
    except OSError as error:
        raise RefitError(f"the report cannot be written to refit_report_dir: {error}") from None
