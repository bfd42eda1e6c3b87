"""What each workload loses when its node is drained. It looks at the lists as they pass, so that each is read only once."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ..model.facts import NodeFacts
from ..model.nested import Json, dig
from . import objects

_NAME_FIELD = "metadata.name"
_REQUIRED = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")


class DrainCosts:
    """The volumes and the Jobs come before the Pods."""

    def __init__(self, nodes: Mapping[str, NodeFacts]) -> None:
        self._labels = {name: {**node["labels"], _NAME_FIELD: name} for name, node in nodes.items()}
        self._with_label: dict[tuple[str, str], set[str]] = defaultdict(set)
        for name, labels in self._labels.items():
            for label in labels.items():
                self._with_label[label].add(name)
        self._fitting_count: dict[str, int] = {}
        self._pinning_volumes: dict[str, str] = {}
        self._retries_left: dict[str, int] = {}
        self._costs: dict[str, list[Json]] = defaultdict(list)
        self._replicas: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def volumes(self, volumes: Iterable[Json]) -> Iterator[Json]:
        for volume in volumes:
            claim, terms = volume["spec"].get("claimRef"), dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
            if claim and terms and self._fits_one_node(terms, {}):
                self._pinning_volumes[f"{claim.get('namespace')}/{claim.get('name')}"] = volume["metadata"]["name"]
            yield volume

    def jobs(self, jobs: Iterable[Json]) -> Iterator[Json]:
        for job in jobs:
            # A failure policy may not count an eviction.
            if not job["spec"].get("podFailurePolicy") and "backoffLimit" in job["spec"]:
                self._retries_left[objects.name_of("Job", job)] = job["spec"]["backoffLimit"] - dig(job, "status", "failed", default=0)
            yield job

    def pods(self, pods: Iterable[Json]) -> Iterator[Json]:
        for pod in pods:
            is_evicted = not (objects.is_finished(pod) or objects.is_leaving(pod) or objects.resident_id(pod))
            if is_evicted and pod["spec"].get("nodeName") and objects.controller_of(pod):
                self._see(pod, pod["spec"]["nodeName"])
            yield pod

    def by_node(self) -> dict[str, list[Json]]:
        """Each entry has a `pod`, its `workload`, a `kind` (job, pinned or single_replica), and a `detail`."""
        costs = defaultdict(list, {node: list(entries) for node, entries in self._costs.items()})
        for workload, replicas in self._replicas.items():
            if len(replicas) == 1:
                node, pod = replicas[0]
                costs[node].append({"pod": pod, "workload": workload, "kind": "single_replica", "detail": None})
        return dict(costs)

    def _see(self, pod: Json, node: str) -> None:
        entry = {"pod": objects.full_name(pod), "workload": objects.lasting_workload_of(pod)}
        if objects.controller_of(pod)["kind"] == "Job":
            self._costs[node].append({**entry, "kind": "job", "detail": self._retries_left.get(objects.workload_of(pod))})
        else:
            self._replicas[entry["workload"]].append((node, entry["pod"]))
        if pin := self._pin(pod):
            self._costs[node].append({**entry, "kind": "pinned", "detail": pin})

    def _pin(self, pod: Json) -> str | None:
        """Returns what ties the Pod to its node, if anything does."""
        for claim in objects.claims_of(pod):
            if volume := self._pinning_volumes.get(f"{pod['metadata']['namespace']}/{claim}"):
                return f"the volume {volume}"
        terms, selector = dig(pod["spec"], *_REQUIRED), pod["spec"].get("nodeSelector") or {}
        if (terms or selector) and self._fits_one_node(terms or [{}], selector):
            return "its node affinity" if terms else "its nodeSelector"
        return None

    def _fits_one_node(self, terms: list[Json], selector: dict[str, str]) -> bool:
        """Whether one node alone fits. In a cluster of one node that says nothing."""
        key = json.dumps([terms, selector], sort_keys=True)
        if key not in self._fitting_count:
            self._fitting_count[key] = len({name for term in terms for name in self._fitting(term, selector)})
        return self._fitting_count[key] == 1 and len(self._labels) > 1

    def _fitting(self, term: Json, selector: dict[str, str]) -> set[str]:
        """The index narrows the nodes down first, or a local volume on each node would cost the square of the fleet."""
        expressions = [*(term.get("matchExpressions") or []), *(term.get("matchFields") or [])]
        expressions += [{"key": key, "operator": "In", "values": [value]} for key, value in selector.items()]
        choices = [[self._with_label[item["key"], value] for value in item["values"]] for item in expressions if item["operator"] == "In"]
        fewest = min(choices or [[set(self._labels)]], key=lambda groups: sum(map(len, groups)))
        return {name for group in fewest for name in group if objects.selects({"matchExpressions": expressions}, self._labels[name])}
