"""The report folder on the controller: a run's reports, with passwords masked, and each plan's record."""

import json
import os
from pathlib import Path

from ...module_utils.errors import RefitError
from ..model.facts import Snapshot
from ..model.masking import masked
from ..model.nested import Json
from ..model.plan_record import MAX_BYTES, PlanRecord, hash_of, size_of
from . import html, markdown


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


def keep_plan(folder: str, plan: PlanRecord) -> None:
    """Keeps a plan under its fingerprint, for a later run that takes a part of it or departs from it."""
    _write(Path(folder, "plans"), {f"{hash_of(plan.fingerprint)}.json": plan.as_bytes().decode()})


def recall_plan(folder: str, fingerprint: str | None) -> PlanRecord | None:
    if not fingerprint or not size_of(fingerprint):
        return None
    path = Path(folder, "plans", f"{hash_of(fingerprint)}.json")
    if not path.exists():
        return None
    try:
        with path.open("rb") as file:
            return PlanRecord.from_bytes(file.read(MAX_BYTES + 1), "it")
    except (OSError, RefitError) as error:
        raise RefitError(f"the plan {path} cannot be read: {error}. Delete it, or assess again without refit_approved_plan") from None


def _write(folder: Path, texts: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            partial = folder / f".{name}.{os.getpid()}"
            partial.write_text(text.rstrip("\n") + "\n", encoding="utf-8", errors="replace")
            partial.rename(folder / name)
    except OSError as error:
        raise RefitError(f"the report cannot be written to refit_report_dir: {error}") from None
