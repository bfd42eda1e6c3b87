"""Static Pods off API references."""

from collections.abc import Iterator

from ....module_utils import etcd, sandboxes, versions
from ....module_utils.errors import Refusal
from ....module_utils.probes.static_pods import FOLDER
from ...model.findings import Finding, waiver_for
from ...model.nested import Json, dig
from ...model.releases import STATIC_PODS
from ...model.target import Target
from ...model.work import State
from .. import runtime_checks
from . import conversion, node_plan, records, resident, sources
from . import pod as pods
from .environment import Surroundings
from .gate import GATE


def state(target: Target) -> State:
    facts = target.facts
    if not facts["kubelet"]:
        return "unknown"
    if facts["refusals"]["static_pods"] or facts["diffs"]["static_pods"]:
        return "pending"
    if any(is_due(target, pod) for pod in facts["static_pods"]):
        return "pending"
    if not facts["kubelet"]["has_unit"]:
        return "unknown"
    if facts["unread_manifests"] or has_unseen_url(target):
        return "unknown"
    return "done" if facts["static_pods"] else "not_applicable"


def has_unseen_url(target: Target) -> bool:
    """Whether the kubelet fetches manifests for which the operator has not vouched with a waiver."""
    has_url = dig(target.facts, "kubelet", "has_static_pod_url")
    return bool(has_url) and not waiver_for("static_pods.url", target.name, target.settings.waivers)


def is_due(target: Target, pod: Json) -> bool:
    """Whether `migrate` converts or refreshes it."""
    return bool(pod["references"] or (_stale(target, pod) and not _source_gone(target, pod)))


def resident_id(target: Target, pod: Json) -> str:
    return f"static/{pod['namespace']}/{pod['name']}-{target.name}"


def why_no_mirror(target: Target, pod: Json) -> str | None:
    reason: str | None = dig(target.cluster, "sources", "no_mirror", pod["namespace"])
    return reason


def findings(target: Target, is_pending: bool) -> Iterator[Finding]:
    if not target.facts["kubelet"]:
        yield from target.refusals("static_pods")
        return
    unread = target.facts["unread_manifests"]
    yield from (target.finding("static_pods.file_unreadable", reason) for reason in unread)
    yield from (target.finding("static_pods.file_skipped", reason) for reason in target.facts["skipped_manifests"] if reason not in unread)
    if dig(target.facts, "kubelet", "has_static_pod_url"):
        override = f", so its override of {GATE} stays" if GATE in dig(target.facts, "kubelet", "feature_gates") else ""
        yield target.finding("static_pods.url", f"the kubelet also fetches manifests from a URL{override}")
    if not dig(target.facts, "kubelet", "has_unit"):
        yield runtime_checks.no_unit(target)
    if is_pending and not target.distribution.CONVERTS_STATIC_PODS:
        yield from _only_reported(target)
        return
    if is_pending:
        yield from _about_the_quorum(target)
    for pod in target.facts["static_pods"]:
        if not is_due(target, pod):
            yield from _about_copies(target, pod)
        elif is_pending:
            yield from _about_conversion(target, pod)
    if not unread:
        yield from _unused_copies(target)
    if is_pending:
        yield from target.refusals("static_pods")
        keeps_override = unread or dig(target.facts, "kubelet", "has_static_pod_url")
        if GATE in dig(target.facts, "kubelet", "feature_gates", default={}) and not keeps_override:
            yield target.finding("static_pods.gate_override", f"the kubelet sets {GATE}")
        if target.facts["manifests"]["removed_override"]:
            for path in target.facts["manifests"].get("gate_files", []):
                yield target.finding("static_pods.undone", f"{path} sets {GATE} again")


def _only_reported(target: Target) -> Iterator[Finding]:
    for pod in target.facts["static_pods"]:
        if pod["references"]:
            yield target.finding("static_pods.by_hand", f"{pod['path']} has: {', '.join(pod['references'])}")
    if GATE in dig(target.facts, "kubelet", "feature_gates", default={}):
        yield target.finding("static_pods.by_hand", f"the kubelet sets {GATE}")
    if not any(pod["references"] for pod in target.facts["static_pods"]):
        yield target.finding(
            "static_pods.by_hand", f"refit edits no static Pod and no setting of the kubelet on {target.distribution.LABEL}"
        )


def _about_the_quorum(target: Target) -> Iterator[Finding]:
    """On a distribution's server, a restart of the kubelet is one of the etcd member too."""
    member = target.facts["etcd"]
    if target.facts["distribution"]["is_server"] and member and "voters" in member and (risk := etcd.quorum_risk(member)):
        yield target.finding("etcd.quorum_at_risk", risk)


def rollback_findings(target: Target) -> Iterator[Finding]:
    yield from _about_the_quorum(target)
    version, brings_override = target.node["kubelet"], target.facts["manifests"]["removed_override"]
    if brings_override and not versions.older(version, STATIC_PODS["reference_gate_removed"]):
        yield target.finding("static_pods.rollback_gate_unknown", f"a rollback would set {GATE} again, and the kubelet is {version}")
    elif not brings_override and not versions.older(version, STATIC_PODS["references_rejected"]):
        for pod in (pod for pod in target.facts["static_pods"] if pod["converted"]):
            evidence = f"the kubelet rejects the old manifest of {resident_id(target, pod)}"
            if _once_took_references(target):
                yield target.finding("static_pods.rollback_loses_pod", evidence)
            else:
                yield target.finding("static_pods.rollback_stops_pod", evidence)


def _once_took_references(target: Target) -> bool:
    """Whether the kubelet that refit first met ran such Pods. A rollback then leaves the node with less than it had."""
    before = next((turn.before for turn in target.history.turns if "static_pods" in turn.migrations), {})
    return "kubelet" in before and versions.older(before["kubelet"], STATIC_PODS["references_rejected"])


def _was_converted(target: Target, pod: Json) -> bool:
    """The Pod's record outlasts a pruned journal. A rollback removes both."""
    names = map(records.owner, target.facts["manifests"]["records"])
    return bool(pod["converted"]) or f"{pod['namespace']}_{pod['name']}" in names


def _about_copies(target: Target, pod: Json) -> Iterator[Finding]:
    if forbidden := _forbidden(target, pod):
        yield target.finding(
            "static_pods.rotation_unknown", f"{pod['path']} has copies of {forbidden[0]}, which these credentials may not read"
        )
    elif reason := _stale(target, pod) and _source_gone(target, pod):
        yield target.finding("static_pods.not_tracked", reason)
    elif pod.get("revision") and not pod["sources"]:
        yield target.finding("static_pods.not_tracked", dig(pod, "obstacle", "evidence") or f"{pod['path']} has no record on this node")


def _unused_copies(target: Target) -> Iterator[Finding]:
    """A Secret's values outlive the manifest that needed them."""
    in_use = {f"{pod['namespace']}_{pod['name']}" for pod in target.facts["static_pods"] if pod["sources"] or pod.get("revision")}
    for path in target.facts["manifests"]["records"]:
        if (name := records.owner(path)) not in in_use:
            yield target.finding("static_pods.copies_unused", f"{path} and {FOLDER}/{name} belong to no manifest")


def _about_conversion(target: Target, pod: Json) -> Iterator[Finding]:
    path = pod["path"]
    if pod["references"]:
        yield target.finding("static_pods.references", f"{path} has: {', '.join(pod['references'])}")
        if _was_converted(target, pod):
            yield target.finding("static_pods.undone", f"{path} was converted, and refers to the API again")
    else:
        yield target.finding("static_pods.stale", f"{path}: {_stale(target, pod)}")
    if not _runs(target, pod):
        yield target.finding("static_pods.will_start", f"the Pod of {path} does not run now, and migrating starts it")
    else:
        yield target.finding("static_pods.will_restart", f"the Pod of {path} runs now, and migrating restarts it")
    if reason := why_no_mirror(target, pod):
        yield target.finding("static_pods.no_mirror", f"{path}: {reason}")
    if "obstacle" in pod:
        yield target.finding(pod["obstacle"]["id"], pod["obstacle"]["evidence"])
    elif forbidden := _forbidden(target, pod):
        yield target.finding("static_pods.source_forbidden", f"{path} needs {', '.join(forbidden)}, which these credentials may not read")
    else:
        yield from _about_outcome(target, pod)


def _about_outcome(target: Target, pod: Json) -> Iterator[Finding]:
    try:
        result = _try(target, pod)
    except Refusal as refusal:
        yield target.finding(refusal.finding, refusal.evidence)
        return
    path, selinux = pod["path"], target.facts["manifests"]["selinux"]
    yield from (target.finding(item.finding, f"{path}: {item.evidence}") for item in result.consents if item.finding not in pod["accepted"])
    if result.files and node_plan.needs_label(target.facts) and not (selinux["has_rule"] or selinux["has_semanage"]):
        yield target.finding("static_pods.selinux", f"SELinux is on, {path} needs host files, and the node has no semanage")
    for container in result.pod["spec"].get("initContainers") or []:
        if container["name"] == pods.HELPER and pod["references"]:
            yield target.finding("static_pods.copy_image", f"{path} gets an init container that runs {container['image']}")


def _try(target: Target, pod: Json) -> conversion.Conversion:
    surroundings = Surroundings(
        target.node["kubelet"],
        dig(target.facts, "kubelet", "feature_gates"),
        target.facts["manifests"]["shells"],
        target.settings.static_pod_copy_image,
        "static_pods.shell_wrapper" in pod["accepted"],
    )
    with conversion.naming(pod["path"]):
        stand_ins = sources.stand_ins(target.cluster["sources"], (source["id"] for source in pod["sources"]))
        return conversion.convert(pod["outline"], stand_ins, surroundings)


def _forbidden(target: Target, pod: Json) -> list[str]:
    described = target.cluster["sources"]
    return [source["id"] for source in pod["sources"] if described.get(source["id"], sources.FORBIDDEN) == sources.FORBIDDEN]


def _stale(target: Target, pod: Json) -> str:
    """How a converted Pod's copies differ from their sources."""
    if not pod["sources"] or _forbidden(target, pod):
        return ""
    changed = [f"{object_id} has changed" for object_id in resident.changed_sources(pod["sources"], target.cluster["sources"]["seals"])]
    return ", ".join(changed + [f"{path} has been altered on the node" for path in pod["altered_copies"]])


def _source_gone(target: Target, pod: Json) -> str | None:
    """Deleting a Secret that nothing refers to any more is no mistake, and must not block the node."""
    try:
        if "outline" in pod:
            _try(target, pod)
    except Refusal as refusal:
        return refusal.evidence if refusal.finding == "static_pods.source_missing" else None
    return None


def _runs(target: Target, pod: Json) -> bool:
    if (found := target.facts["manifests"]["sandboxes"]) is not None:
        return sandboxes.not_running({**pod, "may_finish": False}, target.name, found) is None
    return any(item["resident"] == resident_id(target, pod) for item in target.cluster["pods"].get(target.name, []))
