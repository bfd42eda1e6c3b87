"""The static Pods' share of a node's work."""

from dataclasses import dataclass

from ...model.findings import CATALOGUE, waiver_for
from ...model.target import Target
from . import checks


@dataclass(frozen=True)
class Details:
    kubelet_version: str | None
    # The IDs of findings.
    waived: list[str]
    # The manifests that are converted, the mirrors that the health check waits for, and the manifests whose Pods have none or may finish.
    manifests: list[str]
    new_pods: list[str]
    unwatched: list[str]


def describe(target: Target) -> Details:
    continues = bool(target.interrupted and target.interrupted.action == "migrate")
    pods = [pod for pod in target.facts["static_pods"] if checks.is_due(target, pod) or (continues and pod["converted"])]
    watched = [pod for pod in pods if not pod.get("may_finish") and not checks.why_no_mirror(target, pod)]
    return Details(
        kubelet_version=target.node["kubelet"],
        waived=[name for name in CATALOGUE if name.startswith("static_pods.") and waiver_for(name, target.name, target.settings.waivers)],
        manifests=[pod["path"] for pod in pods],
        new_pods=[checks.resident_id(target, pod) for pod in watched],
        unwatched=[pod["path"] for pod in pods if pod not in watched],
    )
