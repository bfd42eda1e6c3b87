"""The report on one screen."""

import re

from ..nested import Json, dig
from . import model

_MOST_ROWS = 12


def render(report: Json, folder: str) -> str:
    rows = [["NODES", *(name.upper() for name in report["targets"]["migrations"])]]
    rows += [[some(names), *cells] for names, cells in model.alike_nodes(report)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
    lines += ["", *_capped(_findings(report))]
    if report["run"]:
        lines += [f"{model.outcome(report)}.", *report["run"]["messages"]]
        if snapshot := report["run"]["etcd_snapshot"]:
            lines.append(f"etcd snapshot, which holds every Secret: {snapshot['path']} on {snapshot['host']}")
    elif report["plan"]["batches"]:
        batches = zip(report["plan"]["batches"], report["plan"]["reasons"], strict=True)
        lines += _capped([f"Batch {number}: {some(nodes)} ({reason})" for number, (nodes, reason) in enumerate(batches, 1)])
        lines += [f"Fingerprint: {report['plan']['fingerprint']}"] * bool(dig(report, "plan", "fingerprint"))
    lines += [f"Report: {folder}/report.md", f"Next: {model.next_step(report)}"]
    return "\n".join(printable(line) for line in lines)


def some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]}, {names[1]} and {len(names) - 2} more"


def printable(text: str) -> str:
    """Text from a cluster must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _findings(report: Json) -> list[str]:
    groups: dict[tuple[str, str], list[Json]] = {}
    for item in report["findings"]:
        if item["severity"] != "info":
            groups.setdefault(("waived" if "waiver" in item else item["severity"], item["id"]), []).append(item)
    lines = []
    for (severity, finding_id), items in groups.items():
        lines.append(
            f"{severity.upper()} {finding_id} on {some(list(dict.fromkeys(item['subject'] for item in items)))}: {items[0]['evidence']}"
        )
        lines += [f"  Fix: {items[0]['fix']}"] * (severity == "blocker")
    return lines


def _capped(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MOST_ROWS else [*lines[:_MOST_ROWS], f"... and {len(lines) - _MOST_ROWS} more lines in the report"]
