"""The report on one screen."""

import textwrap

from ..model.masking import masked
from ..model.nested import Json
from ..model.wording import counted, duration, some
from . import verdict, views
from .views import printable

_WIDTH = 120
_MOST_NODE_ROWS = 6
_MOST_BLOCKERS = 5


def render(report: Json, folder: str) -> str:
    # First, because a password in a line that is cut can no longer be told.
    report = masked(report)
    conclusion, groups = report["verdict"], views.finding_groups(report)
    lines = [*_wrapped(conclusion["upgrade_summary"]), *_path(report), conclusion["migration_summary"], "", *_table(report), ""]
    blocking = [group for group in groups if group.severity == "blocker"]
    for group in blocking[:_MOST_BLOCKERS]:
        case = group.cases[0]
        lines.append(_cut(f"{group.badge.upper()}: {group.id} on {some(group.subjects)}"))
        lines += [_cut(f"  {case.evidence}{f' ({case.notes})' * bool(case.notes)}"), _cut(f"  Fix: {group.fix}")]
    for heading, listed in (
        ("More blockers", blocking[_MOST_BLOCKERS:]),
        ("Warnings", [group for group in groups if group.severity == "warning"]),
        ("Waived", [group for group in groups if group.severity == "waived"]),
    ):
        lines += _wrapped(f"{heading}: {some([group.id for group in listed], 7)}") if listed else []
    lines += [""] * bool(lines[-1])
    if run := report["run"]:
        lines += [f"{verdict.outcome(report)}.", *run["messages"]]
        if snapshot := run["etcd_snapshot"]:
            lines.append(f"etcd snapshot, which holds every Secret: {snapshot['path']} on {snapshot['host']}")
    elif report["plan"]["batches"]:
        lines.append(f"Plan: {views.plan_summary(report)}")
        lines += [f"Fingerprint: {report['plan']['fingerprint']}"] * bool(report["plan"]["fingerprint"])
    lines += [f"From a snapshot taken at {report['snapshot_taken']}"] * bool(report["snapshot_taken"])
    lines += [f"Report: {folder}/report.html", f"Next: {conclusion['next']}"]
    return "\n".join(map(printable, lines))


def batch_line(batches: list[list[str]], index: int, seconds_left: float, timed_nodes: int) -> str:
    return printable(f"Batch {index + 1} of {len(batches)}: {some(batches[index], 10)}. {_time_left(seconds_left, timed_nodes)}")


def window_line(node: str, number: int, total: int, out: int, seconds_left: float, timed_nodes: int) -> str:
    return printable(f"Node {number} of {total}: {node}, beside {counted(out, 'other')}. {_time_left(seconds_left, timed_nodes)}")


def _time_left(seconds: float, timed_nodes: int) -> str:
    return f"About {duration(seconds)} left, {views.basis(timed_nodes)}."


def _path(report: Json) -> list[str]:
    hops = [f"{hop['to']} {views.hop_state(hop)}" for hop in report["path"]]
    return _wrapped(f"Path: {' -> '.join([report['path'][0]['from'], *hops])}") if hops else []


def _table(report: Json) -> list[str]:
    groups = views.alike_nodes(report)
    rows = [["NODES", *(name.upper() for name in report["targets"]["migrations"])]]
    rows += [[_names(names), *cells] for names, cells in groups[:_MOST_NODE_ROWS]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
    left = sum(len(names) for names, _cells in groups[_MOST_NODE_ROWS:])
    return lines + [f"and {left:,} more in the report"] * bool(left)


def _names(names: list[str]) -> str:
    """Cloud providers' node names are long."""
    return some(names) if len(some(names)) <= 40 or len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"


def _wrapped(line: str) -> list[str]:
    return textwrap.wrap(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _cut(line: str) -> str:
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
