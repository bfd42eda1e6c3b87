"""SELinuxMount gives a volume one label on each node, so the Pods that share it have to agree."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator

from ..model import foreign
from ..model.findings import Finding
from ..model.nested import Json
from .estate import Estate
from .upstream import CHANGES

_OPT_OUT = {"spec": {"securityContext": {"seLinuxChangePolicy": "Recursive"}}}
_PARTS = ("user", "role", "type", "level")


def findings(estate: Estate) -> Iterator[Finding]:
    release = CHANGES["selinux_mount"]
    for driver, opts_in in estate.survey["csi_drivers"].items():
        if opts_in:
            yield estate.finding("upgrade.selinux_driver", f"CSIDriver/{driver}", "it has seLinuxMount: true", release)
    # A Node that was not inspected may have SELinux.
    exposed = set(foreign.own(estate.cluster["nodes"])) - {node.name for node in estate.inspected if not node.facts["selinux"]}
    doubt = "" if any(node.facts["selinux"] for node in estate.inspected) else "; it matters if a Node that was not inspected has SELinux"
    for users in estate.survey["shared_volumes"] if exposed else []:
        for user, other, is_now in _conflicts(users, exposed):
            workload = user["workload"]
            evidence = f"it mounts {user['volume']} with {_shown(user['label'])}, and {other['workload']} with {_shown(other['label'])}"
            if is_now:
                evidence += f", both on {user['node']}{doubt}"
                yield estate.finding("upgrade.selinux_conflict", workload, evidence, release, patch=patch(workload))
            else:
                yield estate.finding("upgrade.selinux_conflict_after_drain", workload, evidence + doubt, release, patch=patch(workload))


def conflict(one: Json | None, other: Json | None) -> bool:
    """No label is a label of its own. A part that one side leaves out gets the system's default, which is taken to match."""
    if not one or not other:
        return bool(one or other)
    return any(one.get(part) and other.get(part) and one[part] != other[part] for part in _PARTS)


def patch(workload: str) -> str:
    kind, namespace, name = workload.split("/", 2)
    body: Json = {"spec": {"template": _OPT_OUT}}
    if kind == "CronJob":
        body = {"spec": {"jobTemplate": body}}
    elif kind not in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"):
        return f"# It cannot be patched in place. Make it anew, with this in the Pod: {json.dumps(_OPT_OUT)}"
    return shlex.join(
        ["kubectl", "-n", namespace, "patch", kind.lower(), name, "--type=merge", "-p", json.dumps(body, separators=(",", ":"))]
    )


def _conflicts(users: list[Json], exposed: set[str]) -> Iterator[tuple[Json, Json, bool]]:
    """Every labelled workload needs the opt-out once any two disagree. Each gets one counterpart, on its own node where there is one."""
    by_node: dict[str | None, dict[str, Json]] = defaultdict(dict)
    anywhere: dict[str, Json] = {}
    for user in users:
        by_node[user["node"]].setdefault(_shown(user["label"]), user)
        anywhere.setdefault(_shown(user["label"]), user)
    if not any(conflict(one["label"], other["label"]) for one in anywhere.values() for other in anywhere.values()):
        return
    found: dict[str, tuple[Json, Json, bool]] = {}
    for user in [user for user in users if user["label"]]:
        beside = by_node[user["node"]].values() if user["node"] in exposed else []
        if other := next((other for other in beside if conflict(user["label"], other["label"])), None):
            found[user["workload"]] = (user, other, True)
        else:
            differing = [other for other in anywhere.values() if other["label"] != user["label"]]
            other = next((other for other in differing if conflict(user["label"], other["label"])), differing[0])
            found.setdefault(user["workload"], (user, other, False))
    yield from found.values()


def _shown(label: Json | None) -> str:
    return " ".join(f"{part} {label[part]}" for part in _PARTS if label.get(part)) if label else "no label"
