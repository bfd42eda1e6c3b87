"""Which host is which Node. A boot ID also proves that it is the right cluster; a name would not."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, cast

from .facts import HostFacts, NodeFacts, Snapshot
from .findings import Finding, finding
from .nested import dig
from .settings import Settings
from .target import Target


def match(snapshot: Snapshot, settings: Settings, decisions: Mapping[str, Any] | None = None) -> tuple[list[Target], list[Finding]]:
    cluster = snapshot["cluster"]
    by_boot_id, by_uid, hosts_of = defaultdict(list), {}, defaultdict(list)
    for name, node in cluster["nodes"].items():
        by_boot_id[node["boot_id"]].append(name)
        by_uid[node["uid"]] = name
    booted = {dig(facts, "system", "boot_id") for facts in snapshot["hosts"].values()}
    findings = []
    for host, facts in snapshot["hosts"].items():
        if "error" in facts:
            findings.append(finding("host.unreachable", host, facts["error"]))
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
    if not hosts_of and any(item.id == "host.not_a_node" for item in findings):
        findings.append(
            finding("cluster.no_host_matches", "cluster", f"none of the hosts is one of this cluster's {len(cluster['nodes'])} Nodes")
        )
    findings += [
        finding("node.not_inspected", name, "no host of this run is this Node") for name in cluster["nodes"] if name not in hosts_of
    ]
    return targets, findings


def waivers_by_node(snapshot: Snapshot, settings: Settings) -> dict[str, dict[str, str]]:
    """Returns each Node's own waivers, or nothing where all hosts have the same."""
    if not any("waivers" in own for own in settings.by_host.values()):
        return {}
    return {target.name: target.settings.waivers for target in match(snapshot, settings)[0]}


def _has_stale_boot_id(node: NodeFacts, booted: set[str | None]) -> bool:
    """Whether the Node's kubelet may not have reported since its host rebooted. Only then does a journal tie a host to it."""
    if node["boot_id"] and node["boot_id"] in booted:
        return False
    if not node["ready"]:
        return True
    # A Node stays Ready for a while after its kubelet has stopped, so one that refit has just restarted counts too.
    record = node["progress"] or {}
    return record.get("phase") in ("apply", "verify", "restore") and record.get("boot_id") == node["boot_id"]
