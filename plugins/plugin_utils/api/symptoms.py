"""Which workloads are well on which node, from their Pods' statuses. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from ..model.nested import Json, dig
from . import objects

UNWELL = "workload.unwell"
# It never passes by waiting, unlike the other symptoms.
OOM_KILLED = "was OOM-killed"
# A Pod's status keeps its last OOM kill for as long as the container runs afterwards.
_OOM_COUNTS_FOR = timedelta(days=1)
_CRASH_COUNTS_FOR = timedelta(minutes=2)
_CANNOT_PULL = ("ErrImagePull", "ImagePullBackOff")


class Census:
    """`by_node` has each node's workloads with a symptom, or with None where they are well. One that is only not ready is left out."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self.by_node: dict[str, dict[str, str | None]] = defaultdict(dict)

    def pods(self, pods: Iterable[Json]) -> Iterator[Json]:
        for pod in pods:
            node, workload = pod["spec"].get("nodeName"), objects.lasting_workload_of(pod)
            if node and objects.controller_of(pod) and not objects.is_leaving(pod) and not self.by_node[node].get(workload):
                symptom = of_pod(pod, self._now)
                if symptom or objects.is_ready(pod) or dig(pod, "status", "phase") == "Succeeded":
                    self.by_node[node][workload] = symptom
            yield pod


def by_node(pods: Iterable[Json], now: datetime) -> dict[str, dict[str, str | None]]:
    census = Census(now)
    for _pod in census.pods(pods):
        pass
    return dict(census.by_node)


def is_watched(record: Json | None) -> bool:
    """Whether the Node with this progress was drained for a migration, and is back in service."""
    return dig(record, "well") is not None and dig(record, "phase") in ("settle", "done")


def of_pod(pod: Json, now: datetime) -> str | None:
    """Says that a container was OOM-killed, loops or cannot pull its image, if one does."""
    for status in [*dig(pod, "status", "initContainerStatuses", default=[]), *dig(pod, "status", "containerStatuses", default=[])]:
        container, waiting = f"container {status['name']} of Pod {objects.full_name(pod)}", dig(status, "state", "waiting", "reason")
        if _ended(status, "OOMKilled", now - _OOM_COUNTS_FOR):
            return f"{container} {OOM_KILLED}"
        # A resident's count is that of its whole life, and a restart of its node adds to it.
        has_just_crashed_again = status["restartCount"] > 1 and _ended(status, "Error", now - _CRASH_COUNTS_FOR)
        if waiting == "CrashLoopBackOff" or (has_just_crashed_again and not objects.resident_id(pod)):
            return f"{container} keeps crashing"
        if waiting in _CANNOT_PULL:
            return f"{container} cannot pull its image"
    return None


def _ended(status: Json, reason: str, since: datetime) -> bool:
    endings = [dig(status, state, "terminated", default={}) for state in ("state", "lastState")]
    return any(
        ending.get("reason") == reason and (not ending.get("finishedAt") or objects.moment(ending["finishedAt"]) > since)
        for ending in endings
    )
