"""The report folder on the controller: a run's reports, with passwords masked, and each plan's digests."""

import contextlib
import json
import os
from pathlib import Path

from ...module_utils.errors import RefitError
from ..model.facts import Snapshot
from ..model.masking import masked
from ..model.nested import Json
from ..plan import fingerprint
from . import html, markdown

PLAN_FORMAT = 1


def write(folder: str, report: Json, snapshot: Snapshot) -> None:
    """Under the fixed names, and again under the run's ID, where no later run overwrites them."""
    report, snapshot = masked(report), masked(snapshot)
    texts = {
        "report.json": json.dumps(report, indent=1),
        "report.md": markdown.render(report),
        "report.html": html.render(report),
        "snapshot.json": json.dumps(snapshot),
    }
    for place in (Path(folder), Path(folder, "runs", report["id"])):
        _write(place, texts)


def write_status(folder: str, status: Json) -> None:
    _write(Path(folder), {"status.json": json.dumps(masked(status), indent=1)})


def keep_plan(folder: str, of_plan: str, edits: fingerprint.Edits) -> None:
    """Keeps a plan's digests under its fingerprint, for a later run that has to leave some nodes out."""
    path = _plan_path(folder, of_plan)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"format": PLAN_FORMAT, "edits": edits}), encoding="utf-8")
    except OSError as error:
        raise RefitError(f"the plan cannot be written to refit_report_dir: {error}") from None


def recall_plan(folder: str, approved: str | None) -> fingerprint.Edits:
    """Returns nothing for a plan that was not kept here, or is damaged. The approval then fails if it needs the digests."""
    if approved and fingerprint.size_of(approved):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            return dict(json.loads(_plan_path(folder, approved).read_bytes())["edits"])
    return {}


def _plan_path(folder: str, of_plan: str) -> Path:
    """The digests are the same at any batch size."""
    return Path(folder, "plans", f"{of_plan.rpartition('-')[0]}.json")


def _write(folder: Path, texts: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            partial = folder / f".{name}.{os.getpid()}"
            partial.write_text(text.rstrip("\n") + "\n", encoding="utf-8", errors="replace")
            partial.rename(folder / name)
    except OSError as error:
        raise RefitError(f"the report cannot be written to refit_report_dir: {error}") from None
