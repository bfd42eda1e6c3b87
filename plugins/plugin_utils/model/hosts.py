"""Which host is which Node. A boot ID also proves that it is the right cluster; a name would not."""

from collections import defaultdict

from .findings import finding
from .nested import Json, dig
from .target import Target


def match(snapshot: Json, settings: Json) -> tuple[list[Target], list[Json]]:
    cluster = snapshot["cluster"]
    by_boot_id, by_uid, hosts_of = defaultdict(list), {}, defaultdict(list)
    for name, node in cluster["nodes"].items():
        by_boot_id[node["boot_id"]].append(name)
        by_uid[node["uid"]] = name
    findings = []
    for host, facts in snapshot["hosts"].items():
        if "error" in facts:
            findings.append(finding("host.unreachable", host, facts["error"]))
            continue
        # A kubelet that died in the reboot has left a stale boot ID.
        remembered = by_uid.get(dig(facts, "journal", "node", "uid"))
        names = by_boot_id.get(facts["system"]["boot_id"]) or ([remembered] if remembered else [])
        if len(names) > 1:
            findings.append(finding("host.duplicate", host, f"the Nodes {' and '.join(names)} have this host's boot ID"))
        elif names:
            hosts_of[names[0]].append(host)
        else:
            findings.append(finding("host.not_a_node", host, "no Node has this host's boot ID"))
    targets = []
    for name, hosts in sorted(hosts_of.items()):
        if len(hosts) > 1:
            findings.append(finding("host.duplicate", name, f"the hosts {' and '.join(hosts)} are the same Node"))
        else:
            targets.append(Target(hosts[0], name, snapshot["hosts"][hosts[0]], cluster["nodes"][name], cluster, settings))
    if not hosts_of and any(item["id"] == "host.not_a_node" for item in findings):
        findings.append(
            finding("cluster.no_host_matches", "cluster", f"none of the hosts is one of this cluster's {len(cluster['nodes'])} Nodes")
        )
    findings += [
        finding("node.not_inspected", name, "no host of this run is this Node") for name in cluster["nodes"] if name not in hosts_of
    ]
    return targets, findings
