"""The report for a change request."""

import re
from collections.abc import Iterable

from ..nested import Json
from . import model
from .terminal import printable


def render(report: Json) -> str:
    parts = [f"# refit {report['command']}", f"Kubernetes {_text(report['cluster']['version'] or 'not reached')}, {report['generated']}."]
    if run := report["run"]:
        parts += [f"**{model.outcome(report)}.** It was run by {_text(run['holder'])}.", *map(_text, run["messages"])]
        if run["etcd_snapshot"]:
            parts.append(
                _text(f"The etcd snapshot, which holds every Secret, is {run['etcd_snapshot']['path']} on {run['etcd_snapshot']['host']}.")
            )
    parts += [f"Next: {model.next_step(report)}", "## Nodes"]
    parts.append(
        _table(["Nodes", *report["targets"]["migrations"]], ([", ".join(names), *cells] for names, cells in model.alike_nodes(report)))
    )
    if report["findings"]:
        rows = (
            [item[key] for key in ("severity", "id", "subject", "evidence", "fix")] + [item.get("waiver", "")]
            for item in report["findings"]
        )
        parts += ["## Findings", _table(["Severity", "ID", "Subject", "Evidence", "Fix", "Waived because"], rows)]
    if (plan := report["plan"])["batches"]:
        rows = (
            [str(number), ", ".join(nodes), reason]
            for number, (nodes, reason) in enumerate(zip(plan["batches"], plan["reasons"], strict=True), 1)
        )
        parts += [
            "## Plan",
            *[f"Fingerprint: `{plan['fingerprint']}`"] * bool(plan["fingerprint"]),
            _table(["Batch", "Nodes", "Why it ends here"], rows),
        ]
        parts += _edits(plan["diffs"])
    return "\n\n".join(parts) + "\n"


def _edits(diffs: dict[str, dict[str, list[str]]]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for node, by_migration in diffs.items():
        if text := "".join(diff for migration in by_migration.values() for diff in migration):
            groups.setdefault(text, []).append(node)
    parts = []
    for text, nodes in groups.items():
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
        parts += [f"### Edits on {_text(', '.join(nodes))}", f"{fence}diff\n{text}{fence}"]
    return parts


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(value: str) -> str:
    return re.sub(r"([\\`*\[\]<|&~]|(?<!\w)_)", r"\\\1", printable(value))
