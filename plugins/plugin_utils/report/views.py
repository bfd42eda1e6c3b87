"""The report's parts, grouped as the terminal, the Markdown and the page all show them. Grouping is what keeps 5,000 nodes readable."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..migrations.registry import MIGRATIONS
from ..model.findings import CATALOGUE, rank_of_risk
from ..model.nested import Json, dig
from ..model.wording import counted, duration
from . import out_of_service

_LABELS = {
    **{name: migration.label for name, migration in MIGRATIONS.items()},
    "static_pods_with_references": "static Pods with API references",
    "os": "OS",
}


@dataclass
class Case:
    """The subjects of one finding that have the same evidence."""

    evidence: str
    notes: str
    waiver: str | None
    patch: str | None
    subjects: list[str] = field(default_factory=list)


@dataclass
class Group:
    id: str
    severity: str  # also `waived`
    scope: str
    title: str | None
    fix: str
    link: str
    cases: list[Case]

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(subject for case in self.cases for subject in case.subjects))

    @property
    def badge(self) -> str:
        if self.severity == "warning" and dig(CATALOGUE, self.id, "is_drift"):
            return "drift"
        return f"blocks the {self.scope}" if self.severity == "blocker" else self.severity


def label(key: str) -> str:
    return _LABELS.get(key, key.replace("_", " "))


def hop_state(hop: Json) -> str:
    """`ready` would mislead after a hop that is blocked."""
    return "clear" if hop["state"] == "ready" else str(hop["state"])


def finding_groups(report: Json) -> list[Group]:
    """The gravest first. Among those comes first what concerns the migration, and then the warning that can cost the most."""
    firsts: dict[tuple[str, str], Json] = {}
    cases: dict[tuple[str, str], dict[tuple[object, ...], Case]] = defaultdict(dict)
    for item in report["findings"]:
        key = ("waived" if "waiver" in item else item["severity"], item["id"])
        firsts.setdefault(key, item)
        notes = f"from {item['release']}{', provisional' * item['provisional']}" if "release" in item else ""
        parts = (item["evidence"], notes, item.get("waiver"), item.get("patch"))
        cases[key].setdefault(parts, Case(*parts)).subjects.append(item["subject"])
    groups = [
        Group(key[1], key[0], item["scope"], dig(CATALOGUE, key[1], "title"), item["fix"], item["link"], list(cases[key].values()))
        for key, item in firsts.items()
    ]
    severities = ("blocker", "warning", "waived", "info")
    return sorted(groups, key=lambda group: (severities.index(group.severity), group.scope, rank_of_risk(group.id), group.id))


def alike_nodes(report: Json) -> list[tuple[list[str], list[str]]]:
    """Node names, with the cell that they share for each migration. The interrupted are first, and then the largest group."""
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in report["nodes"]:
        states = shown_states(report, name)
        before = dig(report, "run", "before", name, default=states)
        cells = (state if before[key] == state else f"{before[key]} -> {state}" for key, state in states.items())
        groups[tuple(cells)].append(name)
    alike = ((names, list(cells)) for cells, names in groups.items())
    return sorted(alike, key=lambda group: (not any(cell.endswith("interrupted") for cell in group[1]), -len(group[0])))


def uninspected_table(report: Json) -> tuple[list[str], list[tuple[list[str], list[str]]]]:
    """Returns the headings for what the Nodes without a host run, and their names with the cells that they share. The largest group is first."""
    headings: list[str] = []
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, node in dig(report, "uninspected", "nodes", default={}).items():
        headings = list(map(label, node["runs"]))
        groups[tuple("unknown" if value is None else str(value) for value in node["runs"].values())].append(name)
    return headings, sorted(((names, list(cells)) for cells, names in groups.items()), key=lambda group: -len(group[0]))


def shown_states(report: Json, name: str) -> dict[str, str]:
    """A migration that a run has left halfway is shown as that, whatever the node is ready for."""
    halfway = dig(report, "out_of_service", name, "migrations", default=[])
    return {key: "interrupted" if key in halfway else state for key, state in report["nodes"][name].items()}


def out_of_service_groups(report: Json) -> list[tuple[str, list[str], str]]:
    """Returns the state, the nodes and what is said of them."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, entry in report["out_of_service"].items():
        groups[entry["state"], out_of_service.sentence(entry)].append(name)
    return [(state, names, text) for (state, text), names in groups.items()]


def next_step(report: Json) -> tuple[str, str | None, list[str]]:
    """Returns the advice, the command, and what has been left out of that."""
    return report["verdict"]["advice"], report["verdict"]["command"], report["invocation"]["withheld"]


def withheld_note(withheld: list[str]) -> str:
    return f"Add again what may be a secret: {', '.join(withheld)}."


def alike_edits(report: Json) -> list[tuple[list[str], str]]:
    """Each edit stands once, with the nodes that get it, so that one file that differs does not repeat a node's other edits."""
    nodes_of: dict[str, dict[str, None]] = defaultdict(dict)
    for node, by_migration in report["plan"]["diffs"].items():
        for diff in (diff for migration in by_migration.values() for diff in migration if diff):
            nodes_of[diff][node] = None
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for diff, nodes in nodes_of.items():
        groups[tuple(nodes)].append(diff)
    return sorted(((list(nodes), "".join(diffs)) for nodes, diffs in groups.items()), key=lambda group: -len(group[0]))


def batches(report: Json) -> list[tuple[int, list[str], str, str]]:
    """Number, nodes, estimated duration, and why it ends there."""
    plan = report["plan"]
    rows = zip(plan["batches"], plan["seconds"], plan["reasons"], strict=True)
    return [(number, nodes, duration(seconds), reason) for number, (nodes, seconds, reason) in enumerate(rows, 1)]


def plan_summary(report: Json) -> str:
    plan = report["plan"]
    counts = [counted(len(plan["batches"]), "batch"), counted(plan["drains"], "drain"), counted(plan["reboots"], "reboot")]
    windows = f"{counted(plan['change_windows']['count'], 'change window')} of {duration(plan['change_windows']['seconds'])}"
    return f"{', '.join(counts)}; about {duration(sum(plan['seconds']))}, {basis(plan['timed_nodes'])}; {windows}"


def finalize_summary(report: Json) -> str:
    seconds = report["plan"]["finalize_seconds"]
    return f"finalize takes about {duration(seconds)}, {basis(0)}." if seconds else ""


def basis(timed_nodes: int) -> str:
    return f"from the times of {counted(timed_nodes, 'finished node')}" if timed_nodes else "from assumed times"


def rolled_nodes(report: Json) -> dict[str, Json]:
    """Those that failed, and then the others in the order of the roll."""
    nodes = [(name, node) for name, node in dig(report, "run", "nodes", default={}).items() if node["phases"]]
    return dict(sorted(nodes, key=lambda pair: (pair[1]["result"] != "failed", pair[1]["phases"][0]["start"], pair[0])))


def before_and_after(node: Json) -> list[tuple[str, str, str]]:
    """What a rolled node runs, and then every measurement."""
    rows = []
    for part in ("runs", "measurements"):
        before, after = (dig(node, side, part, default={}) for side in ("before", "after"))
        rows += [(label(key), _value(before.get(key)), _value(after.get(key))) for key in {**before, **after}]
    return rows


def _value(value: object) -> str:
    return "not seen" if value is None else str(round(value, 3) if isinstance(value, float) else value)
