"""Static Pods off API references."""

from collections.abc import Iterator

from ...module_utils.errors import Refusal
from ..nested import Json, dig
from ..static_pods.volumes import Source
from .target import Target


def state(target: Target) -> str:
    pods = target.facts["static_pods"]
    if not target.facts["kubelet"] or any(pod["references"] for pod in pods):
        return "pending"
    if not target.facts["kubelet"]["has_unit"]:
        return "unknown"
    return "done" if pods else "not_applicable"


def resident_id(target: Target, pod: Json) -> str:
    return f"static/{pod['namespace']}/{pod['name']}-{target.name}"


def findings(target: Target, is_pending: bool) -> Iterator[Json]:
    yield from (target.finding("static_pods.file_skipped", reason) for reason in target.facts["skipped_manifests"])
    if dig(target.facts, "kubelet", "has_static_pod_url"):
        yield target.finding("static_pods.url", "the kubelet also fetches manifests from a URL")
    if not dig(target.facts, "kubelet", "has_unit", default=True):
        yield target.finding("node.distribution_unsupported", "there is no kubelet.service")
    if not is_pending:
        return
    yield from target.refusals("static_pods")
    in_the_api = {pod["resident"] for pod in target.cluster["pods"].get(target.name, [])}
    for pod in [pod for pod in target.facts["static_pods"] if pod["sources"]]:
        if target.facts["selinux"]:
            yield target.finding("static_pods.selinux", f"SELinux is on, and {pod['path']} needs host files")
        if resident_id(target, pod) not in in_the_api:
            yield target.finding(
                "static_pods.will_start", f"{pod['path']} has no mirror Pod, and may not be running; converting it starts it"
            )
        for source in (Source(**described) for described in pod["sources"]):
            keys = target.cluster["sources"][source.object_id]
            if keys == "forbidden":
                yield target.finding(
                    "static_pods.source_forbidden", f"{pod['path']} needs {source.object_id}, which these credentials may not read"
                )
                continue
            try:
                source.select(keys)
            except Refusal as refusal:
                yield target.finding(refusal.finding, f"{pod['path']}: {refusal.evidence}")
