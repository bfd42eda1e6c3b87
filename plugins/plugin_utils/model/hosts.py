"""Which host is which Node. A boot ID also proves that it is the right cluster; a name would not."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, cast

from . import foreign
from .facts import HostFacts, NodeFacts, Snapshot
from .findings import Finding, finding
from .nested import dig
from .settings import Settings
from .target import Target
from .wording import some

NOT_DONE = "finalize.node_not_done"


def match(snapshot: Snapshot, settings: Settings, decisions: Mapping[str, Any] | None = None) -> tuple[list[Target], list[Finding]]:
    cluster = snapshot["cluster"]
    own = foreign.own(cluster["nodes"])
    others = {name: str(foreign.kind_of(node["labels"])) for name, node in cluster["nodes"].items() if name not in own}
    by_boot_id, by_uid, hosts_of = defaultdict(list), {}, defaultdict(list)
    for name, node in own.items():
        by_boot_id[node["boot_id"]].append(name)
        by_uid[node["uid"]] = name
    booted = {dig(facts, "system", "boot_id") for facts in snapshot["hosts"].values()}
    findings = list(_not_applicable(others))
    for host, facts in snapshot["hosts"].items():
        if "error" in facts:
            findings.append(_unread(host, facts["error"], own, others))
            continue
        names = by_boot_id.get(facts["system"]["boot_id"], [])
        remembered = by_uid.get(dig(facts, "journal", "node", "uid"))
        if len(names) > 1:
            findings.append(finding("host.duplicate", host, f"the Nodes {' and '.join(names)} have this host's boot ID"))
        elif names:
            hosts_of[names[0]].append(host)
        elif not remembered:
            findings.append(finding("host.not_a_node", host, "no Node has this host's boot ID"))
        elif _has_stale_boot_id(cluster["nodes"][remembered], booted):
            hosts_of[remembered].append(host)
        else:
            evidence = f"its journal names the Node {remembered}, which runs under another boot ID; its disk may be a copy"
            findings.append(finding("host.not_a_node", host, evidence))
    targets = []
    for name, hosts in sorted(hosts_of.items()):
        if len(hosts) > 1:
            findings.append(finding("host.duplicate", name, f"the hosts {' and '.join(hosts)} are the same Node"))
        else:
            host_facts = cast(HostFacts, snapshot["hosts"][hosts[0]])
            targets.append(Target(hosts[0], name, host_facts, cluster["nodes"][name], cluster, settings.of(hosts[0]), decisions or {}))
    if not hosts_of and any(item.id == "host.not_a_node" and "error" not in snapshot["hosts"][item.subject] for item in findings):
        findings.append(
            finding("cluster.no_host_matches", "cluster", f"none of the hosts is one of this cluster's {len(cluster['nodes'])} Nodes")
        )
    findings += [finding("node.not_inspected", name, "no host of this run is this Node") for name in own if name not in hosts_of]
    return targets, findings


def waivers_by_node(snapshot: Snapshot, settings: Settings) -> dict[str, dict[str, str]]:
    """Returns each Node's own waivers, or nothing where all hosts have the same."""
    if not any("waivers" in own for own in settings.by_host.values()):
        return {}
    return {target.name: target.settings.waivers for target in match(snapshot, settings)[0]}


def _not_applicable(kinds: Mapping[str, str]) -> Iterator[Finding]:
    """Yields one finding for each kind, since a cluster can have a virtual Node for every Pod."""
    for kind in sorted(set(kinds.values())):
        names = sorted(name for name in kinds if kinds[name] == kind)
        yield finding("node.not_applicable", f"{kind} Nodes", f"no migration applies to {some(names, 10)}")


def _unread(host: str, error: str, own: Collection[str], others: Mapping[str, str]) -> Finding:
    """No module of refit's runs on Windows, so such a host has no boot ID, and only its name can say which Node it is."""

    def is_named_as(node: str) -> bool:
        return host.lower() in (node, node.partition(".")[0]) or host.lower().partition(".")[0] == node

    namesake = next(filter(is_named_as, others), None)
    if namesake and not any(map(is_named_as, own)):
        return finding("host.not_a_node", host, f"it cannot be read, and has the name of the {others[namesake]} Node {namesake}")
    return finding("host.unreachable", host, error)


def _has_stale_boot_id(node: NodeFacts, booted: set[str | None]) -> bool:
    """Whether the Node's kubelet may not have reported since its host rebooted. Only then does a journal tie a host to it."""
    if node["boot_id"] and node["boot_id"] in booted:
        return False
    if not node["ready"]:
        return True
    # A Node stays Ready for a while after its kubelet has stopped, so one that refit has just restarted counts too.
    record = node["progress"] or {}
    return record.get("phase") in ("apply", "verify", "restore") and record.get("boot_id") == node["boot_id"]
