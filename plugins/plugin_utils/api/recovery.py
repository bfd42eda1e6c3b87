"""Whether the workloads that a drain has evicted are back."""

import re

from ...module_utils.errors import Refusal
from ..model.findings import waiver_for
from ..model.nested import Json, dig
from ..model.progress import Progress
from . import objects, progress, symptoms
from .client import Api
from .workloads import Owners

NOT_RECOVERED = "workload.not_recovered"


def not_recovered(api: Api, baseline: Progress, waivers: dict[str, str]) -> str | None:
    """Says which evicted workload has fewer ready Pods than before. One that is seen to be deleted or scaled down owes nothing."""
    owners = Owners(api)
    for name, before in baseline.workloads.items():
        ready, desired = owners.count(name)
        wanted = before if desired is None else min(before, desired)
        if ready >= wanted or is_waived(name, waivers):
            continue
        shortfall = f"{shown(name)} has {ready} ready Pods, and had {wanted} before the drain"
        if not (pod := _unwell_pod(api, owners.pods_of(name))):
            return shortfall
        workload, symptom = objects.workload_of(pod), str(symptoms.of_pod(pod, api.now))
        if waiver_for(symptoms.UNWELL, workload, waivers) or dig(baseline.well, workload) is False:
            continue
        node = api.find(f"/api/v1/nodes/{pod['spec']['nodeName']}")
        if symptom.endswith(symptoms.OOM_KILLED) and node and symptoms.is_watched(progress.read(node)):
            raise Refusal(symptoms.UNWELL, f"{workload} was well before, and {symptom}")
        return f"{shortfall}: {symptom}"
    return None


def shown(owner: str) -> str:
    """Returns the owner without its API group, as findings and waivers name it."""
    return re.sub(r"^(\w+)[^/]*", r"\1", owner)


def is_waived(owner: str, waivers: dict[str, str]) -> bool:
    return bool(waiver_for(NOT_RECOVERED, shown(owner), waivers))


def _unwell_pod(api: Api, pods: list[Json]) -> Json | None:
    """Returns one that is not ready and has a symptom."""
    return next((pod for pod in pods if not objects.is_ready(pod) and not objects.is_leaving(pod) and symptoms.of_pod(pod, api.now)), None)
