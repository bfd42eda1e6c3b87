"""The report for a change request."""

import re
from collections.abc import Iterable, Iterator

from ..model.nested import Json
from ..model.wording import duration, printable, some
from . import finished_files, record_views, verdict, views, workloads

# report.json and report.html have them all.
_MOST_NAMES = 20
_MOST_CASES = 50
_MOST_FILES = 20


def render(report: Json) -> str:
    sections = (_verdict, _path, _nodes, _record, _findings, _plan, _finished_files, _timeline, _remedies)
    return "\n\n".join(part for section in sections for part in section(report)) + "\n"


def _verdict(report: Json) -> Iterator[str]:
    conclusion = report["verdict"]
    yield f"# refit {report['command']}"
    for state, names, text in views.out_of_service_groups(report):
        yield f"**{state.capitalize()}: {_text(some(names, _MOST_NAMES))}.** {_text(text)}"
    yield f"**{_text(conclusion['upgrade_summary'])}** {conclusion['migration_summary']}"
    if run := report["run"]:
        yield f"**{verdict.outcome(report)}.** It was run by {_text(run['holder'])}."
        yield from map(_text, run["messages"])
        if snapshot := run["etcd_snapshot"]:
            yield _text(f"The etcd snapshot, which holds every Secret, is {snapshot['path']} on {snapshot['host']}.")
    advice, command, withheld = views.next_step(report)
    yield f"Next: {_text(advice)}"
    if command:
        yield _fenced("sh", command)
        if withheld:
            yield _text(views.withheld_note(withheld))
    source = f", from a snapshot taken at {report['snapshot_taken']}" * bool(report["snapshot_taken"])
    yield _text(f"Kubernetes {report['cluster']['version'] or 'not reached'}. Written at {report['generated']}{source}.")


def _path(report: Json) -> Iterator[str]:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{finding_id} ({count:,})" for finding_id, count in counts.items())

    if report["path"]:
        rows = (
            [
                f"{hop['from']} to {hop['to']}{' (provisional)' * hop['provisional']}",
                views.hop_state(hop),
                listed(hop["blockers"]),
                listed(hop["warnings"]),
            ]
            for hop in report["path"]
        )
        yield from ("## Path", _table(["Hop", "State", "Blockers", "Warnings"], rows))


def _nodes(report: Json) -> Iterator[str]:
    rows = ([some(names, _MOST_NAMES), *cells] for names, cells in views.alike_nodes(report))
    yield from ("## Nodes", _table(["Nodes", *map(views.label, report["targets"]["migrations"])], rows))
    if report["uninspected"]:
        headings, groups = views.uninspected_table(report)
        yield _table(["Not inspected", *headings], ([some(names, _MOST_NAMES), *cells] for names, cells in groups))
        yield _text(f"Unknown: {report['uninspected']['unknown']}.")


def _record(report: Json) -> Iterator[str]:
    if not (record := report["record"])["nodes"]:
        return
    yield "## Record of the migration"
    for names, rows in record_views.changes(record):
        yield f"### {_text(some(names, _MOST_NAMES))}"
        yield _table(["", "Before refit", "Now"], map(list, rows)) if rows else "Nothing differs from before."
    if record["runs"]:
        yield from ("### Runs", _table(record_views.RUN_COLUMNS, record_views.runs(record)))
    if waivers := record_views.waivers(record):
        yield _table(["Waiver", "Reason", "In force in the runs"], ([key, reason, some(runs, 10)] for key, reason, runs in waivers))
    turns = ([name, host, " ".join(lines), str(retries)] for name, host, lines, retries in record_views.nodes(record))
    yield from ("### Turns", _table(record_views.NODE_COLUMNS, turns))
    if back_out := record_views.back_out(record):
        yield from (_text(f"This backs out {back_out[0]}. For another node, name its host in --limit."), _fenced("sh", back_out[1]))


def _findings(report: Json) -> Iterator[str]:
    yield "## Findings"
    for group in views.finding_groups(report):
        # Every waiver's reason has to reach the board.
        cases = group.cases if group.severity == "waived" else group.cases[:_MOST_CASES]
        yield f"### {group.badge.capitalize()}: `{group.id}`"
        title = _text(f"{group.title}. ") if group.title else ""
        link = f" [Upstream]({group.link})" if group.link else ""
        yield f"{title}**Fix:** {_text(group.fix)}{link}"
        rows = (
            [some(case.subjects, _MOST_NAMES), case.evidence + f" ({case.notes})" * bool(case.notes), *filter(None, [case.waiver])]
            for case in cases
        )
        yield _table(["Subject", "Evidence", *["Waived because"] * (group.severity == "waived")], rows)
        if left := len(group.cases) - len(cases):
            yield f"report.html and report.json have {left:,} more."
        if patches := dict.fromkeys(case.patch for case in cases if case.patch):
            yield _fenced("sh", "".join(f"{patch}\n" for patch in patches))


def _plan(report: Json) -> Iterator[str]:
    if not (batches := views.batches(report)):
        return
    fingerprint = report["plan"]["fingerprint"]
    yield from ("## Plan", f"{views.plan_summary(report)}." + f" Fingerprint: `{fingerprint}`" * bool(fingerprint))
    rows = ([str(number), ", ".join(nodes), estimate, reason] for number, nodes, estimate, reason in batches)
    yield _table(["Batch", "Nodes", "Estimate", "Why it ends here"], rows)
    if summary := views.finalize_summary(report):
        yield summary
    if hooks := report["plan"]["hooks"]:
        rows = ([item["hook"], item["file"], item["sha256"], some(item["nodes"])] for item in hooks)
        yield from ("### Hooks", _table(["Hook", "File", "SHA-256", "On"], rows))
    if affected := report["plan"]["workloads"]:
        rows = ([item["workload"], workloads.sentence(item), f"{item['pods']:,}", some(item["nodes"])] for item in affected)
        yield from ("### Workloads", _table(["Workload", "During the roll it", "Pods", "On"], rows))
    for nodes, text in views.alike_edits(report):
        yield from (f"### Edits on {_text(some(nodes, _MOST_NAMES))}", _fenced("diff", text))


def _finished_files(report: Json) -> Iterator[str]:
    if files := report["finished_files"]:
        yield "## Finished files"
    for file in files[:_MOST_FILES]:
        yield f"### {_text(file['path'])} on {_text(some(file['nodes'], _MOST_NAMES))}"
        yield from (finished_files.advice(file), _fenced("text" if file["is_whole"] else "diff", file["text"]))
    if left := len(files[_MOST_FILES:]):
        yield f"report.html and report.json have {left:,} more."


def _timeline(report: Json) -> Iterator[str]:
    if nodes := views.rolled_nodes(report):
        yield "## Timeline"
    for name, node in nodes.items():
        phases = ", ".join(f"{phase['phase']} {duration(phase['seconds'])}" for phase in node["phases"])
        yield from (f"### {_text(name)}: {node['result']}", f"From {node['phases'][0]['start']}: {phases}.")
        yield _table(["", "Before", "After"], map(list, views.before_and_after(node)))


def _remedies(report: Json) -> Iterator[str]:
    if report["remedies"]:
        yield "## What would undo the work"
    for remedy in report["remedies"]:
        yield from (f"### {remedy['title']}", _text(f"{remedy['threat']} {remedy['evidence']}"))
        if remedy["snippet"]:
            yield from (_text(remedy["remedy"]), _fenced("yaml", remedy["snippet"]))


def _fenced(language: str, text: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    lines = "".join(printable(line.expandtabs()) + "\n" for line in text.removesuffix("\n").split("\n"))
    return f"{fence}{language}\n{lines}{fence}"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(value: str) -> str:
    return re.sub(r"([\\`*\[\]<|&~]|(?<![^\W_])_)", r"\\\1", printable(value))
