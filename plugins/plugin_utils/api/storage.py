"""Reads how the cluster's storage is, and which nodes hold it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ..model import storage
from ..model.facts import Resource, StorageFacts
from ..model.nested import Json
from ..model.storage import Check, Faults, text_at
from . import objects
from .client import Api
from .discovery import Discovery
from .reads import Reads


@dataclass
class Health:
    faults: Faults = field(default_factory=dict)
    idle: set[str] = field(default_factory=set)
    # The time of each object's last look, where it has one.
    checked: dict[str, datetime] = field(default_factory=dict)
    # By the check's name, its objects.
    names: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Holdings:
    """By Node name: the objects of which it holds a replica, and the only good one."""

    replicas: dict[str, list[str]] = field(default_factory=dict)
    last_replicas: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Storage:
    """The checks that this cluster can answer, and where their resources are."""

    checks: list[Check] = field(default_factory=list)
    resources: Mapping[str, Resource] = field(default_factory=dict)

    @classmethod
    def of(cls, facts: StorageFacts, own: list[Check]) -> "Storage":
        return cls([check for check in (*storage.KNOWN, *own) if check.name in facts["counts"]], facts["resources"])

    def health(self, api: Api) -> Health:
        health = Health()
        for check in self.checks:
            resource = self.resources[check.resource]
            names = health.names[check.name] = []
            for item in api.items(resource["path"], labelSelector=check.selector):
                names.append(name := objects.name_of(resource["kind"], item))
                if check.is_idle(item) or objects.is_leaving(item):
                    health.idle.add(name)
                elif faults := check.faults(item):
                    health.faults[name] = list(dict.fromkeys([*health.faults.get(name, []), *faults]))
                if check.checked and (checked := text_at(item, check.checked)):
                    health.checked[name] = objects.moment(checked)
            if check.is_required and not names:
                health.faults[check.name] = ["there are none"]
        return health

    def holdings(self, api: Api, health: Health) -> Holdings:
        holdings, good = Holdings(), defaultdict(set)
        for name, node, is_good in self._replicas(api, health):
            holdings.replicas.setdefault(node, []).append(name)
            if is_good:
                good[name].add(node)
        for name, nodes in good.items():
            if len(nodes) == 1:
                holdings.last_replicas.setdefault(min(nodes), []).append(name)
        return holdings

    def _replicas(self, api: Api, health: Health) -> Iterator[tuple[str, str, bool]]:
        """Yields each replica's object, its node, and whether it is known to hold good data."""
        for check in [check for check in self.checks if check.replicas]:
            row, kind = check.replicas, self.resources[check.resource]["kind"]
            for item in api.items(self.resources[row["resource"]]["path"], labelSelector=row.get("selector", "")):
                prefix, node = f"{kind}/{item['metadata']['namespace']}/", text_at(item, row["node"])
                if node and "of" in row:
                    yield prefix + text_at(item, row["of"]), node, _is_good(item, row)
                elif node:
                    yield from ((name, node, False) for name in health.names[check.name] if name.startswith(prefix))


def describe(api: Api, own: Iterable[Check], discovery: Discovery) -> StorageFacts:
    """Reads each check by itself, so that one that cannot be read hides no other."""
    facts, reads = nothing(), Reads(api)
    for check in (*storage.KNOWN, *own):
        with reads.attempt(check.name, is_optional=True):
            if not (resource := discovery.find(check.resource)):
                if check.is_required:
                    reads.unread[check.name] = "the cluster has no such resource. Name it as PLURAL.GROUP"
                continue
            resources = {check.resource: resource}
            if check.replicas:
                if not (of_replicas := discovery.find(check.replicas["resource"])):
                    reads.unread[check.name] = f"the cluster has no resource {check.replicas['resource']}"
                    continue
                resources[check.replicas["resource"]] = of_replicas
            one = Storage([check], resources)
            health = one.health(api)
            if check.is_required and not health.names[check.name]:
                reads.unread[check.name] = "the cluster has no such object"
                continue
            holdings = one.holdings(api, health)
            facts["resources"].update(resources)
            facts["counts"][check.name] = len(health.names[check.name])
            _add(facts["faults"], health.faults)
            _add(facts["replicas"], holdings.replicas)
            _add(facts["last_replicas"], holdings.last_replicas)
    return {**facts, "unread": reads.unread}


def nothing() -> StorageFacts:
    return {"resources": {}, "counts": {}, "faults": {}, "replicas": {}, "last_replicas": {}, "unread": {}}


def _add(lists: dict[str, list[str]], more: dict[str, list[str]]) -> None:
    for key, items in more.items():
        lists.setdefault(key, []).extend(items)


def _is_good(replica: Json, row: dict[str, str]) -> bool:
    return bool(text_at(replica, row["good_since"])) and not text_at(replica, row["failed"])
