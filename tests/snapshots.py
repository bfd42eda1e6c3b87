"""A snapshot of two nodes for tests of the checks, and ways to change and assess it."""

import copy
import json
from datetime import datetime, timedelta, timezone

from plugins.plugin_utils.api import storage
from plugins.plugin_utils.model.history import History, Turn
from plugins.plugin_utils.model.invocation import Invocation
from plugins.plugin_utils.plan import approval, node_facts
from plugins.plugin_utils.plan.assessment import Request
from plugins.plugin_utils.report import model, outcome
from plugins.plugin_utils.roll import variables

ALL = ["cgroup", "containerd", "static_pods", "kube_proxy"]
POD = {
    "name": "default/p",
    "workload": "Pod/default/p",
    "resident": None,
    "managed": True,
    "owner": None,
    "stateful": False,
    "ready": True,
    "priority": 0,
    "grace": 30,
    "empty_dirs": [],
    "budgets": [],
    "refused": False,
    "operator": None,
    "awx": False,
    "cpu": 0,
    "memory": 0,
}


def of_two_nodes(lab_node):
    """Two nodes with the lab's files. What only a live node or the API can say is filled in."""
    facts = node_facts.describe(lab_node.read())
    facts["system"].update(kernel="6.1.0-40", architecture="x86_64", glibc="2.36", systemd=252, cgroup_mode="hybrid")
    facts["containerd"]["running"] = {"version": "1.7.24", "cgroup_driver": "cgroupfs", "sandbox_image": "pause:3.8"}
    facts["proxy"].update(mode="ipvs", ipvs_interface=True, nft="1.0.6", has_iptables=True, routes=["0.0.0.0/0.0.0.0"])
    node = {
        "created": "2026-01-01T00:00:00Z",
        "labels": {},
        "kernel": "6.1.0-40",
        "kubelet": "v1.34.3",
        "runtime": "containerd://1.7.24",
        "extended_resources": {},
        "progress": None,
        "history": None,
        "steered": False,
        "machine": None,
        "progress_damage": None,
    }
    node.update(ready=True, cordoned=False, tainted=False, control_plane=False, cpu=2, memory=1 << 30)
    cluster = {
        "uid": "c",
        "version": "v1.34.3",
        "verifies_tls": True,
        "lock": None,
        "pods": {},
        "budgets": {},
        "budget_room": {},
        "storage": storage.nothing(),
        "health_checks": [],
        "node_ports": [30080],
        "daemon_sets": [],
        "daemon_set_images": {},
        "unread": {},
        "drain_costs": {},
        "workloads": {},
    }
    sections = "components volumes ingress_nginx health_monitors jvms services crds api_services shared_volumes"
    cluster["upgrade"] = {**{section: [] for section in sections.split()}, "csi_drivers": {}}
    cluster["service_addresses"] = ["10.96.0.1"]
    cluster["kube_proxy"] = {
        "kind": "daemon_set",
        "unsupported": None,
        "mode": "ipvs",
        "split": None,
        "owner": None,
        "version": "1.34.3",
        "scheduler": "rr",
        "digest": "d",
        "config_text": None,
    }
    cluster["sources"] = {"Secret/kube-system/agent": ["token"], "ConfigMap/kube-system/agent": ["agent.conf"]}
    cluster["nodes"] = {name: {**node, "uid": f"uid-{name}", "boot_id": f"boot-{name}"} for name in "ab"}
    hosts = {f"host-{name}": {**facts, "system": {**facts["system"], "boot_id": f"boot-{name}"}} for name in "ab"}
    top = {"format": 1, "taken": "2026-12-25T12:00:00+00:00", "migrations": ALL, "controller_boot_id": "elsewhere", "scan": None}
    return json.loads(json.dumps({**top, "host_settings": {}, "hosts": hosts, "cluster": cluster, "kubelets": {}}))


def fleet_of(snapshot, size):
    """Copies of the first node in three zones, some of them migrated and in two pools, blocked, unreachable or with a bare Pod."""
    cluster = snapshot["cluster"]
    old = (snapshot["hosts"]["host-a"], cluster["nodes"]["a"])
    migrated = put(copy.deepcopy(snapshot), MIGRATED)
    new = (migrated["hosts"]["host-a"], migrated["cluster"]["nodes"]["a"])
    hosts, nodes, pods = {}, {}, {}
    for index in range(size):
        name, (facts, node) = f"node-{index}", new if index < size // 5 else old
        labels = {"topology.kubernetes.io/zone": "abc"[index % 3], **node["labels"]}
        if index < size // 5:
            labels["karpenter.sh/nodepool"] = f"pool-{index % 2}"
        nodes[name] = {**node, "uid": name, "boot_id": name, "labels": labels}
        system = {**facts["system"], "boot_id": name, "systemd": 219 if index % 97 == 96 else 252}
        hosts[f"host-{index}"] = {"error": "no route to host"} if index % 251 == 250 else {**facts, "system": system}
        pods[name] = [{**POD, "name": f"default/bare-{index}", "workload": f"Pod/default/bare-{index}", "managed": False}] * (
            index % 41 == 40
        )
    return {**snapshot, "hosts": hosts, "cluster": {**cluster, "nodes": nodes, "pods": pods}}


def put(snapshot, changes):
    roots = {
        "host": snapshot["hosts"].get("host-a"),
        "node": snapshot["cluster"]["nodes"]["a"],
        "cluster": snapshot["cluster"],
        "top": snapshot,
    }
    for path, value in changes.items():
        first, *middle, last = path.split(".")
        place = roots[first]
        for key in middle:
            place = place[key]
        place[last] = copy.deepcopy(value)
    return snapshot


def settings_of(**given):
    return variables.parse({f"refit_{name}": value for name, value in given.items()})


def run(snapshot, action="migrate", **variables):
    return judge(snapshot, action, **variables).result


def judge(snapshot, action="migrate", kept=None, is_bound=True, **variables):
    request = Request(action, settings_of(**variables), "run", 5, needs_lock=True)
    return approval.assess(snapshot, request, kept or approval.Kept(), is_bound)


def report_of(snapshot, command="assess", **variables):
    result = run(snapshot, "rollback" if command == "rollback" else "migrate", **variables)
    return model.build(command, snapshot, result, settings_of(**variables), "run")


def report_after(before, after, phases, command="migrate", failures=None):
    """Of a run that took the nodes in `phases` from one snapshot to the other."""
    hosts = {
        host: outcome.Ending(work, work.node in phases, (failures or {}).get(work.node)) for host, work in run(before, command).work.items()
    }
    ended = {
        **outcome.of_run(command, hosts, [], None, {}, Invocation()),
        "id": "run",
        "holder": "me",
        "check_mode": False,
        "etcd_snapshot": None,
    }
    return model.after_run(report_of(before, command), model.build(command, after, run(after), settings_of(), "run"), ended, phases)


def found(report, finding_id):
    return [item for item in report["findings"] if item["id"] == finding_id]


def ids(result, severity="blocker"):
    return sorted({item.id for item in result.findings if item.severity == severity})


MIGRATED = {
    "host.system.cgroup_mode": "v2",
    "host.kubelet.cgroup_driver": "systemd",
    "host.containerd.config.cgroup_driver": "systemd",
    "host.containerd.running": {"version": "2.3.7", "cgroup_driver": "systemd"},
    "host.static_pods": [{"references": [], "sources": [], "converted": True, "namespace": "kube-system", "name": "agent"}],
    "host.proxy.mode": "nftables",
    "host.diffs": {"cgroup": [], "containerd": [], "static_pods": []},
    "host.journal.origins": {"cgroup": "hybrid", "containerd": "1.7.24", "static_pods": None},
    "node.labels": {"refit.k8s/kube-proxy": "nftables"},
}


def turn_of(run_id="first", minute=0, phases=("drain", "apply", "verify", "settle", "done"), **fields):
    """A turn that enters one of these phases each minute."""
    before = {"cgroup": "hybrid", "containerd": "1.7.24", "kube_proxy": "ipvs"}
    goal = {"cgroup": "v2", "containerd": "2.3.7", "kube_proxy": "nftables"}
    given = {"holder": f"ops@{run_id}", "action": "migrate", "host": "host-a", "migrations": ALL, "before": before, "goal": goal, **fields}
    turn = Turn(run_id, start=at(minute), **given)
    for offset, phase in enumerate(phases):
        turn = turn.entering(phase, at(minute + offset))
    return turn


def at(minute):
    return (datetime(2027, 1, 9, 2, tzinfo=timezone.utc) + timedelta(minutes=minute)).isoformat()


def history_of(*turns):
    return History(list(turns)).as_json()


# As a controller that died in the reboot leaves a Node.
INTERRUPTED = {
    "node.progress": {
        **{"format": 1, "phase": "apply", "run": "first", "action": "migrate", "migrations": ALL, "drain": True, "origin": {}},
        "before": {"cgroup": "hybrid", "containerd": "1.7.24", "static_pods": None, "kube_proxy": "ipvs"},
        "goal": {"cgroup": "v2", "containerd": "2.3.7", "static_pods": None, "kube_proxy": "nftables"},
    },
    "node.history": history_of(turn_of(phases=("drain", "apply"), waivers={"drain.bare_pod": "change 4711"}, approved_plan="the-plan")),
    "node.cordoned": True,
    "node.labels": {"refit.k8s/kube-proxy": "none"},
}
