"""The report on one screen."""

import textwrap

from ..model.masking import masked
from ..model.nested import Json
from ..model.wording import duration, printable, some
from . import verdict, views

_WIDTH = 120
_MOST_NODE_ROWS = 6
_MOST_BLOCKERS = 5
_MOST_WARNINGS = 3


def render(report: Json, folder: str) -> str:
    # First, because a password in a line that is wrapped can no longer be told.
    report = masked(report)
    conclusion, groups = report["verdict"], views.finding_groups(report)
    lines = [*_out_of_service(report), *_wrapped(conclusion["upgrade_summary"]), *_path(report), conclusion["migration_summary"]]
    lines.append("")
    if report["has_inventory"]:
        lines += [*_table("Nodes", report["targets"]["migrations"], views.alike_nodes(report)), ""]
    if report["uninspected"]:
        lines += _table("Not inspected", *views.uninspected_table(report))
        lines += [*_wrapped(f"Unknown: {report['uninspected']['unknown']}."), ""]
    blocking = [group for group in groups if group.severity == "blocker"]
    for group in blocking[:_MOST_BLOCKERS]:
        case = group.cases[0]
        lines.append(f"{group.badge.upper()}: {group.id} on {some(group.subjects)}")
        # Either may hold a command, which would not survive being cut or wrapped.
        lines += [f"  {case.evidence} ({case.notes})" if case.notes else f"  {case.evidence}", f"  Fix: {group.fix}"]
    warnings = [group for group in groups if group.severity == "warning"]
    for group in warnings[:_MOST_WARNINGS]:
        lines += [f"{group.badge.upper()}: {group.id} on {some(group.subjects)}", f"  {group.cases[0].evidence}"]
    for heading, listed in (
        ("More blockers", blocking[_MOST_BLOCKERS:]),
        ("More warnings", warnings[_MOST_WARNINGS:]),
        ("Waived", [group for group in groups if group.severity == "waived"]),
    ):
        lines += _wrapped(f"{heading}: {some([group.id for group in listed], 7)}") if listed else []
    lines += [""] * bool(lines[-1])
    if run := report["run"]:
        lines += [f"{verdict.outcome(report)}.", *run["messages"]]
        if snapshot := run["etcd_snapshot"]:
            lines.append(f"etcd snapshot, which holds every Secret: {snapshot['path']} on {snapshot['host']}")
    elif report["plan"]["batches"]:
        lines += [f"Plan: {views.plan_summary(report)}", *_wrapped(views.finalize_summary(report))]
        if hooks := report["plan"]["hooks"]:
            lines += _wrapped(f"Hooks: {some(list(dict.fromkeys(item['file'] for item in hooks)), 10)}")
        if report["plan"]["fingerprint"]:
            lines.append(f"Fingerprint: {report['plan']['fingerprint']}")
    else:
        lines += _wrapped(views.finalize_summary(report))
    lines += [f"From a snapshot taken at {report['snapshot_taken']}"] * bool(report["snapshot_taken"])
    lines += [f"Report: {folder}/report.html", *next_lines(*views.next_step(report))]
    return "\n".join(map(printable, lines))


def next_lines(advice: str, command: str | None, withheld: list[str]) -> list[str]:
    """The last line is `Next:` with nothing but the command, where there is one."""
    if not command:
        return [f"Next: {advice}"]
    return [*([views.withheld_note(withheld)] if withheld else []), *([advice] if advice else []), f"Next: {command}"]


def batch_line(batches: list[list[str]], index: int, seconds_left: float, timed_nodes: int, fleet: str) -> str:
    return printable(f"Batch {index + 1} of {len(batches)}: {some(batches[index], 10)}. {time_left(seconds_left, timed_nodes)} {fleet}")


def window_line(node: str, number: int, total: int, seconds_left: float, timed_nodes: int, fleet: str) -> str:
    return printable(f"Node {number} of {total}: {node}. {time_left(seconds_left, timed_nodes)} {fleet}")


def counts(total: int, done: int, out: int, failed: int) -> str:
    text = f"Nodes: {done:,} done, {out:,} out, {max(total - done - out - failed, 0):,} waiting"
    return f"{text}, {failed:,} failed." if failed else f"{text}."


def time_left(seconds: float, timed_nodes: int) -> str:
    return f"About {duration(seconds)} left, {views.basis(timed_nodes)}."


def _out_of_service(report: Json) -> list[str]:
    groups = views.out_of_service_groups(report)
    lines = [f"{state.upper()}: {some(names)}: {text}" for state, names, text in groups[:_MOST_NODE_ROWS]]
    if left := sum(len(names) for _state, names, _text in groups[_MOST_NODE_ROWS:]):
        lines.append(f"and {left:,} more in the report")
    return [*lines, ""] if lines else []


def _path(report: Json) -> list[str]:
    hops = [f"{hop['to']} {views.hop_state(hop)}" for hop in report["path"]]
    return _wrapped(f"Path: {' -> '.join([report['path'][0]['from'], *hops])}") if hops else []


def _table(title: str, headings: list[str], groups: list[tuple[list[str], list[str]]]) -> list[str]:
    rows = [[heading.upper() for heading in (title, *headings)]]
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
