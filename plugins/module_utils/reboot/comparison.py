"""Compares a node after its reboot with its baseline."""

import contextlib
from typing import Any, Dict, Iterator, List, Optional, Tuple

from .. import baselines, shapes
from ..errors import RefitError, Refusal
from ..host import Host
from ..waiting import wait_until_clear
from .row import Row
from .table import ROWS

_NAME = "reboot"
_ROW = shapes.record({"values": shapes.or_null(shapes.mapping_of(shapes.TEXT, shapes.TEXT)), "needed": shapes.list_of(shapes.TEXT)})
_RECORD = shapes.record({"run": shapes.TEXT, "boot_id": shapes.or_null(shapes.TEXT), "rows": shapes.mapping_of(shapes.TEXT, _ROW)})
# For what a boot sets up after systemd calls it finished, as cron does.
_LATE_SECONDS = 15


def take(host: Host, run: str) -> Dict[str, Any]:
    """Notes the running values, unless this run has noted them in an earlier boot."""
    earlier = _of_run(host, run)
    if earlier and earlier["boot_id"] != host.boot_id():
        return {}
    rows = {}
    for name, row in ROWS.items():
        values = row.running(host)
        # A drained node no longer shows which mounts hold volumes.
        needed = {*row.needed(host, values or {}), *earlier.get("rows", {}).get(name, {}).get("needed", [])}
        rows[name] = {"values": values, "needed": sorted(needed & set(values or {}))}
    baselines.save(host, _NAME, {"run": run, "boot_id": host.boot_id(), "rows": rows})
    return {}


def check(host: Host, run: str, node: str, waived: List[str], timeout: int) -> Dict[str, Any]:
    """Refuses a node that has lost something that it needs. SSH answers early in a boot, so it first waits for the end of that."""
    rows = [(row, saved) for row, saved in _saved_rows(host, run) if saved["needed"] and row.finding not in waived]

    def losses() -> List[Tuple[str, str]]:
        return [(str(row.finding), text) for row, saved in rows for text, is_loss in _changes(host, row, saved, node) if is_loss]

    def still_booting() -> Optional[str]:
        state = host.output("systemctl", "show", "--property=SystemState").strip()
        return "the boot has not ended" if state.endswith(("=initializing", "=starting")) and losses() else None

    if not losses():
        return {}
    with contextlib.suppress(RefitError):
        wait_until_clear(still_booting, timeout, interval=3)
    with contextlib.suppress(RefitError):
        wait_until_clear(lambda: "a loss" if losses() else None, _LATE_SECONDS if host.is_live else 0, interval=3)
    _refuse(losses())
    return {}


def compare(host: Host, run: str, node: str, waived: List[str]) -> Dict[str, Any]:
    """Refuses as `check` does, and returns all other `differences`. A waived loss is in the `notes`."""
    losses, notes, differences = [], [], []
    for row, saved in _saved_rows(host, run):
        for text, is_loss in _changes(host, row, saved, node):
            if not is_loss:
                differences.append(text)
            elif row.finding in waived:
                notes.append(f"After the reboot, {text}.")
            else:
                losses.append((str(row.finding), text))
    _refuse(losses)
    return {"differences": differences, "notes": notes}


def _of_run(host: Host, run: str) -> Dict[str, Any]:
    record = baselines.load(host, _NAME, _RECORD)
    return record if record.get("run") == run else {}


def _saved_rows(host: Host, run: str) -> List[Tuple[Row, Dict[str, Any]]]:
    """Empty where the node has not rebooted in this run."""
    record = _of_run(host, run)
    if not record or record["boot_id"] == host.boot_id():
        return []
    return [(row, record["rows"][name]) for name, row in ROWS.items() if name in record["rows"]]


def _changes(host: Host, row: Row, saved: Dict[str, Any], node: str) -> Iterator[Tuple[str, bool]]:
    """Yields each in words, and whether it is the loss of something that the node needs."""
    values = row.running(host)
    if saved["values"] is None or values is None:
        if host.is_live:
            (name,) = [name for name in ROWS if ROWS[name] is row]
            yield f"{name} could not be compared", False
        return
    for subject, before in sorted(saved["values"].items()):
        after = values.get(subject)
        # A host may come back with the name that its Node has had all along.
        is_loss = subject in saved["needed"] and not row.holds(before, after) and after != node
        if is_loss or row.is_news(before, after):
            yield f"{row.noun} {subject} " + ("is gone" if after is None else f"was {before}, and is now {after}"), is_loss


def _refuse(losses: List[Tuple[str, str]]) -> None:
    if losses:
        raise Refusal(losses[0][0], "after the reboot, " + "; ".join(text for _finding, text in losses))
