"""The static Pods' share of a node's work."""

from ..checks.static_pods import resident_id
from ..checks.target import Target
from ..nested import Json, dig


def describe(target: Target, continues: bool) -> Json:
    """`continues` where an interrupted run of the same kind is being finished."""
    converting = [pod for pod in target.facts["static_pods"] if pod["sources"] or (continues and pod["converted"])]
    return {"manifests": dig(target.facts, "kubelet", "static_pod_path"), "new_pods": [resident_id(target, pod) for pod in converting]}


def leaving_pods(target: Target) -> list[str]:
    """Those that a rollback may remove."""
    return [resident_id(target, pod) for pod in target.facts["static_pods"] if pod["converted"]]


def intended_edits(target: Target) -> list[object]:
    """What the plan's fingerprint covers."""
    return [target.facts["diffs"]["static_pods"], [pod["sources"] for pod in target.facts["static_pods"] if pod["sources"]]]
