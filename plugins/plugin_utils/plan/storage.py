"""What a roll will wait for of the cluster's storage, and what it cannot keep safe. Pure."""

from collections.abc import Iterator

from ..model import storage
from ..model.findings import Finding, finding
from ..model.nested import Json
from ..model.storage import Faults
from ..model.wording import counted

RECOVERING = "storage.recovering"
LAST_REPLICA = "storage.last_replica"


def old_faults(cluster: Json) -> Faults:
    """Returns the faults that no drain has caused. Before the first drain these are all that there are."""
    noted = storage.old_of(node["progress"] for node in cluster["nodes"].values())
    return cluster["storage"]["faults"] if noted is None else noted


def of_node(node: str, cluster: Json, recovering: Faults) -> Iterator[Finding]:
    """A volume that is `recovering` is waited for at the node's cordon."""
    for name, cause in cluster["storage"]["unread"].items():
        yield finding("storage.unreadable", name, cause)
    for volume in cluster["storage"]["last_replicas"].get(node, []):
        if volume not in recovering:
            yield finding(LAST_REPLICA, volume, f"its only healthy replica is on {node}")


def recovering(cluster: Json) -> Faults:
    return storage.new(cluster["storage"]["faults"], old_faults(cluster))


def of_cluster(cluster: Json, recovering: Faults) -> Iterator[Finding]:
    for name, count in cluster["storage"]["counts"].items():
        if count:
            yield finding("storage.awaited", name, f"the cluster has {counted(count, 'such object')}")
    for name, faults in cluster["storage"]["faults"].items():
        if name in recovering:
            yield finding(RECOVERING, name, f"{', '.join(recovering[name])}, which was not so before an earlier drain")
        else:
            yield finding("storage.unhealthy", name, ", ".join(faults))
