"""The static Pods' share of a node's work."""

from ...model.findings import CATALOGUE, waiver_for
from ...model.nested import Json, dig
from ...model.target import Target
from . import checks


def describe(target: Target, continues: bool) -> Json:
    """`continues` where an interrupted run of the same kind is being finished."""
    pods = [pod for pod in target.facts["static_pods"] if checks.is_due(target, pod) or (continues and pod["converted"])]
    reasons = {name: waiver_for(name, target.name, target.settings["waivers"]) for name in CATALOGUE if name.startswith("static_pods.")}
    # The node's health covers a Pod through its mirror. For the others, the runtime's word is all there is.
    watched = [pod for pod in pods if not pod.get("may_finish") and not checks.why_no_mirror(target, pod)]
    return {
        "static_pods": {
            "path": dig(target.facts, "kubelet", "static_pod_path"),
            "kubelet_version": target.node["kubelet"],
            "waivers": {name: reason for name, reason in reasons.items() if reason},
            "has_unwatched_pods": len(watched) < len(pods),
        },
        "new_pods": [checks.resident_id(target, pod) for pod in watched],
    }


def leaving_pods(target: Target) -> list[str]:
    """Those that a rollback may remove."""
    return [checks.resident_id(target, pod) for pod in target.facts["static_pods"] if pod["converted"]]


def intended_edits(target: Target) -> list[object]:
    """What the plan's fingerprint covers."""
    due = [[pod["path"], pod.get("outline")] for pod in target.facts["static_pods"] if checks.is_due(target, pod)]
    return [target.facts["diffs"]["static_pods"], due, target.settings["static_pod_copy_image"]]
