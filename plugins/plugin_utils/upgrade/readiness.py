"""What stands between a snapshot and the target Kubernetes, hop by hop. Nothing here can stop a migration. Pure."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..model import foreign, hosts
from ..model.facts import Snapshot
from ..model.findings import Finding, apply_waivers, blockers, finding, in_order
from ..model.folding import folded, not_inspected
from ..model.nested import Json, dig
from ..model.settings import Settings
from . import api_objects, components, features, migrations, selinux, uninspected, upstream
from .estate import Estate
from .upstream import CHANGES, RELEASES

_CHECKS = (migrations, components, selinux, api_objects, features)
# Only a roll needs these.
_NOT_FOR_AN_UPGRADE = ("leases", "namespaces", "poddisruptionbudgets", "podmonitors", "felixconfigurations")


@dataclass(frozen=True)
class Readiness:
    state: str  # ready, blocked or unknown
    target: str
    findings: list[Finding]
    path: list[Json]
    uninspected_nodes: list[uninspected.Uninspected] = field(default_factory=list)


def assess(snapshot: Snapshot, settings: Settings) -> Readiness:
    cluster, wanted = snapshot["cluster"], settings.target_kubernetes
    if "error" in cluster or not upstream.minor(cluster["version"]):
        reason = cluster.get("error") or f"the API server gives its version as {cluster['version']}"
        return Readiness("unknown", wanted, [finding("upgrade.not_checked", "cluster", reason)], [])
    # A Windows Node has a real kubelet and runtime, whose versions count. A virtual one reports whatever its provider likes.
    real = {name: node for name, node in cluster["nodes"].items() if foreign.kind_of(node["labels"]) != foreign.VIRTUAL}
    inspected, of_the_match = hosts.match(snapshot, settings)
    estate = Estate({**cluster, "nodes": real}, inspected, uninspected.of(snapshot, not_inspected(of_the_match)), wanted)
    found = [*_checked(estate), *_scripts(estate, snapshot["scan"]), *_blind_spots(estate, snapshot), *_unread_hosts(estate, settings)]
    findings = in_order(apply_waivers(found, settings.waivers, hosts.waivers_by_node(snapshot, settings)))
    is_blind = any(item.id == "upgrade.not_checked" and not item.waiver for item in findings)
    state = _state(bool(blockers(findings)), is_blind)
    return Readiness(state, upstream.name(estate.target), findings, _path(estate, findings, is_blind), estate.uninspected)


def _state(is_blocked: bool, is_blind: bool) -> str:
    return "blocked" if is_blocked else "unknown" if is_blind else "ready"


def _checked(estate: Estate) -> Iterator[Finding]:
    for check in _CHECKS:
        try:
            yield from check.findings(estate)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # Every run reports these, and a fault here must not keep anyone from a rollback.
            yield finding("upgrade.not_checked", check.__name__.rpartition(".")[2], f"this check of refit's failed with {error!r}")


def _scripts(estate: Estate, scan: Json | None) -> Iterator[Finding]:
    for call in dig(scan, "calls", default=[]):
        place = f"{call['path']}:{call['line']}"
        if call["verb"] == "exec":
            yield estate.finding("kubectl.exec_without_dashes", place, "no -- comes before the command", CHANGES["exec_needs_dashes"])
        else:
            yield estate.finding("kubectl.run_filename", place, "-f or --filename comes before any --", CHANGES["run_filename_deprecated"])


def _blind_spots(estate: Estate, snapshot: Snapshot) -> Iterator[Finding]:
    unseen = {name: reason for name, reason in estate.cluster["unread"].items() if name not in _NOT_FOR_AN_UPGRADE}
    unseen |= dig(snapshot["scan"], "unread", default={})
    for node in estate.inspected:
        if not dig(node.facts, "kubelet", "has_unit"):
            unseen[node.name] = "the kubelet's flags and config could not be read"
    if estate.current + 1 < upstream.number(RELEASES["oldest"]):
        unseen["cluster"] = f"refit knows what the releases from {RELEASES['oldest']} on remove, and not the earlier ones"
    elif upstream.name(estate.target) not in upstream.TARGETS:
        unseen["cluster"] = f"the cluster is newer than {upstream.TARGETS[-1]}, the last release that refit knows"
    return (finding("upgrade.not_checked", subject, reason) for subject, reason in unseen.items())


def _unread_hosts(estate: Estate, settings: Settings) -> Iterator[Finding]:
    nodes = {node.name: node for node in estate.uninspected}
    return folded(
        "upgrade.not_checked", list(nodes), lambda names: uninspected.unknown_of([nodes[name] for name in names]), settings.waivers
    )


def _path(estate: Estate, findings: list[Finding], is_blind: bool) -> list[Json]:
    """A blocker that is in force already stands before the first hop."""
    first = estate.current + 1
    counts = Counter(
        (max(upstream.number(item.release), first) if item.release else first, item.severity, item.id)
        for item in findings
        if item.severity == "blocker" or (item.severity == "warning" and item.release)
    )
    hops = []
    for version in range(first, estate.target + 1):
        blocking, warning = (
            {finding_id: count for (hop, severity, finding_id), count in counts.items() if (hop, severity) == (version, wanted)}
            for wanted in ("blocker", "warning")
        )
        hops.append(
            {
                "from": upstream.name(version - 1),
                "to": upstream.name(version),
                "state": _state(bool(blocking), is_blind),
                "provisional": upstream.is_provisional(upstream.name(version)),
                "blockers": blocking,
                "warnings": warning,
            }
        )
    return hops
