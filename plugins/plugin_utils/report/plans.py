"""Keeps each plan's digests in the report folder, under its fingerprint, for a later run that has to leave some nodes out."""

import contextlib
import json
from pathlib import Path

from ...module_utils.errors import RefitError
from ..plan import fingerprint

FORMAT = 1


def keep(folder: str, of_plan: str, edits: fingerprint.Edits) -> None:
    path = _path(folder, of_plan)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"format": FORMAT, "edits": edits}), encoding="utf-8")
    except OSError as error:
        raise RefitError(f"the plan cannot be written to refit_report_dir: {error}") from None


def recall(folder: str, approved: str | None) -> fingerprint.Edits:
    """Returns nothing for a plan that was not kept here, or is damaged. The approval then fails if it needs the digests."""
    if approved and fingerprint.size_of(approved):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            return dict(json.loads(_path(folder, approved).read_bytes())["edits"])
    return {}


def _path(folder: str, of_plan: str) -> Path:
    """The digests are the same at any batch size."""
    return Path(folder, "plans", f"{of_plan.rpartition('-')[0]}.json")
