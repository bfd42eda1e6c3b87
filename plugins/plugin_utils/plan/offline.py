"""A rollback while the API is down, planned from the nodes' journals alone."""

from ..migrations.cgroup import checks as cgroup
from ..migrations.containerd import checks as containerd
from ..model.nested import Json, dig
from ..model.target import Target


def rollback_work(hosts: dict[str, Json], settings: Json, run: str) -> tuple[dict[str, Json], list[Json]]:
    """kube-proxy's mode is chosen in the API, so it has to wait."""
    jobs: dict[str, Json] = {}
    findings: list[Json] = []
    for host, facts in sorted(hosts.items()):
        origins = containerd.with_package_version(dig(facts, "journal", "origins", default={}), facts)
        if not (migrations := [name for name in settings["migrations"] if name in origins and name != "kube_proxy"]):
            continue
        identity = facts["journal"]["node"]
        jobs[host] = {
            "node": dig(identity, "name", default=host),
            "identity": identity,
            "action": "rollback",
            "run": run,
            "phase": "apply",
            "migrations": migrations,
            "goal": {name: origins[name] for name in migrations},
            "restart": migrations != ["static_pods"],
            "etcd": bool(facts["etcd"]),
            "command_line": " ".join(facts["system"]["command_line"]),
        }
        target = Target(host, jobs[host]["node"], facts, {"kubelet": dig(facts, "kubelet", "version")}, {}, settings)
        for name, checks in (("cgroup", cgroup), ("containerd", containerd)):
            if name in migrations:
                findings += checks.rollback_findings(target, origins[name])
    return jobs, findings
